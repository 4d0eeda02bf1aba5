"""The probability of terms under mixes of topics, from sparse counts."""

import numpy as np

from spark_lda.model.topic_terms import TopicTerms
from spark_lda.sampling.jit import hot_kernel
from spark_lda.sampling.simd import raw


def probabilities(
    model: TopicTerms, terms: np.ndarray, mixes: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each i, the sum over k of P(``terms[i]`` | k) * ``mixes[rows[i], k]``."""
    scaled, table = mixes * model.scales, model.by_term
    result = model.beta * scaled.sum(axis=1)[rows]
    cells = (table.indptr.astype(np.int64), table.indices, table.data)
    _add_counts(*cells, terms.astype(np.int64), rows.astype(np.int64), scaled, result)
    return np.asarray(result)


@hot_kernel
def _add_counts(
    offsets: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    terms: np.ndarray,
    rows: np.ndarray,
    scaled: np.ndarray,
    result: np.ndarray,
) -> None:
    for entry, term in enumerate(terms):
        weights, mass = raw(scaled[rows[entry]]), 0.0
        for cell in range(offsets[term], offsets[term + 1]):
            mass += raw(counts)[cell] * weights[raw(topics)[cell]]
        result[entry] += mass
