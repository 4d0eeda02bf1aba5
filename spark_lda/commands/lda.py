"""The steps that ``generalize`` and ``topics`` share: from input to a trained, staged model."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import Broadcast, StorageLevel
from pyspark.accumulators import Accumulator
from pyspark.sql import SparkSession
from scipy import sparse

from spark_lda.cluster import frames, jvm
from spark_lda.corpus import sharding, shards
from spark_lda.corpus.survey import Rules, Survey, read_pieces, survey
from spark_lda.errors import UsageError
from spark_lda.model import document_topics
from spark_lda.model.topic_terms import TopicTerms
from spark_lda.output.folder import OutputFolder
from spark_lda.progress import Meter
from spark_lda.reading.source import Source
from spark_lda.sampling.priors import Priors
from spark_lda.settings import TrainingSettings
from spark_lda.training import layout as layouts
from spark_lda.training import memory
from spark_lda.training.chain import Progress, TraceRow
from spark_lda.training.checkpoints import Checkpoints
from spark_lda.training.plan import Plan, Schedule, slice_terms
from spark_lda.training.result import Block, Result
from spark_lda.training.trainer import Trainer

log = logging.getLogger(__name__)

TABLES = ("vocabulary", "topic_terms", "topics", "trace", "document_topics")


@dataclass
class Model:
    """A trained model on its way out. A command may add tables, metrics and facts."""

    result: Result
    topic_terms: Broadcast[TopicTerms]
    terms: Broadcast[pa.Array]
    tables: dict[str, pa.Table]  # those that the driver writes
    metrics: dict[str, Any]
    facts: dict[str, Any]  # the manifest's ``model``


def run(
    spark: SparkSession,
    settings: TrainingSettings,
    source: Source,
    rules: Rules,
    output: OutputFolder,
    complete: Callable[[Model], None],
) -> dict[str, Any]:
    """Train, or find the work done. ``complete`` adds the command's own parts to the model."""
    if settings.exchange == "resident" and (reason := layouts.obstacle(spark)):
        raise layouts.refuse_resident(reason)
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(output.claimed(source.files.roots))
        log.info("Reading %s", settings.input)
        pieces = read_pieces(source, rules)
        cleanup.callback(jvm.quietly, pieces.unpersist)
        corpus = survey(source, pieces, rules)
        kept = corpus.report["kept"]
        log.info("Kept %s.", ", ".join(f"{count:,} {name}" for name, count in kept.items()))

        shard_count = settings.shards or sharding.default_shards(kept["tokens"])
        identity = settings.identity() | settings.resolved() | {"shards": shard_count}
        if finished := output.admit(identity, corpus.report["hash"], extent="sweeps"):
            log.info("%s already holds this result.", output.root)
            return finished

        terms = spark.sparkContext.broadcast(corpus.vocabulary["term"].combine_chunks())
        cleanup.callback(jvm.quietly, terms.destroy)
        trainer = _prepare(spark, settings, identity, corpus, terms, output)
        cleanup.callback(jvm.quietly, trainer.corpus.unpersist)
        result = _train(trainer, identity, output)

        log.info("Writing %s", output.root)
        topic_terms = spark.sparkContext.broadcast(_averaged(result))
        cleanup.callback(jvm.quietly, topic_terms.destroy)
        model = _describe(trainer, result, corpus, topic_terms, terms)
        _write_documents(spark, model, source, output)
        complete(model)
        for name, table in model.tables.items():
            output.staged(name).write_table(table)
        manifest = output.publish(corpus.report, model.metrics, model=model.facts)
        trainer.checkpoints.finish()
        return manifest


def _prepare(
    spark: SparkSession,
    settings: TrainingSettings,
    identity: dict[str, Any],
    corpus: Survey,
    terms: Broadcast[pa.Array],
    output: OutputFolder,
) -> Trainer:
    term_counts = corpus.vocabulary["count"].to_numpy()
    schedule = Schedule(
        settings.sweeps, settings.sync_every, settings.snapshots, settings.snapshot_every
    )
    plan = Plan(
        topics=settings.topics,
        vocabulary_size=len(term_counts),
        shards=identity["shards"],
        seed=settings.seed,
        held_out=settings.held_out,
        learn_priors=identity["learn_priors"],
        schedule=schedule,
        term_slices=slice_terms(term_counts, settings.topics),
    )
    bucket_shards = sharding.balance(corpus.bucket_tokens, plan.shards)
    shard_tokens = np.bincount(bucket_shards, corpus.bucket_tokens, plan.shards).astype(np.int64)
    memory.check_limits(plan, term_counts, shard_tokens)
    if term_counts.sum() * (1 - plan.held_out) < 1 or plan.held_out ** term_counts.sum() > 1e-9:
        raise UsageError("--held-out could leave nothing to train on. Lower it, or add data.")

    layout = layouts.choose(spark, settings.exchange, plan.shards)
    memory.check_memory(spark, plan, layout, term_counts, shard_tokens)
    log.info(
        "Exchange: %s (%s). Shards: %d; tasks: %d; threads in each: %d.",
        layout.exchange, layout.reason, plan.shards, layout.tasks, layout.threads,
    )  # fmt: skip
    cores = spark.sparkContext.defaultParallelism
    if plan.shards < cores and term_counts.sum() >= 100_000 * plan.shards:
        log.info("Cores are idle: --shards %d would use them all, for a different chain.", cores)

    encoded = shards.encode(corpus.pieces, terms, bucket_shards).persist(StorageLevel.DISK_ONLY)
    meter = Meter(settings.sweeps, round(term_counts.sum() * (1 - plan.held_out)))
    checkpoints = Checkpoints(spark, output, schedule)
    return Trainer(spark, encoded, plan, layout, checkpoints, settings.checkpoint_every, meter)


def _train(trainer: Trainer, identity: dict[str, Any], output: OutputFolder) -> Result:
    plan = trainer.plan
    if resumed := trainer.checkpoints.resume():
        log.info("Going on from the checkpoint at sweep %d.", resumed.progress.sweep)
    output.begin()
    priors = Priors(np.full(plan.topics, float(identity["alpha"])), float(identity["beta"]))
    last = trainer.run(Progress(0, 0.0, priors), resumed)
    tasks = min(
        plan.shards, max(trainer.layout.tasks, trainer.spark.sparkContext.defaultParallelism)
    )
    return Result(plan, last.progress, tasks, trainer.state(last, tasks))


def _averaged(result: Result) -> TopicTerms:
    plan, sums = result.plan, result.term_counts()
    values = sums.values / len(plan.schedule.snapshot_sweeps())
    shape = (plan.vocabulary_size, plan.topics)
    counts = sparse.csr_array((values, sums.topics.astype(np.int32), sums.offsets), shape)
    return TopicTerms(counts, result.progress.priors.beta)


def _describe(
    trainer: Trainer,
    result: Result,
    corpus: Survey,
    topic_terms: Broadcast[TopicTerms],
    terms: Broadcast[pa.Array],
) -> Model:
    progress = result.progress
    kinds = (pa.int32(), pa.float64(), pa.float64(), pa.float64())
    trace = pa.table(
        [list(column) for column in zip(*progress.trace, strict=True)],
        schema=pa.schema(zip(TraceRow._fields, kinds, strict=True)),
    )
    tables = topic_terms.value.tables(terms.value, progress.priors.alpha)
    tables |= {"vocabulary": corpus.vocabulary, "trace": trace}
    metrics = {
        "log_likelihood": progress.trace[-1].log_likelihood,
        "sampling_seconds": progress.seconds,
        "exchange": trainer.layout.exchange,
        "exchanged_bytes": trainer.exchanged_bytes,
    }
    largest = tables["topics"].sort_by([("weight", "descending")])[:20].drop_columns("alpha")
    facts = {
        "largest_topics": [t | {"top_terms": t["top_terms"][:8]} for t in largest.to_pylist()],
        "beta": progress.priors.beta,
        "snapshot_sweeps": sorted(result.plan.schedule.snapshot_sweeps()),
    }
    return Model(result, topic_terms, terms, tables, metrics, facts)


def _write_documents(
    spark: SparkSession, model: Model, source: Source, output: OutputFolder
) -> None:
    """Write ``document_topics``, and cost the held-out tokens on the way."""
    notes = frames.notes(spark)
    alpha = model.result.progress.priors.alpha
    topic_terms = model.topic_terms if model.result.plan.held_out else None
    describe = partial(_documents, alpha, topic_terms, notes)
    rows = model.result.map_documents(describe, document_topics.schema(source.id_type))
    rows.write.option("parquet.block.size", 2**24).parquet(output.staged("document_topics").uri)
    tokens, bits = sum((notes.value[name] for name in sorted(notes.value)), np.zeros(2))
    model.metrics |= {
        "held_out_tokens": int(tokens),
        "cross_entropy": bits / tokens if tokens else None,
    }


def _documents(
    alpha: np.ndarray,
    topic_terms: Broadcast[TopicTerms] | None,
    notes: Accumulator[dict[Any, Any]],
    block: Block,
) -> pa.Table:
    mixes = document_topics.mixes(block.counts, alpha)
    if topic_terms is not None:
        held = block.held_out.without_zeros()
        chances = topic_terms.value.probabilities(held.terms, mixes, held.documents())
        notes.add({block.name: np.array([held.counts.sum(), -held.counts @ np.log2(chances)])})
    return document_topics.table(block.ids, np.diff(block.training.token_offsets()), mixes)
