"""Take a chain to its last sweep, interval by interval, and run again any interval that the cluster loses."""

import contextlib
import logging
import math
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_lda import batches as frames
from spark_lda.engines.spark import jvm
from spark_lda.engines.spark import layout as layouts
from spark_lda.engines.spark import peers as mesh
from spark_lda.engines.spark.layout import Layout
from spark_lda.errors import RunError, is_full_disk
from spark_lda.progress import Meter
from spark_lda.storage.location import Location
from spark_lda.topic_models.exchange import resident
from spark_lda.topic_models.exchange.rounds import Rounds
from spark_lda.topic_models.training.chain import Interval, Progress, advance
from spark_lda.topic_models.training.checkpoints import Checkpoint, Checkpoints
from spark_lda.topic_models.training.plan import Plan
from spark_lda.topic_models.training.state import CORPUS, SCHEMA

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 600
ATTEMPTS = 4  # at one interval


@dataclass
class Trainer:
    spark: SparkSession
    corpus: DataFrame  # from ``corpus.shards.encode``
    plan: Plan
    layout: Layout
    checkpoints: Checkpoints
    checkpoint_every: int | None
    meter: Meter
    exchanged_bytes: int = 0

    def run(self, start: Progress, checkpoint: Checkpoint | None) -> Checkpoint:
        """The checkpoint of the last sweep, from ``checkpoint`` or else from ``start``."""
        while True:
            progress = checkpoint.progress if checkpoint else start
            if (schedule := self.plan.schedule.cut(progress.trace)) != self.plan.schedule:
                log.info("The chain has levelled off. It ends at sweep %d.", schedule.sweeps)
                self.plan, self.meter.total = replace(self.plan, schedule=schedule), schedule.sweeps
            if checkpoint and progress.sweep >= schedule.sweeps:
                return checkpoint
            checkpoint = self._attempt(self._interval(progress), checkpoint)

    def state(self, checkpoint: Checkpoint | None, tasks: int) -> DataFrame:
        """The rows of ``training.state``, with each shard whole in one of ``tasks`` partitions."""
        rows = self.corpus.withColumns({"sweep": sql.lit(CORPUS), "part": sql.lit(0)})
        if checkpoint is not None:
            rows = rows.unionByName(checkpoint.rows(self.spark, self.plan.schedule).drop("crc"))
        rows = rows.select("shard", "sweep", "part", "data")
        return rows.coalesce(1) if self.plan.shards == 1 else frames.place(rows, "shard", tasks)

    def _interval(self, start: Progress) -> Interval:
        schedule, every = self.plan.schedule, self.checkpoint_every
        # Where the run ends between syncs, a longer one goes on from the sync before.
        shared = schedule.sync_before(schedule.sweeps)
        last = shared if start.sweep < shared else schedule.sweeps
        if every is None:
            return Interval(start, last, CHECKPOINT_SECONDS)
        return Interval(start, min(last, (start.sweep // every + 1) * every), math.inf)

    def _attempt(self, interval: Interval, previous: Checkpoint | None) -> Checkpoint:
        attempt = 1
        while True:
            folder = self.checkpoints.new_folder(interval.start.sweep)
            carry = self._resident if self.layout.exchange == "resident" else self._rounds
            try:
                progress = carry(self.state(previous, self.layout.tasks), interval, folder)
            except Exception as error:
                if is_full_disk(error):
                    raise
                cause = jvm.cause(error)
                if attempt == ATTEMPTS or jvm.has_stopped(self.spark):
                    raise RunError(
                        f"Sampling failed after sweep {interval.start.sweep}: {cause}\n"
                        "Run the same command again to go on from there."
                    ) from error
                log.warning(
                    "Sampling failed (%s). Going back to sweep %d.", cause, interval.start.sweep
                )
            else:
                self.meter.update(progress.sweep)
                checkpoint = self.checkpoints.commit(folder, progress)
                if progress.sweep < self.plan.schedule.sweeps:
                    log.info("Saved a checkpoint at sweep %d.", progress.sweep)
                return checkpoint
            attempt += 1
            # The cluster may have changed, and any layout gives the same counts.
            wanted = "auto" if self.layout.exchange == "resident" else "rounds"
            self.layout = layouts.choose(self.spark, wanted, self.plan.shards)

    def _rounds(self, rows: DataFrame, interval: Interval, folder: Location) -> Progress:
        rounds = Rounds(
            rows, self.plan, interval.start.sweep, self.layout.tasks, self.layout.threads
        )
        with contextlib.closing(rounds):
            progress = advance(rounds, self.plan, interval, self.meter.update)
            self.checkpoints.write_rows(rounds.topics(), folder)
        return progress

    def _resident(self, rows: DataFrame, interval: Interval, folder: Location) -> Progress:
        token, notes = secrets.token_hex(16), frames.notes(self.spark)
        tasks, patience = self.layout.tasks, layouts.patience(self.spark)
        with contextlib.ExitStack() as stack:
            driver = stack.enter_context(self._listening(token))
            if tasks > 1:
                stack.enter_context(jvm.needing_slots(self.spark, tasks, patience))
            task = resident.Task(
                self.plan, interval, self.layout.threads, tasks > 1, token, patience, driver, notes
            )
            self.checkpoints.write_rows(rows.mapInArrow(task, SCHEMA, barrier=tasks > 1), folder)
        progress: Progress = notes.value.pop("progress")
        self.exchanged_bytes += sum(notes.value.values())
        return progress

    @contextlib.contextmanager
    def _listening(self, token: str) -> Iterator[str | None]:
        """An address where the tasks can report their sweeps, if the driver can listen."""
        conf = self.spark.sparkContext.getConf()
        host = conf.get("spark.driver.host", "localhost")
        try:
            listener = mesh.Listener(host, token, lambda sweep, _: self.meter.update(int(sweep)))
        except Exception:  # Behind address translation, progress shows only at checkpoints.
            yield None
            return
        with contextlib.closing(listener):
            yield f"{host}:{listener.port}"
