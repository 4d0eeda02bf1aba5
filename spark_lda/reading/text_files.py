"""Parse one CSV, TSV or JSON Lines file. Every value stays text until it is checked."""

import csv
import io
import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.reading.checks import check
from spark_lda.reading.shapes import Problem, Shape, carried

ROWS_AT_ONCE = 100_000


class Records(NamedTuple):
    """A file's own columns, those to read, and each row as (line, values) or as its problem."""

    found: list[str]
    columns: list[str]
    rows: Iterator[tuple[int, list[Any]] | Problem]


def decode(name: str, content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise UsageError(
            f"{name}, line {line}: the bytes {error.object[error.start : error.end]!r} are not "
            f"{encoding}. State the file's encoding with --encoding, such as cp1252 or utf-16."
        ) from None


def records(name: str, text: str, file_format: str, shape: Shape) -> Records:
    is_empty = not text or text.isspace()
    return Records([], [], iter(())) if is_empty else _PARSERS[file_format](name, text, shape)


def parse(name: str, text: str, file_format: str, shape: Shape) -> Iterator[pa.Table | Problem]:
    """A file's checked rows and its problems."""
    _, columns, rows = records(name, text, file_format, shape)
    while chunk := list(itertools.islice(rows, ROWS_AT_ONCE)):
        yield from (row for row in chunk if isinstance(row, Problem))
        if good := [row for row in chunk if not isinstance(row, Problem)]:
            yield from _checked(name, columns, good, shape)


def _checked(
    name: str, columns: list[str], rows: list[tuple[int, list[Any]]], shape: Shape
) -> Iterator[pa.Table | Problem]:
    arrays = {
        column: pa.array(
            [values[position] for _, values in rows],
            pa.list_(pa.string()) if column == "tokens" else pa.string(),
        )
        for position, column in enumerate(columns)
    }
    return check(pa.table(arrays), shape, lambda row: f"{name}, line {rows[row][0]}")


def _delimited(name: str, text: str, shape: Shape, separator: str) -> Records:
    csv.field_size_limit(limits.FILE_BYTES)
    quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, quoting=quoting, strict=True
    )
    header = next((row for row in reader if any(row)), [])
    places = shape.locate(header, name)
    if "tokens" in places:
        raise UsageError(f"{name} cannot hold token arrays. Use Parquet or JSON Lines for those.")

    def rows() -> Iterator[tuple[int, list[Any]] | Problem]:
        line = reader.line_num + 1
        try:
            for row in reader:
                if len(row) == len(header) and any(row):
                    yield line, [row[place] for place in places.values()]
                elif any(map(str.strip, row)):
                    yield Problem(
                        f"{name}, line {line}: {len(row)} fields, where the header has "
                        f"{len(header)}. Look for a missing or unquoted {separator!r}."
                    )
                line = reader.line_num + 1
        except csv.Error as error:
            # Not a row to skip: past a broken quote, nothing says where the next row starts.
            raise UsageError(
                f"{name}, line {line}: {error}. Close the quoted field, and double each quote "
                "mark inside it."
            ) from None

    return Records(header, list(places), rows())


class _Number(str):
    """A JSON number, as it was written."""


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)}: {_as_json(v)}' for k, v in value.items())}}}"
    return value if isinstance(value, _Number) else json.dumps(value)


def _json_objects(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]] | Problem]:
    decoder = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    for line, source in enumerate(io.StringIO(text, newline=None), 1):
        if source.isspace():
            continue
        try:
            value = decoder.decode(source)
        except json.JSONDecodeError as error:
            value = f"{error.msg} at character {error.colno}"
        else:
            if isinstance(value, dict):
                yield line, value
                continue
            value = "not an object"
        yield Problem(f"{name}, line {line}: {value}. Each line must be one JSON object.")


def _json_lines(name: str, text: str, shape: Shape) -> Records:
    # A first pass for the keys: a count that the first rows lack must not be ignored in the rest.
    keys: dict[str, None] = {}
    for row in _json_objects(name, text):
        keys |= {} if isinstance(row, Problem) else dict.fromkeys(row[1])
    found = list(keys)
    names = {c: found[place] for c, place in shape.locate(found, name).items()} if keys else {}
    own = set(map(carried, range(len(shape.carries))))
    checked = {column: key for column, key in names.items() if column not in own}

    def values(line: int, fields: dict[str, Any]) -> tuple[int, list[Any]] | Problem:
        for column, key in checked.items():
            if key not in fields:
                return Problem(f"{name}, line {line}: there is no {key!r}. Add it.")
            value = fields[key]
            items = value if column == "tokens" and isinstance(value, list) else [value]
            fits = all(item is None or _is_text(item) for item in items)
            if not fits or (column == "tokens" and isinstance(value, str)):
                wanted = "an array of strings" if column == "tokens" else "a string or a number"
                return Problem(f"{name}, line {line}: {key} must be {wanted}, in valid Unicode.")
        own = (fields.get(key) for column, key in names.items() if column not in checked)
        return line, [
            *(fields[key] for key in checked.values()),
            *(value if value is None or _is_text(value) else _as_json(value) for value in own),
        ]

    rows = (r if isinstance(r, Problem) else values(*r) for r in _json_objects(name, text))
    return Records(found, list(names), rows)


def _is_text(value: Any) -> bool:
    try:
        value.encode()  # JSON can spell half of a surrogate pair, which no encoding holds.
    except (AttributeError, UnicodeEncodeError):
        return False
    return True


_PARSERS: dict[str, Callable[[str, str, Shape], Records]] = {
    "csv": lambda name, text, shape: _delimited(name, text, shape, ","),
    "tsv": lambda name, text, shape: _delimited(name, text, shape, "\t"),
    "jsonl": _json_lines,
}
