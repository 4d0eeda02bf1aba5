"""The tables of induced senses."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_lda.batches import Batches
from spark_lda.engines.spark import jvm
from spark_lda.storage.folder import OutputFolder
from spark_lda.word_senses.induction.inducer import Induced
from spark_lda.word_senses.word_groups import MODEL

TABLES = ("senses", "occurrences", "sense_models")
SNIPPET_CHARACTERS, SNIPPET_TOKENS = 70, 12  # either side of an example


def write(induced: Induced, rows: DataFrame, output: OutputFolder) -> dict[str, Any]:
    """Stage TABLES. ``rows`` is the input, which examples quote. Returns the manifest's metrics."""
    induced.occurrences.write.parquet(output.staged("occurrences").uri)
    models = induced.words.select(*MODEL.names)
    models.write.option("parquet.block.size", 2**22).parquet(output.staged("sense_models").uri)

    senses = induced.words.select("target", sql.inline("summaries"))
    wanted = senses.select("target", "sense", sql.posexplode("examples").alias("rank", "example"))
    wanted = wanted.groupBy("example.id").agg(
        sql.collect_list(sql.struct("target", "sense", "rank", "example.position")).alias("wanted")
    )
    quotes = rows.join(wanted, "id").mapInArrow(
        _quote, "target string, sense int, rank int, quote string"
    )
    ranked = sql.array_sort(sql.collect_list(sql.struct("rank", "quote")))
    quotes = quotes.groupBy("target", "sense").agg(ranked.getField("quote").alias("examples"))
    senses = senses.drop("examples").join(quotes, ["target", "sense"], "left")
    senses = senses.withColumn(
        "examples", sql.coalesce("examples", sql.array().cast("array<string>"))
    )
    senses.sortWithinPartitions("target", "sense").write.parquet(output.staged("senses").uri)

    capped = sql.array_sort(sql.collect_list(sql.when(sql.col("capped"), sql.col("target"))))
    [metrics] = jvm.collect(
        induced.words.agg(
            sql.count("*").alias("targets"),
            sql.sum("senses").alias("senses"),
            sql.avg("senses").alias("senses_per_target"),
            capped.alias("capped_targets"),
        )
    ).to_pylist()
    return dict(metrics)


def _quote(batches: Batches) -> Batches:
    schema = pa.schema({"target": "string", "sense": "int32", "rank": "int32", "quote": "string"})
    for batch in batches:
        quotes = [
            example | {"quote": _snippet(row, example["position"])}
            for row in batch.to_pylist()
            for example in row["wanted"]
        ]
        yield pa.RecordBatch.from_pylist(quotes, schema)


def _snippet(row: dict[str, Any], position: int) -> str:
    if row.get("tokens"):
        return " ".join(
            row["tokens"][max(0, position - SNIPPET_TOKENS) : position + SNIPPET_TOKENS + 1]
        )
    start, end = max(0, position - SNIPPET_CHARACTERS), position + SNIPPET_CHARACTERS + 10
    words = row["text"][start:end].split()
    # Without the words that the ends cut through.
    whole = words[start > 0 : len(words) - (end < len(row["text"]))]
    return " ".join(whole if len(whole) > 2 else words)
