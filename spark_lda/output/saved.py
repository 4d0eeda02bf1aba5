"""Open a finished output, with no Spark. One that cannot be used gets a message that says why."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from spark_lda.errors import UsageError
from spark_lda.output import manifest as manifests
from spark_lda.output.manifest import MANIFEST, RETIRED, WORK


class Store(Protocol):
    """The files under one folder."""

    def size(self, name: str) -> int | None:
        """None for a missing path, and any number for a folder."""

    def open(self, name: str) -> pa.NativeFile: ...


class _ArrowStore:
    _root: str

    def __init__(self, path: str) -> None:
        try:
            self._system, self._root = (
                fs.FileSystem.from_uri(path)
                if ":/" in path
                else (fs.LocalFileSystem(), os.path.abspath(path))
            )
            self.size(MANIFEST)
        except (OSError, pa.ArrowException) as error:
            raise UsageError(
                f"{path} cannot be reached without Spark ({error}). Copy the folder to this "
                "machine, and name the copy."
            ) from None

    def size(self, name: str) -> int | None:
        info = self._system.get_file_info(f"{self._root}/{name}")
        return None if info.type == fs.FileType.NotFound else info.size or 0

    def open(self, name: str) -> pa.NativeFile:
        return self._system.open_input_file(f"{self._root}/{name}")


class Saved:
    """An output of one of ``commands``, with every file that its manifest lists."""

    def __init__(
        self, path: str | os.PathLike[str], commands: Sequence[str], store: Store | None = None
    ) -> None:
        self.path = os.fspath(path)
        self._store = store or _ArrowStore(self.path)
        self.manifest, self._folders = self._find()
        self.command: str = self.manifest["command"]
        if self.command not in commands:
            raise UsageError(
                f"{self.path} is the wrong kind of output: it is from {self.command}, and this "
                f"needs one from {' or '.join(commands)}."
            )
        for table, files in self.manifest["tables"].items():
            for name, size in files.items():
                if self._store.size(f"{self._folders[table]}/{name}") != size:
                    raise self._damaged(f"{table}/{name} is missing or has changed")

    def _find(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The manifest and each table's folder. During a swap, they are the old result's."""
        for prefix in ("", f"{RETIRED}/"):
            if self._store.size(prefix + MANIFEST) is not None:
                with self._store.open(prefix + MANIFEST) as file:
                    manifest = manifests.parse(file.read(), self.path)
                return manifest, {
                    table: table if self._store.size(prefix + table) is None else prefix + table
                    for table in manifest["tables"]
                }
        if self._store.size("") is None:
            raise UsageError(f"{self.path} does not exist. Name the --output of an earlier job.")
        if self._store.size(WORK) is None:
            raise UsageError(
                f"{self.path} has no {MANIFEST}: it is unfinished, or is not an output of "
                "spark-lda. Name the --output of a finished job."
            )
        raise UsageError(f"{self.path} is unfinished. Run its job again, or wait for it to end.")

    def _damaged(self, why: object) -> UsageError:
        return UsageError(f"{self.path} is damaged: {why}. Copy it again, or run its job again.")

    @property
    def identity(self) -> str:
        """Equal for two outputs only if they hold the same result."""
        return f"{self.manifest['run']}-{self.manifest['settings'].get('sweeps', 0)}"

    def has(self, table: str) -> bool:
        return table in self._folders

    def folder(self, table: str) -> str:
        """Where a table is, from the output's root."""
        return self._folders[table]

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self._reading(name) as files:
            return pa.concat_tables(file.read(columns) for file in files)

    def row_groups(self, name: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """A table in parts, for one that may not fit in memory."""
        with self._reading(name) as files:
            for file in files:
                for group in range(file.num_row_groups):
                    yield file.read_row_group(group, columns)

    def row_count(self, name: str) -> int:
        with self._reading(name) as files:
            return sum(file.metadata.num_rows for file in files)

    def rows_with(self, name: str, column: str, value: Any) -> pa.Table:
        """The rows that hold a value. Other columns are read only where there are such rows."""
        with self._reading(name) as files:
            found = []
            for file in files:
                found.append(file.schema_arrow.empty_table())
                for group in range(file.num_row_groups):
                    matches = pc.equal(file.read_row_group(group, [column])[0], value)
                    if pc.any(matches).as_py():
                        found.append(file.read_row_group(group).filter(matches))
            return pa.concat_tables(found)

    @contextmanager
    def _reading(self, table: str) -> Iterator[Iterator[pq.ParquetFile]]:
        names = sorted(self.manifest["tables"][table])
        try:
            yield (
                pq.ParquetFile(
                    self._store.open(f"{self._folders[table]}/{name}"),
                    page_checksum_verification=True,
                )
                for name in names
            )
        except (OSError, pa.ArrowInvalid) as error:
            raise self._damaged(f"{table} cannot be read ({error})") from None
