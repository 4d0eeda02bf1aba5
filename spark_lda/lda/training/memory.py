"""Refuse, before sampling, a model that cannot fit."""

import logging
from collections.abc import Sequence

import numpy as np

from spark_lda import limits
from spark_lda.engines.base import Layout, MemoryLimit
from spark_lda.engines.machine import memory_in_use
from spark_lda.errors import UsageError
from spark_lda.lda.samplers import sampler_kind
from spark_lda.lda.samplers.base import CELL, most_cells
from spark_lda.lda.training.plan import Plan

log = logging.getLogger(__name__)

SUMMED_TOKENS = 2**21  # for which there is a task, once the chain has ended
_VECTOR_COPIES = 3  # as a task receives them, as it joins them, and in their order


def check_limits(plan: Plan, term_counts: np.ndarray, shard_tokens: np.ndarray) -> None:
    """Refuse counts that would overflow, given each term's and each shard's tokens."""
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
    """About the most that one task's Python holds, while it samples or sums the snapshots."""
    tokens = max(int(shard_tokens[task :: layout.tasks].sum()) for task in range(layout.tasks))
    # Each thread joins the stored parts of one shard's snapshots, and sorts its topics by term.
    stored, at_once = _snapshot_bytes(plan), int(np.sort(shard_tokens)[-layout.threads :].sum())
    summed = tokens
    if plan.is_split and layout.tasks > 1:  # The snapshots are then summed by many small tasks.
        summed = at_once = min(tokens, 2 * max(SUMMED_TOKENS, int(shard_tokens.max())))
    summing = (stored + 4) * summed + (stored + 13) * at_once
    return max(summing, _sampling_bytes(plan, layout, term_counts, tokens))


def _snapshot_bytes(plan: Plan) -> int:
    """For one token."""
    return 2 * len(plan.schedule.snapshot_sweeps())


def _sampling_bytes(plan: Plan, layout: Layout, term_counts: np.ndarray, tokens: int) -> int:
    """With the counts of the random start."""
    cells = most_cells(plan, term_counts)
    per_token = 8 + 2  # if no pair repeats
    if layout.exchange == "rounds" or not plan.is_split:  # It reads them all before it goes on.
        per_token += _snapshot_bytes(plan)
        if layout.tasks > 1:  # At a sync it has its own counts from before and after the sweep.
            per_token += 2 * CELL * min(cells, tokens) // max(1, tokens)
    return per_token * tokens + sampler_kind(plan).working_bytes(plan, layout, term_counts, tokens)


def check_memory(
    memory_limits: Sequence[MemoryLimit],
    plan: Plan,
    layout: Layout,
    term_counts: np.ndarray,
    tokens: np.ndarray,
    is_gathered: bool = False,
    documents: int = 0,
) -> None:
    """Refuse a model that would pass any of the limits. ``tokens`` are each shard's.

    ``is_gathered`` says that the driver must hold the whole model, even if it is split.
    """
    task, table = (
        task_bytes(plan, layout, term_counts, tokens),
        CELL * most_cells(plan, term_counts),
    )
    task += _VECTOR_COPIES * plan.dimensions * documents // layout.tasks
    together = memory_in_use() + task * layout.tasks
    if layout.exchange == "rounds":  # The engine holds the state from before a pass and after it.
        together += 2 * (_snapshot_bytes(plan) + 2) * int(tokens.sum())
    elif plan.is_split and not is_gathered:
        table //= plan.slices
    needs = {"all tasks": together, "one task": task}
    needs |= {"driver": 3 * table, "one result": table}
    for limit in memory_limits:
        if (needed := needs[limit.applies_to]) > limit.size:
            problem = (
                f"The model needs about {needed / 2**20:,.0f} MiB of memory for its "
                f"{tokens.sum():,} tokens, and {limit.where} allows {limit.size / 2**20:,.0f} MiB. "
                "Lower --topics or --snapshots, raise the minimum counts, give it fewer tokens, "
                f"or {limit.fix}."
            )
            if limit.is_firm:
                raise UsageError(problem)
            log.warning("Memory may run out. %s", problem)
