"""Spread the senses of the uses that a language model saw to the uses that it did not see."""

import numpy as np
from scipy import sparse, special

STEPS = 3


def shares(
    uses: sparse.csr_array, is_known: np.ndarray, senses: np.ndarray, size: int, epsilon: float
) -> np.ndarray:
    """P(sense | use) as (uses, ``size``), by naive Bayes and EM (Nigam et al. 2000).

    ``uses`` is counts of context words, as (uses, tokens). Those that are known keep their
    ``senses``, and the rest add their words to the senses that they probably have.
    """
    found = np.zeros((len(is_known), size))
    found[np.flatnonzero(is_known), senses] = 1
    priors, others = np.log(found.sum(axis=0) + 1e-9), uses[np.flatnonzero(~is_known)]
    for _ in range(STEPS):
        counts = uses.T @ found + epsilon
        logs = others @ np.log(counts / counts.sum(axis=0)) + priors
        # Rounding hides last-digit differences between maths libraries.
        found[~is_known] = np.round(special.softmax(logs, axis=1), 4)
    return found
