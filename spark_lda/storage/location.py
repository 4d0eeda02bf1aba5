"""A path on a file system, and all that the jobs do with one."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from spark_lda.errors import UsageError
from spark_lda.printable import without_secrets
from spark_lda.storage.systems import ArrowFileSystem, FileSystem, LocalFileSystem, Status

LOCAL = LocalFileSystem()
_URI = re.compile(r"([^:]*)(:(?://[^/?]*)?)(.*?)(\?\w+=[^?]*)?\Z", re.DOTALL)


def scheme_of(text: str) -> str | None:
    """``s3`` for ``s3://bucket/x``. A colon elsewhere, as in ``12:30.csv``, is part of a name."""
    found = re.match(r"([A-Za-z][A-Za-z0-9+.-]*):/", text)
    return found[1].lower() if found else None


class Entry(NamedTuple):
    location: "Location"
    status: Status


@dataclass(frozen=True)
class Location:
    """A file or a folder, which need not exist. A failure of its storage is an ``OSError``."""

    system: FileSystem
    path: str

    @classmethod
    def of(cls, text: str) -> "Location":
        """A local path, or a URI that Arrow reaches."""
        scheme = scheme_of(text)
        if scheme is None:
            return cls(LOCAL, os.path.abspath(text))
        if scheme == "file":
            path = os.path.abspath(re.sub(r"^file:(//(localhost)?(?=/))?", "", text, flags=re.I))
            # Hadoop takes a URI's % as it is, and most other programs as an escape.
            is_escaped = not os.path.lexists(path) and os.path.lexists(unquote(path))
            return cls(LOCAL, unquote(path) if is_escaped else path)
        try:
            location = cls.in_store(text, scheme)
        except (OSError, pa.ArrowException) as error:
            raise UsageError(
                f"{text} cannot be reached without Spark ({error}). Copy it to this machine and "
                "name the copy, or for a job pass --engine spark."
            ) from None
        return location.accessible()

    @classmethod
    def in_store(cls, uri: str, scheme: str) -> "Location":
        """A URI on the file system that Arrow calls ``scheme``, such as s3 for Hadoop's s3a.

        Any character may be in the path. Arrow's options, as in ``?region=x``, may follow it.
        """
        own_scheme, store, written, options = _URI.findall(uri)[0]
        escaped = quote(unquote(written), safe="/:@")  # A password may reach past a slash.
        system, path = fs.FileSystem.from_uri(scheme + store + escaped + options)
        path = path.rstrip("/")
        shown = unquote(without_secrets(own_scheme + store + escaped)).rstrip("/")
        location = cls(ArrowFileSystem(system, shown.removesuffix(path)), path)
        if unquote(written) != written:  # Spark puts a % in the names of partitions.
            bucket = path.removesuffix(unquote(written).rstrip("/"))
            with contextlib.suppress(PermissionError):
                if (literal := cls(location.system, bucket + written.rstrip("/"))).exists():
                    return literal
        return location

    def __truediv__(self, name: str) -> "Location":
        return Location(self.system, f"{self.path.removesuffix('/')}/{name}")

    def __str__(self) -> str:
        """For people: with no password, and with bytes that are not UTF-8 spelt out."""
        text = self.path if self.is_local else without_secrets(self.uri)
        return os.fsencode(text).decode("utf-8", "backslashreplace")

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, LocalFileSystem)

    @property
    def uri(self) -> str:
        return self.system.uri(self.path)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parents(self) -> list["Location"]:
        """The folders above this path, the nearest first."""
        parts = self.path.split("/")
        paths = ("/".join(parts[:end]) or "/" for end in range(len(parts) - 1, 0, -1))
        return [Location(self.system, path) for path in paths if path != self.path]

    def resolved(self) -> str:
        """The URI, after following local links."""
        return "file:" + os.path.realpath(self.path) if self.is_local else self.uri

    def contains(self, other: "Location") -> bool:
        """Whether ``other`` is this path or lies under it."""
        return (other.resolved() + "/").startswith(self.resolved().rstrip("/") + "/")

    def status(self) -> Status | None:
        return self.system.status(self.path)

    def accessible(self) -> "Location":
        """Itself, unless access to it is denied from the start."""
        try:
            self.status()
        except PermissionError:  # Later in a job it may be a token that has expired.
            raise UsageError(
                f"Access to {self} is denied. Check the credentials, or name another path."
            ) from None
        return self

    def exists(self) -> bool:
        return self.status() is not None

    def is_folder(self) -> bool:
        status = self.status()
        return status is not None and status.kind == "folder"

    def entries(self) -> list[Entry]:
        """What a folder holds, in the order of the names. Any other path holds nothing."""
        listing = self.system.listing(self.path) if self.is_folder() else []
        return [Entry(self / status.name, status) for status in sorted(listing)]

    def children(self) -> list["Location"]:
        return [entry.location for entry in self.entries()]

    def data_files(self) -> Iterator[Entry]:
        """The files of a table that a job wrote, at any depth, without its writer's markers."""
        for entry in self.entries():
            if not entry.status.name.startswith((".", "_")):
                is_folder = entry.status.kind == "folder"
                yield from entry.location.data_files() if is_folder else (entry,)

    def sizes(self) -> dict[str, int]:
        """The bytes in each of ``data_files``, by its name."""
        return {status.name: status.size for _, status in self.data_files()}

    def open(self) -> pa.NativeFile:
        return self.system.open(self.path)

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def read_if_there(self) -> bytes | None:
        try:
            return self.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def checksum(self) -> str:
        return self.system.checksum(self.path)

    def write(self, data: bytes) -> None:
        with self.system.create(self.path) as file:
            file.write(data)

    def row_groups(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The rows of a Parquet folder, in parts."""
        for entry in self.data_files():
            with entry.location.open() as source:
                file = pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
                for group in range(file.num_row_groups):
                    yield file.read_row_group(group, columns)

    def write_table(self, tables: Iterable[pa.Table]) -> None:
        """Make this a Parquet folder of one or more tables' rows."""
        parts = iter(tables)
        first = next(parts)
        options = {
            "compression": "zstd",
            "write_page_checksum": True,
            # A dictionary of numbers doubles the time to write, and the file is no smaller.
            "use_dictionary": [field.name for field in first.schema if field.type == pa.string()],
        }
        with (
            self.system.create((self / "part-00000.parquet").path) as file,
            pq.ParquetWriter(file, first.schema, **options) as writer,
        ):
            for part in itertools.chain([first], parts):
                writer.write_table(part)

    def make_folder(self) -> None:
        self.system.make_folder(self.path)

    def move_to(self, target: "Location") -> None:
        self.system.move(self.path, target.path)

    def delete(self) -> None:
        if self.exists():
            self.system.delete(self.path)

    def delete_if_empty(self) -> None:
        if self.is_folder() and not self.entries():
            self.system.delete_empty_folder(self.path)
