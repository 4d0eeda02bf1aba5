"""Draw a cell in proportion to its weight.

A row of weights is read as blocks of LANES cells. A draw picks a lane by the lanes' sums and then a
block within that lane, so no sum runs along the whole row.
"""

from typing import Any

import numpy as np

from spark_lda.sampling.primitives import simd
from spark_lda.sampling.primitives.jit import inlined
from spark_lda.sampling.primitives.random import high_uniform, random_bits
from spark_lda.sampling.primitives.simd import LANES

NOT_FOUND = -1  # rounding left the point between two lanes


@inlined
def locate(weights: Any, start: int, width: int, uniform: float, scratch: Any) -> int:
    """Invert the cumulative distribution of ``weights[start : start + width]`` at ``uniform``.

    ``weights`` is float32, ``width`` a multiple of LANES, and ``scratch`` float32 (LANES,). Returns
    a cell counted from ``start``, or NOT_FOUND where rounding would give one of zero weight.
    """
    lanes = simd.floats(0)
    block = 0
    while block < width:
        lanes = lanes + simd.load(weights, start + block)
        block = simd.opaque(block + LANES)
    lane_sums = simd.running_sum(lanes)
    simd.store(scratch, 0, lane_sums)
    rest = uniform * simd.last_lane(lane_sums)
    cell = simd.lowest_bit(simd.bits(simd.floats(rest) < lane_sums))
    if cell >= LANES:
        return NOT_FOUND
    if cell:
        rest -= scratch[cell - 1]
    while cell < width:
        rest -= weights[start + cell]
        if rest < 0:
            return cell
        cell += LANES
    return NOT_FOUND


@inlined
def draw(weights: Any, start: int, width: int, key: np.uint64, scratch: Any) -> int:
    """Draw a cell in proportion to its weight, from the random stream ``key``.

    The arrays and the result are as in ``locate``. The weights must have a positive, finite sum.
    """
    for attempt in range(1, 64):
        cell = locate(weights, start, width, high_uniform(random_bits(key, attempt)), scratch)
        if cell != NOT_FOUND:
            return cell
    raise FloatingPointError("the weights of a draw are not finite and positive")
