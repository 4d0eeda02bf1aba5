"""What the quote marks of a CSV or TSV file mean, and the missing values that they reveal."""

import contextlib
import csv
import io
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

# What R, pandas, databases and spreadsheets write for a missing value. Most are also words.
MISSING_MARKS = frozenset(
    ("NA", "<NA>", "N/A", "#N/A", "NULL", "null", "(null)", "NaN", "nan", "None", "\\N")
)
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
# Numbers, dates and truth values, which a writer that quotes every string leaves bare.
_NOT_A_STRING = re.compile(r"[-+\d.,:/ eETZ]*\d[-+\d.,:/ Z]*|(?i:true|false|-?inf)|")


class Dialect(NamedTuple):
    separator: str
    is_quoted: bool = True
    is_spaced: bool = False  # a space follows each separator

    def reader(self, text: str) -> Any:
        return csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
            skipinitialspace=self.is_spaced,
            strict=True,
        )


def _may_stay_bare(field: str) -> bool:
    return field in MISSING_MARKS or bool(_NOT_A_STRING.fullmatch(field.strip()))


def tabs_are_quoted(body: str, width: int, prose: int | None, has_header: bool) -> bool:
    """Whether the quote marks in tab-separated rows are a writer's, as a spreadsheet's are.

    Most programs write a TSV's fields as they are, and then a quote mark is a character.
    ``prose`` is the place of the running text, where quotations are to be expected.
    """
    if '"' not in body:
        return False

    def rows(is_quoted: bool = False) -> Iterator[list[str]]:
        return Dialect("\t", is_quoted).reader(body)

    def misfits(is_quoted: bool) -> float:
        with contextlib.suppress(csv.Error):
            return sum(len(row) not in (0, width) for row in rows(is_quoted))
        return float("inf")

    if (unquoted := misfits(False)) and (quoted := misfits(True)) != unquoted:
        return quoted < unquoted
    # The rows fit equally well either way, so look for a writer's habits.
    quoted_columns, bare_columns = set(), set()
    marked = doubled = commas = 0
    has_bare_comma = False
    for row in rows():
        for place, field in enumerate(row):
            if '"' not in field:
                has_bare_comma = has_bare_comma or "," in field
                if place not in bare_columns and not _may_stay_bare(field):
                    bare_columns.add(place)
                continue
            if not _QUOTED.fullmatch(field):
                return False
            quoted_columns.add(place)
            marked += 1
            if field == '""' or '"' in field[1:-1]:
                doubled += 1
            elif "," in field:
                commas += 1
    if doubled == marked:  # Just the fields that hold a quote mark, or nothing.
        return True
    if marked == 1:
        return False
    if doubled + commas == marked and not has_bare_comma:  # Excel adds those with a comma.
        return True
    throughout = quoted_columns - bare_columns
    return bool(throughout - {prose} or (throughout and not bare_columns and not has_header))


def with_quoting(body: str, dialect: Dialect) -> Iterator[tuple[list[str], list[bool]]]:
    """Each row, and whether each of its fields was quoted, which ``csv`` does not tell."""
    at = 0
    for row in dialect.reader(body):
        flags = []
        for place, field in enumerate(row):
            at += bool(place)  # the separator
            while dialect.is_spaced and body.startswith(" ", at):
                at += 1
            flags.append(dialect.is_quoted and body.startswith('"', at))
            at += len(field) + (field.count('"') + 2 if flags[-1] else 0)
        at += 2 if body.startswith("\r\n", at) else 1
        yield row, flags


def always_quoted(
    body: str, dialect: Dialect, places: Collection[int], is_header_quoted: bool
) -> set[int]:
    """The places at which the writer quotes every string, so that a bare NA is not one."""
    if not dialect.is_quoted or '"' not in body:
        return set()
    needs_quotes = re.compile(rf'[",\r\n{re.escape(dialect.separator)}]|^\s|\s$|^$')
    left, by_habit = set(places), False
    with contextlib.suppress(csv.Error):  # The pass over the rows reports it.
        for row, flags in with_quoting(body, dialect):
            for place, (field, is_quoted) in enumerate(zip(row, flags, strict=True)):
                if is_quoted:
                    by_habit = by_habit or is_header_quoted or not needs_quotes.search(field)
                elif place in left and not _may_stay_bare(field):
                    left.remove(place)
            if not left:
                break
    return left if by_habit else set()
