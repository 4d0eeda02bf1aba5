"""The rounds exchange: an ordinary Spark job for each sync. Slower, but it runs anywhere.

The driver holds the counts and broadcasts them. The shards' topics stay on the executors between
jobs, as a local checkpoint that cuts the lineage. Losing one fails the interval, which the trainer then
runs again from the last durable checkpoint.
"""

import contextlib
from collections.abc import Callable
from functools import partial

import numpy as np
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_lda.batches import Batches, from_bytes, pack, shared, to_bytes, unpack
from spark_lda.engines.spark import jvm
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.statistics import Statistics
from spark_lda.topic_models.exchange import reduce
from spark_lda.topic_models.training import state
from spark_lda.topic_models.training.plan import Plan
from spark_lda.topic_models.training.shard_group import ShardGroup

_CLEAN_EVERY = 25  # rounds


class Rounds:
    """An ``Exchange`` on the driver, over a frame of state with ``tasks`` partitions."""

    def __init__(self, frame: DataFrame, plan: Plan, sweep: int, tasks: int, threads: int) -> None:
        self._plan, self._sweep, self._tasks, self._threads = plan, sweep, tasks, threads
        self._frame, self._is_held, self._rounds = frame, False, 0
        self.table = Counts.empty()
        self.totals = np.zeros(plan.topics, np.int64)
        self._step(partial(_sweep, plan, tasks, threads, sweep, None))

    def close(self) -> None:
        if self._is_held:
            jvm.release_local_checkpoint(self._frame)

    def topics(self) -> DataFrame:
        """The rows to checkpoint."""
        return self._frame.where(sql.col("sweep") >= 0)

    def sweep(self, sweeps: range, priors: Priors, late: bool) -> bool:
        with shared(self._frame.sparkSession, self.table) as table:
            work = (table, self.totals, priors, sweeps)
            self._step(partial(_sweep, self._plan, self._tasks, self._threads, self._sweep, work))
        self._sweep = sweeps[-1]
        return late

    def measure(self, priors: Priors) -> Statistics:
        with shared(self._frame.sparkSession, self.table) as table:
            work = (self._plan, self._threads, self._sweep, table, self.totals, priors)
            results = jvm.collect(self._frame.mapInArrow(partial(_measure, *work), state.SCHEMA))
        parts = [unpack(from_bytes(cell.as_buffer())) for cell in results["data"]]
        merged = Statistics.merge([Statistics.from_arrays(arrays) for arrays in parts])
        return merged.with_terms(self.table.values)

    def _step(self, work: Callable[[Batches], Batches]) -> None:
        following = self._frame.mapInArrow(work, state.SCHEMA).localCheckpoint(eager=False)
        try:
            self.table = reduce.collect_sum(following, self._plan, self._tasks, self.table)
        finally:
            self.close()
            self._frame, self._is_held = following, True
        self.totals = self.table.totals(self._plan.topics)
        self._rounds += 1
        if self._rounds % _CLEAN_EVERY == 0:
            # Spark deletes old shuffle files only when the driver collects garbage.
            jvm.java(following.sparkSession).System.gc()


def _sweep(
    plan: Plan,
    tasks: int,
    threads: int,
    sweep: int,
    work: tuple[Broadcast[Counts], np.ndarray, Priors, range] | None,
    batches: Batches,
) -> Batches:
    """The next state and its changes; with no ``work``, the same state and its counts."""
    stored = list(state.read(batches))
    shards = [shard.shard(plan, sweep) for shard in stored]
    with contextlib.closing(ShardGroup(shards, plan, threads)) as group:
        if work is None:
            changes = group.counts()
        else:
            table, totals, priors, sweeps = work
            changes, sweep = group.sweep(table.value, totals, priors, sweeps)[0], sweeps[-1]
        total = changes[0] if len(changes) == 1 else group.add(changes)
    if sweep > plan.first_sweep:
        state.keep_topics(stored, shards, sweep)
    for shard in stored:
        yield from (state.row(shard.number, state.CORPUS, 0, data) for data in shard.corpus)
        yield from shard.topic_rows()
    yield from reduce.result_rows(total, plan, tasks)


def _measure(
    plan: Plan,
    threads: int,
    sweep: int,
    table: Broadcast[Counts],
    totals: np.ndarray,
    priors: Priors,
    batches: Batches,
) -> Batches:
    shards = [shard.shard(plan, sweep) for shard in state.read(batches)]
    with contextlib.closing(ShardGroup(shards, plan, threads)) as group:
        statistics = group.measure(table.value, totals, priors)
    yield state.row(0, state.RESULT, 0, to_bytes(pack(statistics.arrays())))
