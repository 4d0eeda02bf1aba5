"""The pass over a finished chain's documents, which writes their topics and judges the model's."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches
from spark_lda.corpus.reading.rows import Kept
from spark_lda.engines.base import Accumulator, Compute, Shared
from spark_lda.lda.model import document_topics, dropped
from spark_lda.lda.model.diagnostics import Tally
from spark_lda.lda.model.mixtures import probabilities
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training import state
from spark_lda.lda.training.probes import Probes
from spark_lda.lda.training.result import Block, Result
from spark_lda.storage.location import Location


class DocumentTable(NamedTuple):
    """Where and how to write ``document_topics``."""

    folder: Location
    id_type: pa.DataType
    rule: str  # the setting ``document_topic``
    kept: Kept
    has_vectors: bool = False
    hidden: int = 0  # the last topics, which are dropped ones


@dataclass(frozen=True)
class Sums:
    """Over some documents. Floats are added in one order: by block, and then by shard."""

    tally: Tally
    held_out: np.ndarray  # the tokens, and their cost in bits
    main: np.ndarray  # the documents that have each topic as their main one
    probes: tuple[Probes, ...]

    def __add__(self, other: "Sums") -> "Sums":
        sums = (self.tally + other.tally, self.held_out + other.held_out, self.main + other.main)
        return Sums(*sums, self.probes + other.probes)


@dataclass(frozen=True)
class Judge:
    topic_terms: Shared[TopicTerms] | None  # None where no token is held out
    tallied: np.ndarray  # the terms for ``Tally.of``
    preference: np.ndarray  # from ``document_topics.preference``
    probed: float = 0  # the share of the documents that are ``Probes``

    def sums(self, block: Block) -> Sums:
        cost, mixes = np.zeros(2), block.mixes
        if self.topic_terms is not None:
            held = block.held_out.without_zeros()
            chances = probabilities(self.topic_terms.value, held.terms, mixes, held.documents())
            cost[:] = held.counts.sum(), -held.counts @ np.log2(chances)
        main = np.bincount(self.rows(block)["topic"].drop_null(), minlength=len(self.preference))
        tally = Tally.of(self.tallied, block.ids, block.training, block.counts, mixes)
        return Sums(tally, cost, main, Probes.of(block, self.probed))

    def rows(self, block: Block) -> pa.Table:
        lengths = np.diff(block.training.token_offsets())
        own = (block.ids, lengths, block.mixes, self.preference)
        return document_topics.table(*own, vectors=block.vectors)


def described(engine: Compute, result: Result, judge: Judge, to: DocumentTable | None) -> Sums:
    """The sums over all documents. On the way, write ``document_topics``."""
    # Sums grow with the topics. A split model has too many for the driver to get each shard's.
    accumulator = None if result.plan.is_split else engine.accumulator()
    schema = document_topics.schema(to.id_type if to else pa.string(), bool(to and to.has_vectors))
    schema = dropped.schema(schema, bool(to and to.hidden))
    rows = result.map_documents(_Describer(judge, to and to.hidden, accumulator), schema)
    if to:  # Small row groups let a query read one document without the rest.
        to.kept.added_to(rows).write(to.folder, group_bytes=2**23)
    elif accumulator:
        rows.collect()
    if accumulator:
        return reduce(add, (accumulator.value[shard] for shard in sorted(accumulator.value)))
    by_shard = result.map_shards(partial(_shard_sums, judge), state.SCHEMA)
    total = by_shard.place("shard", 1, "shard").map(_added, state.SCHEMA).collect()
    return _decoded(total["data"][0])


@dataclass
class _Describer:
    """Makes the rows of a task's blocks, and notes the sums so far of each shard."""

    judge: Judge
    hidden: int | None  # as in ``DocumentTable``; None where no rows are wanted
    accumulator: Accumulator | None  # None where no sums are
    sums: dict[int, Sums] = field(default_factory=dict)

    def __call__(self, block: Block) -> pa.Table:
        if self.accumulator is not None:
            (shard, first), sums = block.name, self.judge.sums(block)
            self.sums[shard] = self.sums[shard] + sums if first else sums
            self.accumulator.add({shard: self.sums[shard]})
        if self.hidden is None:
            return document_topics.schema(pa.string()).empty_table()
        topics = len(self.judge.preference)
        return dropped.hidden(self.judge.rows(block), topics, topics - self.hidden)


def _shard_sums(judge: Judge, shard: int, blocks: Iterable[Block]) -> Batches:
    yield _encoded(shard, reduce(add, map(judge.sums, blocks)))


def _added(batches: Batches) -> Iterator[pa.RecordBatch]:
    yield _encoded(0, reduce(add, (_decoded(cell) for batch in batches for cell in batch["data"])))


def _encoded(shard: int, sums: Sums) -> pa.RecordBatch:
    """For a shuffle within the job, as an accumulator would send them. They are never stored."""
    return state.row(shard, state.RESULT, 0, zlib.compress(pickle.dumps(sums), 1))


def _decoded(cell: pa.Scalar) -> Sums:
    sums: Sums = pickle.loads(zlib.decompress(cell.as_buffer()))
    return sums
