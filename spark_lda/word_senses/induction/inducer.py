"""Induce the senses of many words on Spark, in waves of packs of words."""

import contextlib
import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast, StorageLevel
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from spark_lda import batches as frames
from spark_lda.batches import Batches
from spark_lda.corpus.sharding import balance
from spark_lda.engines.spark import jvm
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.storage.location import Location
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import routing
from spark_lda.word_senses.induction.checkpoints import FinishedWords
from spark_lda.word_senses.induction.fitting import Fitter
from spark_lda.word_senses.induction.routing import PACK_USES, Arrivals, Routes
from spark_lda.word_senses.word_groups import MODEL, WordGroup, read_state
from spark_lda.word_senses.word_model import Recipe

log = logging.getLogger(__name__)

WAVE_PACKS = 8  # for each core, which makes a wave last a minute or two
TAGGING_SWEEPS = 10  # what a use costs apart from its fitting
OCCURRENCE = ("id", "target", "position", "sense", "probability")


def occurrence_schema(id_type: types.DataType) -> types.StructType:
    schema = (
        types.StructType().add("id", id_type).add("target", "string").add("position", "integer")
    )
    return schema.add("sense", "integer").add("probability", "double")


def _wave_schema(id_type: types.DataType) -> types.StructType:
    example = types.StructType().add("id", id_type).add("position", "integer")
    summary = types.StructType().add("sense", "integer").add("count", "long").add("share", "double")
    summary.add("top_words", types.ArrayType(types.StringType()))
    summary.add("examples", types.ArrayType(example))
    schema = types.StructType(
        occurrence_schema(id_type).fields + from_arrow_schema(MODEL).fields[1:]
    )
    schema.add("components", "binary").add("capped", "boolean").add("kind", "string")
    return schema.add("ranks", types.ArrayType(types.IntegerType())).add(
        "summaries", types.ArrayType(summary)
    )


@dataclass(frozen=True)
class Induced:
    words: DataFrame  # MODEL, with each word's ``components``, ``capped`` and ``summaries``
    occurrences: DataFrame

    @classmethod
    def of(cls, waves: FinishedWords) -> "Induced":
        words = waves.rows("word").drop("id", "position", "sense", "probability")
        ranks = sql.broadcast(words.select("target", "ranks"))
        uses = waves.rows("use").select(*OCCURRENCE).join(ranks, "target")
        uses = uses.withColumn("sense", sql.col("ranks")[sql.col("sense")]).select(*OCCURRENCE)
        return cls(words.drop("ranks"), uses)


@dataclass(frozen=True)
class Inducer:
    spark: SparkSession
    rule: ContextRule
    targets: pa.Table  # target, count
    max_contexts: int
    checkpoint_every: int | None = None  # words

    def run(
        self, rows: DataFrame, recipe: Recipe, folder: Location, earlier: DataFrame | None = None
    ) -> Induced:
        """Words that ``folder`` holds are not redone. ``earlier`` is a past turn's ``words``."""
        schema = _wave_schema(rows.schema["id"].dataType)
        waves, names = (
            FinishedWords(self.spark, folder, schema),
            self.targets["target"].combine_chunks(),
        )
        is_done = pc.is_in(names, pa.array(sorted(waves.finished), pa.string()))
        if waves.finished:
            log.info("Going on from %d finished words.", len(waves.finished))
        counts = self.targets["count"].to_numpy()
        packs, edges = self._pack(counts, recipe.sweeps, is_done.to_numpy(zero_copy_only=False))
        shares = np.minimum(1, self.max_contexts / counts)
        with contextlib.ExitStack() as stack:
            routes = Routes(names, packs, shares, stream_key(recipe.seed, "sample"))
            shared = stack.enter_context(frames.shared(self.spark, routes))
            parcels = routing.parcels(rows, self.rule, shared)
            if earlier is not None:
                states = earlier.drop("words", "marks", "counts", "summaries")
                parcels = parcels.union(routing.model_rows(states, shared))
            if len(edges) > 2:
                stack.callback(jvm.quietly, parcels.persist(StorageLevel.DISK_ONLY).unpersist)
            for first, end in itertools.pairwise(edges):
                own = parcels.where(sql.col("pack").between(first, end - 1))
                work = partial(_fit, shared, recipe, to_arrow_schema(schema))
                targets = names.filter((first <= packs) & (packs < end)).to_pylist()
                waves.add(_by_pack(own, end - first).mapInArrow(work, schema), targets)
                log.info("Senses: %d of %d words are done.", len(waves.finished), len(names))
        return Induced.of(waves)

    def finished(self, folder: Location, id_type: types.DataType) -> Induced | None:
        """What ``run`` left in ``folder``, if every word is there."""
        waves = FinishedWords(self.spark, folder, _wave_schema(id_type))
        return Induced.of(waves) if len(waves.finished) == len(self.targets) else None

    def _pack(
        self, counts: np.ndarray, sweeps: int, is_done: np.ndarray
    ) -> tuple[np.ndarray, list[int]]:
        """Each word's pack, and the pack with which each wave starts. The costliest go first."""
        fitted, cores = (
            np.minimum(counts, self.max_contexts),
            self.spark.sparkContext.defaultParallelism,
        )
        costs = fitted * sweeps + counts * TAGGING_SWEEPS
        order = np.flatnonzero(~is_done)[np.argsort(-costs[~is_done], kind="stable")]
        if self.checkpoint_every:
            waves = np.arange(len(order)) // self.checkpoint_every
        else:
            waves = np.cumsum(fitted[order]) // (WAVE_PACKS * cores * PACK_USES)
        packs, edges = np.full(len(counts), -1), [0]
        for wave in np.unique(waves):
            words = order[waves == wave]
            size = min(len(words), cores * math.ceil(fitted[words].sum() / PACK_USES / cores))
            packs[words] = edges[-1] + balance(costs[words], size)
            edges.append(edges[-1] + size)
        return packs, edges


def _by_pack(parcels: DataFrame, packs: int) -> DataFrame:
    return frames.place(parcels, "pack", packs).sortWithinPartitions("part")


def _named(tagged: pa.Table, targets: pa.Array) -> pa.Table:
    names = targets.take(tagged["target"])
    return tagged.drop_columns("target").append_column("target", names).select(OCCURRENCE)


def _fit(routes: Broadcast[Routes], recipe: Recipe, schema: pa.Schema, batches: Batches) -> Batches:
    arrivals, targets = Arrivals(batches), routes.value.targets
    earlier = {
        target: read_state(table, row)
        for table in arrivals.models
        for row, target in enumerate(table["target"].to_pylist())
    }
    fitter = Fitter(arrivals.sample, targets, recipe, earlier)
    for tagged in fitter.tagged(arrivals.others):
        uses = _named(tagged, targets).append_column("kind", pa.repeat("use", len(tagged)))
        yield from frames.widened(uses, schema)
    words = (word | {"kind": "word"} for word in fitter.described())
    while some := list(itertools.islice(words, 100)):
        yield pa.RecordBatch.from_pylist(some, schema)


@contextlib.contextmanager
def tagging(
    spark: SparkSession, rows: DataFrame, rule: ContextRule, models: DataFrame, targets: pa.Table
) -> Iterator[DataFrame]:
    """The occurrences in ``rows`` of ``targets`` (target, count), under saved ``models``."""
    counts, cores = targets["count"].to_numpy(), spark.sparkContext.defaultParallelism
    # A pack's models must fit in memory, and its uses are streamed.
    size = max(
        1, min(len(counts), max(cores, len(counts) // 500, counts.sum() // (20 * PACK_USES)))
    )
    names, schema = (
        targets["target"].combine_chunks(),
        occurrence_schema(rows.schema["id"].dataType),
    )
    routes = Routes(names, balance(counts, size), np.zeros(len(counts)), np.uint64(0))
    with frames.shared(spark, routes) as shared:
        parcels = routing.parcels(rows, rule, shared).union(routing.model_rows(models, shared))
        yield frames.map_tables(_by_pack(parcels, int(size)), schema, partial(_tag, shared))


def _tag(routes: Broadcast[Routes], batches: Batches) -> Iterator[pa.Table]:
    arrivals, targets = Arrivals(batches), routes.value.targets
    if arrivals.models:
        pack = WordGroup.read(pa.concat_tables(arrivals.models), targets)
        for parcel in arrivals.others:
            tagged = pack.tag(parcel.recoded(pack.dictionary))
            yield _named(tagged, targets)
