"""How every job starts: with a session, and with what its output already holds."""

import contextlib
from collections.abc import Iterator

from pyspark.sql import SparkSession

from spark_lda.engines.spark.hadoop import locate_output
from spark_lda.engines.spark.session import session
from spark_lda.settings.identity import Job
from spark_lda.storage.reruns import StoredRun


@contextlib.contextmanager
def started(
    command: str, settings: Job, spark: SparkSession | None
) -> Iterator[tuple[SparkSession, Job, StoredRun]]:
    """The session, the settings completed from the run in the output, and that run."""
    with session(command, settings, spark) as spark:
        stored = StoredRun.find(locate_output(spark, settings.output), command, settings)
        yield spark, stored.fill(settings), stored
