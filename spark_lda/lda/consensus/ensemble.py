"""Short chains on documents in memory, and the clusters of documents that they agree on."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spark_lda.corpus.shards import Documents
from spark_lda.lda.consensus.clustering import Search
from spark_lda.lda.consensus.pilot import pilot
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import directions
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.rows import RowBuffer
from spark_lda.sampling.lda.shard import Shard, document_counts
from spark_lda.sampling.primitives.random import stream_key

# For the same work, many short chains agree better than a few long ones.
SWEEPS = 20
_SNAPSHOTS = 5
_SHORT = 24  # tokens; a random start gives more varied chains, but is too slow for shorter texts
_BETA = 0.5  # at most; as at the start of a warm-up, so that no term is bound to its first topic
_PILOT_BETA = 0.05
_SMOOTHING = 0.01  # stands for beta in V beta, as in a warm-up
_ALPHA_SHARE, _MOST_ALPHA = 0.25, 5  # the sum of alpha: of a document's mean length, and at most
_LEAST_SHARE = 1 / 16  # of a document; a topic with less is left out of its mix
_DIMENSIONS = 64  # of the vectors, in the search for clusters
_CELLS_AT_ONCE = 2**20


class Agreement(NamedTuple):
    clusters: np.ndarray  # of each document
    stability: np.ndarray  # of each cluster, from 0 to 1
    bags: Bags  # in the order of ``clusters``
    counts: Counts  # the pilot's, as are the priors
    priors: Priors


def agreement(documents: Documents, plan: Plan, chains: int, threads: int) -> Agreement:
    """Cluster documents by their mixes under all the chains, side by side with any vectors.

    Each half of the chains is clustered by itself too. A cluster's stability is how well those two
    find it again. The ``documents`` come longest first, and none is empty.
    """
    documents, conditions = plan.arranged(documents)
    topics, bags, vectors = plan.topics, documents.bags, conditions and conditions.prior_vectors()
    search = Search.of(
        bags, topics, plan.languages.numbers if plan.is_multilingual and plan.languages else None
    )
    meaning = []
    if vectors is not None:  # They weigh as much as the mixes, and as much in a short document.
        meaning = [sparse.csr_array(directions.reduced(vectors, _DIMENSIONS))]
        search = replace(search, weights=np.ones(len(vectors)))

    def clustered(name: str, own: list[sparse.csr_array], *starts: np.ndarray) -> np.ndarray:
        points = sparse.hstack([sparse.hstack(own, "csr") / np.sqrt(len(own)), *meaning], "csr")
        return search.clusters(points, stream_key(plan.seed, "consensus", name), starts)

    with ThreadPoolExecutor(threads) as pool:
        seeds = [int(stream_key(plan.seed, "short chain", number)) for number in range(chains)]
        mixes = list(pool.map(partial(_root_mixes, bags, conditions, plan), seeds))
        halves = list(pool.map(clustered, ("even", "odd"), (mixes[::2], mixes[1::2])))
    whole = clustered("all", mixes, *halves)
    # Largest first, so that another seed tends to give a topic the same number too.
    sizes = np.bincount(whole, np.diff(bags.token_offsets()), topics)
    whole = np.argsort(np.argsort(-sizes, kind="stable"))[whole]
    stability = np.mean([found_again(whole, half, topics) for half in halves], axis=0)
    own = None if vectors is None else Directions.of_clusters(vectors, whole, topics)
    piloted = pilot(bags, conditions, whole, plan, Priors(_alpha(bags, topics), _PILOT_BETA, own))
    return Agreement(whole, stability, bags, *piloted)


def _alpha(bags: Bags, topics: int) -> np.ndarray:
    return np.full(topics, min(_ALPHA_SHARE * _mean_length(bags), _MOST_ALPHA) / topics)


def _mean_length(bags: Bags) -> float:
    return int(bags.counts.sum()) / (len(bags.offsets) - 1)


def found_again(one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    """For each cluster of ``one``, its Dice overlap with the most like it of ``other``."""
    shared = np.bincount(one * count + other, minlength=count * count).reshape(count, count)
    sizes = shared.sum(axis=1)[:, None] + shared.sum(axis=0)
    return np.asarray((2 * shared / np.maximum(sizes, 1)).max(axis=1))


def _root_mixes(
    bags: Bags, conditions: Conditions | None, plan: Plan, seed: int
) -> sparse.csr_array:
    """The square roots of the documents' mixes under one chain, whose distances are Hellinger's.

    The chain is exact, as that forms topics in half the sweeps that a frozen one needs. It leaves
    the vectors out, so as to be a second opinion, unless they must tie several languages together.
    """
    topics, own, snapshots = plan.topics, None, []
    shard = Shard(0, bags, bags._replace(counts=np.zeros_like(bags.counts)), topics, conditions)
    offsets = shard.tokens.offsets
    if conditions and plan.is_multilingual and (vectors := conditions.prior_vectors()) is not None:
        own = directions.k_means(vectors, topics, stream_key(seed, "k-means"))
        shard.tokens.topics[:] = np.repeat(directions.nearest(own, vectors), np.diff(offsets))
    else:
        (shard.deal if _mean_length(bags) < _SHORT else shard.start)(seed)
    table = shard.counts()
    beta = min(_BETA, 3 * offsets[-1] / len(table.terms) / topics)
    sizes = (
        np.bincount(plan.languages.numbers[table.terms], minlength=len(plan.languages.codes)).clip(
            1
        )
        if plan.languages
        else len(table.terms)
    )

    def sweeps() -> Iterator[int]:
        for sweep in range(SWEEPS):
            yield sweep
            if sweep >= SWEEPS - _SNAPSHOTS:
                snapshots.append(shard.tokens.topics.copy())

    state = (table, np.arange(len(table.terms)), plan.totals(table))
    priors = Priors(_alpha(bags, topics), beta, own)
    shard.sweep(*state, priors, _SMOOTHING * sizes, seed, sweeps(), RowBuffer(topics))
    blocks = []
    links = conditions.links if conditions else None
    by_link = (
        conditions.link_counts(offsets, snapshots, topics)
        if conditions and links is not None
        else None
    )
    for first in range(0, len(offsets) - 1, size := max(1, _CELLS_AT_ONCE // topics)):
        if by_link is None or links is None:
            counts = document_counts(offsets[first : first + size + 1], snapshots, topics)
        else:
            counts = by_link[links[first : first + size]].toarray()
        least = np.minimum(_LEAST_SHARE * counts.sum(axis=1), counts.max(axis=1) / 4)
        counts = counts * (counts >= least[:, None])
        blocks.append(sparse.csr_array(counts / counts.sum(axis=1, keepdims=True)).sqrt())
    return sparse.vstack(blocks, "csr")
