"""Topics that the user has dropped.

A model keeps them out of sight, so that they go on taking their own words and documents, which
would otherwise be forced into the other topics. Wherever they take part, they come last.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.batches import schema_of, with_columns
from spark_lda.lda.model import document_topics, topic_parts
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.storage.saved import Saved

TABLE = "dropped_terms"  # as ``topic_terms``, with topics from 0
SHARE = "dropped_share"  # a column of ``document_topics``


def listed(saved: Saved) -> list[dict[str, Any]]:
    """The ``name`` and the ``alpha`` of each."""
    return list(saved.manifest["model"].get("dropped_topics", ()))


def whole(saved: Saved) -> tuple[TopicTerms, np.ndarray]:
    """A model's topics and their alphas, with the dropped ones."""
    model, alpha = TopicTerms.read(saved), saved.table("topics", ["alpha"])[0].to_numpy()
    if not (others := [topic["alpha"] for topic in listed(saved)]):
        return model, alpha
    counts = sparse.hstack([model.counts, counts_in(saved, TABLE, len(others))], "csc")
    return TopicTerms(counts, model.beta, model.languages), np.append(alpha, others)


def counts_in(saved: Saved, table: str, topics: int) -> topic_parts.Matrix:
    """Those of a table that is like ``topic_terms``, as (terms, topics)."""
    rows, terms = saved.row_groups(table, topic_parts.COLUMNS), saved.manifest["model"]["terms"]
    [part] = topic_parts.parts_of(rows, [slice(0, topics)], terms, saved.damaged)
    return part.counts


def parted(model: TopicTerms, kept: int) -> tuple[TopicTerms, TopicTerms]:
    """The first ``kept`` topics of a whole model, and the dropped ones."""
    counts = sparse.csc_array(model.counts)
    shown, others = (
        TopicTerms(own, model.beta, model.languages) for own in (counts[:, :kept], counts[:, kept:])
    )
    return shown, others


def schema(whole: pa.Schema, has_dropped: bool) -> pa.Schema:
    """That of the rows that ``hidden`` gives."""
    return schema_of(whole, {SHARE: pa.float32()}) if has_dropped else whole


def hidden(rows: pa.Table, topics: int, kept: int) -> pa.Table:
    """Rows of ``document_topics`` over all the ``topics``, as rows over the first ``kept``.

    A document whose main topic is dropped has none. Its ``distribution`` is of the rest of it.
    """
    if kept == topics:
        return rows
    mixes = document_topics.matrix(rows["distribution"], topics).astype(np.float64)
    left, main = mixes[:, :kept].sum(axis=1), rows["topic"].fill_null(kept).to_numpy()
    earlier = rows[SHARE].to_numpy() if SHARE in rows.column_names else 0
    return with_columns(
        rows,
        topic=pa.array(main, pa.int32(), mask=main >= kept),
        distribution=document_topics.lists((mixes[:, :kept] / left[:, None]).astype(np.float32)),
        **{SHARE: (1 - (1 - earlier) * left).clip(0, 1).astype(np.float32)},
    )
