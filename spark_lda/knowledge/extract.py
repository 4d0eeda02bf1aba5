"""(relation, argument, count) from parses or from running text."""

import contextlib
import logging
import math
from typing import Any

import pyarrow as pa

from spark_lda.corpus.reading import problems, shapes, treebanks
from spark_lda.corpus.reading.files import of_input
from spark_lda.corpus.reading.rows import checked_rows
from spark_lda.errors import UsageError
from spark_lda.job.starting import Data, Session, started
from spark_lda.knowledge.extraction import examples, pairs, spacy_parses
from spark_lda.knowledge.extraction.pairs import ExtractionOptions
from spark_lda.settings import ExtractSettings, identity_of

log = logging.getLogger(__name__)

# About what a core takes for a row: one that is parsed already, and one that spaCy must parse.
_ROW_SECONDS, _PARSING_SECONDS = 1e-4, 1e-2
_TASKS_A_CORE, _TASK_SECONDS = 4, 2  # A shorter task would not repay the start of its process.


def extract(
    settings: ExtractSettings, *, spark: Session = None, data: Data = None
) -> dict[str, Any]:
    """Count the (relation, argument) pairs in sentences, and write them to a folder.

    Parameters
    ----------
    settings : ExtractSettings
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
    >>> from spark_lda import ExtractSettings, extract
    >>> manifest = extract(ExtractSettings(input="examples/sentences.conllu", output="out/pairs"))
    >>> manifest["metrics"]["pairs"]
    9
    """
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(started("extract", settings, spark, data))
        engine, settings = job.engine, job.settings
        is_parsed = of_input(engine, job.input, settings.format).format == "conllu"
        if is_parsed == bool(settings.spacy_model):
            raise UsageError(
                "CoNLL-U is parsed already. Leave out --spacy-model."
                if is_parsed
                else "Running text needs a parser. Name one, as in --spacy-model en_core_web_sm, "
                "or give CoNLL-U."
            )
        parser = spacy_parses.load(settings.spacy_model) if settings.spacy_model else None
        source = job.source(shapes.PARSES if is_parsed else shapes.TEXTS)
        output = job.output(["pairs", "triples", *[examples.TABLE] * bool(settings.snippets)])
        stack.enter_context(output.claimed(source))
        column = {"words": pa.list_(treebanks.WORD)} if is_parsed else {"text": pa.string()}
        rows = stack.enter_context(checked_rows(source, pa.schema(column)))

        relations = settings.relations
        if relations == "auto":
            is_english = parser.lang == "en" if parser else pairs.looks_english(rows.dataset)
            relations = "templates" if is_english else "slots"
            log.info(
                "The text %s English: writing %s.", "is" if is_english else "is not", relations
            )
        identity = identity_of(settings) | {"relations": relations}
        identity["spacy_model_version"] = parser.meta["version"] if parser else None
        if settings.spacy_model:
            warnings, is_older = spacy_parses.warnings(settings.spacy_model), False
        else:
            label_counts = pairs.label_counts(rows.dataset)
            warnings, is_older = label_counts.warnings(), label_counts.is_mostly_older
            rows.report["read"]["older_labels"] = label_counts.older_labels
            if label_counts.older_labels:
                log.info("Bringing older labels, such as dobj, to Universal Dependencies 2.")
        for warning in warnings:
            problems.warn(rows.report, warning)
        if finished := output.admit(identity, rows.report):
            return finished

        options = ExtractionOptions(
            relations == "templates", settings.spacy_model, is_older, bool(settings.snippets)
        )
        seconds = rows.report["read"]["rows"] * (_PARSING_SECONDS if parser else _ROW_SECONDS)
        tasks = min(_TASKS_A_CORE * engine.cores_for(seconds), math.ceil(seconds / _TASK_SECONDS))
        metrics, sizes = pairs.write(rows.dataset, options, tasks, output)
        return output.publish(rows.report, metrics, sizes)
