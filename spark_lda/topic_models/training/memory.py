"""Refuse, before sampling, a model that cannot fit."""

import numpy as np
from pyspark.sql import SparkSession

from spark_lda import limits
from spark_lda.engines.spark import jvm
from spark_lda.engines.spark.layout import Layout
from spark_lda.engines.spark.session import is_local, machine_memory
from spark_lda.errors import UsageError
from spark_lda.topic_models.training.plan import Plan

CELL = 6  # bytes in a table of counts


def check_limits(plan: Plan, term_counts: np.ndarray, shard_tokens: np.ndarray) -> None:
    if shard_tokens.max() > limits.SHARD_TOKENS:
        raise UsageError(
            f"A shard would hold {shard_tokens.max():,} tokens, past the limit of "
            f"{limits.SHARD_TOKENS:,}. Raise --shards, or if one id has that many, scale its "
            "counts down."
        )
    snapshots = len(plan.schedule.snapshot_sweeps())
    if int(term_counts[0]) * snapshots > limits.COUNT:
        raise UsageError(
            f"The commonest term has {term_counts[0]:,} tokens. Over {snapshots} snapshots that is "
            f"past the limit of {limits.COUNT:,}. Lower --snapshots, or leave that term out."
        )


def task_bytes(
    plan: Plan, layout: Layout, term_counts: np.ndarray, shard_tokens: np.ndarray
) -> int:
    """About the most that one task's Python holds: at the random start, and with all snapshots."""
    tokens = max(int(shard_tokens[task :: layout.tasks].sum()) for task in range(layout.tasks))
    cells = _cells(plan, term_counts)
    per_token = 8 + 2 + 2 * len(plan.schedule.snapshot_sweeps())  # if no pair repeats
    shards_here = -(-plan.shards // layout.tasks)
    changes = CELL * min(2 * tokens, shards_here * cells)
    rows = layout.threads * (4 * cells + 64 * len(term_counts))
    return per_token * tokens + 3 * CELL * cells + changes + rows


def _cells(plan: Plan, term_counts: np.ndarray) -> int:
    return int(np.minimum(term_counts, plan.topics).sum())


def check_memory(
    spark: SparkSession, plan: Plan, layout: Layout, term_counts: np.ndarray, tokens: np.ndarray
) -> None:
    conf = spark.sparkContext.getConf()
    needed = task_bytes(plan, layout, term_counts, tokens)
    fix = "Lower --topics or --snapshots, raise the minimum counts, or "
    if is_local(spark.sparkContext.master):
        _refuse_past(needed * layout.tasks, machine_memory(), "this machine", fix + "use a cluster")
    if cap := conf.get("spark.executor.pyspark.memory"):
        room = jvm.byte_size(spark, cap + "m" if cap.isdigit() else cap)
        _refuse_past(needed, room, "spark.executor.pyspark.memory", fix + "add executors")
    table = CELL * _cells(plan, term_counts)
    _refuse_past(3 * table, machine_memory(), "the driver's machine", fix + "use a larger driver")
    if room := jvm.byte_size(spark, conf.get("spark.driver.maxResultSize", "1g")):
        _refuse_past(table, room, "spark.driver.maxResultSize", fix + "raise that property")


def _refuse_past(needed: int, room: int, where: str, fix: str) -> None:
    if needed > room:
        raise UsageError(
            f"The model needs about {needed / 2**20:,.0f} MiB of memory, and {where} has "
            f"{room / 2**20:,.0f} MiB. {fix}."
        )
