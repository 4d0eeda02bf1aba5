"""The rows of one CSV or TSV file."""

import contextlib
import csv
import itertools
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from spark_lda.corpus.reading import headers, quoting, token_cells
from spark_lda.corpus.reading.quoting import MISSING_MARKS, Dialect
from spark_lda.corpus.reading.shapes import NUMBERS, Notice, Problem, Records, Shape
from spark_lda.errors import UsageError

SAMPLE_ROWS = 200  # which show how the file was written
_NO_HEADER = ", or if the file has no header, name all of its columns with --columns"
_RARELY_WORDS = MISSING_MARKS - {"null", "nan", "None"}


def records(name: str, text: str, shape: Shape, separator: str, fix: str = _NO_HEADER) -> Records:
    """``separator`` is the likeliest; the header decides. ``fix`` adds to a refusal."""
    fix += ". If each column is a term's counts, pass --format wide" * shape.takes_bags
    file = _File(name, text, shape, separator, "" if shape.header else fix)
    return Records(file.names, list(file.places), file.rows(), notices=file.notices)


class _File:
    """How a file was written, worked out from its first lines, and then its rows."""

    def __init__(self, name: str, text: str, shape: Shape, separator: str, fix: str) -> None:
        self.name, self.shape = name, shape
        self.notices: list[Notice] = []
        lines = headers.first_lines(text, SAMPLE_ROWS)
        self.header = header = headers.find(name, lines, shape, separator)
        self.names = header.names
        self.places = shape.locate(self.names, name, fix)
        self.header_text = "".join(lines[header.start : header.end])
        # Files that were joined end to end keep their byte-order marks.
        start = self.header_text.rstrip("\r\n")
        self.body = text[sum(map(len, lines[: header.end])) :]
        if "\ufeff" in self.body:
            for end in "\r\n":
                self.body = self.body.replace(f"{end}\ufeff{start}", end + start)
        self.dialect = self._dialect()
        sample = self._sample(self.dialect)
        self.further = headers.further_rows(sample) if header.end else []
        if self._has_row_names(sample):
            self.names = ["", *self.names]
            self.places = shape.locate(self.names, name, fix)
        self.width = self._usual_width(sample)
        self.names = self.names[: self.width]
        if "tokens" in self.places:
            self._choose_tokens_or_text()
        self._look_for_labels(sample)

    def _dialect(self) -> Dialect:
        separator, text = self.header.separator, self.header_text
        # Only where the header has them: a text's own first spaces count towards its offsets.
        is_spaced = text.count(separator + " ") == len(self.names) - 1 > 0
        dialect = Dialect(separator, True, is_spaced)
        if separator != "\t" or '"' in text:
            return dialect
        width = self._usual_width(self._sample(dialect))
        is_quoted = quoting.tabs_are_quoted(self.body, width, self.places.get("text"), bool(text))
        return dialect._replace(is_quoted=is_quoted)

    def _filled(self, text: str, dialect: Dialect) -> Iterator[list[str]]:
        with contextlib.suppress(csv.Error):  # The pass over the rows reports it.
            for row in dialect.reader(text):
                if any(map(str.strip, row)) and row != self.header.names:
                    yield row

    def _sample(self, dialect: Dialect) -> list[list[str]]:
        start = self.body[: self.body.find("\n", 2**18) + 1 or None]
        return list(itertools.islice(self._filled(start, dialect), SAMPLE_ROWS))

    def _has_row_names(self, sample: list[list[str]]) -> bool:
        """R's write.table puts a quoted name before each row, and none above them."""
        return (
            self.header_text.startswith('"')
            and self.body.startswith('"')
            and all(len(row) == len(self.names) + 1 and row[0].isdecimal() for row in sample)
            and any(row[-1].strip() for row in sample)
        )

    def _usual_width(self, sample: list[list[str]]) -> int:
        """The header's, unless only it or only the rows end in spare separators."""
        width = len(self.names)
        widths = Counter(map(len, sample))
        usual = max(widths, key=lambda one: (widths[one], one == width), default=width)
        spare = [self.names[usual:], *(row[width:] for row in sample if len(row) == usual)]
        return width if any(field.strip() for row in spare for field in row) else usual

    def _choose_tokens_or_text(self) -> None:
        place = self.places["tokens"]

        def cells() -> Iterator[str]:
            rows = self._filled(self.body, self.dialect)
            rows = itertools.islice(rows, len(self.further), None)
            return (row[place] for row in rows if len(row) >= len(self.names))

        called, other = self.shape.name_of("tokens"), self.shape.without("tokens")
        complaint = None
        if token_cells.may_be_tokens(cells()):
            complaint = token_cells.wrong_joint(cells())
        elif other.fits(self.names):
            self.places = other.locate(self.names, self.name)
        elif any(cell.strip()[:1].isdigit() for cell in cells()):
            complaint = "holds numbers, not tokens. Name the text with --text-column."
        if complaint:
            raise UsageError(f"{self.name}: the column {called[:60]!r} {complaint}")

    def _look_for_labels(self, sample: list[list[str]]) -> None:
        if sample and not self.further and headers.may_be_labels(self.names, sample[0]):
            message = (
                f"{self.name}: the first row repeats some of the columns' names, and was read as "
                "a row. If it is a second header, delete it."
            )
            self.notices.append(Notice(message))

    @cached_property
    def _always_quoted(self) -> set[int]:
        is_header_quoted = self.header_text.startswith('"')
        return quoting.always_quoted(
            self.body, self.dialect, self.places.values(), is_header_quoted
        )

    @cached_property
    def _quotings(self) -> Iterator[tuple[int, tuple[list[str], list[bool]]]]:
        return enumerate(quoting.with_quoting(self.body, self.dialect))

    def _without_marks(self, number: int, values: list[Any]) -> list[Any]:
        """The values of the body's row of that number, with None for each that is missing."""
        flags = None
        for at, (column, place) in enumerate(self.places.items()):
            if values[at] not in MISSING_MARKS or column.startswith("carried"):
                continue
            if column in NUMBERS:
                values[at] = None
            elif values[at] == "\\N" or place in self._always_quoted:
                flags = flags or next(own for n, (_, own) in self._quotings if n == number)
                values[at] = values[at] if flags[place] else None
            elif values[at] in (MISSING_MARKS if column == "text" else _RARELY_WORDS):
                notice = Notice(
                    f"Some values of {self.shape.name_of(column)[:60]!r} are just {values[at]!r}, "
                    "and were read as written. If that marks a missing value, save the input with "
                    "empty fields for those."
                )
                if notice not in self.notices:
                    self.notices.append(notice)
        return values

    def _ends_in_spare_fields(self, row: list[str]) -> bool:
        """Whether empty fields past the header's last can be passed over.

        Where few rows have them, they may be empty values that an unquoted comma pushed along.
        Values seldom hold a tab, and an id beside one other column leaves nothing to push.
        """
        width = len(self.names)
        if len(row) <= width or any(map(str.strip, row[width:])):
            return False
        return len(row) == self.width or self.dialect.separator == "\t" or width <= 2

    def rows(self) -> Iterator[tuple[int, list[Any]] | Problem]:
        reader, header, width = self.dialect.reader(self.body), self.header, len(self.names)
        # Files that were joined end to end repeat their header.
        repeats = [*self.further, *([header.names] if len(header.names) > 1 else [])]
        wanted = [
            (place, column != "text" and not column.startswith("carried"))
            for column, place in self.places.items()
        ]
        tokens = list(self.places).index("tokens") if "tokens" in self.places else None
        has_no_marks, line = MISSING_MARKS.isdisjoint, header.end + 1
        try:
            for number, row in enumerate(reader):
                if not any(map(str.strip, row)) or row in repeats:
                    pass
                elif len(row) == width or self._ends_in_spare_fields(row):
                    values = [row[at].strip() if strips else row[at] for at, strips in wanted]
                    if not has_no_marks(values):
                        values = self._without_marks(number, values)
                    yield (line, values) if tokens is None else self._split(line, values, tokens)
                else:
                    yield Problem(
                        f"{self.name}, line {line}: {len(row)} fields, where "
                        f"{'--columns' if self.shape.header else 'the header'} has {width}. "
                        f"Look for a missing or unquoted {header.separator!r}."
                    )
                line = header.end + reader.line_num + 1
        except csv.Error as error:
            # Not a row to skip: past a broken quote, nothing says where the next row starts.
            raise UsageError(
                f"{self.name}, line {line}: {error}. Close the quoted field, and write a quote "
                'mark inside it as "", not with a backslash.'
            ) from None

    def _split(self, line: int, values: list[Any], at: int) -> tuple[int, list[Any]] | Problem:
        try:
            values[at] = token_cells.split(values[at] or "")
        except ValueError as error:
            return Problem(f"{self.name}, line {line}: {self.shape.name_of('tokens')[:60]} {error}")
        return line, values
