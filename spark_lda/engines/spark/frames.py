"""Input that Spark holds as a frame: a table or a view in its catalog, or a caller's DataFrame."""

import contextlib

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession, Window, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type

from spark_lda.batches import Batches, regroup
from spark_lda.corpus.reading import column_types
from spark_lda.corpus.reading.checks import check
from spark_lda.corpus.reading.problems import Parsed
from spark_lda.corpus.reading.shapes import Shape


def is_in_catalog(spark: SparkSession, name: str) -> bool:
    try:
        return "/" not in name and spark.catalog.tableExists(name)
    except PySparkException:  # It is not even a name.
        return False


def columns(frame: DataFrame, shape: Shape, where: str) -> dict[str, Column]:
    """The shape's columns, under their own names."""
    fields = [pa.field(field.name, _arrow_type(field.dataType)) for field in frame.schema]
    return {
        column: frame["`" + fields[position].name.replace("`", "``") + "`"].alias(column)
        for column, position in column_types.locate(fields, shape, where).items()
    }


def _arrow_type(kind: types.DataType) -> pa.DataType:
    with contextlib.suppress(TypeError, PySparkException):
        return to_arrow_type(kind)
    return pa.struct([])  # which no column of a job can be


def keyed_by_content(frame: DataFrame) -> DataFrame:
    """With an ``id`` for rows that have no place: a hash, and a number among equal rows."""
    digest = sql.hex(sql.xxhash64(sql.to_json(sql.struct("*"))))
    number = sql.row_number().over(Window.partitionBy("id").orderBy("id"))
    return frame.withColumn("id", digest).withColumn("id", sql.concat_ws("-", "id", number))


def parse(shape: Shape, where: str, batches: Batches) -> Parsed:
    for table in regroup(batches):
        yield from _checked(table, shape, where)


def _checked(table: pa.Table, shape: Shape, where: str) -> Parsed:
    def place(row: int) -> str:
        with contextlib.suppress(UnicodeError):
            return f"{where}, {table[row:][:1].to_pylist()[0]!s:.150}"
        return where

    return check(table, shape, place)
