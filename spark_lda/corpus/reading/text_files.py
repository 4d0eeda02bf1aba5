"""Parse one file of text, in any format but CoNLL-U. Every value stays text until it is checked."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from spark_lda import limits
from spark_lda.corpus.reading import bag_files, delimited, headers, json_rows, wide
from spark_lda.corpus.reading.checks import check
from spark_lda.corpus.reading.shapes import Columns, Notice, Problem, Records, Shape
from spark_lda.errors import UsageError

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
            f"{name} has zero bytes near its start, so it may not be {encoding} text. {_STATE_IT} "
            "If they only pad its values, remove them."
        )
    return text


def records(name: str, text: str, file_format: str, shape: Shape) -> Records:
    if file_format != "files" and (not text or text.isspace()):
        return Records([], [], iter(()))
    csv.field_size_limit(limits.FILE_BYTES)
    return _PARSERS[file_format](name, text, shape)


def parse(
    name: str, text: str, file_format: str, shape: Shape, label: str = ""
) -> Iterator[pa.Table | Problem | Notice | Columns]:
    """A file's checked rows, problems and warnings. ``label`` names it in ids, among several."""
    found, columns, rows, unit, notices = records(name, text, file_format, shape)
    if notice := shape.unused_id(found):
        yield notice
    by_line = file_format == "lines" or (file_format == "txt" and not names_columns(shape))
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
            own = places if by_line else counted
            ids = [label] if file_format == "files" else [numbered(label, n) for n in own]
            arrays["id"] = pa.array(ids, pa.string())
        yield from check(pa.table(arrays), shape, partial(_place, f"{name}, {unit}", places))
    if next(numbers) > 1:
        yield Columns(name, [column for column in columns if not column.startswith("carried")])
    yield from notices


def _place(where: str, places: Sequence[int], row: int) -> str:
    return f"{where} {places[row]}"


def numbered(label: str, number: int) -> str:
    """The id of a document that has none."""
    return f"{label}:{number}" if label else str(number)


def _lines(name: str, text: str, shape: Shape) -> Records:
    lines = enumerate(io.StringIO(text, newline=None), 1)
    rows = ((number, [line.rstrip("\n")]) for number, line in lines if not line.isspace())
    return Records(["text"], ["text"], rows)


def _mallet(name: str, text: str, shape: Shape) -> Records:
    """A name, a label and a text on each line: with tabs between them, or else spaces or commas."""
    has_tabs = all(line.count("\t") > 1 for line in headers.first_lines(text) if line.strip())
    joint = re.compile("\t" if has_tabs else r",?\s+|,")

    def row(number: int, line: str) -> tuple[int, list[str]] | Problem:
        if len(parts := joint.split(line.lstrip(" "), maxsplit=2)) < 2:
            return Problem(f"{name}, line {number}: it should have a name, a label and a text.")
        return number, [parts[0].strip(), "".join(parts[2:])]

    lines = enumerate(io.StringIO(text, newline=None), 1)
    rows = (row(number, line.rstrip("\n")) for number, line in lines if not line.isspace())
    return Records(["id", "text"], ["id", "text"], rows)


def names_columns(shape: Shape) -> bool:
    """Whether the user has named a column to read, which makes a .txt file a table."""
    return any(column in choice for column, _ in shape.renamed for choice in shape.choices)


def _unstated(name: str, text: str, shape: Shape) -> Records:
    """A lone .txt file of documents has one a line, unless it is a table."""
    if names_columns(shape):
        fix = ", or name no column if each line is a document"
        return delimited.records(name, text, shape, "\t", fix)
    if kind := bag_files.likely_format(text):
        raise UsageError(f"{name} looks like counts. Pass --format {kind}, or else --format lines.")
    lines = [line for line in headers.first_lines(text) if line.strip()]
    if any(_has_header(lines, separator, shape) for separator in headers.SEPARATORS):
        raise UsageError(f"{name} may be a table. Pass --format csv if so, or else --format lines.")
    rest = [line.strip() for line in lines[1:]]  # The first may be a title.
    if lines and all(line.startswith('{"') and line.endswith("}") for line in rest or lines):
        looks, option = "JSON objects", "--format jsonl"
    elif len(rest) > 1 and len({line.count("\t") for line in rest}) == 1 and "\t" in rest[0]:
        looks, option = "a table's rows", "--text-column, and --columns if there is no header"
    else:
        return _lines(name, text, shape)
    notice = Notice(
        f"Each line of {name} was read whole as a document, but they look like {looks}. "
        f"If they are, pass {option}; if not, --format lines."
    )
    return _lines(name, text, shape)._replace(notices=[notice])


def _has_header(lines: list[str], separator: str, shape: Shape) -> bool:
    """Whether the first line names the columns, or a later one does and the rest fit under it."""
    rows = [headers.fields(line[:10_000], separator) for line in lines]
    for number, row in enumerate(rows):
        if len(row) > 1 and shape.fits(row):
            below = [len(other) == len(row) for other in rows[number + 1 :]]
            is_first = all(len(other) != len(row) for other in rows[:number])
            return number == 0 or (is_first and sum(below) > 0.8 * len(below))
    return False


_PARSERS: dict[str, Callable[[str, str, Shape], Records]] = {
    "csv": lambda name, text, shape: delimited.records(name, text, shape, ","),
    "tsv": lambda name, text, shape: delimited.records(name, text, shape, "\t"),
    "jsonl": json_rows.records,
    "json": json_rows.records,
    "lines": _lines,
    "mallet": _mallet,
    "wide": wide.records,
    "txt": _unstated,
    "files": lambda name, text, shape: Records(["text"], ["text"], iter([(1, [text])])),
}
