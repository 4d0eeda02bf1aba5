"""Open a finished output, with no Spark. One that cannot be used gets a message that says why."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spark_lda.errors import UsageError, explaining_storage
from spark_lda.printable import without_secrets
from spark_lda.storage import formats, publishing
from spark_lda.storage.location import Location
from spark_lda.storage.manifest import MANIFEST, WORK
from spark_lda.storage.publishing import Result
from spark_lda.storage.systems import Status


def parquet_damage(file: Location) -> str | None:
    """What is wrong with the file, or None if it is sound. Failing storage raises ``OSError``.

    A reader's error does not say which of the two it was. So the bytes are fetched first, where any
    failure is the storage's, and then decoded in memory, where any failure is the file's.
    """
    content = file.read()
    try:
        reader = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        rows = sum(batch.num_rows for batch in reader.iter_batches(use_threads=False))
    except MemoryError:
        raise
    except (OSError, ValueError, pa.ArrowException) as error:
        return " ".join(str(error).split())[:200]
    return None if rows == reader.metadata.num_rows else "rows are missing"


def file_damage(result: Result, table: str, name: str, thorough: bool = True) -> str | None:
    """How a file differs from what its manifest says. Without ``thorough``, only in its size."""
    file, manifest = result.file(table, name), result.manifest
    status = file.status()
    if status is None or status.size != manifest["tables"][table][name]:
        return f"{table}/{name} is missing or has changed"
    if not thorough:
        return None
    if "checksums" in manifest:
        is_sound = file.checksum() == manifest["checksums"][table][name]
    else:  # Release 0.1.0 kept only the checksums that Parquet has for each page.
        is_sound = parquet_damage(file) is None
    return None if is_sound else f"{table}/{name} has changed since it was written"


class Saved:
    """An output of one of ``commands``.

    Whatever it returns is from the result that it opened, with the bytes that were written. If the
    folder is damaged or is given another result, reading raises ``UsageError``.
    """

    def __init__(self, path: str | os.PathLike[str] | Location, commands: Sequence[str]) -> None:
        self.root = path if isinstance(path, Location) else Location.of(os.fspath(path))
        self.path: str = without_secrets(
            str(path if isinstance(path, Location) else os.fspath(path))
        )
        self._verified: dict[Location, Status | None] = {}
        with explaining_storage():
            self._result = publishing.current(self.root) or self._refuse_unfinished()
        self.stored_manifest = without_secrets(self._result.manifest)
        self.manifest = formats.upgraded_manifest(self.stored_manifest)
        self.command: str = self.manifest["command"]
        if self.command not in commands:
            raise UsageError(
                f"{self.path} is the wrong kind of output: it is from {self.command}, and this "
                f"needs one from {' or '.join(commands)}."
            )
        with explaining_storage():
            for table, files in self.manifest["tables"].items():
                for name in files:
                    if damage := file_damage(self._result, table, name, thorough=False):
                        raise self.damaged(damage)

    def _refuse_unfinished(self) -> Result:
        if not self.root.exists():
            raise UsageError(f"{self.path} does not exist. Name the --output of an earlier job.")
        if not (self.root / WORK).exists():
            raise UsageError(
                f"{self.path} has no {MANIFEST}: it is unfinished, or is not an output of "
                "spark-lda. Name the --output of a finished job."
            )
        raise UsageError(f"{self.path} is unfinished. Run its job again, or wait for it to end.")

    def check_unchanged(self) -> None:
        now = publishing.current(self.root)
        if now is None or now.manifest != self._result.manifest:
            raise UsageError(
                f"{self.path} has been replaced or removed since it was opened. Open it again."
            )

    def damaged(self, why: object) -> UsageError:
        """The error for files that cannot be used, unless they are simply another result's."""
        self.check_unchanged()
        return UsageError(f"{self.path} is damaged: {why}. Copy it again, or run its job again.")

    @property
    def identity(self) -> str:
        """Equal for two outputs only if they hold the same result."""
        return f"{self.manifest['run']}-{self.manifest['settings'].get('sweeps', 0)}"

    @property
    def roots(self) -> list[Location]:
        return [self.root]

    @property
    def places(self) -> list[Location]:
        """Its manifest and its tables' files."""
        tables = self.manifest["tables"].items()
        files = [self._result.file(table, name) for table, names in tables for name in names]
        return [self.root / MANIFEST, *files]

    def has(self, table: str) -> bool:
        return table in self.manifest["tables"]

    def files(self, table: str) -> list[Location]:
        """A table's files, each verified. After reading them, call ``check_unchanged``."""
        files = []
        with explaining_storage():
            for name in sorted(self.manifest["tables"][table]):
                files.append(file := self._result.file(table, name))
                if (status := file.status()) is None or self._verified.get(file) != status:
                    if damage := file_damage(self._result, table, name):
                        raise self.damaged(damage)
                    self._verified[file] = status
        return files

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self._reading(name) as files:
            return formats.upgraded_rows(
                self.manifest, name, pa.concat_tables(file.read(columns) for file in files)
            )

    def row_groups(self, name: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """A table in parts, for one that may not fit in memory."""
        with self._reading(name) as files:
            for file in files:
                self.check_unchanged()  # The caller may stop before the last part.
                for group in range(file.num_row_groups):
                    yield formats.upgraded_rows(
                        self.manifest, name, file.read_row_group(group, columns)
                    )

    def columns(self, name: str) -> list[str]:
        with self._reading(name) as files:
            return list(next(files).schema_arrow.names)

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
            return formats.upgraded_rows(self.manifest, name, pa.concat_tables(found))

    @contextmanager
    def _reading(self, table: str) -> Iterator[Iterator[pq.ParquetFile]]:
        def opened() -> Iterator[pq.ParquetFile]:
            for location in self.files(table):
                with location.open() as file:
                    yield pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)

        with explaining_storage():
            try:
                yield opened()
            except pa.ArrowInvalid as error:
                raise self.damaged(f"{table} cannot be read ({error})") from None
            except OSError:  # The files were sound a moment ago.
                self.check_unchanged()
                raise
            self.check_unchanged()
