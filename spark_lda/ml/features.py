"""A features column, of count vectors or of token arrays, as a sampler's input."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.inference.predictor import Predictor
from spark_lda.reading.tables import keyed_by_content
from spark_lda.sampling.bags import Bags


def is_vectors(frame: DataFrame, name: str) -> bool:
    if name not in frame.columns:
        raise UsageError(
            f"featuresCol {name!r} is not among the columns: {', '.join(frame.columns)}."
        )
    kind = frame.schema[name].dataType
    if not isinstance(kind, VectorUDT) and kind.simpleString() != "array<string>":
        raise UsageError(
            f"featuresCol {name!r} is {kind.simpleString()}. It must hold count vectors or arrays "
            "of strings."
        )
    return isinstance(kind, VectorUDT)


def cells(vectors: Column) -> tuple[Column, Column, Column]:
    """Each vector's size, indices and values, with no dense copy of a sparse one."""
    parts = sql.unwrap_udt(vectors)
    every = sql.transform(parts["values"], lambda _, index: index)
    size = sql.coalesce(parts["size"], sql.size(parts["values"]))
    return size, sql.coalesce(parts["indices"], every), parts["values"]


def for_training(frame: DataFrame, name: str) -> tuple[DataFrame, int | None]:
    """Rows for ``topics``, and the vectors' size. A vector's terms are its indices, as text."""
    if not is_vectors(frame, name):
        return frame.select(frame[name].alias("tokens")), None
    size, indices, values = cells(frame[name])
    sizes = frame.where(frame[name].isNotNull()).select(size).distinct().limit(2).collect()
    if len(sizes) != 1:
        raise UsageError(f"featuresCol {name!r} must hold vectors, all of one size.")
    used = sql.filter(
        sql.zip_with(indices, values, lambda i, n: sql.struct(i.alias("term"), n.alias("count"))),
        lambda entry: entry["count"] != 0,
    )
    rows = keyed_by_content(frame.select(used.alias("entries")))
    return rows.select("id", sql.inline("entries")), sizes[0][0]


def for_inference(frame: DataFrame, name: str) -> list[Column]:
    """The arguments of ``bags``."""
    return list(cells(frame[name])[1:]) if is_vectors(frame, name) else [frame[name]]


def bags(predictor: Predictor, *columns: pd.Series) -> Bags:
    if len(columns) == 1:
        tokens = pa.array(columns[0], pa.list_(pa.string()))
        return predictor.text_bags(pa.table({"tokens": tokens.fill_null([])}))[0]
    indices, values = (
        pa.array(columns[0], pa.list_(pa.int32())),
        pa.array(columns[1], pa.list_(pa.float64())),
    )
    counts = values.flatten().to_numpy()
    if not ((counts >= 0) & (counts == counts.round()) & (counts <= limits.COUNT)).all():
        raise UsageError("The vectors must hold counts: whole numbers from 0, and not TF-IDF.")
    used, owners = counts > 0, pc.list_parent_indices(indices).to_numpy()
    terms = indices.flatten().filter(used).cast(pa.string()).dictionary_encode()
    entries = (owners[used], terms.indices.to_numpy(), counts[used].astype(np.int64))
    return predictor.bags(len(indices), terms.dictionary, *entries)[0]
