"""Bring files to Spark's tasks, where a reader makes checked rows of them.

A task opens a local file itself. Any other reaches it through Hadoop: whole, or for Parquet as the
columns that Spark's own reader gives.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from spark_lda.batches import Batches, regroup
from spark_lda.corpus.reading import parquet
from spark_lda.corpus.reading.listing import InputFile, Part, in_tasks
from spark_lda.corpus.reading.problems import Parsed, Parser
from spark_lda.engines.spark.hadoop import path_in, pattern

Read = Callable[[Part, pa.NativeFile], Parsed]


class Scan(NamedTuple):
    """``parse`` takes a task's rows of ``frame``."""

    frame: DataFrame
    parse: Parser


def opened(spark: SparkSession, parts: Sequence[tuple[InputFile, Part]], read: Read) -> Scan:
    """Of files that the tasks can open."""
    tasks = in_tasks(parts, spark.sparkContext.defaultParallelism)
    return Scan(spark.range(len(tasks), numPartitions=len(tasks)), partial(_open, tasks, read))


def _open(tasks: list[list[tuple[InputFile, Part]]], read: Read, batches: Batches) -> Parsed:
    for number in [number for batch in batches for number in batch[0].to_pylist()]:
        for file, part in tasks[number]:
            blaming = parquet.blaming(file.location) if part.groups else contextlib.nullcontext()
            with blaming, file.location.open() as source:
                yield from read(part, source)


def whole(spark: SparkSession, files: Sequence[InputFile], read: Read) -> Scan:
    """Of files that are each read at once."""
    if all(file.location.is_local for file in files):
        return opened(spark, [(file, Part.of(file)) for file in files], read)
    # The driver hands over the files that Spark would pass over, or could not name.
    handed = [file for file in files if not file.size or not suits_spark(file)]
    rows = [(file.location.uri, file.location.read()) for file in handed]
    frame = spark.createDataFrame(rows, "path string, content binary")
    if paths := [pattern(file.location) for file in files if file.size and suits_spark(file)]:
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
        fetched = reader.load(paths).select("path", "content")
        frame = fetched.union(frame) if rows else fetched
    return Scan(frame, partial(_fetched, {f.location.path: Part.of(f) for f in files}, read))


def suits_spark(file: InputFile) -> bool:
    return not re.match(r"[._]|.*:|.*\._COPYING_$", file.location.name)


def _fetched(parts: dict[str, Part], read: Read, batches: Batches) -> Parsed:
    for batch in batches:
        for uri, content in zip(batch["path"].to_pylist(), batch["content"], strict=True):
            part = parts[path_in(uri, is_escaped=False)]
            try:
                yield from read(part, pa.BufferReader(content.as_buffer()))
            except (OSError, pa.ArrowInvalid) as error:  # The bytes are in memory.
                raise parquet.not_parquet(part.name, str(error)[:200]) from None


def columnar(spark: SparkSession, files: Sequence[InputFile], reader: parquet.Reader) -> Scan:
    """Of Parquet on one of Hadoop's file systems."""
    stored = {
        name: reader.columns[column].type
        for column, name in reader.stored_names(Part.of(files[0])).items()
    }
    options = {"recursiveFileLookup": "true", "parquet.page.verify-checksum.enabled": "true"}
    frame = spark.read.options(**options).schema(from_arrow_schema(pa.schema(stored), True))
    rows = frame.parquet(*(pattern(file.location) for file in files))
    rows = rows.select("*", "_metadata.file_path", "_metadata.row_index")
    rows = rows.toDF(*map(str, range(len(stored) + 2)))
    parts = {file.location.path: Part.of(file) for file in files}
    return Scan(rows, partial(_by_file, parts, reader, list(stored)))


def _by_file(
    parts: dict[str, Part], reader: parquet.Reader, names: list[str], batches: Batches
) -> Parsed:
    for table in regroup(batches):
        for uri in table[-2].unique():
            own = table.filter(pc.equal(table[-2], uri))
            stored = pa.table(own.columns[:-2], names)
            yield from reader.checked(parts[path_in(uri.as_py())], stored, own[-1].to_numpy())


def tables(parse: Parser, batches: Batches) -> Iterator[pa.RecordBatch]:
    """The rows alone, from a reader that reports nothing else."""
    for table in parse(batches):
        yield from table.to_batches()  # type: ignore[union-attr]
