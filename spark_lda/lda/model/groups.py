"""A kept column's values as groups of rows: as they are, or as periods of time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.lda.model import dates
from spark_lda.printable import quoted
from spark_lda.storage.saved import Saved

MOST_PERIODS = 40  # where the user names no period
_LIKELY_YEARS = range(1500, 2100)
_LIKELY_SECONDS = (315_532_800, 4_102_444_800)  # Unix times, from 1980 to 2100
_TIME_NAME = re.compile(  # such as created_utc, sent_at or timestamp_ms
    r"(?i)(time|stamp|date|created|updated|posted|published|epoch|unix|utc|when|[_d]at|\bts|_ts)"
    r"(_?ms)?$"
)


@dataclass(frozen=True)
class Grouping:
    """``groups`` is in order, with None last if some rows have no value."""

    column: str
    period: str | None
    groups: list[object]
    sizes: list[int]  # in rows
    _date_format: str | None
    _numbers: dict[object, int]  # the group of each value from ``_plain``

    @classmethod
    def of(
        cls,
        saved: Saved,
        table: str,
        column: str,
        period: str | None = None,
        date_format: str | None = None,
    ) -> "Grouping":
        """Dates are grouped by ``period``, which by default is the shortest that gives few."""
        if period not in (None, *dates.PERIODS):
            raise UsageError(
                f"The period cannot be {quoted(period)}: use {', '.join(dates.PERIODS)}."
            )
        if column not in (kept := kept_columns(saved)):
            has = f"It kept {', '.join(map(quoted, kept))}." if kept else "It kept none."
            raise UsageError(
                f"{saved.path} has no column {quoted(column)}. {has} Name it in the job's "
                "--keep-columns."
            )
        # Ids look like Unix times too, so only a period or the column's name makes them times.
        may_be_unix = not date_format and (period or _TIME_NAME.search(column))
        if may_be_unix and _has_unix_times(saved, table, column):
            date_format = dates.UNIX
        counts = _value_counts(saved, table, column, date_format)
        labels = pa.array(list(counts))
        if found := _dates(labels, column, date_format, is_required=bool(period or date_format)):
            period = _period(*found, column, period)
            labels = dates.named(found[0], period)
        groups = labels.unique()
        groups = groups if pa.types.is_null(groups.type) else groups.sort()
        numbers = dict(zip(counts, pc.index_in(labels, groups).to_pylist(), strict=True))
        sizes = [0] * len(groups)
        for value, count in counts.items():
            sizes[numbers[value]] += count
        return cls(column, period, groups.to_pylist(), sizes, date_format, numbers)

    def only(self, places: np.ndarray) -> "Grouping":
        """With just the groups at these places."""
        groups, sizes = [self.groups[n] for n in places], [self.sizes[n] for n in places]
        moved = {place: number for number, place in enumerate(places.tolist())}
        numbers = {
            value: moved[number] for value, number in self._numbers.items() if number in moved
        }
        return replace(self, groups=groups, sizes=sizes, _numbers=numbers)

    def pair(self, between: Sequence[object]) -> "Grouping":
        """With just the two groups of these names. A number or a truth value may be in any form."""
        names, places = list(map(str, self.groups)), []
        for wanted in map(str, between):
            alike = (n for n, group in enumerate(self.groups) if _is_written(group, wanted))
            places.append(names.index(wanted) if wanted in names else next(alike, -1))
        if len(places) != 2 or len(set(places) - {-1}) != 2:
            raise UsageError(
                f"--between needs two groups of {quoted(self.column)}, which has {quoted(names)}."
            )
        return self.only(np.array(places))

    def numbers(self, rows: pa.Table) -> pa.ChunkedArray:
        """The place in ``groups`` of each row's, or a null."""
        # Looking the rows up among all values in Arrow would hash all of those on every call.
        values = _plain(rows[self.column], self._date_format)
        distinct = values.unique()
        numbers = pa.array(map(self._numbers.get, distinct.to_pylist()), pa.int32())
        return numbers.take(pc.index_in(values, distinct))


def _is_written(group: object, text: str) -> bool:
    if not isinstance(group, int | float):
        return False
    try:
        return text.lower() == str(group).lower() or float(text) == float(group) < 2**53
    except ValueError:
        return False


def kept_columns(saved: Saved) -> list[str]:
    return [name for name in saved.manifest["settings"].get("keep_columns", ()) if name != "id"]


def _plain(values: pa.ChunkedArray, date_format: str | None) -> pa.ChunkedArray:
    """As values that JSON holds, with blanks as nulls, and with no time of day in dates."""
    kind = values.type
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        raise UsageError(f"A column of the type {kind} has no single value to group a row by.")
    if pa.types.is_floating(kind):
        values = pc.if_else(pc.is_finite(values), values.cast(pa.float64()), None)
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    if is_number and date_format != dates.UNIX:
        return values
    if pa.types.is_timestamp(kind):
        values = values.cast(pa.date32())
    texts = pc.utf8_trim_whitespace(values.cast(pa.string()))
    if date_format is None:
        texts = pc.replace_substring_regex(texts, dates.YEAR_FIRST, r"\1-\2-\3")
    elif date_format == dates.UNIX:
        texts = dates.unix_days(texts)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _has_unix_times(saved: Saved, table: str, column: str) -> bool:
    """Whether the column's largest number would be a likely time."""
    latest = 0.0
    for part in saved.row_groups(table, [column]):
        seconds = dates.unix_seconds(_plain(part[0], None).cast(pa.string()))
        latest = np.nanmax(seconds, initial=latest)
    return bool(_LIKELY_SECONDS[0] <= latest < _LIKELY_SECONDS[1])


def _value_counts(
    saved: Saved, table: str, column: str, date_format: str | None
) -> Counter[object]:
    counts: Counter[object] = Counter()
    for part in saved.row_groups(table, [column]):
        found = _plain(part[0], date_format).value_counts().flatten()
        counts.update(dict(zip(*(column.to_pylist() for column in found), strict=True)))
        if len(counts) > limits.GROUP_SHARES:
            raise UsageError(
                f"The column {quoted(column)} has over {limits.GROUP_SHARES:,} values, which is "
                "past the limit for groups. Keep one with fewer, or dates with the year first."
            )
    return counts


def _dates(
    values: pa.Array, column: str, date_format: str | None, is_required: bool
) -> tuple[pa.Array, str] | None:
    """The values as dates, and the shortest period that they all tell. None for other values."""
    if not is_required and not pa.types.is_string(values.type):
        return None
    if date_format := None if date_format == dates.UNIX else date_format:
        dates.check_format(date_format)
    texts = values.cast(pa.string()).to_pylist()
    found = {text: dates.parsed(text, date_format) for text in texts if text is not None}
    wrong = [text for text, date in found.items() if date is None]
    if not is_required:
        # A few faults among full dates are faults. But 1234, 2019-20 or 20010101 may be a code.
        full = sum(bool(found[text]) for text in found if re.match(dates.YEAR_FIRST, text))
        is_likely = all(date and date.start.year in _LIKELY_YEARS for date in found.values())
        is_likely &= not any(len(text) == 8 and text.isdecimal() for text in found)
        if not found or not (is_likely or 2 * full > len(found)):
            return None
    if wrong:
        raise UsageError(
            f"The column {quoted(column)} holds {quoted(min(wrong))}, which is no date "
            f"of the form {date_format or '2024-03-31'}. Mend it, or say how the dates are "
            "written, as in --date-format %d/%m/%Y."
        )
    known = {text: date for text, date in found.items() if date}
    starts = [known[text].start if text in known else None for text in texts]
    precisions = {date.precision for date in known.values()}
    longest = max(precisions, key=list(dates.PERIODS).index, default="day")
    return pa.array(starts, pa.timestamp("us")), longest


def _period(starts: pa.Array, precision: str, column: str, stated: str | None) -> str:
    """By default, months, quarters and years stay as they are."""
    periods = list(dates.PERIODS)
    if stated and periods.index(stated) < periods.index(precision):
        raise UsageError(
            f"The column {quoted(column)} has dates that give only the {precision}, and not the "
            f"{stated}. Use --period {precision}."
        )
    if stated or precision != "day":
        return stated or precision
    fits = (
        period for period in periods if len(dates.named(starts, period).unique()) <= MOST_PERIODS
    )
    return next(fits, "year")
