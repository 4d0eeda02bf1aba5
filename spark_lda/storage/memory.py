"""Files in this process's memory, for a model that has no folder."""

import contextlib
import hashlib
from collections.abc import Iterator

import pyarrow as pa

from spark_lda.storage.systems import Status


class MemoryFileSystem:
    """A ``FileSystem`` that works as an object store does: a folder is the files under it."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def _under(self, path: str) -> list[str]:
        return [
            name for name in list(self.files) if (name + "/").startswith(path.rstrip("/") + "/")
        ]

    def uri(self, path: str) -> str:
        return "memory:" + path

    def status(self, path: str) -> Status | None:
        name = path.rpartition("/")[2]
        if (content := self.files.get(path)) is not None:
            return Status(name, "file", len(content), id(content))
        return Status(name, "folder") if self._under(path) else None

    def listing(self, path: str) -> list[Status]:
        path = path.rstrip("/") + "/"
        names = {name.removeprefix(path).partition("/")[0] for name in self._under(path)}
        return [status for name in names if (status := self.status(path + name))]

    def open(self, path: str) -> pa.NativeFile:
        if path not in self.files:
            raise FileNotFoundError(path)
        return pa.BufferReader(self.files[path])

    def checksum(self, path: str) -> str:
        return hashlib.sha256(self.open(path).read_buffer()).hexdigest()

    @contextlib.contextmanager
    def create(self, path: str) -> Iterator[pa.NativeFile]:
        stream = pa.BufferOutputStream()
        yield stream
        self.files[path] = stream.getvalue().to_pybytes()

    def make_folder(self, path: str) -> None:
        """It comes with its first file."""

    def move(self, path: str, target: str) -> None:
        for name in self._under(path):
            self.files[target + name.removeprefix(path)] = self.files.pop(name)

    def delete(self, path: str) -> None:
        for name in self._under(path):
            del self.files[name]

    def delete_empty_folder(self, path: str) -> None:
        """It went with its last file."""
