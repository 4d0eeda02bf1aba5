"""An input's checked rows, kept on the executors, with the hash of their content."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from spark_lda.corpus.reading.source import Source
from spark_lda.engines.spark import jvm


class Rows(NamedTuple):
    frame: DataFrame
    report: dict[str, Any]  # the manifest's ``input``


@contextlib.contextmanager
def checked_rows(source: Source, fields: dict[str, types.DataType]) -> Iterator[Rows]:
    """Read the input once. Stops at its first problem, and where it has no rows."""
    frame = source.map(lambda table: [table], fields).persist(StorageLevel.DISK_ONLY)
    try:
        is_good = sql.col("problem").isNull()
        digest = sql.xxhash64(sql.to_json(sql.struct(*fields))).cast("decimal(38, 0)")
        findings = sql.when(~is_good, sql.struct("problem", "bad_rows"))
        with source.blaming_files():
            totals = jvm.collect(
                frame.agg(
                    sql.collect_list(findings).alias("findings"),  # a few from each task
                    sql.count_if(is_good).alias("rows"),
                    sql.sum(sql.when(is_good, digest)).alias("digest"),
                )
            )
        count = totals["rows"][0].as_py()
        report = source.judge(pa.Table.from_struct_array(totals["findings"][0].values), count)
        content = f"{int(totals['digest'][0].as_py()) % 2**64:016x}-{source.id_type.simpleString()}"
        report |= {"hash": content, "read": {"rows": count}}
        yield Rows(frame.where(is_good).select(*fields), report)
    finally:
        jvm.quietly(frame.unpersist)
