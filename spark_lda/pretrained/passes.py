"""A slow pass of a model over some rows: estimated first, and checkpointed as it goes."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from spark_lda.batches import Batches, regroup
from spark_lda.engines.base import Compute, Dataset
from spark_lda.engines.checkpoints import Checkpoint, CheckpointStore
from spark_lda.engines.threads import in_threads
from spark_lda.pretrained import running
from spark_lda.storage.location import Location

log = logging.getLogger(__name__)

BUCKETS = 2**20  # of the rows' hashes. A checkpoint is a range of them.
CHECKPOINT_ROWS = 5000  # for each core, which is a few minutes at most
_TRIAL_ROWS = 64

Apply = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class ModelPass:
    name: str  # of what it makes, such as "Substitutes"
    unit: str  # what its rows are, such as "uses"
    count: int  # of them
    seconds: float  # about what a core takes for one
    apply: Apply
    schema: pa.Schema  # of its result

    def run(self, engine: Compute, rows: Dataset, folder: Location) -> Dataset:
        """The result for rows that have a ``bucket``. What ``folder`` holds is not redone."""
        store, saved, start = CheckpointStore(engine, self.schema), list[Checkpoint](), 0
        while start < BUCKETS and (checkpoint := store.recover(folder / str(start))):
            saved.append(checkpoint)
            start = checkpoint.progress["end"]
        with rows.cached() as rows:
            if start < BUCKETS:
                self._estimate(engine, rows, 1 - start / BUCKETS)
            apply = partial(_applied, self.apply, engine.task_cores)
            while start < BUCKETS:  # The cluster may grow from one checkpoint to the next.
                step = math.ceil(BUCKETS * CHECKPOINT_ROWS * engine.cores / max(1, self.count))
                end, part = min(start + step, BUCKETS), folder / str(start)
                tasks = engine.cores_for(self.seconds * self.count * (end - start) / BUCKETS)
                some = rows.where_between("bucket", start, end - 1).place("bucket", tasks)
                part.delete()
                saved.append(store.save(some.map(apply, self.schema), part, {"end": end}))
                log.info("%s: %.0f%% are done.", self.name, 100 * end / BUCKETS)
                start = end
        return store.read(saved)

    def _estimate(self, engine: Compute, rows: Dataset, share: float) -> None:
        """Say how long this ``share`` of the rows will take, from a few that the driver tries."""
        last = BUCKETS * _TRIAL_ROWS // max(1, self.count)
        if not len(some := rows.where_between("bucket", 0, last).collect()[: 2 * _TRIAL_ROWS]):
            return
        with running.on_one_core():
            self.apply(some[:1])
            began = time.perf_counter()
            self.apply(some)
        seconds, cores = (
            self.count * share * (time.perf_counter() - began) / len(some),
            engine.cores,
        )
        log.info(
            "%s for %s %s will take about %.1f minutes on %d cores%s.",
            self.name, f"{round(self.count * share):,}", self.unit, seconds / cores / 60, cores,
            ", or less as the cluster grows" if engine.cores_for(seconds) > cores else "",
        )  # fmt: skip


def _applied(apply: Apply, threads: int, batches: Batches) -> Iterator[pa.Table]:
    def on_one_core(table: pa.Table) -> pa.Table:
        with running.on_one_core():
            return apply(table)

    for table in regroup(batches, 2**21):
        size = max(1, -(-len(table) // threads))
        parts = (table.slice(first, size) for first in range(0, len(table), size))
        yield from in_threads(on_one_core, parts, threads)
