"""What a job may ask of an engine.

A job's work is a series of *steps*. A step is a function from Arrow batches to Arrow batches, which
knows nothing of where it runs. An engine calls it once for each partition of a ``Dataset``; such a
call is a *task*. The code that arranges the steps runs on the *driver*.

An ``Engine`` has three parts: ``Compute``, ``Storage`` and ``Scheduler``. Code that needs only one
of them asks for that one.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches
from spark_lda.storage.location import Location

if TYPE_CHECKING:
    from spark_lda.engines.fetcher import Fetcher

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)
Step = Callable[[Batches], Iterable[pa.Table | pa.RecordBatch]]


class Dataset(Protocol):
    """Rows in partitions. Nothing is computed until ``collect`` or ``write``, or again after.

    Which rows share a partition, and their order, is only as a method states it.
    """

    @property
    def schema(self) -> pa.Schema: ...

    def map(self, step: Step, schema: pa.Schema, together: bool = False) -> "Dataset":
        """What ``step`` makes of each partition. Columns that it leaves out are null.

        With ``together`` all the tasks run at once, so that they can wait for each other.
        """

    def map_in_python(self, step: Step, schema: pa.Schema) -> "Dataset":
        """As ``map``, for a long step that holds the GIL. Each core then needs a process."""

    def select(self, /, *columns: str, **renamed: str) -> "Dataset":
        """These columns, and then each ``new="old"`` under its new name."""

    def where_null(self, column: str, is_null: bool = True) -> "Dataset": ...

    def where_between(self, column: str, low: int, high: int) -> "Dataset":
        """The rows with a value from ``low`` to ``high``, both included."""

    def union(self, other: "Dataset") -> "Dataset":
        """The rows of both. A column that one lacks is null there."""

    def place(self, column: str, tasks: int, order_by: str | None = None) -> "Dataset":
        """Each row in the partition numbered ``column`` modulo ``tasks``; a null, in the first."""

    def shuffle(self, column: str, tasks: int) -> "Dataset":
        """In at most ``tasks`` partitions, where rows with an equal ``column`` are together."""

    def spread(self, column: str, tasks: int) -> "Dataset":
        """In about ``tasks`` partitions of like size. The values of ``column`` mostly differ."""

    def in_one_task(self) -> "Dataset":
        """As one partition, whose task also does the steps that lead to it."""

    def join(self, other: "Dataset", *keys: str, how: Literal["left", "inner"]) -> "Dataset":
        """With the further columns of the row in ``other`` that has the same ``keys``.

        No two rows of ``other`` may have the same keys.
        """

    def sum_by(self, *keys: str, count: str | None = None) -> "Dataset":
        """For each value of the keys: the other columns' sums, and the ``count`` of rows."""

    def lists_by(self, *keys: str) -> "Dataset":
        """For each value of the keys: the other columns as parallel lists. None may hold nulls."""

    def cached(self) -> AbstractContextManager["Dataset"]:
        """The same rows, computed only once while the block lasts."""

    def detached(self) -> AbstractContextManager["Dataset"]:
        """As ``cached``, but once computed they no longer need the rows that they were made of."""

    def collect(self) -> pa.Table:
        """All the rows, on the driver."""

    def write(
        self, folder: Location, partition_by: str | None = None, group_bytes: int | None = None
    ) -> None:
        """Write a new folder of Parquet, with row groups of about ``group_bytes``."""


class Shared(Protocol[Value_co]):
    """A large value that every task may read, and none may change."""

    @property
    def value(self) -> Value_co: ...


class Accumulator(Protocol):
    """Small results, each under a key, that tasks send to the driver beside their rows."""

    @property
    def value(self) -> dict[Any, Any]:
        """On the driver, all that was added."""

    def add(self, term: dict[Any, Any], /) -> None:
        """In a task. A task that runs twice overwrites its own keys."""


class Layout(NamedTuple):
    """How the shards are spread while they are sampled."""

    exchange: str  # "resident" or "rounds"
    tasks: int
    threads: int  # in each task
    reason: str


class AllToAll(Protocol):
    """A task's connection to the others of its stage. A message is an array of uint8."""

    rank: int
    bytes_sent: int

    @property
    def size(self) -> int: ...

    def send(self, peer: int, message: np.ndarray) -> None:
        """Returns at once, so the message must not be changed. A task may send to itself."""

    def receive(self, peer: int) -> np.ndarray:
        """Wait for that task's next message to this one."""


def swap(peers: AllToAll, message: np.ndarray) -> list[np.ndarray]:
    """Send one message to every task. Returns each task's."""
    for step in range(peers.size):
        peers.send((peers.rank + step) % peers.size, message)
    return [peers.receive(peer) for peer in range(peers.size)]


class Link(Protocol):
    """What a long-lived task uses to reach the other tasks and the driver."""

    @property
    def together(self) -> bool:
        """What to pass to ``Dataset.map`` for those tasks."""

    def peers(self) -> AbstractContextManager[AllToAll | None]:
        """None for a task that is the only one."""

    def reporter(self) -> Callable[[int], None]:
        """A function that tells the driver how far the task is."""

    def stop_check(self) -> Callable[[], bool]:
        """A function that tells whether the driver wants the tasks to save their work and end."""


class MemoryLimit(NamedTuple):
    """The most bytes that some part of a job may hold."""

    applies_to: Literal["all tasks", "one task", "driver", "one result"]
    size: int
    where: str  # what sets the limit, for a message
    fix: str
    is_firm: bool = True  # Otherwise a job that needs more may still get it.


class Frame(Protocol):
    """A table that Spark holds: one in its catalog, or a caller's DataFrame."""

    @property
    def fields(self) -> list[pa.Field]: ...

    @property
    def roots(self) -> list[Location]:
        """Files and folders that it is made from."""

    @property
    def size(self) -> int:
        """About how many bytes it has."""

    def rows(self, columns: Mapping[str, int], add_ids: bool) -> Dataset:
        """The columns at these positions under these names; and an ``id`` from their content."""


class Compute(Protocol):
    """Makes datasets, and carries values between the driver and their tasks."""

    @property
    def cores(self) -> int:
        """Those that it has now."""

    @property
    def task_cores(self) -> int:
        """Those that an ordinary task has to itself. A long step should run a thread on each."""

    def cores_for(self, seconds: float) -> int:
        """Among how many cores to divide work that would take one core about ``seconds``.

        It is more than ``cores`` where a cluster can grow, which it does only while tasks wait.
        """

    def for_sampling(self, rows: Dataset) -> Dataset:
        """The same partitions, for a step whose tasks need the threads of a ``Layout``."""

    def numbered(self, tasks: int) -> Dataset:
        """A partition for each task, with its number in one row."""

    def of_tables(self, tables: Sequence[pa.Table]) -> Dataset:
        """The rows of one or more tables that the driver holds."""

    def read(self, paths: Sequence[Location], schema: pa.Schema) -> Dataset:
        """Some columns of Parquet files or folders that a job wrote, with their pages checked."""

    def share(self, value: Value) -> AbstractContextManager[Shared[Value]]: ...

    def accumulator(self) -> Accumulator: ...


class Storage(Protocol):
    """Reaches the files and the frames that a user names."""

    def locate(self, path: str, to_write: bool = False) -> Location: ...

    def check_output(self, root: Location) -> None:
        """Before a job's first step: refuse an output that driver and tasks do not share."""

    def fetcher(self, files: Iterable[Location]) -> "Fetcher | None":
        """None where the tasks can open these files."""

    def frame(self, data: Any) -> Frame | None:
        """For a Spark DataFrame, or the name of a table in the catalog; else None."""

    def scratch_folder(self) -> AbstractContextManager[Location]:
        """A private path that every task can write under, and that is deleted after the block."""


class Scheduler(Protocol):
    """Places the long-lived tasks that sample, and connects them."""

    def check_exchange(self, wanted: str) -> None:
        """Refuse an exchange that this engine's settings rule out."""

    def layout(self, wanted: str, shards: int, work: float, present: Layout | None) -> Layout:
        """For the --exchange ``wanted``, and sampling that would take a core ``work`` seconds.

        ``present`` is a layout that has just worked. Without one, it waits for executors to start.
        """

    def memory_limits(self) -> list[MemoryLimit]: ...

    def linked(
        self, tasks: int, on_report: Callable[[int], None], wants_stop: Callable[[], bool]
    ) -> AbstractContextManager[Link]:
        """A link for the tasks of a dataset that is computed within the block."""

    def may_retry(self) -> bool:
        """Whether work that has just failed could succeed if it were done again."""


class Engine(Compute, Storage, Scheduler, Protocol):
    """All three parts, and what a manifest records of them."""

    name: str
    reason: str  # why it was chosen

    @property
    def master(self) -> str | None: ...

    @property
    def spark_version(self) -> str | None: ...
