"""(relation, argument, count) from parses or from running text."""

import contextlib
import logging
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession, types
from pyspark.sql.pandas.types import from_arrow_type

from spark_lda.commands.starting import started
from spark_lda.errors import UsageError
from spark_lda.extraction import jobs, spacy_parses
from spark_lda.output.folder import OutputFolder
from spark_lda.reading import shapes, treebanks
from spark_lda.reading.rows import checked_rows
from spark_lda.reading.source import Source, find
from spark_lda.settings import ExtractSettings, identity_of

log = logging.getLogger(__name__)


def extract(settings: ExtractSettings, *, spark: SparkSession | None = None) -> dict[str, Any]:
    """Write the pairs that the input's sentences give evidence for. Returns the manifest."""
    with contextlib.ExitStack() as stack:
        spark, settings, _ = stack.enter_context(started("extract", settings, spark))
        is_parsed = find(spark, settings.input, settings.format).format == "conllu"
        if is_parsed == bool(settings.spacy_model):
            raise UsageError(
                "CoNLL-U is parsed already. Leave out --spacy-model."
                if is_parsed
                else "Running text needs a parser. Name one, as in --spacy-model en_core_web_sm, "
                "or give CoNLL-U."
            )
        parser = spacy_parses.load(settings.spacy_model) if settings.spacy_model else None
        source = Source.open(
            spark, settings.input, settings, shapes.PARSES if is_parsed else shapes.TEXTS
        )
        output = OutputFolder(spark, "extract", settings, ["pairs"])
        stack.enter_context(output.claimed(source.files.roots))
        fields: dict[str, types.DataType] = {"text": types.StringType()}
        if is_parsed:
            fields = {"words": from_arrow_type(pa.list_(treebanks.WORD))}
        rows = stack.enter_context(checked_rows(source, fields))

        relations = settings.relations
        if relations == "auto":
            is_english = parser.lang == "en" if parser else jobs.looks_english(rows.frame)
            relations = "templates" if is_english else "slots"
            log.info(
                "The text %s English: writing %s.", "is" if is_english else "is not", relations
            )
        identity = identity_of(settings) | {"relations": relations}
        identity["spacy_model_version"] = parser.meta["version"] if parser else None
        if finished := output.admit(identity, rows.report["hash"]):
            return finished

        pairs = jobs.pairs(rows.frame, settings.spacy_model, relations == "templates")
        pairs.write.parquet(output.staged("pairs").uri)
        return output.publish(rows.report, jobs.metrics(spark, output.staged("pairs")))
