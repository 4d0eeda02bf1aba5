"""Inference on Spark."""

from collections.abc import Iterable

import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame, types

from spark_lda.batches import Batches, map_tables
from spark_lda.corpus.reading.documents import tables
from spark_lda.corpus.term_counts import TermCounts
from spark_lda.topic_models.inference.predictor import Predictor
from spark_lda.topic_models.training.outputs import document_schema
from spark_lda.word_senses.with_topics.documents import topics_schema


def _schema(id_type: types.DataType) -> types.StructType:
    schema = document_schema(id_type).add("unknown_tokens", "long")
    return schema.add("held_out_tokens", "long").add("held_out_log_likelihood", "double")


def from_pieces(
    pieces: DataFrame, id_type: types.DataType, predictor: Broadcast[Predictor], completes: bool
) -> DataFrame:
    """``document_topics`` for a survey's pieces."""

    def work(batches: Batches) -> Iterable[pa.Table]:
        for cell in (cell for batch in batches for cell in batch["data"]):
            ids, dictionary, _, *entries = TermCounts.from_bytes(cell.as_buffer())
            bags = predictor.value.bags(len(ids), dictionary, *entries)
            yield from predictor.value.rows(ids, *bags, completes)

    return map_tables(pieces, _schema(id_type), work)


def from_senses(rows: DataFrame, predictor: Broadcast[Predictor]) -> DataFrame:
    """``document_topics`` for documents that carry their words' senses."""

    def work(batches: Batches) -> Iterable[pa.Table]:
        for table in tables(batches):
            ids, bags = table["id"].combine_chunks(), predictor.value.text_bags(table)
            yield from predictor.value.rows(ids, *bags, completes=False)

    return map_tables(rows, _schema(rows.schema["id"].dataType), work)


def with_topics(rows: DataFrame, predictor: Broadcast[Predictor]) -> DataFrame:
    """Documents that carry their words' senses, to ones that carry their topics instead."""
    schema = topics_schema(rows.schema["id"].dataType)
    schema.add(rows.schema["text"]).add(rows.schema["tokens"])
    return map_tables(
        rows, schema, lambda batches: map(predictor.value.with_topics, tables(batches))
    )
