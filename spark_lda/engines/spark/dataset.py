"""Spark's DataFrames as a job sees them: a ``Dataset`` to compute on, and a ``Frame`` of input."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession, Window, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from spark_lda.batches import Batches, widened
from spark_lda.engines.base import Dataset, Step
from spark_lda.engines.spark import jvm, variables
from spark_lda.engines.spark.partition_keys import partition_keys
from spark_lda.storage.location import Location

# Parquet would otherwise gather a hundred cells or more before it looked at their size.
_LARGE_CELLS = {
    "parquet.enable.dictionary": "false",
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "4",
}
_CLEAN_EVERY = 25  # detached datasets
_detached = itertools.count(1)

_Run = Callable[[Batches], Batches]


def spark_schema(schema: pa.Schema) -> types.StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def _has_zones(schema: pa.Schema) -> bool:
    return any("tz=" in str(kind) for kind in schema.types)


def _mended(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark 3.5 sends lists within empty lists with no offsets, on which Arrow can crash."""
    columns = [
        pa.concat_arrays([column]) if _depth(column.type) > 1 else column
        for column in batch.columns
    ]
    return pa.record_batch(columns, schema=batch.schema)


def _depth(kind: pa.DataType) -> int:
    """How many lists or maps lie one inside the other."""
    inner = max((_depth(kind.field(n).type) for n in range(kind.num_fields)), default=0)
    return inner + (pa.types.is_nested(kind) and not pa.types.is_struct(kind))


def _run(step: Step, given: pa.Schema | None, schema: pa.Schema, batches: Batches) -> Batches:
    if given is not None:  # Spark gives times in its session's zone, which must change no result.
        batches = (own for batch in batches for own in widened(batch, given))
    for rows in step(map(_mended, batches)):
        yield from widened(rows, schema)
    for _ in batches:  # Spark takes unread input for a crash.
        pass


def _chained(first: _Run, second: _Run, batches: Batches) -> Batches:
    return second(batch for batch in first(batches) if batch.num_rows)


class _Mapping(NamedTuple):
    """The steps that end a dataset's plan, as one function, and the rows that they take."""

    rows: DataFrame
    run: _Run
    together: bool


@dataclass(frozen=True)
class SparkDataset:
    frame: DataFrame
    is_one_task: bool = False  # whether it is known to have only one partition
    _mapping: _Mapping | None = None

    @functools.cached_property
    def schema(self) -> pa.Schema:
        return jvm.arrow_schema(self.frame.schema)

    def map(self, step: Step, schema: pa.Schema, together: bool = False) -> "SparkDataset":
        own, rows = spark_schema(schema), self.frame
        run: _Run = functools.partial(
            _run, step, self.schema if _has_zones(self.schema) else None, jvm.arrow_schema(own)
        )
        # Spark would give each step a Python process of its own, and copy the rows between them.
        if earlier := self._mapping:
            rows, run = earlier.rows, functools.partial(_chained, earlier.run, run)
            together |= earlier.together
        sent = variables.sealed(run) if jvm.is_connect(rows.sparkSession) else run
        frame = rows.mapInArrow(sent, own, barrier=together)
        return SparkDataset(frame, self.is_one_task, _Mapping(rows, run, together))

    def map_in_python(self, step: Step, schema: pa.Schema) -> "SparkDataset":
        return self.map(step, schema)

    def select(self, /, *columns: str, **renamed: str) -> "SparkDataset":
        aliases = (sql.col(old).alias(new) for new, old in renamed.items())
        return SparkDataset(self.frame.select(*columns, *aliases), self.is_one_task)

    def where_null(self, column: str, is_null: bool = True) -> "SparkDataset":
        test = sql.col(column).isNull()
        return SparkDataset(self.frame.where(test if is_null else ~test), self.is_one_task)

    def where_between(self, column: str, low: int, high: int) -> "SparkDataset":
        return SparkDataset(self.frame.where(sql.col(column).between(low, high)), self.is_one_task)

    def union(self, other: Dataset) -> "SparkDataset":
        return SparkDataset(self.frame.unionByName(cast(SparkDataset, other).frame, True))

    def place(self, column: str, tasks: int, order_by: str | None = None) -> "SparkDataset":
        if tasks == 1:
            if self.is_one_task and not order_by:
                return self
            frame = self.frame.repartition(1)
        else:
            keys = sql.array(*map(sql.lit, partition_keys(tasks)))
            number = sql.pmod(sql.coalesce(column, sql.lit(0)), sql.lit(tasks))
            frame = self.frame.repartition(tasks, keys[number])
        return SparkDataset(frame.sortWithinPartitions(order_by) if order_by else frame, tasks == 1)

    def shuffle(self, column: str, tasks: int) -> "SparkDataset":
        return SparkDataset(self.frame.repartition(tasks, column))

    def spread(self, column: str, tasks: int) -> "SparkDataset":
        return self.shuffle(column, tasks)

    def in_one_task(self) -> "SparkDataset":
        return self if self.is_one_task else SparkDataset(self.frame.coalesce(1), is_one_task=True)

    def join(self, other: Dataset, *keys: str, how: Literal["left", "inner"]) -> "SparkDataset":
        return SparkDataset(self.frame.join(cast(SparkDataset, other).frame, list(keys), how))

    def sum_by(self, *keys: str, count: str | None = None) -> "SparkDataset":
        sums = [sql.sum(name).alias(name) for name in self.frame.columns if name not in keys]
        sums += [sql.count("*").alias(count)] if count else []
        return SparkDataset(self.frame.groupBy(*keys).agg(*sums))

    def lists_by(self, *keys: str) -> "SparkDataset":
        others = [name for name in self.frame.columns if name not in keys]
        rows = sql.collect_list(sql.struct(*others))
        lists = (rows.getField(name).alias(name) for name in others)
        return SparkDataset(self.frame.groupBy(*keys).agg(*lists))

    @contextlib.contextmanager
    def cached(self) -> Iterator["SparkDataset"]:
        with contextlib.suppress(AnalysisException):  # Some Connect servers allow no cache.
            self.frame.persist(StorageLevel.DISK_ONLY)
        try:
            yield SparkDataset(self.frame, self.is_one_task)  # A later step must read the cache.
        finally:
            jvm.quietly(self.frame.unpersist)

    @contextlib.contextmanager
    def detached(self) -> Iterator["SparkDataset"]:
        """A local checkpoint, which cuts the lineage, and is lost with any executor."""
        frame = self.frame.localCheckpoint(eager=False)
        del self
        try:
            yield SparkDataset(frame)
        finally:
            if not jvm.is_connect(frame.sparkSession):  # Connect frees what no frame refers to.
                jvm.quietly(lambda: jvm.release_local_checkpoint(frame))
                if next(_detached) % _CLEAN_EVERY == 0:
                    # Spark deletes old shuffle files only when the driver collects garbage.
                    jvm.quietly(lambda: jvm.java(frame.sparkSession).System.gc())

    def collect(self) -> pa.Table:
        return jvm.collect(self.frame).cast(self.schema)

    def write(
        self, folder: Location, partition_by: str | None = None, group_bytes: int | None = None
    ) -> None:
        writer = self.frame.write.partitionBy(*[partition_by] if partition_by else [])
        if group_bytes:
            writer.option("parquet.block.size", group_bytes)
        if ("data", "binary") in self.frame.dtypes:
            writer.options(**_LARGE_CELLS)
        with contextlib.ExitStack() as stack:
            if _has_zones(self.schema):  # Other readers take Spark's default form for no zone.
                name = "spark.sql.parquet.outputTimestampType"
                stack.enter_context(jvm.setting(self.frame.sparkSession, name, "TIMESTAMP_MICROS"))
            writer.parquet(folder.uri)


def is_in_catalog(spark: SparkSession, name: str) -> bool:
    try:
        return "/" not in name and spark.catalog.tableExists(name)
    except PySparkException:  # It is not even a name.
        return False


@dataclass(frozen=True)
class SparkFrame:
    frame: DataFrame
    find_roots: Callable[[DataFrame], list[Location]]
    cores: int

    @property
    def roots(self) -> list[Location]:
        return self.find_roots(self.frame)

    @property
    def fields(self) -> list[pa.Field]:
        return [pa.field(field.name, _arrow_type(field.dataType)) for field in self.frame.schema]

    @property
    def _numbered(self) -> DataFrame:
        return self.frame.toDF(*(f"c{place}" for place in range(len(self.frame.columns))))

    @property
    def size(self) -> int:
        # Spark uncaches what a query's argument stands for. The filter spares the caller's frame.
        rows = self._numbered.where("true")
        query = rows.sparkSession.sql("EXPLAIN COST SELECT * FROM {rows}", rows=rows)
        estimate = query.collect()[0][0].partition("sizeInBytes=")[2]
        if found := re.match(r"([\d.]+) ([KMGT]?)i?B", estimate):
            return int(float(found[1]) * 1024 ** ["", *"KMGT"].index(found[2]))
        return 2**24 * self.cores  # Spark's "unknown" is 2**63 - 1, scaled by the plan.

    def rows(self, columns: Mapping[str, int], add_ids: bool) -> Dataset:
        rows = self._numbered.select(*(sql.col(f"c{n}").alias(name) for name, n in columns.items()))
        return SparkDataset(keyed_by_content(rows) if add_ids else rows)


def _arrow_type(kind: types.DataType) -> pa.DataType:
    with contextlib.suppress(TypeError, PySparkException):
        return jvm.arrow_type(kind)
    return pa.struct([])  # which no column of a job can be


def keyed_by_content(frame: DataFrame) -> DataFrame:
    """With an ``id`` for rows that have no place: a hash, and a number among equal rows.

    Columns that are only carried are no part of the hash, so keeping one changes no result.
    """
    read = [name for name in frame.columns if not name.startswith("carried")]
    digest = sql.hex(sql.xxhash64(sql.to_json(sql.struct(*read))))
    order = "id" if read == frame.columns else sql.to_json(sql.struct(*frame.columns))
    number = sql.row_number().over(Window.partitionBy("id").orderBy(order))
    return frame.withColumn("id", digest).withColumn("id", sql.concat_ws("-", "id", number))
