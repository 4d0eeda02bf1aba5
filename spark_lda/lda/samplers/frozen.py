"""The frozen sampler: all shards draw against one copy of the counts, and are counted afresh."""

import threading
from collections.abc import Sequence

import numpy as np

from spark_lda.engines.base import Layout
from spark_lda.errors import UsageError
from spark_lda.lda.samplers.base import CELL, Change, Sampler, most_cells
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.lda import counts, frozen, frozen_few
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.recount import TermOrder
from spark_lda.sampling.lda.rows import RowBuffer
from spark_lda.sampling.lda.shard import Shard
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.sampling.primitives.simd import LANES


class FrozenSampler(Sampler):
    """It lists its tokens by term when it is first asked for counts, or to sweep."""

    # Shards share their rows, so there are enough for many cores: 16 from 0.5M tokens, 32 from 2M,
    # and 128 from 33M.
    _ONE_SHARD = 2_000

    def __init__(self, shards: Sequence[Shard], plan: Plan, threads: int) -> None:
        super().__init__(shards, plan, threads)
        self._kernel = frozen_few if plan.topics <= frozen_few.MOST_TOPICS else frozen
        self._buffer = RowBuffer(plan.topics, frozen.SPARSE_COST, self._kernel is frozen)
        self._per_thread = threading.local()
        self._order: TermOrder | None = None
        self._order_rows: np.ndarray | None = None  # in the global table

    @staticmethod
    def working_bytes(plan: Plan, layout: Layout, term_counts: np.ndarray, tokens: int) -> int:
        # A row takes whole blocks, and is dense where sparse ones would be over a share of that.
        cells = np.minimum(frozen.SPARSE_COST * (term_counts + LANES), plan.topics + LANES)
        if cells.sum() >= 2**32:
            raise UsageError(
                "The model has too many counts for the frozen sampler. Pass --sampler exact, lower "
                "--topics, or raise the minimum counts."
            )
        return 6 * tokens + (4 * CELL + 4) * most_cells(plan, term_counts) + 64 * len(term_counts)

    def counts(self, prior: Counts | None = None) -> Counts:
        self._listed(prior)
        return self._counts

    def sweep(self, table: Counts, totals: np.ndarray, priors: Priors, sweeps: range) -> Change:
        old, old_totals = self.counts(), self._totals
        new, new_totals = self.sweep_alone(table, totals, priors, sweeps)
        return Change(new, old, new_totals - old_totals)

    def sweep_alone(
        self, table: Counts, totals: np.ndarray, priors: Priors, sweeps: range
    ) -> tuple[Counts, np.ndarray]:
        [sweep], order = sweeps, self._listed()
        warmed, smoothing = self._plan.warmed(sweep, priors)
        if self._order_rows is None:
            self._order_rows = np.searchsorted(table.terms, order.terms)
        table_rows = self._order_rows
        rows = self._buffer.lay_out(table, table_rows, np.zeros(len(table_rows), np.int64))
        self.threads.map(lambda part: rows.fill(table, table_rows, part), self._ranges)

        def sample(position: int) -> None:
            shard = self.shards[position]
            if not hasattr(self._per_thread, "memory"):
                terms = max(map(len, order.rows))
                self._per_thread.memory = frozen.Memory.allocate(rows.width, terms)
            for number, part in enumerate(shard.parts):
                names = (shard.number, sweep, number) if number else (shard.number, sweep)
                key = stream_key(self._plan.chain_seed, "frozen sweep", *names)
                model = (rows, shard.totals_of(part, totals), shard.priors(warmed, part))
                own = (float(np.ravel(smoothing)[part.language]), key, self._per_thread.memory)
                self._kernel.sweep(part.tokens, order.rows[position], *model, *own)
            order.record(position)

        self.threads.map(sample, range(len(self.shards)))
        self._recount(order)
        return self._counts, self._totals

    def _listed(self, prior: Counts | None = None) -> TermOrder:
        if self._order is None:
            given = Counts.empty() if prior is None else prior
            self._order = order = TermOrder(self.shards, self._plan.topics, given)
            self._ranges = order.ranges(self.threads.count)
            self.threads.map(order.list_tokens, range(len(self.shards)))
            self.threads.map(order.record, range(len(self.shards)))
            self._recount(order)
        return self._order

    def _recount(self, order: TermOrder) -> None:
        def count(part: slice) -> tuple[Counts, np.ndarray]:
            table = order.count(part)
            return table, self._plan.totals(table)

        tables, totals = zip(*self.threads.map(count, self._ranges), strict=True)
        self._counts = counts.concatenate(tables, self.threads.map)
        self._totals: np.ndarray = np.sum(totals, axis=0)
