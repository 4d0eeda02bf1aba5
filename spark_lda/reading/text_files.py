"""Parse one file of text, in any format but CoNLL-U. Every value stays text until it is checked."""

import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from spark_lda.errors import UsageError
from spark_lda.reading import delimited, json_rows
from spark_lda.reading.checks import check
from spark_lda.reading.shapes import Problem, Records, Shape

ROWS_AT_ONCE = 100_000
_STATE_IT = "State the file's encoding with --encoding, such as cp1252 or utf-16."


def decode(name: str, content: bytes, encoding: str) -> str:
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        found = error.object[error.start : error.end]
        raise UsageError(
            f"{name}, line {line}: the bytes {found!r} are not {encoding}. {_STATE_IT}"
        ) from None
    if "\0" in text[:100]:
        raise UsageError(
            f"{name} starts with zero bytes, so it is not {encoding} text. {_STATE_IT}"
        )
    return text


def records(name: str, text: str, file_format: str, shape: Shape) -> Records:
    if file_format != "files" and (not text or text.isspace()):
        return Records([], [], iter(()))
    return _PARSERS[file_format](name, text, shape)


def parse(
    name: str, text: str, file_format: str, shape: Shape, label: str = ""
) -> Iterator[pa.Table | Problem]:
    """A file's checked rows and its problems. ``label`` names it in ids, among several files."""
    _, columns, rows, unit = records(name, text, file_format, shape)
    numbers = itertools.count(1)
    while chunk := list(itertools.islice(zip(rows, numbers, strict=False), ROWS_AT_ONCE)):
        yield from (row for row, _ in chunk if isinstance(row, Problem))
        good = [(*row, number) for row, number in chunk if not isinstance(row, Problem)]
        if not good:
            continue
        places, values, counted = zip(*good, strict=True)
        arrays = {
            column: pa.array(own, pa.list_(pa.string()) if column == "tokens" else pa.string())
            for column, own in zip(columns, zip(*values, strict=True), strict=True)
        }
        if shape.lacks_ids(columns):
            own = places if file_format in ("lines", "txt") else counted
            ids = [label] if file_format == "files" else [numbered(label, n) for n in own]
            arrays["id"] = pa.array(ids, pa.string())
        yield from check(pa.table(arrays), shape, partial(_place, f"{name}, {unit}", places))


def _place(where: str, places: Sequence[int], row: int) -> str:
    return f"{where} {places[row]}"


def numbered(label: str, number: int) -> str:
    """The id of a document that has none."""
    return f"{label}:{number}" if label else str(number)


def _lines(name: str, text: str, shape: Shape) -> Records:
    lines = enumerate(io.StringIO(text, newline=None), 1)
    rows = ((number, [line.rstrip("\n")]) for number, line in lines if not line.isspace())
    return Records(["text"], ["text"], rows)


def _unstated(name: str, text: str, shape: Shape) -> Records:
    """A lone .txt file of documents has one a line, unless it has a table's header."""
    first = next(io.StringIO(text[:2000], newline=None))
    for separator in delimited.SEPARATORS:
        if len(fields := first.split(separator)) > 1 and shape.fits(fields):
            raise UsageError(
                f"{name} may be a table. Pass --format csv if so, or else --format lines."
            )
    return _lines(name, text, shape)


_PARSERS: dict[str, Callable[[str, str, Shape], Records]] = {
    "csv": lambda name, text, shape: delimited.records(name, text, shape, ","),
    "tsv": lambda name, text, shape: delimited.records(name, text, shape, "\t"),
    "jsonl": json_rows.records,
    "json": json_rows.records,
    "lines": _lines,
    "txt": _unstated,
    "files": lambda name, text, shape: Records(["text"], ["text"], iter([(1, [text])])),
}
