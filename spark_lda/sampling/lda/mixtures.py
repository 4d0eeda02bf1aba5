"""The probability of terms under mixes of topics, from sparse counts."""

import numpy as np

from spark_lda.sampling.primitives.jit import kernel
from spark_lda.sampling.primitives.simd import raw


@kernel
def add_counts(
    offsets: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    terms: np.ndarray,
    rows: np.ndarray,
    scaled: np.ndarray,
    result: np.ndarray,
) -> None:
    """``result[i]`` gains the sum over k of n_wk for ``terms[i]`` times ``scaled[rows[i], k]``."""
    for entry, term in enumerate(terms):
        weights, mass = raw(scaled[rows[entry]]), 0.0
        for cell in range(offsets[term], offsets[term + 1]):
            mass += raw(counts)[cell] * weights[raw(topics)[cell]]
        result[entry] += mass
