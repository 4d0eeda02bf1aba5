"""The rounds exchange: an ordinary pass over the shards for each sync. Slower, but runs anywhere.

The driver holds the counts and shares them with the tasks. Between passes the shards' topics stay
on the executors. Losing one fails the interval, which the trainer then runs again.
"""

import contextlib
from collections.abc import Callable
from functools import partial

import numpy as np

from spark_lda import limits
from spark_lda.batches import Batches, from_bytes, pack, to_bytes, unpack
from spark_lda.engines.base import Compute, Dataset, Layout, Shared
from spark_lda.lda.exchange import reduce
from spark_lda.lda.samplers import sampler_for
from spark_lda.lda.training import state
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.statistics import Statistics


class Rounds:
    """An ``Exchange`` on the driver, over rows of state with a partition for each task."""

    def __init__(
        self, engine: Compute, rows: Dataset, plan: Plan, sweep: int, layout: Layout
    ) -> None:
        self._engine, self._plan, self._sweep = engine, plan, sweep
        self._tasks, self._threads = layout.tasks, layout.threads
        self._rows, self._held = rows, contextlib.ExitStack()
        self.table = plan.prior.table
        self.totals = np.zeros(plan.topics, np.int64)
        self._step(partial(_sweep, plan, self._tasks, self._threads, sweep, None))

    def close(self) -> None:
        self._held.close()

    def topics(self) -> Dataset:
        """The rows to checkpoint."""
        return self._rows.where_between("sweep", 0, limits.COUNT)

    def sweep(self, sweeps: range, priors: Priors, is_due: Callable[[], bool]) -> bool:
        with self._engine.share(self.table) as table:
            work = (table, self.totals, priors, sweeps)
            self._step(partial(_sweep, self._plan, self._tasks, self._threads, self._sweep, work))
        self._sweep = sweeps[-1]
        return is_due()

    def measure(self, priors: Priors) -> Statistics:
        with self._engine.share(self.table) as table:
            work = (self._plan, self._threads, self._sweep, table, self.totals, priors)
            results = self._mapped(partial(_measure, *work)).collect()
        parts = [unpack(from_bytes(cell.as_buffer())) for cell in results["data"]]
        merged = Statistics.merge([Statistics.from_arrays(arrays) for arrays in parts])
        return merged.with_terms(self.table.values)

    def _mapped(self, work: Callable[[Batches], Batches]) -> Dataset:
        return self._engine.for_sampling(self._rows).map(work, state.SCHEMA)

    def _step(self, work: Callable[[Batches], Batches]) -> None:
        with self._held:  # The present state is let go once the next has been made of it.
            self._held = contextlib.ExitStack()
            self._rows = self._held.enter_context(self._mapped(work).detached())
            self.table = reduce.collect_sum(self._rows, self._plan, self._tasks, self.table)
        self.totals = self._plan.totals(self.table)


def _sweep(
    plan: Plan,
    tasks: int,
    threads: int,
    sweep: int,
    work: tuple[Shared[Counts], np.ndarray, Priors, range] | None,
    batches: Batches,
) -> Batches:
    """The next state and its changes; with no ``work``, the same state and its counts."""
    stored = list(state.read(batches, plan))
    shards = [shard.shard(plan, sweep) for shard in stored]
    with contextlib.closing(sampler_for(shards, plan, threads)) as sampler:
        if work is None:
            total = sampler.counts()
        else:
            table, totals, priors, sweeps = work
            new, old, _ = sampler.sweep(table.value, totals, priors, sweeps)
            total = (
                sampler.threads.add([new, old._replace(values=-old.values)]) if old.size else new
            )
            sweep = sweeps[-1]
    for rows, shard in zip(stored, shards, strict=True):
        if sweep > plan.first_sweep:
            rows.topics[sweep] = shard.tokens.topics
        yield from (state.row(rows.number, state.CORPUS, 0, data) for data in rows.corpus)
        yield from rows.topic_rows()
    yield from reduce.result_rows(total, plan, tasks)


def _measure(
    plan: Plan,
    threads: int,
    sweep: int,
    table: Shared[Counts],
    totals: np.ndarray,
    priors: Priors,
    batches: Batches,
) -> Batches:
    shards = [shard.shard(plan, sweep) for shard in state.read(batches, plan)]
    with contextlib.closing(sampler_for(shards, plan, threads)) as sampler:
        statistics = sampler.measure(table.value, totals, priors)
    yield state.row(0, state.RESULT, 0, to_bytes(pack(statistics.arrays())))
