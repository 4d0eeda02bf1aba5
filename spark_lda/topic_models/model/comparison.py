"""Compare models with different numbers of topics, and choose one."""

import itertools
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.topic_models.model import diagnostics
from spark_lda.topic_models.model.topic_terms import TopicTerms

ALIKE_BITS = 0.01  # Models that are this close in held-out cost predict equally well.
FIRST = 16  # topics, from which a search doubles
WORTH_DOUBLING = 0.15  # held-out bits
_LIVE_SHARE = 0.15  # of the share of a typical token's topic
_SAME_COSINE = 0.7  # The halves of a topic that was split in two are nearer than this.
_ROOM = 0.85  # A model that uses less of its topics had enough of them.


class Trial(NamedTuple):
    """What is kept of one short run."""

    topics: int
    seed: int
    cross_entropy: float
    npmi: float | None
    distinct: int
    top: list[list[int]]  # from ``diagnostics.top_numbers``
    names: list[str]


def distinct_topics(ranked: TopicTerms) -> int:
    """The topics that a model really uses: those that are alike count once, and tiny ones never."""
    from scipy.sparse.csgraph import connected_components

    vectors = diagnostics.unit_vectors(ranked)
    _, groups = connected_components(vectors @ vectors.T >= _SAME_COSINE, directed=False)
    shares = np.sort(np.bincount(groups, ranked.weights))
    typical = shares[np.searchsorted(np.cumsum(shares), 0.5)]
    return int(np.sum(shares >= _LIVE_SHARE * min(typical, 2 / len(shares))))


def searched(run: Callable[[int], Trial], most: int) -> int:
    """Double the topics until a model has some to spare, or predicts hardly better than the last.

    Learned alphas let the topics that are not needed fade, much as in a hierarchical Dirichlet
    process. Real text has use for any number, so there it is the gain that ends the search.
    """
    trial = run(min(FIRST, most))
    while trial.distinct >= _ROOM * trial.topics and trial.topics < most:
        larger = run(min(2 * trial.topics, most))
        gains = trial.cross_entropy - larger.cross_entropy >= WORTH_DOUBLING
        has_room = larger.distinct < _ROOM * larger.topics
        if not (gains or (has_room and larger.cross_entropy < trial.cross_entropy)):
            break
        trial = larger
    return trial.distinct


def best(trials: Sequence[Trial]) -> int:
    """The fewest topics that predict about as well as any."""
    rows = table(trials, 0).to_pylist()
    least = min(row["cross_entropy"] for row in rows)
    return int(next(row["topics"] for row in rows if row["cross_entropy"] <= least + ALIKE_BITS))


def table(trials: Sequence[Trial], chosen: int) -> pa.Table:
    """The output's ``topic_choices``: a row for each number of topics, with means over seeds."""
    rows = []
    for topics, group in itertools.groupby(sorted(trials), lambda trial: trial.topics):
        own = list(group)
        coherences = [trial.npmi for trial in own if trial.npmi is not None]
        pairs = [_shared(*pair) for pair in itertools.combinations(own, 2)]
        bits = statistics.fmean(trial.cross_entropy for trial in own)
        rows.append(
            {
                "topics": topics,
                "seeds": len(own),
                "cross_entropy": bits,
                "perplexity": 2**bits,
                "npmi": statistics.fmean(coherences) if coherences else None,
                "stability": statistics.fmean(pairs) if pairs else None,
                "distinct_topics": statistics.fmean(trial.distinct for trial in own),
                "is_chosen": topics == chosen,
                "names": own[0].names,
            }
        )
    kinds = [pa.int32()] * 2 + [pa.float64()] * 5 + [pa.bool_(), pa.list_(pa.string())]
    return pa.Table.from_pylist(rows, pa.schema(zip(rows[0], kinds, strict=True)))


def _shared(one: Trial, other: Trial) -> float:
    """The share of their top terms that two models' topics have in common, once paired off."""
    from scipy.optimize import linear_sum_assignment

    tops = np.array([one.top, other.top])

    def has(top: np.ndarray) -> sparse.csr_array:
        cells = (np.nonzero(top >= 0)[0], top[top >= 0])
        return sparse.csr_array((np.ones(len(cells[0])), cells), (len(top), tops.max() + 1))

    common = (has(tops[0]) @ has(tops[1]).T).toarray()
    return float(2 * common[linear_sum_assignment(common, maximize=True)].sum() / np.sum(tops >= 0))
