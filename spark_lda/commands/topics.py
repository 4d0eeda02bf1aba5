"""Topics, from documents."""

import contextlib
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from spark_lda.commands import training as lda
from spark_lda.commands.starting import started
from spark_lda.corpus import term_counts
from spark_lda.corpus.reading import shapes, word_lists
from spark_lda.corpus.reading.documents import read_documents
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.spark.stored import Stored
from spark_lda.errors import UsageError
from spark_lda.settings import TopicsSettings
from spark_lda.settings.base import TextSettings
from spark_lda.settings.identity import filled_from
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.reruns import StoredRun
from spark_lda.topic_models.model import diagnostics
from spark_lda.topic_models.training import outputs as trained
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import outputs as sense_outputs
from spark_lda.word_senses.induction.inducer import Inducer
from spark_lda.word_senses.with_topics import outputs
from spark_lda.word_senses.with_topics.alternation import Alternation


def topics(settings: TopicsSettings, *, spark: SparkSession | None = None) -> dict[str, Any]:
    """Train LDA on documents, over their words or those words' senses. Returns the manifest."""
    with started("topics", settings, spark) as (spark, settings, stored):
        shape = shapes.DOCUMENTS_OR_BAGS if settings.senses == "none" else shapes.DOCUMENTS
        source = Source.open(spark, settings.input, settings, shape)
        return from_source(spark, settings, source, stored)


def from_source(
    spark: SparkSession, settings: TopicsSettings, source: Source, stored: StoredRun
) -> dict[str, Any]:
    if not stored.settings and (path := settings.init_model or settings.sense_model):
        # Text is split as it was for the model that this run builds on.
        model = Stored(spark, path, ["topics" if settings.init_model else "senses"]).manifest
        splitting = {name: model["settings"][name] for name in TextSettings.model_fields}
        settings, stored = filled_from(settings, splitting), StoredRun(splitting, model["model"])
    tokenizer = word_lists.tokenizer(spark, settings, stored)
    count_terms = partial(term_counts.from_documents, tokenizer)
    rules = Rules("documents", count_terms, min_term_count=settings.min_term_count)
    if settings.senses != "none":
        return _over_senses(spark, settings, source, rules, tokenizer)
    output = OutputFolder(spark, "topics", settings, trained.TABLES)
    output.facts["tokenizer"] = asdict(tokenizer)
    return lda.run(spark, settings, source, rules, output, partial(_complete, tokenizer))


def _complete(tokenizer: Tokenizer, model: trained.Trained) -> None:
    model.facts["tokenizer"] = asdict(tokenizer)
    model.metrics["avgpr"] = diagnostics.avgpr(model.topic_terms.value, model.mean_mix)


def _over_senses(
    spark: SparkSession,
    settings: TopicsSettings,
    source: Source,
    rules: Rules,
    tokenizer: Tokenizer,
) -> dict[str, Any]:
    saved = Stored(spark, settings.sense_model, ["senses"]) if settings.sense_model else None
    rule = outputs.rule_of(saved, tokenizer) if saved else ContextRule.of(tokenizer, settings)
    output = OutputFolder(spark, "topics", settings, trained.TABLES + sense_outputs.TABLES)
    output.facts["tokenizer"] = asdict(tokenizer)
    with contextlib.ExitStack() as stack:
        models = [saved] if saved else []
        job = stack.enter_context(lda.opened(spark, settings, source, rules, output, models))
        rows = stack.enter_context(read_documents(source))
        # Senses depend on the order of the words too, which the survey's hash leaves out.
        report = job.corpus.report | {"hash": rows.report["hash"]}
        job.corpus, words = replace(job.corpus, report=report), job.corpus.vocabulary
        job.identity |= {"stop_list": tokenizer.digest(), "sense_run": saved and saved.identity}
        if finished := job.admit():
            return finished

        turns = Alternation(settings, job.training(), rows.frame, words, tokenizer)
        if saved:
            occurrences, metrics = outputs.reuse(spark, saved, rows.frame, words, output)
            chain = stack.enter_context(turns.over(occurrences))
        else:
            inducer = Inducer(spark, rule, _targets(words, settings), settings.max_contexts)
            model = turns.standalone if settings.senses == "standalone" else turns.collaborative
            chain, induced = stack.enter_context(model(inducer))
            metrics = sense_outputs.write(induced, rows.frame, output)

        def complete(model: trained.Trained) -> None:
            _complete(tokenizer, model)
            model.facts |= rule.facts()
            model.metrics |= metrics
            outputs.explain(spark, model, output)

        return job.publish(chain, complete)


def _targets(words: pa.Table, settings: TopicsSettings) -> pa.Table:
    common = words.filter(pc.greater_equal(words["count"], settings.min_target_count))
    if not len(common):
        raise UsageError(f"No word has {settings.min_target_count} uses. Lower --min-target-count.")
    return common.rename_columns(["target", "count"]).sort_by("target")
