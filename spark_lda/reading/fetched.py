"""Text files as Spark fetches them, rows of (path, content), and what tasks make of them.

Spark's own text readers would turn bad rows into nulls and bad bytes into U+FFFD.
"""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_lda import limits
from spark_lda.cluster.frames import Batches
from spark_lda.errors import UsageError
from spark_lda.reading import files, text_files, treebanks
from spark_lda.reading.shapes import Problem, Shape


def _texts(encoding: str, batches: Batches) -> Iterator[tuple[str, str]]:
    for batch in batches:
        for path, content in zip(batch["path"].to_pylist(), batch["content"], strict=True):
            name = path.removeprefix("file:")
            yield name, text_files.decode(name, _unzipped(name, content.as_py()), encoding)


def parse(
    shape: Shape, file_format: str, encoding: str, base: str, batches: Batches
) -> Iterator[pa.Table | Problem]:
    for name, text in _texts(encoding, batches):
        if file_format == "conllu":
            yield from treebanks.parse(name, text)
        else:
            yield from text_files.parse(name, text, file_format, shape, name.removeprefix(base))


def headers(frame: DataFrame, shape: Shape, file_format: str, encoding: str) -> list[str]:
    """Every named column of the text files. This costs a pass, as no schema says."""

    def read(batches: Batches) -> Batches:
        with contextlib.suppress(UsageError):  # The pass over the rows reports it.
            for name, text in _texts(encoding, batches):
                found = text_files.records(name, text, file_format, shape).found
                yield pa.record_batch({"found": pa.array([found], pa.list_(pa.string()))})
        for _ in batches:
            pass

    lists = sorted(frame.mapInArrow(read, "found array<string>").distinct().collect())
    names: list[str] = []
    for [found] in lists:
        names += [name for name in found if name and name not in names]
    return names


def _unzipped(name: str, content: bytes) -> bytes:
    if not name.lower().endswith(".gz"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{name} is not a whole gzip file: {error}. Copy it again.") from None
    if len(content) > limits.FILE_BYTES:
        raise files.too_large(name)
    return content
