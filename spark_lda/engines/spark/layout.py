"""Decide, before an interval starts, which exchange carries it and on how many tasks."""

import logging
import secrets
import time
from functools import partial

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_lda.batches import Batches
from spark_lda.engines.base import Layout
from spark_lda.engines.spark import jvm, peers
from spark_lda.engines.spark.session import is_local
from spark_lda.errors import UsageError, cause

log = logging.getLogger(__name__)

_ENCRYPTION = (
    "spark.network.crypto.enabled",
    "spark.authenticate.enableSaslEncryption",
    "spark.ssl.rpc.enabled",
)


def _property(spark: SparkSession, name: str, default: str) -> str:
    return spark.sparkContext.getConf().get(name, default).strip().lower()


def patience(spark: SparkSession) -> float:
    """Seconds of silence after which a task counts as lost."""
    return float(_property(spark, "spark.lda.peerTimeoutSeconds", "60"))


def _is_dynamic(spark: SparkSession) -> bool:
    is_on = _property(spark, "spark.dynamicAllocation.enabled", "false") == "true"
    return is_on and not is_local(spark.sparkContext.master)


def obstacle(spark: SparkSession) -> str | None:
    """The Spark setting that rules out the resident exchange, if one does."""
    for name in _ENCRYPTION:
        if _property(spark, name, "false") == "true":
            return f"{name} is on, and the resident exchange does not encrypt"
    if _is_dynamic(spark):
        return "dynamic allocation is on, and Spark runs no barrier stage under it"
    return None


def refuse_resident(reason: str) -> UsageError:
    return UsageError(f"--exchange resident cannot be used: {reason}. Use --exchange auto.")


def choose(spark: SparkSession, wanted: str, shards: int) -> Layout:
    """The exchange, tasks and threads for this many shards. ``wanted`` is the --exchange."""
    local = is_local(spark.sparkContext.master)
    threads = max(1, int(float(_property(spark, "spark.task.cpus", "1"))))
    reason = obstacle(spark)
    if _is_dynamic(spark):
        slots = shards  # Pending tasks are what bring executors.
    else:
        slots = jvm.task_slots(spark) if local else _await_slots(spark)
    tasks = min(-(-shards // threads), slots) or shards

    if wanted == "rounds":
        return Layout("rounds", tasks, threads, "as asked")
    if reason is None and local:
        return Layout("resident", 1, min(shards, slots * threads), "in local mode")
    if reason is None and not slots:
        reason = "no executor has a free slot yet"
    if reason is None and tasks > 1:
        reason = _probe(spark, tasks)
    if reason is None:
        return Layout("resident", tasks, threads, f"{slots} task slots are at hand")
    if wanted == "resident":
        raise refuse_resident(reason)
    return Layout("rounds", tasks, threads, reason)


def _await_slots(spark: SparkSession) -> int:
    """The cluster's slots, once there are some and no more are arriving."""
    deadline, slots = time.monotonic() + patience(spark), -1
    while (now := jvm.task_slots(spark)) != slots or not now:
        if time.monotonic() > deadline:
            break
        slots = now
        time.sleep(1)
    return now


def _probe(spark: SparkSession, tasks: int) -> str | None:
    """Have the tasks meet and swap once. Returns why they could not."""
    greet = partial(_greet, secrets.token_hex(16), min(10, patience(spark)))
    try:
        frame = spark.range(tasks, numPartitions=tasks).mapInArrow(greet, "id long", barrier=True)
        with jvm.needing_slots(spark, tasks, patience(spark), starts_within=6 * patience(spark)):
            frame.collect()
    except Exception as error:
        return f"its tasks could not start together and reach each other ({cause(error)})"
    return None


def _greet(token: str, wait: float, batches: Batches) -> Batches:
    with peers.joined(token, wait) as own:
        own.swap([pa.table({"rank": [own.rank]})] * own.size)
    yield from batches
