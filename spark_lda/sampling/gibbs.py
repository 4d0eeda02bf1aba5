"""One sweep of collapsed Gibbs sampling over a shard.

Each token of term w in document d takes topic k with probability proportional to

    (n_dk + alpha_k) (n_wk + beta) / (n_k + V beta),

with the token itself left out of every count. Three things make that fast, and none changes it:

- Sixteen documents are open at once, each in a slot. A round draws the next token of each, except
  where an earlier slot has the same term. Such draws share neither n_dk nor n_wk, so most of their
  work is done side by side in vector lanes.
- They do share n_k. So their weights use a floor under n_k that seldom moves, and each proposal in
  turn is accepted with probability (floor + V beta) / (n_k + V beta). A rejected one, about 1 in
  100, is drawn afresh from the true weights. That is rejection sampling, and exact.
- A term's row is dense or sparse (see ``rows``). For a sparse row the n_wk part is summed over its
  cells alone, and the small beta part is searched only when the draw falls in it.

The order of the tokens depends on the documents and their terms, never on topics.
"""

from typing import Any, NamedTuple

import numpy as np

from spark_lda.sampling import simd
from spark_lda.sampling.draws import BEYOND, draw, locate_all
from spark_lda.sampling.jit import hot_kernel, step
from spark_lda.sampling.random import high_uniform, random_bits
from spark_lda.sampling.rows import Rows, aligned_zeros, insert
from spark_lda.sampling.simd import LANES, raw, wide

CACHED_CELLS = 2**23
LOOK_AHEAD = 2  # spare entries after the last token's term, for prefetching


class Tokens(NamedTuple):
    offsets: np.ndarray  # int64 (documents + 1,)
    terms: np.ndarray  # int32 (tokens + LOOK_AHEAD,): the shard's own term numbers
    topics: np.ndarray  # uint16 (tokens,)


class _Topics(NamedTuple):
    floors: Any  # int64
    excess: Any  # int32: n_k - floor; at least LANES when a round starts, unless the floor is 0
    scales: Any  # float32: 1 / (floor + V beta)
    alpha: Any  # float32
    size: int
    beta: float
    smoothing: float  # V beta
    slack: float


class _Slots(NamedTuple):
    """The open documents. The first three have a row by topic for each, every ``stride`` cells."""

    counts: Any  # int32: n_dk, without the document's next token
    weights: Any  # float32: (n_dk + alpha_k) * scale_k
    running: Any  # float32: running sums of the next token's weights, down each lane
    # The rest are small tables with a column per slot. Sharing one address each saves registers.
    longs: Any
    ints: Any
    floats: Any
    weight_sums: Any  # float64
    stride: int


# Rows of ``longs``: the next token, the document's end, and the place of the token's term.
_TOKEN, _END, _PLACE = 0, LANES, 2 * LANES
# Rows of ``ints``, after one of padding. The last two list the topics whose floors must move.
_TERM, _WIDTH, _PROPOSAL, _CHANCE, _MOVED = (row * LANES for row in range(1, 6))
# Rows of ``floats``, after a square of lane sums.
_UNIFORM, _FLAT = LANES * LANES, LANES * (LANES + 1)


def sweep(
    tokens: Tokens,
    rows: Rows,
    totals: np.ndarray,
    alpha: np.ndarray,
    beta: float,
    vocabulary_size: int,
    key: np.uint64,
    slack: float = 2**-8,
) -> None:
    """Resample every token once, updating ``tokens.topics``, ``rows`` and ``totals`` (n_k, int64).

    ``slack`` is how far, as a share of n_k + V beta, a floor is set under n_k.
    """
    # An unused sparse cell names topic 2**shift - 1, which must have a weight of zero. The odd
    # block keeps the slots' rows from competing for the same cache sets.
    stride = max(LANES, 1 << rows.shift) + LANES
    topics = _Topics(
        floors=totals,
        excess=np.zeros(len(totals), np.int32),
        scales=aligned_zeros(stride, np.float32),
        alpha=aligned_zeros(stride, np.float32),
        size=len(totals),
        beta=np.float32(beta),  # type: ignore[arg-type]
        smoothing=float(vocabulary_size * beta),
        slack=float(slack),
    )
    topics.alpha[: len(alpha)] = alpha
    slots = _Slots(
        counts=aligned_zeros(LANES * stride, np.int32),
        weights=aligned_zeros(LANES * stride, np.float32),
        running=aligned_zeros(LANES * stride, np.float32),
        longs=np.zeros(_PLACE + LANES, np.int64),
        ints=aligned_zeros(_MOVED + 2 * LANES, np.int32),
        floats=aligned_zeros(_FLAT + LANES, np.float32),
        weight_sums=np.zeros(LANES),
        stride=stride,
    )
    slots.ints[: _TERM + LANES] = -1
    _sweep(tokens, rows, topics, slots, key)
    totals += topics.excess


@hot_kernel
def _sweep(tokens: Tokens, rows: Rows, topics: _Topics, slots: _Slots, key: np.uint64) -> None:
    bare_topics = _Topics(
        raw(topics.floors), raw(topics.excess), raw(topics.scales), raw(topics.alpha), *topics[4:]
    )
    bare_slots = _Slots(
        raw(slots.counts),
        raw(slots.weights),
        raw(slots.running),
        raw(slots.longs),
        raw(slots.ints),
        raw(slots.floats),
        raw(slots.weight_sums),
        slots.stride,
    )
    _run_rounds(tokens, rows, bare_topics, bare_slots, key)


@step
def _run_rounds(tokens: Tokens, rows: Rows, topics: _Topics, slots: _Slots, key: np.uint64) -> None:
    for topic in range(topics.size):
        _move_floor(topics, slots, topic)
    document, documents = 0, len(tokens.offsets) - 1
    vacant = every_slot = (1 << LANES) - 1
    while True:
        while vacant and document < documents:
            start, end = tokens.offsets[document], tokens.offsets[document + 1]
            document += 1
            if start < end:
                _open(tokens, rows, topics, slots, simd.lowest_bit(vacant), start, end)
                vacant &= vacant - 1
        if vacant == every_slot:
            return
        turns = every_slot & ~(vacant | _repeated_terms(slots))
        key = random_bits(key, 0x5EED)
        _propose(tokens, rows, topics, slots, turns, key)

        moves, waiting = 0, turns
        while waiting:
            moves = _settle(tokens, rows, topics, slots, simd.lowest_bit(waiting), moves, key)
            waiting &= waiting - 1
        while turns:
            slot = simd.lowest_bit(turns)
            turns &= turns - 1
            if not _advance(tokens, rows, topics, slots, slot):
                vacant |= 1 << slot
        for move in range(moves):
            _move_floor(topics, slots, wide(slots.ints[_MOVED + move]))


@step
def _recount(topics: _Topics, slots: _Slots, slot: int, topic: int, change: int) -> None:
    cell = slot * slots.stride + topic
    count = np.int32(slots.counts[cell] + change)
    slots.counts[cell] = count
    slots.weights[cell] = (np.float32(count) + topics.alpha[topic]) * topics.scales[topic]


@step
def _move_floor(topics: _Topics, slots: _Slots, topic: int) -> None:
    total = topics.floors[topic] + topics.excess[topic]
    floor = max(0, total - LANES - int((total + topics.smoothing) * topics.slack))
    topics.floors[topic], topics.excess[topic] = floor, total - floor
    topics.scales[topic] = 1.0 / (floor + topics.smoothing)
    slot = 0
    while slot < LANES:
        slots.weight_sums[slot] -= slots.weights[slot * slots.stride + topic]
        _recount(topics, slots, slot, topic, 0)
        slots.weight_sums[slot] += slots.weights[slot * slots.stride + topic]
        slot = simd.opaque(slot + 1)


@step
def _open(
    tokens: Tokens, rows: Rows, topics: _Topics, slots: _Slots, slot: int, start: int, end: int
) -> None:
    base = slot * slots.stride
    for block in range(base, base + rows.width, LANES):
        simd.store(slots.counts, block, simd.ints(0))
    for token in range(start + 1, end):
        slots.counts[base + raw(tokens.topics)[token]] += 1
    lanes = simd.floats(0)
    for block in range(0, rows.width, LANES):
        counts = simd.floats(simd.load(slots.counts, base + block))
        weights = (counts + simd.load(topics.alpha, block)) * simd.load(topics.scales, block)
        simd.store(slots.weights, base + block, weights)
        lanes = lanes + weights
    slots.weight_sums[slot] = simd.last_lane(simd.running_sum(lanes))
    slots.longs[_END + slot] = end
    _turn_to(tokens, rows, slots, slot, start)


@step
def _turn_to(tokens: Tokens, rows: Rows, slots: _Slots, slot: int, token: int) -> None:
    terms = raw(tokens.terms)
    slots.longs[_TOKEN + slot] = token
    slots.ints[_TERM + slot] = terms[token]
    simd.prefetch(terms, token + 32)
    simd.prefetch(tokens.topics, token + 48)
    simd.prefetch(rows.places, wide(terms[token + 2]))
    place = raw(rows.places)[terms[token + 1]]
    cell = place >> 16
    simd.prefetch(rows.cells, cell)
    simd.prefetch(rows.cells, cell + LANES)
    # In a table far larger than the cache, the rest of a dense row would come a line at a time.
    if len(rows.cells) > CACHED_CELLS and not place & 0xFFFF and terms[token + 1] != terms[token]:
        block = 2 * LANES
        while block < rows.width:
            simd.prefetch(rows.cells, cell + block)
            block = simd.opaque(block + LANES)


@step
def _repeated_terms(slots: _Slots) -> int:
    """A bit for each slot whose next term is also an earlier slot's."""
    terms, repeated = simd.load(slots.ints, _TERM), 0
    for distance in range(1, LANES):
        repeated |= simd.bits(terms == simd.load(slots.ints, _TERM - distance))
    return repeated


@step
def _propose(
    tokens: Tokens, rows: Rows, topics: _Topics, slots: _Slots, turns: int, key: np.uint64
) -> None:
    """Draw a cell of its term's row for each slot in ``turns``, with n_k at its floor."""
    simd.store(slots.ints, _WIDTH, simd.ints(0))
    while turns:
        slot = simd.lowest_bit(turns)
        turns &= turns - 1
        place = slots.longs[_PLACE + slot] = raw(rows.places)[slots.ints[_TERM + slot]]
        old = wide(raw(tokens.topics)[slots.longs[_TOKEN + slot]])
        width = (place & 0xFFFF) * LANES
        if width:
            lanes = _weigh_sparse(rows, slots, slot * slots.stride, place >> 16, width, old)
            slots.floats[_FLAT + slot] = slots.weight_sums[slot]
            slots.ints[_WIDTH + slot] = width
        else:
            lanes = _weigh_dense(rows, slots, slot * slots.stride, place >> 16, topics.beta, old)
            slots.floats[_FLAT + slot] = 0
            slots.ints[_WIDTH + slot] = rows.width
        simd.store(slots.floats, slot * LANES, lanes)

    for slot in range(LANES):
        bits = random_bits(key, slot)
        slots.floats[_UNIFORM + slot] = high_uniform(bits)
        slots.ints[_CHANCE + slot] = bits & np.uint64(2**24 - 1)
    proposals = locate_all(
        slots.floats,
        slots.running,
        simd.lane_numbers() * simd.ints(slots.stride),
        simd.load(slots.ints, _WIDTH),
        simd.load(slots.floats, _UNIFORM),
        simd.load(slots.floats, _FLAT) * simd.floats(topics.beta),
    )
    simd.store(slots.ints, _PROPOSAL, proposals)


@step
def _weigh_dense(rows: Rows, slots: _Slots, base: int, start: int, beta: float, old: int) -> Any:
    """Lane sums of (n_wk + beta) * weight_k, leaving out one count of topic ``old``."""
    lanes = simd.floats(0)
    distance = simd.ints(old) - simd.lane_numbers()
    block = 0
    while True:
        # Subtracting in a register is far quicker than a store that this load would wait for.
        counts = simd.load(rows.cells, start + block)
        counts = simd.where(distance == simd.ints(0), counts - simd.ints(1), counts)
        weights = simd.load(slots.weights, base + block)
        lanes = lanes + (simd.floats(counts) + simd.floats(beta)) * weights
        simd.store(slots.running, base + block, lanes)
        distance = distance - simd.ints(LANES)
        block = simd.opaque(block + LANES)
        if block == rows.width:
            return lanes


@step
def _weigh_sparse(rows: Rows, slots: _Slots, base: int, start: int, width: int, old: int) -> Any:
    """Take one count of topic ``old`` out of the row. Returns lane sums of n_wk * weight_k."""
    lanes, one = simd.floats(0), simd.ints(1 << rows.shift)
    block = 0
    while True:
        packed = simd.load(rows.cells, start + block)
        topics = packed & (one - simd.ints(1))
        packed = simd.where(topics == simd.ints(old), packed - one, packed)
        simd.store(rows.cells, start + block, packed)
        counts = simd.floats(packed >> simd.ints(rows.shift))
        lanes = lanes + counts * simd.gather(slots.weights, base, topics)
        simd.store(slots.running, base + block, lanes)
        block = simd.opaque(block + LANES)
        if block == width:
            return lanes


@step
def _settle(
    tokens: Tokens,
    rows: Rows,
    topics: _Topics,
    slots: _Slots,
    slot: int,
    moves: int,
    key: np.uint64,
) -> int:
    """Accept or redraw a slot's proposal, and count it in n_wk and n_k. Returns ``moves``."""
    cells = raw(rows.cells)
    token, place = slots.longs[_TOKEN + slot], slots.longs[_PLACE + slot]
    start, sparse = place >> 16, place & 0xFFFF
    old = wide(raw(tokens.topics)[token])
    topics.excess[old] -= 1
    if topics.excess[old] < LANES and topics.floors[old]:
        slots.ints[_MOVED + moves] = old
        moves += 1

    cell = wide(slots.ints[_PROPOSAL + slot])
    if cell >= 0:
        new = cells[start + cell] & ((1 << rows.shift) - 1) if sparse else cell
    elif cell == BEYOND and sparse:
        flat_key = random_bits(key, LANES + slot)
        new = draw(slots.weights, slot * slots.stride, rows.width, flat_key, slots.floats)
    else:
        new = -1
    if new < 0 or _rejects(topics, new, slots.ints[_CHANCE + slot]):
        slots.ints[_MOVED + moves] = max(new, 0)
        moves += 1
        cell, new = -1, _redraw(rows, topics, slots, slot, old, random_bits(key, 2 * LANES + slot))

    if not sparse:
        cells[start + old] -= 1
        cells[start + new] += 1
    elif cell >= 0:
        cells[start + cell] += 1 << rows.shift
    else:
        insert(rows, slots.ints[_TERM + slot], new)
    topics.excess[new] += 1
    raw(tokens.topics)[token] = new
    return moves


@step
def _rejects(topics: _Topics, topic: int, chance: int) -> bool:
    """True with probability (n_k - floor) / (n_k + V beta), for a ``chance`` of 24 random bits."""
    floor, excess = topics.floors[topic], topics.excess[topic]
    if chance * floor >> 24 >= excess:  # Nearly always, and integers decide it sooner.
        return False
    return bool(chance * 2.0**-24 * (floor + excess + topics.smoothing) < excess)


@step
def _redraw(rows: Rows, topics: _Topics, slots: _Slots, slot: int, old: int, key: np.uint64) -> int:
    """A draw straight from the conditional."""
    cells, weights, base = raw(rows.cells), slots.running, slot * slots.stride
    start, width = slots.longs[_PLACE + slot] >> 16, (slots.longs[_PLACE + slot] & 0xFFFF) * LANES
    for block in range(0, rows.width, LANES):
        counts = simd.ints(0) if width else simd.load(cells, start + block)
        simd.store(weights, base + block, simd.floats(counts))
    for cell in range(start, start + width):
        weights[base + (cells[cell] & ((1 << rows.shift) - 1))] = cells[cell] >> rows.shift
    if not width:
        weights[base + old] = cells[start + old] - 1
    for topic in range(base + topics.size, base + rows.width):
        weights[topic] = 0
    for topic in range(topics.size):
        # weight_k divides by the floor; this brings the divisor up to n_k.
        correction = np.float32(1) + np.float32(topics.excess[topic]) * topics.scales[topic]
        term = weights[base + topic] + topics.beta
        weights[base + topic] = term * slots.weights[base + topic] / correction
    return draw(weights, base, rows.width, key, slots.floats)


@step
def _advance(tokens: Tokens, rows: Rows, topics: _Topics, slots: _Slots, slot: int) -> bool:
    """Count the new topic in n_dk and take the document's next token out. False if it has none."""
    token = slots.longs[_TOKEN + slot] + 1
    if token == slots.longs[_END + slot]:
        slots.ints[_TERM + slot] = -1
        return False
    new, following = wide(raw(tokens.topics)[token - 1]), wide(raw(tokens.topics)[token])
    _recount(topics, slots, slot, new, 1)
    _recount(topics, slots, slot, following, -1)
    slots.weight_sums[slot] += float(topics.scales[new]) - float(topics.scales[following])
    _turn_to(tokens, rows, slots, slot, token)
    return True
