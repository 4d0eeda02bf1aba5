"""A pass over an input, and what its tasks find wrong. That travels as rows beside their results.

A row has a ``problem`` and ``bad_rows``. That is the number of rows that it stands for, 0 where a
whole file is wrong, or one of the negative codes for a finding that is no bad row.
"""

import bisect
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lda.batches import Batches, regroup, schema_of
from spark_lda.corpus.reading import row_hashes
from spark_lda.corpus.reading.checks import EXAMPLES
from spark_lda.corpus.reading.shapes import Columns, Notice, Problem
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.masking import masked_problem
from spark_lda.option_names import flag
from spark_lda.printable import without_secrets
from spark_lda.storage.location import Location
from spark_lda.storage.systems import Status

log = logging.getLogger(__name__)

Parsed = Iterator[pa.Table | Problem | Notice | Columns]
Parser = Callable[[Batches], Parsed]
Transform = Callable[[pa.Table], Iterable[pa.Table]]
_NOTICE, _COLUMNS, _FINGERPRINT = -1, -2, -3
_THREADS = 32  # that wait for a file system
_NOTICES = 20  # at most, from a task and from a job


class Scan(NamedTuple):
    """``parse`` takes the batches of one partition of ``rows``."""

    rows: Dataset
    parse: Parser
    holds_gil: bool = False

    def map(self, transform: Transform, schema: pa.Schema, skip: bool) -> Dataset:
        """One pass. ``skip`` lets it go on after a bad row."""
        schema = schema_of(schema, {"problem": pa.string(), "bad_rows": pa.int64()})
        mapped = self.rows.map_in_python if self.holds_gil else self.rows.map
        return mapped(partial(run, self.parse, transform, skip), schema)


def run(parse: Parser, transform: Transform, skip: bool, batches: Batches) -> Iterator[pa.Table]:
    """A task's results, and then its findings."""
    examples: list[Problem] = []
    notices: set[str] = set()
    layouts: dict[str, str] = {}  # a file for each set of columns
    unlisted = content = 0

    def good_rows() -> Batches:
        nonlocal unlisted
        for item in parse(batches):
            if isinstance(item, Notice):
                notices.add(item.message)
            elif isinstance(item, Columns):
                layouts.setdefault(",".join(sorted(item.names)), item.file)
            elif not isinstance(item, Problem):
                if examples and not skip:
                    return
                yield from item.to_batches()
            else:  # The earliest are kept, so that the same are named however a file is cut.
                bisect.insort(examples, item, key=lambda own: in_order(own.message))
                unlisted += examples.pop().rows if len(examples) > EXAMPLES else 0

    try:
        for table in regroup(good_rows(), 2**23):
            content += row_hashes.fingerprint(table)
            yield from transform(table)
    except UsageError as error:
        examples.append(Problem(str(error), rows=0))
    if unlisted:
        examples[0] = examples[0]._replace(rows=examples[0].rows + unlisted)
    examples += [Problem(message, _NOTICE) for message in sorted(notices)[:_NOTICES]]
    examples += [Problem(f"{names} {file}", _COLUMNS) for names, file in layouts.items()]
    examples.append(Problem(str(content), _FINGERPRINT))
    yield pa.table(list(map(list, zip(*examples, strict=True))), ["problem", "bad_rows"])


def fingerprint(found: pa.Table) -> int:
    """Of all the rows that a pass read, from its findings."""
    pairs = zip(found["problem"].to_pylist(), found["bad_rows"].to_pylist(), strict=True)
    return sum(int(part) for part, kind in pairs if kind == _FINGERPRINT) % 2**64


def _messages(found: pa.Table, is_wanted: Callable[[int], bool]) -> list[str]:
    pairs = zip(found["problem"].to_pylist(), found["bad_rows"].to_pylist(), strict=True)
    return sorted({message for message, rows in pairs if is_wanted(rows)}, key=in_order)


def judge(found: pa.Table, rows: int, name: str, skip: bool, quotes: bool) -> dict[str, Any]:
    """Raise the first of all the tasks' problems, or report what was skipped.

    Without ``quotes`` the report has no examples, which may hold some of a row's text.
    """
    if fatal := _messages(found, lambda rows: rows == 0):
        raise UsageError(fatal[0])
    examples = list(map(masked_problem, _messages(found, lambda rows: rows > 0)))
    if examples and not skip:
        raise UsageError(
            f"{examples[0]} To leave out such rows, pass {flag('skip_bad_rows', True)}."
        )
    skipped = sum(count for count in found["bad_rows"].to_pylist() if count > 0)
    if not rows:
        raise UsageError(" ".join([f"{name} has no usable rows.", *examples[:1]]))
    examples = examples if quotes else []
    report: dict[str, Any] = {
        "skipped_rows": {"count": skipped, "examples": examples[:EXAMPLES]},
        "warnings": [],
    }
    if skipped:
        most = ", which is most of the input" if skipped > rows else ""
        summary = f"Skipped {skipped:,} of {skipped + rows:,} rows{most}."
        report["warnings"].append(" ".join([summary, *examples[:1]]))
    report["warnings"] += _messages(found, lambda rows: rows == _NOTICE)[:_NOTICES]
    return report


def columns_read(found: pa.Table, report: dict[str, Any]) -> set[str]:
    """The columns that the tasks read from text files, which must agree on counts and on ids."""
    layouts: dict[frozenset[str], str] = {}
    for message in _messages(found, lambda rows: rows == _COLUMNS):
        names, _, file = message.partition(" ")
        layouts.setdefault(frozenset(names.split(",")), file)
    read = set().union(*layouts)
    for column in sorted(read, key=lambda name: (name not in ("count", "id"), name)):
        files = {column in names: file for names, file in reversed(layouts.items())}
        if False in files:
            said = f"The files disagree: {files[True]} gives {column}, and {files[False]} does not."
            if column in ("count", "id"):
                raise UsageError(f"{said} Give every file the same columns.")
            report["warnings"].append(f"{said} Each was read by its own columns.")
            break
    return read


def warn(report: dict[str, Any], message: str) -> None:
    """Say it now, and keep it for the manifest."""
    log.warning("Warning: %s", without_secrets(message))
    report["warnings"].append(message)


@lru_cache(4 * EXAMPLES)
def in_order(message: str) -> list[Any]:
    """Puts line 9 before line 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d{1,18})", message)]


class Passes:
    """Proves that every pass over an input reads the same rows, by their fingerprint."""

    def __init__(self, name: str, files: Sequence[Location], scan: Scan) -> None:
        self._name, self._files, self._scan = name, files, scan
        self._statuses = self._present_statuses()
        self.fingerprint: int | None = None  # of the first pass

    def confirm(self, fingerprint: int) -> None:
        """Note a pass that has ended. Refuses an input that has changed."""
        if self.fingerprint is None:
            self.fingerprint = fingerprint
            self.check_files()  # Its tasks may have opened a file before and after a change.
        elif fingerprint != self.fingerprint:
            raise self._changed()

    def check_files(self) -> None:
        """Refuse if the files' content has changed. It is read again only if one was touched."""
        if (statuses := self._present_statuses()) == self._statuses:
            return
        try:
            findings = self._scan.map(lambda _: (), pa.schema([]), skip=True).collect()
        except Exception as error:
            raise self._changed() from error
        if fingerprint(findings) != self.fingerprint:
            raise self._changed()
        self._statuses = statuses

    def _present_statuses(self) -> list[Status | None]:
        if all(file.is_local for file in self._files):
            return list(map(Location.status, self._files))
        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(Location.status, self._files))

    def _changed(self) -> UsageError:
        return UsageError(
            f"The input ({self._name}) changed while the job was running, so nothing was "
            "published. Put it back and run the same command to go on, or pass --overwrite to "
            "start on the new input."
        )
