"""A finished output as a Spark job's input, on any file system that Spark has."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_lda.cluster.storage import Location
from spark_lda.output.saved import Saved


class _HadoopStore:
    def __init__(self, root: Location) -> None:
        self._root = root

    def size(self, name: str) -> int | None:
        return (self._root / name).size()

    def open(self, name: str) -> pa.NativeFile:
        return pa.BufferReader((self._root / name).read())


class Stored(Saved):
    def __init__(self, spark: SparkSession, path: str, commands: Sequence[str]) -> None:
        self._spark, self.root = spark, Location.of(spark, path)
        is_local = self.root.uri.startswith("file:")
        super().__init__(str(self.root), commands, None if is_local else _HadoopStore(self.root))

    def frame(self, table: str) -> DataFrame:
        return self._spark.read.parquet((self.root / self.folder(table)).pattern)
