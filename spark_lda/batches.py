"""Carry arrays through Spark as Arrow data, and send rows to the task that they are meant for."""

import contextlib
import functools
import gc
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import psutil
import pyarrow as pa
from pyspark import Broadcast
from pyspark.accumulators import Accumulator, AccumulatorParam
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from spark_lda.engines.spark import jvm

Value = TypeVar("Value")
Batches = Iterator[pa.RecordBatch]


def to_bytes(data: pa.RecordBatch | pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, data.schema) as writer:
        writer.write(data)
    return bytes(sink.getvalue())


def from_bytes(data: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


def pack(arrays: Iterable[np.ndarray | pa.Array]) -> pa.Table:
    """Arrays of any lengths as the cells of one row, without copying."""
    cells = [pa.LargeListArray.from_arrays([0, len(array)], array) for array in arrays]
    return pa.table(cells, names=list(map(str, range(len(cells)))))


def unpack(table: pa.Table) -> list[np.ndarray]:
    # Copies, as Numba would compile every kernel again for read-only arrays.
    return [np.array(column[0].values.to_numpy()) for column in table.columns]


def release_memory() -> None:
    """Spark keeps a worker for its next task, and allocators keep what the last one freed."""
    gc.collect(1)
    pa.default_memory_pool().release_unused()
    if hasattr(psutil, "heap_trim"):  # Not every C library can.
        psutil.heap_trim()


def regroup(batches: Iterable[pa.RecordBatch], size: int = 2**24) -> Iterator[pa.Table]:
    """The same rows in tables of about ``size`` bytes, each column in one piece."""
    held: list[pa.RecordBatch] = []
    filled = 0
    for batch in batches:
        if held and batch.schema != held[0].schema:
            yield pa.Table.from_batches(held).combine_chunks()
            held, filled = [], 0
        rows = max(1, batch.num_rows * size // max(1, batch.nbytes))
        for start in range(0, batch.num_rows, rows):
            held.append(batch.slice(start, rows))
            filled += held[-1].nbytes
            if filled >= size * 0.9:
                yield pa.Table.from_batches(held).combine_chunks()
                held, filled = [], 0
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def widened(table: pa.Table, schema: pa.Schema) -> list[pa.RecordBatch]:
    """The table in this schema, with nulls for the columns that it lacks."""
    columns = [
        table[field.name].cast(field.type)
        if field.name in table.column_names
        else pa.nulls(table.num_rows, field.type)
        for field in schema
    ]
    return list(pa.table(columns, schema=schema).to_batches())


def map_tables(
    frame: DataFrame, schema: types.StructType, work: Callable[[Batches], Iterable[pa.Table]]
) -> DataFrame:
    """``mapInArrow`` for a function that gives tables with some of the schema's columns."""
    arrow = to_arrow_schema(schema)
    return frame.mapInArrow(
        lambda batches: (batch for table in work(batches) for batch in widened(table, arrow)),
        schema,
    )


def place(frame: DataFrame, column: str, tasks: int) -> DataFrame:
    """Send each row to the partition numbered ``column`` modulo ``tasks``; a null, to the first."""
    if tasks == 1:
        return frame.repartition(1)
    keys = sql.array(*map(sql.lit, _partition_keys(tasks)))
    number = sql.pmod(sql.coalesce(column, sql.lit(0)), sql.lit(tasks))
    return frame.repartition(tasks, keys[number])


@functools.cache
def _partition_keys(partitions: int) -> Sequence[int]:
    """For each partition, an integer that Spark's hash sends there.

    Repartitioning by the number itself would put some numbers together and leave tasks empty.
    """
    keys: dict[int, int] = {}
    for key in itertools.count():
        keys.setdefault(_murmur3(key) % partitions, key)
        if len(keys) == partitions:
            break
    return [keys[partition] for partition in range(partitions)]


def _murmur3(number: int) -> int:
    """Spark's ``hash`` of a 32-bit integer."""

    def rotate(value: int, by: int) -> int:
        value &= 0xFFFFFFFF
        return (value << by | value >> (32 - by)) & 0xFFFFFFFF

    state = (rotate(42 ^ rotate(number * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64) ^ 4
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state &= 0xFFFFFFFF
        state = (state ^ state >> shift) * factor
    return state - (state >> 31 << 32)


@contextlib.contextmanager
def shared(spark: SparkSession, value: Value) -> Iterator[Broadcast[Value]]:
    broadcast = spark.sparkContext.broadcast(value)
    try:
        yield broadcast
    finally:
        jvm.quietly(broadcast.destroy)  # ``unpersist`` would leave its file on the driver.


class _ByKey(AccumulatorParam[dict[Any, Any]]):
    def zero(self, value: dict[Any, Any]) -> dict[Any, Any]:
        return {}

    def addInPlace(self, value1: dict[Any, Any], value2: dict[Any, Any]) -> dict[Any, Any]:  # noqa: N802
        value1.update(value2)
        return value1


def notes(spark: SparkSession) -> Accumulator[dict[Any, Any]]:
    """Small results that tasks send back beside their rows. A retried task overwrites its keys."""
    return spark.sparkContext.accumulator({}, _ByKey())
