"""The table of each document's topics."""

import numpy as np
import pyarrow as pa
from pyspark.sql import types


def schema(id_type: types.DataType) -> types.StructType:
    return (
        types.StructType()
        .add("id", id_type)
        .add("tokens", "long")
        .add("topic", "integer")
        .add("distribution", types.ArrayType(types.FloatType()))
    )


def mixes(counts: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """P(topic k | document d) = (n_dk + alpha_k) / (n_d + the sum of alpha), as it is stored."""
    smoothed = counts + alpha
    return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True), np.float32)


def table(ids: pa.Array, tokens: np.ndarray, distributions: np.ndarray) -> pa.Table:
    offsets = np.arange(len(ids) + 1, dtype=np.int32) * np.int32(distributions.shape[1])
    return pa.table(
        {
            "id": ids,
            "tokens": tokens,
            "topic": pa.array(distributions.argmax(axis=1), pa.int32(), mask=tokens == 0),
            "distribution": pa.ListArray.from_arrays(offsets, distributions.ravel()),
        }
    )
