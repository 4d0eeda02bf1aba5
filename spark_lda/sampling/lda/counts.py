"""Sparse term-by-topic tables: the counts of a model, or a shard's changes to them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from spark_lda.sampling.primitives import simd
from spark_lda.sampling.primitives.jit import inlined, kernel
from spark_lda.sampling.primitives.simd import LANES, as_int64, lowest_bit, raw

Map = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]  # in several threads


class Counts(NamedTuple):
    """Row ``i`` is term ``terms[i]``, with its cells at ``offsets[i]:offsets[i + 1]``.

    Terms ascend, and no cell is zero. After ``add``, topics ascend within a row: that canonical
    order is what makes a sweep independent of how the counts were put together.
    """

    terms: np.ndarray  # int32 (rows,)
    offsets: np.ndarray  # int64 (rows + 1,); need not start at 0
    topics: np.ndarray  # uint16 (cells,)
    values: np.ndarray  # int32 (cells,)

    @classmethod
    def empty(cls) -> "Counts":
        return cls.allocate(np.empty(0, np.int32), 0)

    @classmethod
    def allocate(cls, terms: np.ndarray, cells: int) -> "Counts":
        """A table of empty rows for ``terms``, with room for a kernel to write ``cells`` cells."""
        offsets = np.zeros(len(terms) + 1, np.int64)
        room = cells + 1  # ``flush_row`` writes one cell ahead.
        return cls(terms, offsets, np.empty(room, np.uint16), np.empty(room, np.int32))

    @property
    def size(self) -> int:
        """The number of cells in the rows."""
        return int(self.offsets.item(-1) - self.offsets.item(0))

    def trimmed(self) -> "Counts":
        """The same table without the cells outside its rows."""
        first, last = self.offsets.item(0), self.offsets.item(-1)
        offsets = self.offsets - first if first else self.offsets
        return Counts(self.terms, offsets, self.topics[first:last], self.values[first:last])

    def between(self, low: int, high: int) -> "Counts":
        """A view of the rows of the terms ``low <= term < high``."""
        first, last = np.searchsorted(self.terms, np.array([low, high], np.int32))
        return self._replace(terms=self.terms[first:last], offsets=self.offsets[first : last + 1])

    def over(self, low: int, high: int) -> "Counts":
        """As ``between``, with an empty row for each of those terms that the table lacks."""
        terms = np.arange(low, high + 1, dtype=np.int32)
        return self._replace(terms=terms[:-1], offsets=self.offsets[self.terms.searchsorted(terms)])

    def select(self, terms: np.ndarray) -> "Counts":
        """A copy of the rows of ``terms``, which ascend and are all in the table."""
        chosen = Counts.allocate(terms, self.size)
        _select(self, chosen)
        return chosen.trimmed()

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """The term and the topic of each cell of a ``trimmed`` table, as SciPy takes them."""
        return np.repeat(self.terms, np.diff(self.offsets)), self.topics.astype(np.int32)

    def totals(self, topic_count: int) -> np.ndarray:
        """The sum of each topic's cells, int64 (topics,)."""
        totals = np.zeros(topic_count, np.int64)
        _totals(self, totals)
        return totals

    def totals_by(self, groups: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The same for each group of terms, as ``shape``. ``groups`` has every term's."""
        totals = np.zeros(shape, np.int64)
        _totals_by(self, groups, totals)
        return totals


def concatenate(tables: Sequence[Counts], each: Map | None = None) -> Counts:
    """One table with the rows of all these, in order. ``each`` shares out a large one's copying."""
    if len(tables) == 1:
        return tables[0]
    tables = [table.trimmed() for table in tables]
    starts = list(accumulate((table.size for table in tables), initial=0))
    offsets = [table.offsets[:-1] + start for table, start in zip(tables, starts, strict=False)]
    topics, values = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.int32)

    def copy(n: int) -> None:
        cells = slice(starts[n], starts[n + 1])
        topics[cells], values[cells] = tables[n].topics, tables[n].values

    list((each if each and starts[-1] > 2**21 else map)(copy, range(len(tables))))
    terms = np.concatenate([table.terms for table in tables])
    return Counts(terms, np.concatenate([*offsets, starts[-1:]]), topics, values)


def add(tables: Sequence[Counts], topic_count: int) -> Counts:
    """The sum of the tables, in canonical order."""
    stacked = concatenate(tables)
    bounds = np.array(list(accumulate((len(table.terms) for table in tables), initial=0)))
    total = Counts.allocate(np.empty_like(stacked.terms), stacked.size)
    rows = _add(stacked, bounds[:-1].copy(), bounds[1:], *scratch_row(topic_count), total)
    return Counts(total.terms[:rows], total.offsets[: rows + 1], *total[2:]).trimmed()


def scratch_row(topic_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Zeros for adding up one row: int32 ``sums`` by topic, and a ``touched`` bit for each."""
    words = -(-topic_count // 64)
    return np.zeros(words * 64, np.int32), np.zeros(words, np.int64)


@inlined
def add_to_row(sums: np.ndarray, touched: np.ndarray, topic: int, value: int) -> None:
    """Add to one cell of a scratch row."""
    raw(sums)[topic] += value
    raw(touched)[topic >> 6] |= 1 << (topic & 63)


@inlined
def mark_row(sums: np.ndarray, touched: np.ndarray) -> None:
    """Set the bit of each sum that is not zero. For a long row, that beats a bit for each add."""
    for word in range(len(touched)):
        zeros = 0
        for block in range(0, 64, LANES):
            zeros |= simd.bits(simd.load(sums, word * 64 + block) == simd.ints(0)) << block
        touched[word] = ~zeros


@inlined
def flush_row(sums: np.ndarray, touched: np.ndarray, out: Counts, cell: int) -> int:
    """Move a scratch row's non-zero cells into ``out`` from ``cell`` on. Returns the next cell."""
    row, topics, values = raw(sums), raw(out.topics), raw(out.values)
    for word in range(len(touched)):
        bits = touched[word]
        touched[word] = 0
        while bits:
            topic = word * 64 + lowest_bit(bits)
            bits &= bits - 1
            topics[cell], values[cell] = topic, row[topic]
            cell += row[topic] != 0
            row[topic] = 0
    return cell


@kernel
def _add(
    stacked: Counts,
    cursors: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
    total: Counts,
) -> int:
    """Write the sum of several tables to ``total``. Returns its number of rows.

    Table i is the rows ``cursors[i]:ends[i]`` of ``stacked``.
    """
    topics, values = raw(stacked.topics), raw(stacked.values)
    rows = 0
    while True:
        term = 2**31
        for table in range(len(cursors)):
            if cursors[table] < ends[table]:
                term = min(term, stacked.terms[cursors[table]])
        if term == 2**31:
            return rows
        for table in range(len(cursors)):
            row = cursors[table]
            if row < ends[table] and stacked.terms[row] == term:
                cursors[table] += 1
                for cell in range(stacked.offsets[row], stacked.offsets[row + 1]):
                    add_to_row(sums, touched, as_int64(topics[cell]), values[cell])
        total.terms[rows] = term
        total.offsets[rows + 1] = flush_row(sums, touched, total, total.offsets[rows])
        rows += 1


@kernel
def _select(table: Counts, chosen: Counts) -> None:
    """Copy the rows of ``chosen.terms`` from ``table`` into ``chosen``."""
    topics, values = raw(chosen.topics), raw(chosen.values)
    row = end = 0
    for position in range(len(chosen.terms)):
        while table.terms[row] != chosen.terms[position]:
            row += 1
        for cell in range(table.offsets[row], table.offsets[row + 1]):
            topics[end], values[end] = raw(table.topics)[cell], raw(table.values)[cell]
            end += 1
        chosen.offsets[position + 1] = end


@kernel
def _totals(table: Counts, totals: np.ndarray) -> None:
    """Add each cell to its topic's entry in ``totals``, int64 (topics,)."""
    for cell in range(table.offsets[0], table.offsets[-1]):
        totals[raw(table.topics)[cell]] += raw(table.values)[cell]


@kernel
def _totals_by(table: Counts, groups: np.ndarray, totals: np.ndarray) -> None:
    for row, term in enumerate(table.terms):
        for cell in range(table.offsets[row], table.offsets[row + 1]):
            totals[groups[term], table.topics[cell]] += table.values[cell]
