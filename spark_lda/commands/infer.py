"""New input under a saved model."""

import contextlib
import math
from functools import partial
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from spark_lda import batches as frames
from spark_lda import limits
from spark_lda.commands.starting import started
from spark_lda.corpus import term_counts
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.documents import read_documents
from spark_lda.corpus.reading.problems import warn
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, surveyed
from spark_lda.engines.spark import jvm
from spark_lda.engines.spark.hadoop import pattern
from spark_lda.engines.spark.stored import Stored
from spark_lda.errors import UsageError
from spark_lda.settings import InferSettings, identity_of
from spark_lda.settings.idle import idle
from spark_lda.storage.folder import OutputFolder
from spark_lda.topic_models.inference import documents as jobs
from spark_lda.topic_models.inference.predictor import Predictor
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import inducer as induction
from spark_lda.word_senses.induction import targets
from spark_lda.word_senses.with_topics.documents import with_senses


def infer(settings: InferSettings, *, spark: SparkSession | None = None) -> dict[str, Any]:
    """Write each document's topics, each use's sense, or both. Returns the manifest."""
    with started("infer", settings, spark) as (spark, settings, _):
        model = Stored(spark, settings.model, ["topics", "generalize", "senses"])
        if settings.instances and model.command != "senses":
            raise UsageError(f"--instances needs a model from senses, not from {model.command}.")
        tables = [name for name in ("document_topics", "occurrences") if model.has(name)]
        output = OutputFolder(spark, "infer", settings, tables)
        return (_senses if model.has("senses") else _topics)(spark, settings, model, output)


def _topics(
    spark: SparkSession, settings: InferSettings, model: Stored, output: OutputFolder
) -> dict[str, Any]:
    predictor = Predictor.read(model, settings.seed, settings.sweeps)
    shape, rules = shapes.PAIRS, Rules("relations", term_counts.from_pairs, min_term_count=None)
    if model.command == "topics":
        count_terms = partial(term_counts.from_documents, predictor.tokenizer)
        shape, rules = (
            shapes.DOCUMENTS_OR_BAGS,
            Rules("documents", count_terms, min_term_count=None),
        )
    source = Source.open(spark, settings.input, settings, shape)
    with (
        output.claimed(source.files.roots, [model]),
        surveyed(source, rules, spark.sparkContext.defaultParallelism) as corpus,
    ):
        if corpus.bucket_tokens.max() > limits.SHARD_TOKENS:
            raise UsageError(
                f"An id is past the limit of {limits.SHARD_TOKENS:,} tokens. Scale its counts down."
            )
        identity = identity_of(settings) | {"model_run": model.identity}
        if finished := output.admit(identity, corpus.report["hash"]):
            return finished
        with frames.shared(spark, predictor) as shared:
            rows = jobs.from_pieces(corpus.term_counts, source.id_type, shared, settings.perplexity)
            rows.write.parquet(output.staged("document_topics").uri)
        return output.publish(corpus.report, _document_metrics(spark, output))


def _senses(
    spark: SparkSession, settings: InferSettings, model: Stored, output: OutputFolder
) -> dict[str, Any]:
    instances = settings.instances or model.manifest["settings"].get("instances", False)
    shape = shapes.INSTANCES if instances else shapes.DOCUMENTS
    source = Source.open(spark, settings.input, settings, shape)
    with contextlib.ExitStack() as stack:
        stack.enter_context(output.claimed(source.files.roots, [model]))
        documents, report = stack.enter_context(read_documents(source, instances))
        unused = ["perplexity"] if model.has("topics") else ["perplexity", "seed", "sweeps"]
        for warning in idle(settings, unused, "with this model of senses"):
            warn(report, warning)
        identity = identity_of(settings) | {"model_run": model.identity, "instances": instances}
        if finished := output.admit(identity, report["hash"]):
            return finished

        rule, models = ContextRule.read(model.manifest), model.frame("sense_models")
        counts = targets.count(documents, rule, stop_words_too=True)
        found = jvm.collect(counts.join(models.select("target"), "target")).sort_by("target")
        metrics = {"targets": len(found), "uses": int(found["count"].to_numpy().sum())}
        if instances:
            metrics["uses_of_unknown_targets"] = report["read"]["rows"] - metrics["uses"]
        tags = stack.enter_context(induction.tagging(spark, documents, rule, models, found))
        if model.has("topics"):
            predictor = Predictor.read(model, settings.seed, settings.sweeps)
            shared = stack.enter_context(frames.shared(spark, predictor))
        if model.manifest["settings"].get("senses") == "collaborative":
            marked = jobs.with_topics(with_senses(documents, tags), shared)
            tags = stack.enter_context(induction.tagging(spark, marked, rule, models, found))
        tags.write.parquet(output.staged("occurrences").uri)
        if model.has("topics"):
            tags = spark.read.schema(tags.schema).parquet(pattern(output.staged("occurrences")))
            rows = jobs.from_senses(with_senses(documents, tags), shared)
            rows.write.parquet(output.staged("document_topics").uri)
            metrics |= _document_metrics(spark, output)
        return output.publish(report, metrics)


def _document_metrics(spark: SparkSession, output: OutputFolder) -> dict[str, Any]:
    rows = spark.read.parquet(pattern(output.staged("document_topics")))
    sums = [sql.sum(name).alias(name) for name in ("tokens", "unknown_tokens", "held_out_tokens")]
    [metrics] = jvm.collect(
        rows.agg(
            sql.count("*").alias("documents"),
            sql.count_if(sql.col("topic").isNull()).alias("documents_without_topic"),
            *sums,
            # Decimals add up to the same in any order.
            sql.sum(sql.col("held_out_log_likelihood").cast("decimal(28, 9)")).alias("total"),
        )
    ).to_pylist()
    total, tokens = metrics.pop("total"), metrics["held_out_tokens"]
    return dict(metrics, perplexity=math.exp(-total / tokens) if tokens else None)
