"""Rows that outlive a crash: a folder of Parquet, and a note that is written last."""

import json
import logging
from typing import Any

from pyspark.sql import DataFrame, SparkSession, types

from spark_lda.cluster import jvm
from spark_lda.cluster.storage import Location

log = logging.getLogger(__name__)

_DONE = "done.json"


def write(rows: DataFrame, folder: Location, note: dict[str, Any], *apart_by: str) -> None:
    writer = rows.write.partitionBy(*apart_by).option("parquet.block.size", 2**24)
    writer.parquet((folder / "rows").uri)
    (folder / _DONE).write(json.dumps(note | {"files": _sizes(folder)}).encode())


def read(spark: SparkSession, folder: Location, schema: types.StructType) -> DataFrame:
    reader = spark.read.option("parquet.page.verify-checksum.enabled", True)
    return reader.schema(schema).parquet((folder / "rows").pattern)


def recover(
    spark: SparkSession, folder: Location, schema: types.StructType
) -> dict[str, Any] | None:
    """The note, if the rows are whole and sound. Otherwise the folder is deleted."""
    try:
        if (folder / _DONE).exists():
            note = dict(json.loads((folder / _DONE).read()))
            if note["files"] != _sizes(folder):
                raise ValueError("files are missing or cut short")
            read(spark, folder, schema).write.format("noop").mode("overwrite").save()
            return note
    except Exception as error:
        log.warning("Passing over the damaged checkpoint %s: %s", folder, jvm.cause(error))
    folder.delete()
    return None


def _sizes(folder: Location) -> list[int]:
    return [entry.size for entry in (folder / "rows").files()]
