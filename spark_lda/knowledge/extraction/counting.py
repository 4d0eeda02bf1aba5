"""Extraction on Spark."""

from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_lda.engines.spark import jvm
from spark_lda.engines.spark.hadoop import pattern
from spark_lda.errors import UsageError
from spark_lda.knowledge.extraction import english
from spark_lda.knowledge.extraction import pairs as batches
from spark_lda.knowledge.extraction.census import Census, count_words
from spark_lda.storage.location import Location

_PAIRS = "relation string, argument string, count long"


def pairs(rows: DataFrame, recipe: batches.Recipe) -> DataFrame:
    """The output's ``pairs``, from one column of parses or, with a parser, of texts."""
    spread = rows.repartition(2 * rows.sparkSession.sparkContext.defaultParallelism, *rows.columns)
    found = spread.mapInArrow(partial(batches.pairs, recipe), _PAIRS)
    return found.groupBy("relation", "argument").agg(sql.sum("count").alias("count"))


def census(sentences: DataFrame) -> Census:
    return Census.of(jvm.collect(sentences.mapInArrow(count_words, Census.SCHEMA)))


def looks_english(sentences: DataFrame) -> bool:
    words = sentences.select(sql.inline("words"))
    small = words.where(sql.col("upos").isin("ADP", "AUX", "CCONJ", "DET", "PRON"))
    is_english = sql.lower("lemma").isin(*english.FUNCTION_WORDS)
    is_english |= sql.lower("form").isin(*english.FUNCTION_WORDS)
    [[share]] = small.agg(sql.avg(is_english.cast("int"))).collect()
    return share is None or share > 0.5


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
