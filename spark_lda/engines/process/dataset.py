"""A ``Dataset`` whose partitions are computed by threads."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, regroup, widened
from spark_lda.engines import stopping
from spark_lda.engines.base import Dataset, Step
from spark_lda.engines.process import parquet, workers
from spark_lda.storage.location import Location

Result = TypeVar("Result")
Partition = Callable[[], Iterable[pa.RecordBatch]]

_GROUP_BYTES = 2**24
_JOIN_BYTES = 2**24
_ROWS_AT_LEAST = 2**14  # in a partition that is cut from one table
_STOPPING_SECONDS = 0.5  # that an interrupted job waits for its tasks to end


def _batches(partition: Partition) -> Batches:
    for batch in partition():
        stopping.check()
        if batch.num_rows:
            yield batch


@dataclass(frozen=True)
class ProcessDataset:
    schema: pa.Schema
    cores: int
    # Called on the driver, where it does any work that must see all the rows first.
    partitions: Callable[[], Sequence[Partition]]

    def _run(self, task: Callable[[int, Batches], Result]) -> list[Result]:
        """The task's result for each partition. The driver only waits, so Ctrl-C reaches it."""
        partitions, stop = self.partitions(), threading.Event()
        pool = futures.ThreadPoolExecutor(self.cores, initializer=stopping.watch, initargs=(stop,))
        running: list[futures.Future[Result]] = []
        try:
            running += (pool.submit(task, n, _batches(own)) for n, own in enumerate(partitions))
            for finished in futures.as_completed(running):
                finished.result()
        except BaseException as error:
            stop.set()
            started = [future for future in running if not future.cancel()]
            futures.wait(started, None if isinstance(error, Exception) else _STOPPING_SECONDS)
            raise
        finally:
            pool.shutdown(wait=False)
        return [future.result() for future in running]

    def _with(
        self, partitions: Callable[[], Sequence[Partition]], schema: pa.Schema | None = None
    ) -> "ProcessDataset":
        return ProcessDataset(self.schema if schema is None else schema, self.cores, partitions)

    def _of_table(self, make: Callable[[], pa.Table], schema: pa.Schema) -> "ProcessDataset":
        def partitions() -> list[Partition]:
            table = make()
            size = max(_ROWS_AT_LEAST, -(-len(table) // self.cores))
            starts = range(0, max(1, len(table)), size)
            return [partial(widened, table.slice(start, size), schema) for start in starts]

        return self._with(partitions, schema)

    def map(self, step: Step, schema: pa.Schema, together: bool = False) -> "ProcessDataset":
        def mapped(partition: Partition) -> Batches:
            for rows in step(_batches(partition)):
                yield from widened(rows, schema)

        return self._with(lambda: [partial(mapped, own) for own in self.partitions()], schema)

    def map_in_python(self, step: Step, schema: pa.Schema) -> "ProcessDataset":
        def mapped(partition: Partition) -> list[pa.RecordBatch]:
            return workers.mapped(step, schema, self.cores, _batches(partition))

        def partitions() -> Sequence[Partition]:
            if min(self.cores, len(own := self.partitions())) == 1:
                return self._with(lambda: own).map(step, schema).partitions()
            return [partial(mapped, partition) for partition in own]

        return self._with(partitions, schema)

    def spread(self, column: str, tasks: int) -> "ProcessDataset":
        def partitions() -> list[Partition]:
            size = max(1, -(-len(table := self.collect()) // tasks))
            return [table.slice(n, size).to_batches for n in range(0, max(1, len(table)), size)]

        return self._with(partitions)

    def select(self, /, *columns: str, **renamed: str) -> "ProcessDataset":
        old, new = [*columns, *renamed.values()], [*columns, *renamed]
        schema = pa.schema(zip(new, (self.schema.field(name).type for name in old), strict=True))
        return self.map(
            lambda batches: (b.select(old).rename_columns(new) for b in batches), schema
        )

    def _where(self, column: str, test: Callable[[pa.Array], pa.Array]) -> "ProcessDataset":
        def kept(batch: pa.RecordBatch) -> pa.RecordBatch:
            passes = test(batch[column])  # A filter would copy even a batch that passes whole.
            return batch if passes.true_count == len(batch) else batch.filter(passes)

        return self.map(lambda batches: map(kept, batches), self.schema)

    def where_null(self, column: str, is_null: bool = True) -> "ProcessDataset":
        return self._where(column, pc.is_null if is_null else pc.is_valid)

    def where_between(self, column: str, low: int, high: int) -> "ProcessDataset":
        return self._where(
            column, lambda v: pc.and_(pc.greater_equal(v, low), pc.less_equal(v, high))
        )

    def union(self, other: Dataset) -> "ProcessDataset":
        schema = pa.unify_schemas([self.schema, other.schema])
        both = [own.map(iter, schema) for own in (self, cast(ProcessDataset, other))]
        return self._with(lambda: [*both[0].partitions(), *both[1].partitions()], schema)

    def place(self, column: str, tasks: int, order_by: str | None = None) -> "ProcessDataset":
        def runs(_: int, batches: Batches) -> list[tuple[tuple[int, int], pa.RecordBatch]]:
            """Neighbouring rows that have one task and one rank. Slices copy nothing."""
            found = []
            for batch in batches:
                numbers = batch[column].fill_null(0).to_numpy() % tasks
                ranks = batch[order_by].to_numpy() if order_by else np.zeros_like(numbers)
                edges = np.flatnonzero(np.diff(numbers) | np.diff(ranks)) + 1
                for start, end in itertools.pairwise([0, *edges.tolist(), len(batch)]):
                    found.append(((int(numbers[start]), int(ranks[start])), batch[start:end]))
            return found

        def partitions() -> list[Partition]:
            placed: list[list[pa.RecordBatch]] = [[] for _ in range(tasks)]
            for (task, _), batch in sorted(itertools.chain(*self._run(runs)), key=lambda r: r[0]):
                placed[task].append(batch)
            return [partial(_drained, batches) for batches in placed]

        return self._with(partitions)

    def shuffle(self, column: str, tasks: int) -> "ProcessDataset":
        return self._with(lambda: [self.collect().to_batches])

    def in_one_task(self) -> "ProcessDataset":
        def chained(partitions: Sequence[Partition]) -> Batches:
            return (batch for partition in partitions for batch in partition())

        return self._with(lambda: [partial(chained, self.partitions())])

    def join(self, other: Dataset, *keys: str, how: Literal["left", "inner"]) -> "ProcessDataset":
        schema = pa.schema([*self.schema, *(f for f in other.schema if f.name not in keys)])

        def joined(right: pa.Table, batches: Batches) -> Iterator[pa.Table]:
            known = _key(right, keys)
            # Each look-up hashes ``known`` afresh, so it takes at least as many bytes of rows.
            for left in regroup(batches, min(2**30, max(_JOIN_BYTES, 8 * known.nbytes))):
                places = pc.index_in(_key(left, keys), known, skip_nulls=True)
                if how == "inner":
                    left, places = left.filter(places.is_valid()), places.drop_null()
                columns = [*left.columns, *right.drop_columns(keys).take(places).columns]
                yield pa.table(columns, schema.names)

        def partitions() -> Sequence[Partition]:
            return self.map(partial(joined, other.collect().combine_chunks()), schema).partitions()

        return self._with(partitions, schema)

    def _grouped(self, keys: Sequence[str], how: str, count: str | None = None) -> "ProcessDataset":
        others = [field for field in self.schema if field.name not in keys]
        aggregates = [(field.name, how) for field in others] + [([], "count_all")] * bool(count)
        fields = [f.with_type(pa.list_(f.type) if how == "list" else pa.int64()) for f in others]
        fields += [pa.field(count, pa.int64())] if count else []
        schema = pa.schema([*map(self.schema.field, keys), *fields])

        def grouped() -> pa.Table:
            groups = self.collect().group_by(list(keys), use_threads=False).aggregate(aggregates)
            return groups.rename_columns(schema.names)

        return self._of_table(grouped, schema)

    def sum_by(self, *keys: str, count: str | None = None) -> "ProcessDataset":
        return self._grouped(keys, "sum", count)

    def lists_by(self, *keys: str) -> "ProcessDataset":
        return self._grouped(keys, "list")

    @contextlib.contextmanager
    def cached(self) -> Iterator["ProcessDataset"]:
        sources, held = [self], []
        del self  # Once its rows are held, whatever they were made of can be freed.

        def partitions() -> list[Partition]:
            if sources:
                held.extend(sources[0]._run(lambda _, batches: list(batches)))
                sources.clear()
            return [batches.copy for batches in held]

        try:
            yield sources[0]._with(partitions)
        finally:
            held.clear()

    detached = cached

    def collect(self) -> pa.Table:
        batches = itertools.chain(*self._run(lambda _, batches: list(batches)))
        return pa.Table.from_batches(batches, self.schema)

    def write(
        self, folder: Location, partition_by: str | None = None, group_bytes: int | None = None
    ) -> None:
        def task(number: int, batches: Batches) -> bool:
            name = f"part-{number:05d}.parquet"
            size = group_bytes or _GROUP_BYTES
            return parquet.write(batches, folder, name, partition_by, size, self.cores)

        if not any(self._run(task)) and partition_by is None:
            with parquet.writer(folder / "part-00000.parquet", self.schema) as writer:
                writer.write_table(self.schema.empty_table())
        (folder / "_SUCCESS").write(b"")


def _drained(batches: list[pa.RecordBatch]) -> Batches:
    """The batches in order, each let go of as it is taken."""
    batches.reverse()
    while batches:
        yield batches.pop()


def _key(table: pa.Table, columns: Sequence[str]) -> pa.ChunkedArray:
    """One value for each row, equal for two rows only if they are equal in all these columns."""
    if len(columns) == 1:
        return table[columns[0]]
    texts = [table[name].cast(pa.large_string()) for name in columns]
    lengths = [pc.binary_length(text).cast(pa.large_string()) for text in texts]
    return pc.binary_join_element_wise(*lengths, *texts, pa.scalar(" ", pa.large_string()))
