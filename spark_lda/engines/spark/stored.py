"""A finished output as a Spark job's input, on any file system that Spark has."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession

from spark_lda.engines.spark.hadoop import locate, pattern
from spark_lda.storage.saved import Saved


class Stored(Saved):
    def __init__(self, spark: SparkSession, path: str, commands: Sequence[str]) -> None:
        self._spark = spark
        super().__init__(locate(spark, path), commands)

    def frame(self, table: str) -> DataFrame:
        return self._spark.read.parquet(*map(pattern, self.files(table)))
