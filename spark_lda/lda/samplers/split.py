"""The frozen sampler for a split model: a sweep goes through the vocabulary slice by slice.

Only one slice's rows are needed at a time. n_wk and n_k stay frozen for the whole sweep.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spark_lda.engines.base import Layout
from spark_lda.errors import UsageError
from spark_lda.lda.samplers.base import CELL, Change, Sampler, most_cells
from spark_lda.lda.training.plan import Edges, Plan, row_cells
from spark_lda.sampling.lda import counts, frozen, packed_rows, recount
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.rows import Rows
from spark_lda.sampling.lda.shard import Shard
from spark_lda.sampling.lda.slices import ShardSlice, sliced
from spark_lda.sampling.primitives.random import stream_key

_SLICES_HELD = 6  # the one in use, two on their way, their buffers, and the counts sent back


@dataclass(frozen=True)
class Slice:
    """A task's tokens in one slice of the vocabulary."""

    edges: Edges
    parts: list[ShardSlice]


class SplitSampler(Sampler):
    """An exchange may go through ``slices`` itself, so that no task holds the whole table.

    The methods that take or give a whole table have a row there for every term.
    """

    def __init__(self, shards: Sequence[Shard], plan: Plan, threads: int) -> None:
        super().__init__(shards, plan, threads)
        self._per_thread, self._prior = threading.local(), Counts.empty()
        # Each thread lists the tokens of every n-th shard. This is where they start in the order
        # of terms: by term and then by thread, with the end as a last term.
        uses = np.zeros((plan.vocabulary_size + 1, threads), np.int64)
        for position, shard in enumerate(shards):
            uses[shard.terms, position % threads] += shard.uses
        self._starts = np.cumsum(uses).reshape(uses.shape) - uses

    @staticmethod
    def working_bytes(plan: Plan, layout: Layout, term_counts: np.ndarray, tokens: int) -> int:
        model = 4 * int(row_cells(term_counts, plan.topics).sum())
        if model // plan.slices >= 2**32:
            raise UsageError("A slice of the model has too many counts. Raise --slices.")
        if layout.exchange == "rounds":
            held = 4 * CELL * most_cells(plan, term_counts)
        else:
            held = model // layout.tasks
        by_term = 8 * (2 + layout.threads) * len(term_counts)
        return 2 * tokens + held + _SLICES_HELD * model // plan.slices + by_term

    def slices(self) -> Iterator[Slice]:
        ranges = self._plan.term_ranges(self._plan.slices)
        walks = [sliced(shard, [0, *(high for _, high in ranges)]) for shard in self.shards]
        for edges in ranges:
            yield Slice(edges, self.threads.map(next, walks))

    def sweep_slice(
        self, tokens: Slice, rows: Rows, totals: np.ndarray, priors: Priors, sweep: int
    ) -> None:
        """Resample a slice's tokens. ``rows`` has the global counts of each of its terms."""
        warmed, smoothing = self._plan.warmed(sweep, priors)

        def sample(part: ShardSlice) -> None:
            if not hasattr(self._per_thread, "memory"):
                terms = max(len(shard.terms) for shard in self.shards)
                self._per_thread.memory = frozen.Memory.allocate(rows.width, terms)
            shard, memory = part.shard, self._per_thread.memory
            key = stream_key(self._plan.chain_seed, "frozen sweep", shard.number, sweep)
            model = (rows, totals, shard.priors(warmed, *shard.parts), float(smoothing))
            frozen.sweep(shard.tokens, part.rows, *model, key, memory, part.spans)

        self.threads.map(sample, tokens.parts)

    def slice_counts(self, tokens: Slice, pieces: Sequence[Edges]) -> Iterator[Counts]:
        """The shards' own n_wk, for each of some ranges of terms within the slice."""
        (low, high), threads = tokens.edges, self.threads.count
        starts = self._starts[low : high + 1] - self._starts[low, 0]
        by_term = np.empty(starts[-1, 0], np.uint16)

        def list_topics(thread: int) -> None:
            cursors = starts[:, thread].copy()
            for part in tokens.parts[thread::threads]:
                part.list_topics(cursors, by_term)

        def count(piece: Edges) -> Counts:
            own = starts[piece[0] - low : piece[1] - low + 1, 0].copy()
            return recount.counted(by_term, own, Counts.empty().over(*piece), self._plan.topics)

        self.threads.map(list_topics, range(threads))
        for first in range(0, len(pieces), threads):
            yield from self.threads.map(count, pieces[first : first + threads])

    def slice_costs(
        self, tokens: Slice, table: Counts, totals: np.ndarray, priors: Priors
    ) -> np.ndarray:
        """``Statistics.costs`` for a slice's tokens. ``table`` has a row for each of its terms."""

        def costs(part: ShardSlice) -> np.ndarray:
            return self._shard_costs(part.shard, table, part.table_rows(), totals, priors)

        return sum(self.threads.map(costs, tokens.parts), np.zeros((2, 2), np.int64))

    def counts(self, prior: Counts | None = None) -> Counts:
        self._prior = self._prior if prior is None else prior
        tables = [table for own in self.slices() for table in self.slice_counts(own, [own.edges])]
        return self.threads.add([counts.concatenate(tables), self._prior])

    def sweep(self, table: Counts, totals: np.ndarray, priors: Priors, sweeps: range) -> Change:
        old = self.counts()
        new, new_totals = self.sweep_alone(table, totals, priors, sweeps)
        return Change(new, old, new_totals - old.totals(self._plan.topics))

    def sweep_alone(
        self, table: Counts, totals: np.ndarray, priors: Priors, sweeps: range
    ) -> tuple[Counts, np.ndarray]:
        [sweep], topics = sweeps, self._plan.topics
        for tokens in self.slices():
            rows = [packed_rows.pack(table.between(*tokens.edges), topics)]
            self.sweep_slice(tokens, packed_rows.joined(rows, topics), totals, priors, sweep)
        return (new := self.counts()), new.totals(topics)

    def _costs(self, table: Counts, totals: np.ndarray, priors: Priors) -> np.ndarray:
        by_slice = (
            self.slice_costs(tokens, table.between(*tokens.edges), totals, priors)
            for tokens in self.slices()
        )
        return sum(by_slice, np.zeros((2, 2), np.int64))
