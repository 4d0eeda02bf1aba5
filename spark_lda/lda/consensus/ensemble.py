"""Short chains on documents in memory, and the clusters of documents that they agree on."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spark_lda.corpus.shards import Documents
from spark_lda.lda.consensus import short_chain
from spark_lda.lda.consensus.clustering import Search
from spark_lda.lda.consensus.pilot import pilot
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import directions
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.primitives.random import stream_key

_PILOT_BETA = 0.05
_DIMENSIONS = 64  # of the vectors, in the search for clusters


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
    languages = plan.languages.numbers if plan.languages and plan.is_multilingual else None
    search = Search.of(bags, topics, languages)
    meaning = []
    if vectors is not None:  # They weigh as much as the mixes, and as much in a short document.
        meaning = [sparse.csr_array(directions.reduced(vectors, _DIMENSIONS))]
        search = replace(search, weights=np.ones(len(vectors)))

    def clustered(name: str, own: list[sparse.csr_array], *starts: np.ndarray) -> np.ndarray:
        points = sparse.hstack([sparse.hstack(own, "csr") / np.sqrt(len(own)), *meaning], "csr")
        return search.clusters(points, stream_key(plan.seed, "consensus", name), starts)

    with ThreadPoolExecutor(threads) as pool:
        seeds = [int(stream_key(plan.seed, "short chain", number)) for number in range(chains)]
        mixes = list(pool.map(partial(short_chain.root_mixes, bags, conditions, plan), seeds))
        halves = list(pool.map(clustered, ("even", "odd"), (mixes[::2], mixes[1::2])))
    whole = clustered("all", mixes, *halves)
    # Largest first, so that another seed tends to give a topic the same number too.
    sizes = np.bincount(whole, np.diff(bags.token_offsets()), topics)
    whole = np.argsort(np.argsort(-sizes, kind="stable"))[whole]
    stability = np.mean([found_again(whole, half, topics) for half in halves], axis=0)
    own = None if vectors is None else Directions.of_clusters(vectors, whole, topics)
    priors = Priors(short_chain.alpha(bags, topics), _PILOT_BETA, own)
    return Agreement(whole, stability, bags, *pilot(bags, conditions, whole, plan, priors))


def found_again(one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    """For each cluster of ``one``, its Dice overlap with the most like it of ``other``."""
    shared = np.bincount(one * count + other, minlength=count * count).reshape(count, count)
    sizes = shared.sum(axis=1)[:, None] + shared.sum(axis=0)
    return np.asarray((2 * shared / np.maximum(sizes, 1)).max(axis=1))
