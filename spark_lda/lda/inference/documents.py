"""The steps of the ``infer`` job that give documents their topics."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, schema_of
from spark_lda.corpus.reading.rows import tables
from spark_lda.corpus.term_counts import TermCounts
from spark_lda.corpus.text import token_labels
from spark_lda.engines.base import Dataset, Shared
from spark_lda.lda.inference.predictor import Predictor
from spark_lda.lda.model import document_topics, dropped

_SAMPLED_DOCUMENTS, _SAMPLED_TOKENS = 2**13, 2**19


def schema(id_type: pa.DataType, has_dropped: bool, has_vectors: bool = False) -> pa.Schema:
    """The schema of the ``document_topics`` that ``infer`` writes."""
    counts = dict.fromkeys(("unknown_tokens", "held_out_tokens"), pa.int64())
    more = counts | {"held_out_log_likelihood": pa.float64()}
    more |= {"name": pa.string(), "is_novel": pa.bool_()}
    return dropped.schema(
        schema_of(document_topics.schema(id_type, has_vectors), more), has_dropped
    )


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
    columns = schema(id_type, predictor.value.has_dropped, has_vectors)
    return rows.map(partial(_from_term_counts, predictor, completes), columns)


def _from_term_counts(
    predictor: Shared[Predictor], completes: bool, batches: Batches
) -> Iterator[pa.Table]:
    for cell in (cell for batch in batches for cell in batch["data"]):
        yield from predictor.value.counted_rows(TermCounts.from_bytes(cell.as_buffer()), completes)


def sample(rows: Dataset, documents: int, tokens: int) -> TermCounts | None:
    """A few of the documents in those rows, which have these numbers in all."""
    share = min(1, _SAMPLED_DOCUMENTS / documents, _SAMPLED_TOKENS / max(1, tokens))
    cells = rows.map(partial(_sampled, share), pa.schema({"data": pa.binary()})).collect()["data"]
    parts = [TermCounts.from_bytes(cell.as_buffer()) for cell in cells]
    return TermCounts.stack(parts).merged()[0] if parts else None


def _sampled(share: float, batches: Batches) -> Iterator[pa.Table]:
    for cell in (cell for batch in batches for cell in batch["data"]):
        counted = TermCounts.from_bytes(cell.as_buffer())
        for _, drawn in counted.split((counted.keys >> np.uint64(32) < share * 2**32) - 1):
            yield pa.table({"data": drawn.cell()})


def from_senses(rows: Dataset, predictor: Shared[Predictor]) -> Dataset:
    """``document_topics`` for documents that carry their words' senses."""
    columns = schema(rows.schema.field("id").type, predictor.value.has_dropped)
    return rows.map(partial(_from_senses, predictor), columns)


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
