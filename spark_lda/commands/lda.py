"""The steps that ``generalize`` and ``topics`` share: from input to a trained, staged model."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import Broadcast, StorageLevel
from pyspark.sql import SparkSession

from spark_lda.cluster import jvm
from spark_lda.cluster.frames import release_memory, shared
from spark_lda.corpus import sharding, shards
from spark_lda.corpus.survey import Rules, Survey, read_pieces, survey
from spark_lda.errors import UsageError
from spark_lda.model.trained import Trained, averaged
from spark_lda.output.folder import OutputFolder
from spark_lda.progress import Meter
from spark_lda.reading.source import Source
from spark_lda.sampling.priors import Priors
from spark_lda.settings import TrainingSettings
from spark_lda.training import layout as layouts
from spark_lda.training import memory
from spark_lda.training.chain import Progress
from spark_lda.training.checkpoints import Checkpoints
from spark_lda.training.plan import Plan, Schedule, slice_terms
from spark_lda.training.result import Result
from spark_lda.training.trainer import Trainer

log = logging.getLogger(__name__)


def run(
    spark: SparkSession,
    settings: TrainingSettings,
    source: Source,
    rules: Rules,
    output: OutputFolder,
    complete: Callable[[Trained], None],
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
            return finished

        terms = cleanup.enter_context(shared(spark, corpus.vocabulary["term"].combine_chunks()))
        trainer = _prepare(spark, settings, identity, corpus, terms, output)
        cleanup.callback(jvm.quietly, trainer.corpus.unpersist)
        result = _train(trainer, identity, output)

        log.info("Writing %s", output.root)
        topic_terms = cleanup.enter_context(shared(spark, averaged(result)))
        model = Trained.of(result, corpus.vocabulary, topic_terms, terms, output)
        release_memory()
        model.metrics["exchange"] = trainer.layout.exchange
        model.metrics["exchanged_bytes"] = trainer.exchanged_bytes
        model.write_documents(spark, source.id_type, output.staged("document_topics"))
        complete(model)
        for name, table in model.tables.items():
            output.staged(name).write_table([table])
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
    # A task holds all of its shards' snapshots at once, so large shards go one to a task.
    tasks = max(trainer.spark.sparkContext.defaultParallelism, trainer.meter.tokens >> 21)
    tasks = min(plan.shards, tasks)
    return Result(plan, last.progress, tasks, trainer.state(last, tasks))
