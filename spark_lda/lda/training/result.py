"""A finished chain: its counts averaged over the snapshots, by term and by document."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.arrays import some_of
from spark_lda.batches import Batches, release_memory
from spark_lda.engines.base import Dataset
from spark_lda.lda.exchange import reduce
from spark_lda.lda.model import document_topics
from spark_lda.lda.samplers.threads import Threads
from spark_lda.lda.training import state
from spark_lda.lda.training.chain import Progress
from spark_lda.lda.training.plan import Plan, Schedule
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.directions import document_priors
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.shard import document_counts

_CELLS_AT_ONCE = 2**20
_ENTRIES_AT_ONCE = 2**18
_TOPICS_AT_ONCE = 2**23  # of tokens, over the snapshots that are counted together
_WAITING_CELLS = 2**21  # Each addition copies the whole total, so small tables are added together.


@dataclass(frozen=True)
class Block:
    """As many documents of one shard as may have a dense table of their topics at once."""

    name: tuple[int, int]  # the shard, and the first document's place in it
    ids: pa.Array
    keys: np.ndarray
    training: Bags
    held_out: Bags
    counts: np.ndarray  # float64 (documents, topics): n_dk, averaged over the snapshots
    mixes: np.ndarray  # P(topic | document), which its link and its vector have a say in
    vectors: np.ndarray | None
    snapshots: list[np.ndarray]  # the topics of the training tokens
    positions: np.ndarray  # of the tokens in their texts, where the corpus has them
    unknown: np.ndarray  # as in ``Documents``


ShardStep = Callable[[int, Iterator[Block]], Batches]


@dataclass(frozen=True)
class Result:
    """Makes passes over the last checkpoint, which holds the snapshots."""

    plan: Plan
    progress: Progress
    tasks: int
    rows: Dataset  # of ``state.SCHEMA``, with each shard whole in a task

    def term_counts(self) -> Counts:
        """n_wk summed over the snapshots, with a row for every term of the shards."""
        tables = self.rows.map(partial(_term_counts, self.plan, self.tasks), state.SCHEMA)
        return reduce.collect_sum(tables, self.plan, self.tasks, Counts.empty())

    def map_documents(self, describe: Callable[[Block], pa.Table], schema: pa.Schema) -> Dataset:
        """The rows that ``describe`` makes of every block of documents."""
        return self.map_shards(partial(_describe, describe), schema)

    def map_shards(self, describe: ShardStep, schema: pa.Schema) -> Dataset:
        """The rows that ``describe`` makes of each shard's number and blocks."""
        priors = self.progress.priors
        return self.rows.map(partial(_each_shard, self.plan, priors, describe), schema)


def summed_counts(plan: Plan, batches: Batches) -> Counts:
    """n_wk of a task's shards, summed over the snapshots."""
    tables = [Counts.empty()]  # the total so far, and those that wait to be added to it
    for stored in state.read(batches, plan):
        shard = stored.shard(plan, plan.schedule.sweeps)
        snapshots = list(stored.topics.values())
        step = 1 + _TOPICS_AT_ONCE // max(1, len(shard.tokens.topics))
        tables += (shard.counts(snapshots[n : n + step]) for n in range(0, len(snapshots), step))
        if sum(table.size for table in tables[1:]) > _WAITING_CELLS:
            tables = [Threads(plan).add(tables)]
    return Threads(plan).add(tables)


def _term_counts(plan: Plan, tasks: int, batches: Batches) -> Batches:
    yield from reduce.result_rows(summed_counts(plan, batches), plan, tasks)
    release_memory()


def _each_shard(plan: Plan, priors: Priors, describe: ShardStep, batches: Batches) -> Batches:
    for stored in state.read(batches, plan):
        yield from describe(stored.number, _blocks(plan, priors, stored))
    release_memory()


def _describe(
    describe: Callable[[Block], pa.Table], shard: int, blocks: Iterator[Block]
) -> Batches:
    for block in blocks:
        yield from describe(block).to_batches(2**16)


def _blocks(plan: Plan, priors: Priors, stored: state.ShardRows) -> Iterator[Block]:
    documents, training, held_out, conditions = stored.documents(plan)
    offsets, snapshots = training.token_offsets(), [stored.topics[s] for s in sorted(stored.topics)]
    size = max(1, _CELLS_AT_ONCE // plan.topics)
    if len(training.terms) > _ENTRIES_AT_ONCE:  # Otherwise the blocks reuse what was freed.
        release_memory()
    conditions, last = conditions or Conditions(), 0
    vectors, linked = (
        conditions.prior_vectors(),
        conditions.link_counts(offsets, snapshots, plan.topics),
    )
    while (first := last) < len(documents.ids):
        filled = np.searchsorted(training.offsets, training.offsets[first] + _ENTRIES_AT_ONCE)
        last = min(first + size, int(filled), len(documents.ids))
        rows = slice(first, last)
        counts = document_counts(offsets[first : last + 1], snapshots, plan.topics)
        shared = counts if linked is None else linked[rows].toarray()
        alpha = document_priors(priors.directions, some_of(vectors, rows), priors.alpha)
        yield Block(
            (stored.number, first),
            documents.ids[first:last],
            documents.keys[first:last],
            training.slice(first, last),
            held_out.slice(first, last),
            counts,
            document_topics.mixes(shared, alpha),
            some_of(documents.vectors, rows),
            [topics[offsets[first] : offsets[last]] for topics in snapshots],
            documents.positions[offsets[first] : offsets[last]],
            documents.unknown[rows],
        )


def pooled(chains: Sequence[Result]) -> Result:
    """The chains have the same shards and the same held-out tokens."""
    first, taken = chains[0], [sorted(chain.plan.schedule.snapshot_sweeps()) for chain in chains]
    each = min(map(len, taken))
    # Only its snapshots matter, which must all lie in its second half.
    schedule = Schedule(4 * each * len(chains), 1, each * len(chains), 1)
    sweeps, parts = iter(sorted(schedule.snapshot_sweeps())), []
    for number, (chain, own) in enumerate(zip(chains, taken, strict=True)):
        renamed = {sweep: next(sweeps) for sweep in own[-each:]}
        moved = partial(_moved, chain.plan, number * first.plan.topics, renamed)
        parts.append(chain.rows.map(moved, state.SCHEMA))
    alphas, betas, _ = zip(*(chain.progress.priors for chain in chains), strict=True)
    priors = Priors(np.concatenate(alphas) / len(chains), float(np.mean(betas)) / len(chains))
    plan = replace(first.plan, topics=len(priors.alpha), schedule=schedule)
    rows = functools.reduce(lambda one, other: one.union(other), parts)
    rows = rows.place("shard", first.tasks, "shard")
    return Result(plan, replace(first.progress, priors=priors), first.tasks, rows)


def _moved(plan: Plan, shift: int, sweeps: dict[int, int], batches: Batches) -> Batches:
    for shard in state.read(batches, plan):
        if not shift:
            yield from (state.row(shard.number, state.CORPUS, 0, data) for data in shard.corpus)
        shard.topics = {new: shard.topics[old] + np.uint16(shift) for old, new in sweeps.items()}
        yield from shard.topic_rows()
