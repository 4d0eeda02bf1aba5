"""New input under a saved model."""

import contextlib
import logging
import math
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.corpus import term_counts
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.parquet import saved_table
from spark_lda.corpus.reading.problems import warn
from spark_lda.corpus.reading.rows import Kept, checked_rows, kept_columns, read_documents
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, recounted, surveyed
from spark_lda.embeddings import embedding
from spark_lda.engines.base import Dataset, Engine
from spark_lda.engines.sums import UNIT, in_units, summed
from spark_lda.errors import UsageError
from spark_lda.job.starting import Data, Job, Session, started
from spark_lda.lda.inference import documents as inferring
from spark_lda.lda.inference.new_themes import common_words
from spark_lda.lda.inference.predictor import Predictor, rejected, without_topic
from spark_lda.lda.model import doubt
from spark_lda.pretrained.hub import Reference
from spark_lda.printable import quoted
from spark_lda.settings import InferSettings, identity_of
from spark_lda.settings.base import NO_COLUMN
from spark_lda.settings.idle import idle
from spark_lda.storage import copying
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.over_senses.documents import with_senses
from spark_lda.word_senses import language_model
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import targets
from spark_lda.word_senses.induction.tagging import tagging
from spark_lda.word_senses.substitutes import with_substitutes

log = logging.getLogger(__name__)

_NAMED_THEMES = 3
_COUNTS = ("tokens", "unknown_tokens", "held_out_tokens")


def infer(settings: InferSettings, *, spark: Session = None, data: Data = None) -> dict[str, Any]:
    """Tag new documents with a saved model's topics or senses, and write them to a folder.

    Parameters
    ----------
    settings : InferSettings
        The input, the output and all other options.
    spark : SparkSession, optional
        The session to run on. By default a running one is used, if there is one.
    data : frame, optional
        A Spark, pandas, Polars or Arrow frame, in place of ``settings.input``.

    Returns
    -------
    dict
        The output's manifest: its settings, metrics and tables.

    Examples
    --------
    >>> from spark_lda import InferSettings, TopicsSettings, infer, topics
    >>> _ = topics(TopicsSettings(input="examples/messages.csv", output="out/model", topics=5))
    >>> tagging = InferSettings(model="out/model", input="examples/january.csv", output="out/new")
    >>> infer(tagging)["metrics"]["documents"]
    60
    """
    with started("infer", settings, spark, data) as job:
        model = job.saved(settings.model, "topics", "generalize", "senses")
        if job.settings.instances and model.command != "senses":
            raise UsageError(f"--instances needs a model from senses, not from {model.command}.")
        output = job.output(
            [name for name in ("document_topics", "occurrences", doubt.TABLE) if model.has(name)]
        )
        return (_senses if model.has("senses") else _topics)(job, model, output)


def _topics(job: Job[InferSettings], model: Saved, output: OutputFolder) -> dict[str, Any]:
    engine, settings = job.engine, job.settings
    predictor = Predictor.read(model, settings.seed, settings.sweeps)
    source, rules, embedder = _input(job, model, predictor)
    with contextlib.ExitStack() as stack:
        stack.enter_context(output.claimed(source, model))
        kept = stack.enter_context(kept_columns(source))
        corpus = stack.enter_context(surveyed(source, rules, engine.cores))
        if corpus.bucket_tokens.max() > limits.SHARD_TOKENS:
            raise UsageError(
                f"An id is past the limit of {limits.SHARD_TOKENS:,} tokens. Scale its counts down."
            )
        identity = identity_of(settings) | {"model_run": model.identity} | kept.identity
        if embedder:
            texts = stack.enter_context(checked_rows(source, embedding.columns(source)))
            identity["texts"] = texts.report["hash"]
        if finished := output.admit(identity, corpus.report):
            return finished
        counted = corpus.term_counts
        if embedder:
            output.begin()
            folder = output.checkpoints / embedding.FOLDER
            embedded = embedding.embedded(engine, source, texts, embedder, folder)
            counted = stack.enter_context(recounted(embedded, rules, engine.cores))
        shared = stack.enter_context(predictor.shared(engine))
        has_vectors = bool(predictor.space and settings.snippets)
        rows = inferring.from_term_counts(
            counted, source.id_type, shared, settings.perplexity, has_vectors
        )
        metrics = _write_documents(
            engine, model, predictor, _with(kept, rows), output, corpus.report
        )
        if model.command == "topics":
            metrics |= _drift(model, predictor, counted, metrics, corpus.report)
        read = {"document_topics": corpus.report["read"][rules.unit]}
        manifest = output.publish(corpus.report, metrics, read, model=_facts(model))
        output.drop_checkpoints()
        return manifest


def _input(
    job: Job[InferSettings], model: Saved, predictor: Predictor
) -> tuple[Source, Rules, Reference | None]:
    """The input as the model reads it, and the model that is to embed it."""
    settings, trained, space = job.settings, model.manifest["settings"], predictor.space
    shape, rules = shapes.PAIRS, Rules("relations", term_counts.from_pairs, min_term_count=None)
    if model.command == "topics":
        shape = shapes.DOCUMENTS if space or predictor.codes else shapes.DOCUMENTS_OR_BAGS
        rules = Rules("documents", predictor.counting, min_term_count=None)
        is_mixed = len(predictor.tokenizer.languages) > 1 or predictor.codes
        if is_mixed and trained["language_column"] != NO_COLUMN:
            shape = shape.with_language()
    elif settings.keep_columns:
        raise UsageError("--keep-columns needs a row for each document, and these are pairs.")
    embedder = None
    if space is None:
        if settings.embedding_model or settings.embedding_column:
            raise UsageError(f"{model.path} was trained without embeddings. Give it none.")
    elif settings.embedding_column or not (embedder := space.embedder(settings.embedding_model)):
        shape = replace(shape.requiring("embedding"), dimensions=space.means.dimensions)
        column = settings.embedding_column or trained["embedding_column"]
        job = replace(job, settings=settings.model_copy(update={"embedding_column": column}))
    return job.source(shape.as_trained(trained, settings.model_fields_set)), rules, embedder


def _senses(job: Job[InferSettings], model: Saved, output: OutputFolder) -> dict[str, Any]:
    engine, settings = job.engine, job.settings
    instances = settings.instances or model.manifest["settings"].get("instances", False)
    shape = shapes.INSTANCES if instances else shapes.DOCUMENTS_OR_PARSES
    trained, rule = (
        model.manifest["settings"],
        ContextRule.read(model.manifest, settings.context_model),
    )
    has_languages = (
        model.command == "senses" and not instances and len(rule.tokenizer.languages) > 1
    )
    more = ["language"] * (has_languages and trained.get("language_column", NO_COLUMN) != NO_COLUMN)
    shape = shape.with_language() if more else shape
    source = job.source(shape.as_trained(trained, settings.model_fields_set))
    with contextlib.ExitStack() as stack:
        stack.enter_context(output.claimed(source, model))
        documents, report = stack.enter_context(read_documents(source, instances, more))
        kept = stack.enter_context(kept_columns(source))
        unused = ["perplexity"] if model.has("topics") else ["perplexity", "seed", "sweeps"]
        for warning in idle(settings, unused, "with this model of senses"):
            warn(report, warning)
        identity = identity_of(settings) | {"model_run": model.identity, "instances": instances}
        if finished := output.admit(identity | kept.identity, report):
            return finished

        models = saved_table(engine, model, "sense_models")
        known = models.select("target").collect()[0].combine_chunks()
        found = targets.count(documents, rule, known).collect().sort_by("target")
        if rule.context_model:
            language_model.load(rule.context_model)
            output.begin()
        documents = with_substitutes(engine, documents, rule, found, output.checkpoints, model)
        metrics = {"targets": len(found), "uses": int(found["count"].to_numpy().sum())}
        if instances:
            metrics["uses_of_unknown_targets"] = report["read"]["rows"] - metrics["uses"]
        tags = stack.enter_context(tagging(engine, documents, rule, models, found))
        if model.has("topics"):
            predictor = Predictor.read(model, settings.seed, settings.sweeps)
            shared = stack.enter_context(predictor.shared(engine))
        if model.manifest["settings"].get("senses") == "collaborative":
            labelled = inferring.with_topics(with_senses(documents, tags), shared)
            tags = stack.enter_context(tagging(engine, labelled, rule, models, found))
        kept.added_to(tags).write(output.staged("occurrences"))
        expected = {"occurrences": metrics["uses"]}
        if model.has("topics"):
            tags = engine.read([output.staged("occurrences")], tags.schema)
            rows = inferring.from_senses(with_senses(documents, tags), shared)
            metrics |= _write_documents(engine, model, predictor, _with(kept, rows), output, report)
            expected["document_topics"] = report["read"]["rows"]
        manifest = output.publish(report, metrics, expected, model=_facts(model))
        output.drop_checkpoints()
        return manifest


def _facts(model: Saved) -> dict[str, Any]:
    """What lets a query name the topics, wherever the model has gone."""
    topics = model.table("topics").to_pylist() if model.has("topics") else []
    return {"topic_names": [topic["name"] for topic in topics]}


def _with(kept: Kept, rows: Dataset) -> Dataset:
    """A kept column called ``name`` stays as it is, and the topic's becomes ``topic_name``."""
    taken = {name.lower() for name in kept.names}
    if (free := "name") in taken:
        while free in taken:
            free = f"topic_{free}"
        rows = rows.select(*(own for own in rows.schema.names if own != "name"), **{free: "name"})
    return kept.added_to(rows)


def _write_documents(
    engine: Engine,
    model: Saved,
    predictor: Predictor,
    rows: Dataset,
    output: OutputFolder,
    report: dict[str, Any],
) -> dict[str, Any]:
    """Stage ``document_topics``. Returns its metrics, and adds any warning to ``report``."""
    rows.write(folder := output.staged("document_topics"), group_bytes=2**23)
    if model.has(doubt.TABLE):  # for a query, wherever the model has gone
        copying.copy_table(model, doubt.TABLE, output.staged(doubt.TABLE).parents[0])
    wanted = map(rows.schema.field, ("topic", "is_novel", *_COUNTS, "held_out_log_likelihood"))
    sums = summed(engine.read([folder], pa.schema(wanted)), partial(_sums, predictor.coverage))
    metrics: dict[str, Any] = {
        n: sums[n] for n in ("documents", "documents_without_topic", "novel_documents", *_COUNTS)
    }
    known, unknown = sums["tokens"], sums["unknown_tokens"]
    if sums["rejected"]:
        warn(report, without_topic(sums["rejected"], sums["documents"], known, unknown))
    if not sums["completed"]:
        metrics["held_out_tokens"] = None
    tokens = sums["held_out_tokens"]
    return metrics | {
        "unknown_share": unknown / (known + unknown) if known + unknown else None,
        "perplexity": math.exp(-sums["nats"] / UNIT / tokens) if tokens else None,
    }


def _drift(
    model: Saved,
    predictor: Predictor,
    counted: Dataset,
    metrics: dict[str, Any],
    report: dict[str, Any],
) -> dict[str, Any]:
    """The metrics that set the documents beside training's. Adds any warning to ``report``."""
    figures: dict[str, Any] = dict.fromkeys(("training_unknown_share", "training_perplexity"))
    signs: list[str] = []
    if novelty := predictor.novelty:
        figures, signs = novelty.baseline.compared(metrics, not novelty.trained)
    else:
        log.info("This model has no baseline, so is_novel goes by unknown terms alone.")
    sizes = (metrics["documents"], metrics["tokens"] + metrics["unknown_tokens"])
    drawn = inferring.sample(counted, *sizes)
    found = predictor.new_themes(drawn, common_words(model)) if drawn else []
    themes = [", ".join(map(quoted, terms)) for terms in found]
    signs += [f"a new theme has the terms {terms}" for terms in themes[:_NAMED_THEMES]]
    if signs:
        warn(
            report,
            f"These documents have drifted from those of training: {'; '.join(signs)}. To update "
            "the model, run topics with --init-model and --remember.",
        )
    return figures | {"new_themes": len(themes), "has_drifted": bool(signs)}


def _sums(coverage: float, table: pa.Table) -> dict[str, int]:
    log_likelihoods = table["held_out_log_likelihood"].drop_null().to_numpy()
    return {
        "documents": len(table),
        "documents_without_topic": table["topic"].null_count,
        "rejected": rejected(coverage, table),
        "novel_documents": pc.sum(table["is_novel"], min_count=0).as_py(),
        **{name: pc.sum(table[name], min_count=0).as_py() for name in _COUNTS},
        "completed": len(log_likelihoods),
        "nats": in_units(log_likelihoods),
    }
