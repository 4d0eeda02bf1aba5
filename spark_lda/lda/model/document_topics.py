"""The table of each document's topics."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

VECTOR = "centred_embedding"
_SMALLEST = 0.5  # of an even share; a smaller topic gains no more by being small


def schema(id_type: pa.DataType, has_vectors: bool = False) -> pa.Schema:
    """The schema of ``document_topics``, for documents with ids of this type."""
    columns = {"id": id_type, "tokens": pa.int64(), "topic": pa.int32()}
    columns["distribution"] = pa.list_(pa.float32())
    return pa.schema(columns | ({VECTOR: pa.list_(pa.int8())} if has_vectors else {}))


def mixes(counts: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """P(topic k | document d) = (n_dk + alpha_k) / (n_d + the sum of alpha), as it is stored."""
    smoothed = counts + alpha
    return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True), np.float32)


def preference(weights: np.ndarray, rule: str) -> np.ndarray:
    """What each topic's share is multiplied by, in choosing a document's ``topic``.

    ``weights`` is the topics' shares of the corpus, and ``rule`` the setting ``document_topic``.
    Under "distinctive", a topic that is large everywhere needs more of a document to win it.
    """
    if rule == "likeliest":
        return np.ones(len(weights), np.float32)
    return np.asarray(np.maximum(weights * len(weights), _SMALLEST) ** -0.5, np.float32)


def table(
    ids: pa.Array,
    tokens: np.ndarray,
    distributions: np.ndarray,
    preference: np.ndarray,
    has_topic: np.ndarray | None = None,
    vectors: np.ndarray | None = None,
) -> pa.Table:
    """Rows of ``document_topics``, from each document's length and its P(topic | document).

    ``topic`` is null but for the documents in ``has_topic``, which by default are those with a
    token, and for those with a vector.
    """
    has_topic = tokens > 0 if has_topic is None else has_topic
    is_null = ~(has_topic if vectors is None else has_topic | vectors.any(axis=1))
    topics = pa.array((distributions * preference).argmax(axis=1), pa.int32(), mask=is_null)
    columns = {"id": ids, "tokens": tokens, "topic": topics, "distribution": lists(distributions)}
    return pa.table(columns | ({} if vectors is None else {VECTOR: lists(vectors)}))


def lists(rows: np.ndarray) -> pa.Array:
    """The inverse of ``matrix``."""
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * np.int32(rows.shape[1])
    return pa.ListArray.from_arrays(offsets, rows.ravel())


def matrix(distributions: pa.ChunkedArray, topics: int) -> np.ndarray:
    """The column ``distribution`` as an array (documents, topics), without its null rows."""
    return np.asarray(pc.list_flatten(distributions).to_numpy().reshape(-1, topics))


def normalized(distributions: pa.ChunkedArray, topics: int) -> np.ndarray:
    """``matrix`` in float64, with rows that sum to 1 more closely than stored float32 can."""
    mixes = matrix(distributions, topics).astype(np.float64)
    mixes /= mixes.sum(axis=1, keepdims=True)
    return mixes
