"""The steps of the ``infer`` job that give documents their topics."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from spark_lda.batches import Batches, schema_of
from spark_lda.corpus.reading.rows import tables
from spark_lda.corpus.term_counts import TermCounts
from spark_lda.corpus.text import token_labels
from spark_lda.engines.base import Dataset, Shared
from spark_lda.lda.inference.predictor import Predictor
from spark_lda.lda.model import document_topics


def schema(id_type: pa.DataType, has_vectors: bool = False) -> pa.Schema:
    """The schema of the ``document_topics`` that ``infer`` writes."""
    counts = dict.fromkeys(("unknown_tokens", "held_out_tokens"), pa.int64())
    more = counts | {"held_out_log_likelihood": pa.float64()}
    return schema_of(document_topics.schema(id_type, has_vectors), more)


def from_term_counts(
    rows: Dataset,
    id_type: pa.DataType,
    predictor: Shared[Predictor],
    completes: bool,
    has_vectors: bool = False,
) -> Dataset:
    """``document_topics``, from rows whose ``data`` is a serialized ``TermCounts``.

    With ``completes``, document completion fills the held-out columns.
    """
    return rows.map(partial(_from_term_counts, predictor, completes), schema(id_type, has_vectors))


def _from_term_counts(
    predictor: Shared[Predictor], completes: bool, batches: Batches
) -> Iterator[pa.Table]:
    for cell in (cell for batch in batches for cell in batch["data"]):
        yield from predictor.value.counted_rows(TermCounts.from_bytes(cell.as_buffer()), completes)


def from_senses(rows: Dataset, predictor: Shared[Predictor]) -> Dataset:
    """``document_topics`` for documents that carry their words' senses."""
    return rows.map(partial(_from_senses, predictor), schema(rows.schema.field("id").type))


def _from_senses(predictor: Shared[Predictor], batches: Batches) -> Iterator[pa.Table]:
    for table in tables(batches):
        ids, bags = table["id"].combine_chunks(), predictor.value.text_bags(table)
        yield from predictor.value.rows(ids, *bags, completes=False)


def with_topics(rows: Dataset, predictor: Shared[Predictor]) -> Dataset:
    """The documents with ``token_labels.TOPICS`` in place of the SENSES that they carry."""
    labelled = token_labels.schema(rows.schema.field("id").type, token_labels.TOPICS)
    columns = schema_of(
        labelled, (f for f in rows.schema if f.name not in ("id", *token_labels.SENSES))
    )
    return rows.map(lambda batches: map(predictor.value.with_topics, tables(batches)), columns)
