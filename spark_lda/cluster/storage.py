"""Files, through the driver's Hadoop file systems: whatever Spark can reach, this can."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession, types

from spark_lda.cluster import jvm
from spark_lda.errors import UsageError


class Entry(NamedTuple):
    location: "Location"
    size: int
    is_folder: bool


class Location:
    """A qualified path, such as ``file:/data/x`` or ``hdfs://host/x``."""

    def __init__(self, spark: SparkSession, system: Any, path: Any) -> None:
        self._spark, self._system, self._path = spark, system, path
        self._text: str = path.toString()

    @classmethod
    def of(cls, spark: SparkSession, text: str) -> "Location":
        try:
            path = jvm.java(spark).org.apache.hadoop.fs.Path(text)
            system = path.getFileSystem(jvm.hadoop_configuration(spark))
        except Exception as error:
            cause = error.java_exception.getMessage() if hasattr(error, "java_exception") else error
            raise UsageError(
                f"Spark cannot reach {text}: {cause}. Check the path, and that Spark has the jars "
                "and settings for its file system."
            ) from None
        if system.getClass().getSimpleName().endswith("LocalFileSystem"):
            # Not the checksummed view: its .crc files go stale when anything else edits a file.
            system = system.getRawFileSystem()
        return cls(spark, system, system.makeQualified(path))

    def _at(self, path: Any) -> "Location":
        return Location(self._spark, self._system, path)

    def __truediv__(self, name: str) -> "Location":
        return self._at(self._path.suffix("/" + name))

    def __str__(self) -> str:
        return self._text.removeprefix("file:")

    @property
    def uri(self) -> str:
        """The path for Spark's writers."""
        return self._text

    @property
    def pattern(self) -> str:
        """The path for Spark's readers, which would take its brackets and stars for a glob."""
        return re.sub(r"([*?\[\]{}\\])", r"\\\1", self._text)

    @property
    def name(self) -> str:
        return self._text.rpartition("/")[2]

    def contains(self, other: "Location") -> bool:
        """Whether ``other`` is this path or lies under it, following local links."""
        outer, inner = (
            os.path.realpath(str(place)) if place.uri.startswith("file:") else place.uri
            for place in (self, other)
        )
        return (inner + "/").startswith(outer.rstrip("/") + "/")

    def exists(self) -> bool:
        return bool(self._system.exists(self._path))

    def size(self) -> int | None:
        return int(self._system.getFileStatus(self._path).getLen()) if self.exists() else None

    def is_folder(self) -> bool:
        return bool(self._system.isDirectory(self._path))

    def _entries(self, statuses: Any) -> list[Entry]:
        entries = (
            Entry(self._at(s.getPath()), s.getLen(), s.isDirectory()) for s in statuses or ()
        )
        return sorted(entries, key=lambda entry: entry.location.uri)

    def entries(self) -> list[Entry]:
        """What a folder holds; for a file, the file; for a missing path, nothing."""
        try:
            return self._entries(self._system.listStatus(self._path))
        except Py4JJavaError:
            if self.exists():
                raise
            return []

    def children(self) -> list["Location"]:
        return [entry.location for entry in self.entries()]

    def matches(self) -> list["Location"]:
        """The path itself if it exists, else the paths that it matches as a glob."""
        if self.exists():
            return [self]
        return [entry.location for entry in self._entries(self._system.globStatus(self._path))]

    def files(self) -> Iterator[Entry]:
        """Every file at or under this path, but for those that Spark takes as hidden."""
        for entry in self.entries():
            name = entry.location.name
            if name.startswith(".") or (name.startswith("_") and "=" not in name):
                continue
            yield from entry.location.files() if entry.is_folder else (entry,)

    def sizes(self) -> dict[str, int]:
        """The bytes in each of ``files``, by its name."""
        return {entry.location.name: entry.size for entry in self.files()}

    def read(self) -> bytes:
        stream = self._system.open(self._path)
        try:
            return bytes(jvm.java(self._spark).org.apache.commons.io.IOUtils.toByteArray(stream))
        finally:
            stream.close()

    def parquet_schema(self) -> types.StructType:
        return jvm.parquet_schema(self._spark, self._system, self._path)

    def write(self, data: bytes) -> None:
        stream = self._system.create(self._path, True)
        try:
            stream.write(data)
            stream.hsync()
        finally:
            stream.close()

    def write_table(self, tables: Iterable[pa.Table]) -> None:
        """Make this a Parquet folder of one or more tables' rows, with no Spark job."""
        parts = iter(tables)
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            first, options = next(parts), {"compression": "zstd", "write_page_checksum": True}
            with pq.ParquetWriter(file.name, first.schema, **options) as writer:
                for part in itertools.chain([first], parts):
                    writer.write_table(part)
            source = jvm.java(self._spark).org.apache.hadoop.fs.Path("file://" + file.name)
            self._system.copyFromLocalFile(source, (self / "part-00000.parquet")._path)

    def make_folder(self) -> None:
        if not self._system.mkdirs(self._path):
            raise OSError(f"cannot create {self}")

    def move_to(self, target: "Location") -> None:
        # Hadoop would move a folder into an existing target, and reports failure by returning.
        if target.exists() or not self._system.rename(self._path, target._path):
            raise OSError(f"cannot move {self} to {target}")

    def delete(self) -> None:
        self._system.delete(self._path, True)

    def delete_if_empty(self) -> None:
        if not self.children():
            self._system.delete(self._path, False)
