"""Draw a cell in proportion to its weight.

A row of weights is read as blocks of LANES cells. A draw picks a lane by the lanes' sums and then a
block within that lane, so no sum runs along the whole row.
"""

from typing import Any

import numpy as np

from spark_lda.sampling.primitives import simd
from spark_lda.sampling.primitives.jit import step
from spark_lda.sampling.primitives.random import high_uniform, random_bits
from spark_lda.sampling.primitives.simd import LANES

LOST = -1  # rounding left the point between two lanes


@step
def locate(weights: Any, start: int, width: int, uniform: float, scratch: Any) -> int:
    """The cell of ``weights[start : start + width]`` at ``uniform`` of the way through their sum.

    Never a cell of zero weight: where rounding would give one, the result is LOST.
    ``scratch`` has room for LANES floats.
    """
    lanes = simd.floats(0)
    block = 0
    while block < width:
        lanes = lanes + simd.load(weights, start + block)
        block = simd.opaque(block + LANES)
    across = simd.running_sum(lanes)
    simd.store(scratch, 0, across)
    rest = uniform * simd.last_lane(across)
    cell = simd.lowest_bit(simd.bits(simd.floats(rest) < across))
    if cell >= LANES:
        return LOST
    if cell:
        rest -= scratch[cell - 1]
    while cell < width:
        rest -= weights[start + cell]
        if rest < 0:
            return cell
        cell += LANES
    return LOST


@step
def draw(weights: Any, start: int, width: int, key: np.uint64, scratch: Any) -> int:
    """A cell of ``weights[start : start + width]``, which must have a positive, finite sum."""
    for attempt in range(1, 64):
        cell = locate(weights, start, width, high_uniform(random_bits(key, attempt)), scratch)
        if cell != LOST:
            return cell
    raise FloatingPointError("the weights of a draw are not finite and positive")
