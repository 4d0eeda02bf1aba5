"""One short chain on documents in memory, and each document's mix under it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import directions
from spark_lda.sampling.lda.conditions import Conditions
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
_SMOOTHING = 0.01  # stands for beta in V beta, as in a warm-up
_ALPHA_SHARE, _MOST_ALPHA = 0.25, 5  # the sum of alpha: of a document's mean length, and at most
_LEAST_SHARE = 1 / 16  # of a document; a topic with less is left out of its mix
_CELLS_AT_ONCE = 2**20


def alpha(bags: Bags, topics: int) -> np.ndarray:
    return np.full(topics, min(_ALPHA_SHARE * _mean_length(bags), _MOST_ALPHA) / topics)


def _mean_length(bags: Bags) -> float:
    return int(bags.counts.sum()) / (len(bags.offsets) - 1)


def root_mixes(
    bags: Bags, conditions: Conditions | None, plan: Plan, seed: int
) -> sparse.csr_array:
    """The square roots of the documents' mixes under one chain, whose distances are Hellinger's.

    The chain is exact, as that forms topics in half the sweeps that a frozen one needs.
    """
    topics, snapshots = plan.topics, []
    shard = Shard(0, bags, bags._replace(counts=np.zeros_like(bags.counts)), topics, conditions)
    own, table = (
        _start(shard, bags, conditions if plan.is_multilingual else None, seed),
        shard.counts(),
    )
    offsets, languages = shard.tokens.offsets, plan.languages
    beta = min(_BETA, 3 * offsets[-1] / len(table.terms) / topics)
    sizes = languages.sizes_among(table.terms) if languages else len(table.terms)

    def sweeps() -> Iterator[int]:
        for sweep in range(SWEEPS):
            yield sweep
            if sweep >= SWEEPS - _SNAPSHOTS:
                snapshots.append(shard.tokens.topics.copy())

    state = (table, np.arange(len(table.terms)), plan.totals(table))
    priors = Priors(alpha(bags, topics), beta, own)
    shard.sweep(*state, priors, _SMOOTHING * sizes, seed, sweeps(), RowBuffer(topics))
    blocks, size = [], max(1, _CELLS_AT_ONCE // topics)
    linked = conditions and conditions.link_counts(offsets, snapshots, topics)
    for first in range(0, len(offsets) - 1, size):
        if linked is None:
            counts = document_counts(offsets[first : first + size + 1], snapshots, topics)
        else:
            counts = linked[first : first + size].toarray()
        least = np.minimum(_LEAST_SHARE * counts.sum(axis=1), counts.max(axis=1) / 4)
        counts *= counts >= least[:, None]
        blocks.append(sparse.csr_array(counts / counts.sum(axis=1, keepdims=True)).sqrt())
    return sparse.vstack(blocks, "csr")


def _start(
    shard: Shard, bags: Bags, multilingual: Conditions | None, seed: int
) -> Directions | None:
    """A chain leaves the vectors out, so as to be a second opinion, unless they tie languages."""
    if multilingual is None or (vectors := multilingual.prior_vectors()) is None:
        (shard.deal if _mean_length(bags) < _SHORT else shard.start)(seed)
        return None
    own = directions.k_means(vectors, shard.topic_count, stream_key(seed, "k-means"))
    lengths = np.diff(shard.tokens.offsets)
    shard.tokens.topics[:] = np.repeat(directions.nearest(own, vectors), lengths)
    return own
