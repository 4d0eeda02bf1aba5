"""Draw a cell in proportion to its weight: from one row, or from sixteen rows at once.

A row of weights is read as blocks of LANES cells. A draw picks a lane by the lanes' sums and then a
block within that lane, so no sum runs along the whole row.
"""

from typing import Any

import numpy as np

from spark_lda.sampling import simd
from spark_lda.sampling.jit import step
from spark_lda.sampling.random import high_uniform, random_bits
from spark_lda.sampling.simd import LANES

BEYOND = -1  # the point lies past the row's total weight
LOST = -2  # rounding left the point between two lanes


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


@step
def locate_all(
    lane_sums: Any, running: Any, starts: Any, widths: Any, uniforms: Any, extra: Any
) -> Any:
    """One cell for each of LANES rows, found together with a row in each lane.

    Row ``i`` has the running sums of its lanes at ``running[starts[i] : starts[i] + widths[i]]``,
    and their last block in row ``i`` of ``lane_sums`` (LANES by LANES, overwritten). Its point is
    ``uniforms[i]`` of the way through its total weight plus ``extra[i]``. The result holds a cell
    of positive weight, BEYOND or LOST.
    """
    simd.transpose(lane_sums)
    total = simd.floats(0)
    for lane in range(LANES):
        total = total + simd.load(lane_sums, lane * LANES)
    point = uniforms * (total + extra)

    cells, passed, before, own = simd.ints(0), simd.floats(0), simd.floats(0), simd.floats(0)
    for lane in range(LANES):
        weight = simd.load(lane_sums, lane * LANES)
        reached = passed <= point
        cells = simd.where(reached, simd.ints(lane), cells)
        before = simd.where(reached, passed, before)
        own = simd.where(reached, weight, own)
        passed = passed + weight
    rest = point - before

    # Bisect down each row's chosen lane.
    jump = LANES
    while simd.bits(simd.ints(jump) < widths):
        jump *= 2
    while jump > LANES:
        jump >>= 1
        further = cells + simd.ints(jump)
        inside = further < widths
        probe = simd.where(inside, further - simd.ints(LANES), cells)
        behind = simd.gather(running, 0, starts + probe) <= rest
        cells = simd.where(inside & behind, further, cells)

    cells = simd.where(rest < own, cells, simd.ints(LOST))
    return simd.where(point < total, cells, simd.ints(BEYOND))
