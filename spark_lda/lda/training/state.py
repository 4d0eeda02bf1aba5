"""A chain's state as rows, and as the shards that a task makes of them.

A row is (shard, sweep, part, data, crc). With no ``sweep`` its data is some of the shard's
documents. Otherwise it is a part of the shard's topics after that sweep, as little-endian uint16,
with their CRC-32.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spark_lda.arrays import within
from spark_lda.batches import Batches, binary_cell, from_bytes, widened
from spark_lda.corpus.shards import Documents, assemble
from spark_lda.engines.base import Dataset
from spark_lda.errors import RunError
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.shard import Shard

SCHEMA = pa.schema(
    {
        "shard": pa.int32(),
        "sweep": pa.int32(),
        "part": pa.int32(),
        "data": pa.binary(),
        "crc": pa.int64(),
    }
)
CORPUS = None
RESULT = -2  # a task's answer to the driver, beside the state
PART_TOKENS = 2**19


def row(shard: int, sweep: int | None, part: int, data: bytes | pa.Buffer) -> pa.RecordBatch:
    """One row of SCHEMA."""
    crc = zlib.crc32(data) if sweep is not None and sweep >= 0 else None
    numbers = [pa.array([number], pa.int32()) for number in (shard, sweep, part)]
    return pa.record_batch(
        [*numbers, binary_cell(data), pa.array([crc], pa.int64())], schema=SCHEMA
    )


@dataclass
class ShardRows:
    """One shard as it travels between steps: its documents, and its topics at some sweeps."""

    number: int
    corpus: list[pa.Buffer]
    topics: dict[int, np.ndarray]  # by sweep

    def documents(self, plan: Plan) -> tuple[Documents, Bags, Bags, Conditions | None]:
        """The documents, their training tokens, their held-out tokens and their conditions."""
        documents, conditions = plan.arranged(assemble([from_bytes(own) for own in self.corpus]))
        training, held_out = plan.split(documents.bags, documents.keys)
        # These come from a checkpoint's files, and the kernels use them as indices.
        tokens = training.counts.sum(dtype=np.int64)
        fits = all(
            len(topics) == tokens and within(topics, plan.topics) for topics in self.topics.values()
        )
        if not (fits and within(documents.starts, plan.topics)):
            raise RunError(
                "The checkpoint does not fit this run's documents. Delete _spark_lda/checkpoints "
                "in the output, and run the job again."
            )
        return documents, training, held_out, conditions

    def shard(self, plan: Plan, sweep: int) -> Shard:
        """The shard, ready to sample, with the topics that it has after ``sweep``."""
        documents, training, held_out, conditions = self.documents(plan)
        shard = Shard(self.number, training, held_out, plan.topics, conditions)
        if sweep > plan.first_sweep:
            shard.tokens.topics[:] = self.topics[sweep]
            if sweep not in plan.schedule.snapshot_sweeps():
                del self.topics[sweep]
        elif len(documents.starts):
            shard.tokens.topics[:] = documents.starts[documents.bags.tokens_of(training)]
        elif plan.schedule.warm_up:
            shard.deal(plan.chain_seed)
        else:
            shard.start(plan.chain_seed)
        return shard

    def topic_rows(self) -> Batches:
        """Rows of SCHEMA for all the sweeps' topics."""
        for sweep, topics in self.topics.items():
            for part, start in enumerate(range(0, max(1, len(topics)), PART_TOKENS)):
                data = topics[start : start + PART_TOKENS].astype("<u2", copy=False)
                yield row(self.number, sweep, part, pa.py_buffer(data))


def present_topics(shards: Sequence[Shard], sweep: int) -> Batches:
    """Rows of SCHEMA with a copy of each shard's topics, as those of ``sweep``."""
    for shard in shards:
        yield from ShardRows(shard.number, [], {sweep: shard.tokens.topics.copy()}).topic_rows()


def placed(rows: Dataset, plan: Plan, tasks: int) -> Dataset:
    """With each shard whole in one of ``tasks`` partitions, for ``read``.

    A split model's corpus is large, so it is sorted, and a task need not hold it while it loads.
    """
    if plan.shards == 1:
        return rows.in_one_task()
    return rows.place("shard", tasks, "shard" if plan.is_split else None)


def read(batches: Batches, plan: Plan) -> Iterator[ShardRows]:
    """The shards among rows that are ``placed``. A shard with no documents has no rows."""
    corpus: dict[int, list[pa.Buffer]] = defaultdict(list)
    parts: dict[int, dict[int, dict[int, pa.Buffer]]] = defaultdict(lambda: defaultdict(dict))

    def finished() -> Iterator[ShardRows]:
        for shard in sorted(corpus):
            topics = {
                sweep: np.concatenate([np.frombuffer(found[n], "<u2") for n in sorted(found)])
                for sweep, found in parts.pop(shard, {}).items()
            }
            yield ShardRows(shard, corpus.pop(shard), topics)

    for batch in batches:
        [batch] = widened(batch, SCHEMA)
        numbers = (batch[name].to_pylist() for name in ("shard", "sweep", "part"))
        for shard, sweep, part, cell in zip(*numbers, batch["data"], strict=True):
            if plan.is_split and shard not in corpus and sweep != RESULT:
                yield from finished()
            if sweep is CORPUS:
                corpus[shard].append(cell.as_buffer())
            elif sweep != RESULT:
                parts[shard][sweep][part] = cell.as_buffer()
    yield from finished()
