"""(relation, argument, count) from parses or from running text."""

import contextlib
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type

from spark_lda import limits
from spark_lda.cluster import jvm
from spark_lda.cluster.frames import Batches
from spark_lda.cluster.session import session
from spark_lda.errors import UsageError
from spark_lda.extraction import english, rules, slots, spacy_parses
from spark_lda.extraction.trees import Word, link
from spark_lda.output.folder import OutputFolder
from spark_lda.reading import files, shapes, treebanks
from spark_lda.reading.rows import checked_rows
from spark_lda.reading.source import Source
from spark_lda.settings import ExtractSettings

log = logging.getLogger(__name__)

_PAIRS = "relation string, argument string, count long"


def extract(settings: ExtractSettings, spark: SparkSession | None = None) -> dict[str, Any]:
    """Write the pairs that the input's sentences give evidence for. Returns the manifest."""
    with contextlib.ExitStack() as stack:
        name = "spark-lda extract"
        spark = stack.enter_context(session(name, settings.master, settings.conf, spark))
        is_parsed = files.find(spark, settings.input, settings.format).format == "conllu"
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
            is_english = parser.lang == "en" if parser else _looks_english(rows.frame)
            relations = "templates" if is_english else "slots"
            log.info(
                "The text %s English: writing %s.", "is" if is_english else "is not", relations
            )
        identity = settings.identity() | {"relations": relations}
        identity["spacy_model_version"] = parser.meta["version"] if parser else None
        if finished := output.admit(identity, rows.report["hash"]):
            return finished

        work = partial(_pairs, settings.spacy_model, relations == "templates")
        spread = rows.frame.repartition(2 * spark.sparkContext.defaultParallelism, *fields)
        pairs = spread.mapInArrow(work, _PAIRS).groupBy("relation", "argument")
        pairs.agg(sql.sum("count").alias("count")).write.parquet(output.staged("pairs").uri)
        return output.publish(rows.report, _metrics(spark, output))


def _looks_english(sentences: DataFrame) -> bool:
    words = sentences.select(sql.inline("words"))
    small = words.where(sql.col("upos").isin("ADP", "AUX", "CCONJ", "DET", "PRON"))
    is_english = sql.lower("lemma").isin(*english.FUNCTION_WORDS)
    is_english |= sql.lower("form").isin(*english.FUNCTION_WORDS)
    [[share]] = small.agg(sql.avg(is_english.cast("int"))).collect()
    return share is None or share > 0.5


def _pairs(spacy_model: str | None, as_templates: bool, batches: Batches) -> Batches:
    phrase = english.pairs if as_templates else slots.pairs
    for batch in batches:
        values = batch[0].to_pylist()
        sentences: Iterable[Sequence[Word]] = (
            spacy_parses.parse(spacy_model, values) if spacy_model else map(_tree, values)
        )
        counts = Counter(
            tuple(unicodedata.normalize("NFC", part) for part in pair)
            for words in sentences
            for claim in rules.claims(words)
            for pair in phrase(claim)
            if max(map(len, pair)) <= limits.TERM_CHARACTERS
        )
        if counts:
            columns = [*map(list, zip(*counts, strict=True)), list(counts.values())]
            yield pa.record_batch(columns, ["relation", "argument", "count"])


def _tree(rows: list[dict[str, Any]]) -> Sequence[Word]:
    words = [
        Word(
            row["form"],
            (row["form"] if row["lemma"] == "_" else row["lemma"]).lower(),
            row["upos"],
            row["deprel"],
            row["feats"],
        )
        for row in rows
    ]
    return link(words, [row["head"] for row in rows])


def _metrics(spark: SparkSession, output: OutputFolder) -> dict[str, Any]:
    pairs = spark.read.schema(_PAIRS).parquet(output.staged("pairs").pattern)
    relations = pairs.groupBy("relation").agg(
        sql.sum("count").alias("n"), sql.count("*").alias("m")
    )
    [totals] = jvm.collect(
        relations.agg(
            sql.sum("n").alias("observations"),
            sql.sum("m").alias("pairs"),
            sql.count("*").alias("relations"),
        )
    ).to_pylist()
    if not totals["relations"]:
        raise UsageError(
            "No sentence gave a pair. The parses need Universal Dependencies tags and relations."
        )
    return dict(totals)
