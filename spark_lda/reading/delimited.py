"""The rows of one CSV or TSV file: its separator, its header and its quoting."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.reading.shapes import Problem, Records, Shape

SEPARATORS = ",\t;|"
HEADER_LINES = 30  # among which the header is looked for
_NO_HEADER = ", or if the file has no header, name all of its columns with --columns"
_QUOTED = r'"(?:[^"]|"")*"'


class _Layout(NamedTuple):
    separator: str
    header: list[str]
    skipped: int  # lines before the first row


def records(name: str, text: str, shape: Shape, separator: str) -> Records:
    """``separator`` is the likeliest; the header decides."""
    csv.field_size_limit(limits.FILE_BYTES)
    lines = list(itertools.islice(io.StringIO(text[: 2**20], newline=""), HEADER_LINES))
    separators = list(dict.fromkeys(separator + SEPARATORS))
    layout = (_given if shape.header else _found)(name, lines, shape, separators)
    places = shape.locate(layout.header, name, "" if shape.header else _NO_HEADER)
    if "tokens" in places:
        raise UsageError(f"{name} cannot hold token arrays. Use Parquet or JSON Lines for those.")
    body, header = text[sum(map(len, lines[: layout.skipped])) :], layout.header
    header_line = lines[layout.skipped - 1] if layout.skipped else ""
    is_quoted = layout.separator != "\t" or '"' in header_line or _has_quoting(body, len(header))
    # Only where the header has them: a text's own first spaces count towards its offsets.
    is_spaced = header_line.count(layout.separator + " ") == len(header) - 1 > 0
    reader = _reader(body, layout.separator, is_quoted, is_spaced)
    is_padded = [column != "text" and not column.startswith("carried") for column in places]
    wanted = list(zip(places.values(), is_padded, strict=True))

    def rows() -> Iterator[tuple[int, list[Any]] | Problem]:
        line = layout.skipped + 1
        try:
            for row in reader:
                if not any(map(str.strip, row)) or (row == header and len(row) > 1):
                    pass  # Files that were joined end to end repeat their header.
                elif len(row) == len(header):
                    yield line, [row[at].strip() if strips else row[at] for at, strips in wanted]
                else:
                    yield Problem(
                        f"{name}, line {line}: {len(row)} fields, where "
                        f"{'--columns' if shape.header else 'the header'} has {len(header)}. "
                        f"Look for a missing or unquoted {layout.separator!r}."
                    )
                line = layout.skipped + reader.line_num + 1
        except csv.Error as error:
            # Not a row to skip: past a broken quote, nothing says where the next row starts.
            raise UsageError(
                f"{name}, line {line}: {error}. Close the quoted field, and write a quote mark "
                'inside it as "", not with a backslash.'
            ) from None

    return Records(header, list(places), rows())


def _reader(text: str, separator: str, is_quoted: bool, is_spaced: bool = False) -> Any:
    return csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=is_spaced,
        strict=True,
    )


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _found(name: str, lines: list[str], shape: Shape, separators: list[str]) -> _Layout:
    """The first line that has the shape's columns; failing that, the likeliest header."""
    layouts = [
        _Layout(separator, _fields(line, separator), number)
        for number, line in enumerate(lines, 1)
        for separator in separators
        if line.strip()
    ]
    fitting = [layout for layout in layouts if shape.fits(layout.header)]
    if not fitting:
        none = _Layout(separators[0], [], 0)
        return max(
            layouts, key=lambda one: (shape.matches(one.header), len(one.header) > 1), default=none
        )
    layout = min(fitting, key=lambda one: (one.skipped, -len(one.header)))
    for number, line in enumerate(lines[: layout.skipped - 1], 1):
        fields = _fields(line, layout.separator)
        if len(fields) == len(layout.header) and all(map(str.strip, fields)):
            raise UsageError(
                f"{name}, line {number}: this could be a title or a row, and the header is below "
                f"it, on line {layout.skipped}. Put the header first."
            )
    return layout


def _given(name: str, lines: list[str], shape: Shape, separators: list[str]) -> _Layout:
    """The separator that gives most lines the right number of fields."""

    def fit(separator: str) -> int:
        return sum(len(_fields(line, separator)) == len(shape.header) for line in lines)

    separator = max(separators, key=fit)
    first = [field.strip().casefold() for field in _fields(lines[0], separator)]
    has_header = first == [column.casefold() for column in shape.header]
    return _Layout(separator, list(shape.header), int(has_header))


def _has_quoting(body: str, width: int) -> bool:
    """Whether the quote marks in tab-separated rows are a writer's, as a spreadsheet's are.

    Most programs write a TSV's fields as they are, and then a quote mark is a character.
    """
    if '"' not in body:
        return False

    def misfits(is_quoted: bool) -> float:
        with contextlib.suppress(csv.Error):
            return sum(len(row) not in (0, width) for row in _reader(body, "\t", is_quoted))
        return float("inf")

    if unquoted := misfits(False):
        return misfits(True) < unquoted
    # Each line is a row either way. A writer quotes just the fields that hold a quote mark.
    marked = (field for row in _reader(body, "\t", False) for field in row if '"' in field)
    return all(re.fullmatch(_QUOTED, field) and '"' in field[1:-1] for field in marked)
