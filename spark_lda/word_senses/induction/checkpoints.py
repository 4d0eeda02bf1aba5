"""Finished words, kept durably. A wave is the words of one Spark job, in a folder of rows."""

import secrets
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession, types

from spark_lda.engines import durable
from spark_lda.engines.spark.hadoop import pattern
from spark_lda.storage.location import Location


class FinishedWords:
    """Rows have a ``kind``, by which they are stored apart."""

    def __init__(self, spark: SparkSession, folder: Location, schema: types.StructType) -> None:
        self._spark, self._folder, self._schema = spark, folder, schema
        self._waves: list[Location] = []
        self.finished: set[str] = set()
        for wave in folder.children():
            if note := durable.recover(spark, wave, schema):
                self._waves.append(wave)
                self.finished.update(note["targets"])

    def add(self, rows: DataFrame, targets: Sequence[str]) -> None:
        wave = self._folder / secrets.token_hex(6)
        durable.write(rows, wave, {"targets": targets}, "kind")
        self._waves.append(wave)
        self.finished.update(targets)

    def rows(self, kind: str) -> DataFrame:
        folders = [pattern(wave / "rows" / f"kind={kind}") for wave in self._waves]
        schema = types.StructType([field for field in self._schema if field.name != "kind"])
        return self._spark.read.schema(schema).parquet(*folders)
