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
    """Add to ``result[i]`` the sum over k of n_wk * ``scaled[rows[i], k]``, for w = ``terms[i]``.

    ``offsets``, ``topics`` and ``counts`` are n_wk in CSR form, with a row for each term.
    ``scaled`` is (mixes, topics). ``terms``, ``rows`` and ``result`` have one length.
    """
    for entry, term in enumerate(terms):
        weights, mass = raw(scaled[rows[entry]]), 0.0
        for cell in range(offsets[term], offsets[term + 1]):
            mass += raw(counts)[cell] * weights[raw(topics)[cell]]
        result[entry] += mass
