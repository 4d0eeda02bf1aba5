"""Extraction on Spark."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_lda import limits
from spark_lda.cluster import jvm
from spark_lda.cluster.frames import Batches
from spark_lda.cluster.hadoop import pattern
from spark_lda.errors import UsageError
from spark_lda.extraction import english, rules, slots, spacy_parses
from spark_lda.extraction.trees import Word, link
from spark_lda.storage.location import Location

_PAIRS = "relation string, argument string, count long"


def pairs(rows: DataFrame, spacy_model: str | None, as_templates: bool) -> DataFrame:
    """The output's ``pairs``, from one column of parses or, with a parser, of texts."""
    spread = rows.repartition(2 * rows.sparkSession.sparkContext.defaultParallelism, *rows.columns)
    found = spread.mapInArrow(partial(_pairs, spacy_model, as_templates), _PAIRS)
    return found.groupBy("relation", "argument").agg(sql.sum("count").alias("count"))


def looks_english(sentences: DataFrame) -> bool:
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


def metrics(spark: SparkSession, written: Location) -> dict[str, Any]:
    pairs = spark.read.schema(_PAIRS).parquet(pattern(written))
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
