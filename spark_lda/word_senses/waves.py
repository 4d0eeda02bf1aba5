"""Finished words, kept durably. A wave is the words of one Spark job, in a folder of rows."""

import json
import logging
import secrets
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession, types

from spark_lda.cluster import jvm
from spark_lda.cluster.storage import Location

log = logging.getLogger(__name__)

_DONE = "done.json"  # written last, with the wave's targets and the sizes of its files


class Waves:
    """Rows have a ``kind``, by which they are stored apart."""

    def __init__(self, spark: SparkSession, folder: Location, schema: types.StructType) -> None:
        self._spark, self._folder, self._schema = spark, folder, schema
        self._waves: list[Location] = []
        self.finished: set[str] = set()
        for wave in folder.children():
            try:
                if (wave / _DONE).exists():
                    self._take(wave)
                    continue
            except Exception as error:
                log.warning("Passing over the damaged checkpoint %s: %s", wave, jvm.cause(error))
            wave.delete()

    def _take(self, wave: Location) -> None:
        done = json.loads((wave / _DONE).read())
        if done["files"] != _sizes(wave):
            raise ValueError("files are missing or cut short")
        self._read(wave).write.format("noop").mode("overwrite").save()
        self._waves.append(wave)
        self.finished.update(done["targets"])

    def add(self, rows: DataFrame, targets: Sequence[str]) -> None:
        wave = self._folder / secrets.token_hex(6)
        rows.write.partitionBy("kind").option("parquet.block.size", 2**24).parquet(
            (wave / "rows").uri
        )
        (wave / _DONE).write(json.dumps({"targets": targets, "files": _sizes(wave)}).encode())
        self._waves.append(wave)
        self.finished.update(targets)

    def rows(self, kind: str) -> DataFrame:
        folders = [(wave / "rows" / f"kind={kind}").pattern for wave in self._waves]
        schema = types.StructType([field for field in self._schema if field.name != "kind"])
        return self._spark.read.schema(schema).parquet(*folders)

    def _read(self, wave: Location) -> DataFrame:
        reader = self._spark.read.option("parquet.page.verify-checksum.enabled", True)
        return reader.schema(self._schema).parquet((wave / "rows").pattern)


def _sizes(wave: Location) -> list[int]:
    return [entry.size for entry in (wave / "rows").files()]
