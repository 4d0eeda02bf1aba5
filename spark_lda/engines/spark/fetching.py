"""Bring files on Hadoop's file systems to the tasks, whose Python cannot open them."""

import re
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_lda.engines.base import Dataset
from spark_lda.engines.spark import hadoop
from spark_lda.engines.spark.dataset import SparkDataset, spark_schema
from spark_lda.storage.location import Location


def _suits_spark(file: Location) -> bool:
    """Spark's readers pass over some names, and fail on others."""
    return not re.match(r"[._]|.*:|.*\._COPYING_$", file.name)


class HadoopFetcher:
    path_in = staticmethod(hadoop.path_in)

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def whole(self, files: Sequence[tuple[Location, int]]) -> Dataset:
        # The driver hands over the files that Spark would not read, the empty ones among them.
        rows = [
            (file.uri, file.read()) for file, size in files if not (size and _suits_spark(file))
        ]
        frame = self._spark.createDataFrame(rows, "path string, content binary")
        if paths := [file.uri for file, size in files if size and _suits_spark(file)]:
            reader = (
                hadoop.reader(self._spark).format("binaryFile").option("recursiveFileLookup", True)
            )
            fetched = reader.load(paths).select("path", "content")
            frame = fetched.union(frame) if rows else fetched
        return SparkDataset(frame)

    def columns(self, files: Sequence[Location], schema: pa.Schema) -> Dataset | None:
        if not all(map(_suits_spark, files)):
            return None
        reader = (
            hadoop.reader(self._spark)
            .option("recursiveFileLookup", True)
            .schema(spark_schema(schema))
        )
        rows = reader.parquet(*(file.uri for file in files))
        rows = rows.select("*", "_metadata.file_path", "_metadata.row_index")
        return SparkDataset(rows.toDF(*map(str, range(len(schema) + 2))))
