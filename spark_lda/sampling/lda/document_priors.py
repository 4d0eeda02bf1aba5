"""Each document's prior on the topics, as the kernels read it.

A kernel's ``alpha`` is floats. It has the shape (topics,) or (1, topics) where all the documents
share one prior, and otherwise (documents, topics).
"""

from typing import Any

import numpy as np

from spark_lda.sampling.lda.rows import aligned_zeros
from spark_lda.sampling.primitives import simd
from spark_lda.sampling.primitives.jit import inlined
from spark_lda.sampling.primitives.simd import LANES, raw


def laid_out(alpha: np.ndarray, width: int) -> np.ndarray:
    """The rows of ``alpha`` end to end as float32, each padded with zeros to ``width``."""
    rows = np.atleast_2d(alpha)
    cells = aligned_zeros(len(rows) * width, np.float32)
    cells.reshape(len(rows), width)[:, : rows.shape[1]] = rows
    return cells


@inlined
def load(alphas: np.ndarray, width: int, document: int, alpha: Any) -> None:
    """Copy a document's row of ``alphas``, from ``laid_out``, into ``alpha``.

    Call it for every document in order. A shared prior is copied once, and costs nothing after.
    """
    if document * width < len(alphas):
        for block in range(0, width, LANES):
            simd.store(alpha, block, simd.load(raw(alphas), document * width + block))
