"""Bad rows and files. They travel as rows beside a task's results, and the driver judges them."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as sql

from spark_lda.cluster.frames import Batches, regroup, widened
from spark_lda.errors import UsageError
from spark_lda.reading.checks import EXAMPLES
from spark_lda.reading.shapes import Problem

log = logging.getLogger(__name__)

Parser = Callable[[Batches], Iterator[pa.Table | Problem]]
Transform = Callable[[pa.Table], Iterable[pa.Table]]


def run(
    parse: Parser, transform: Transform, schema: pa.Schema, skip: bool, batches: Batches
) -> Batches:
    """A task's results, and then rows with a ``problem`` and its number of ``bad_rows``."""
    examples: list[Problem] = []
    unlisted = 0

    def good_rows() -> Batches:
        nonlocal unlisted
        for item in parse(batches):
            if not isinstance(item, Problem):
                if examples and not skip:
                    return
                yield from item.to_batches()
            elif len(examples) < EXAMPLES:
                examples.append(item)
            else:
                unlisted += item.rows

    try:
        for table in regroup(good_rows()):
            for result in transform(table):
                yield from widened(result, schema)
    except UsageError as error:
        examples.append(Problem(str(error), rows=0))
    for _ in batches:  # Spark takes unread input for a crash.
        pass
    if examples:
        rows = [examples[0].rows + unlisted, *(problem.rows for problem in examples[1:])]
        report = pa.table({"problem": [problem.message for problem in examples], "bad_rows": rows})
        yield from widened(report, schema)


def totals() -> list[Column]:
    whole_file = sql.when(sql.col("bad_rows") == 0, sql.col("problem"))
    return [
        sql.min(whole_file).alias("fatal"),
        sql.sum("bad_rows").alias("bad_rows"),
        sql.collect_list("problem").alias("examples"),  # a few from each task
    ]


def as_totals(problems: pa.Table) -> pa.Table:
    """Rows that report problems, in the form of ``totals``."""
    messages, rows = problems["problem"].to_pylist(), problems["bad_rows"].to_pylist()
    return pa.table(
        {
            "fatal": [None if count else text for text, count in zip(messages, rows, strict=True)],
            "bad_rows": rows,
            "examples": pa.array([[text] for text in messages], pa.list_(pa.string())),
        }
    )


def judge(found: pa.Table, rows: int, name: str, skip: bool) -> dict[str, Any]:
    """Raise the first problem in ``totals``, or report what was skipped."""
    if fatal := found["fatal"].drop_null().to_pylist():
        raise UsageError(min(fatal))
    examples = sorted(found["examples"].combine_chunks().flatten().to_pylist(), key=_in_order)
    if examples and not skip:
        raise UsageError(f"{examples[0]} To leave out such rows, pass --skip-bad-rows.")
    skipped = sum(found["bad_rows"].drop_null().to_pylist())
    if not rows:
        raise UsageError(" ".join([f"{name} has no usable rows. Check the path.", *examples[:1]]))
    report: dict[str, Any] = {
        "skipped_rows": {"count": skipped, "examples": examples[:EXAMPLES]},
        "warnings": [],
    }
    if skipped:
        most = ", which is most of the input" if skipped > rows else ""
        warn(report, f"Skipped {skipped:,} of {skipped + rows:,} rows{most}. {examples[0]}")
    return report


def warn(report: dict[str, Any], message: str) -> None:
    """Say it now, and keep it for the manifest."""
    log.warning("Warning: %s", message)
    report["warnings"].append(message)


def _in_order(message: str) -> list[Any]:
    """Puts line 9 before line 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", message)]
