"""An input as Spark reads it: checked tables, handed to a function in the tasks.

Spark's own text readers turn bad rows into nulls and bad bytes into U+FFFD. So Spark only fetches a
text file's bytes, and a task parses them. Problems travel as rows beside the results, and the job's
first pass over the data gathers them.
"""

import contextlib
import gzip
import io
import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from spark_lda import limits
from spark_lda.cluster import jvm
from spark_lda.cluster.frames import Batches, regroup, widened
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.reading import files, tables, text_files, treebanks
from spark_lda.reading.checks import EXAMPLES
from spark_lda.reading.files import Files
from spark_lda.reading.shapes import Problem, Shape

if TYPE_CHECKING:
    from spark_lda.settings import ReadingSettings

log = logging.getLogger(__name__)

Parser = Callable[[Batches], Iterator[pa.Table | Problem]]
Transform = Callable[[pa.Table], Iterable[pa.Table]]


@dataclass(frozen=True)
class Source:
    name: str
    files: Files
    id_type: types.DataType
    skip_bad_rows: bool
    carried: dict[str, types.DataType]  # the input's own columns, where they are passed through
    _frame: DataFrame
    _parse: Parser

    @classmethod
    def open(
        cls,
        spark: SparkSession,
        path: str,
        settings: "ReadingSettings",
        shape: Shape,
        carry: bool = False,
    ) -> "Source":
        found = files.find(spark, path, settings.format)
        shape = replace(shape.named(settings.column_names()), header=settings.columns)
        found = found._replace(format=_resolved(found, shape, path))
        if found.format == "table":
            return cls.of_frame(spark.table(path), path, settings, shape, carry)
        if found.format == "parquet":
            frame = tables.parquet(spark, found, shape, path)
            return cls._typed(frame, path, found, settings, shape, carry)
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
        frame = reader.load([root.pattern for root in found.roots]).select("path", "content")
        if found.format == "files":  # Spark passes over empty files, and each is a document.
            empty = [(file.uri, b"") for file in found.empty]
            frame = frame.union(spark.createDataFrame(empty, frame.schema)) if empty else frame
        names = _headers(frame, shape, found.format, settings.encoding) if carry else []
        shape = replace(shape, carries=_distinct(names, path))
        parse = partial(_parse_files, shape, found.format, settings.encoding, found.base)
        own: dict[str, types.DataType] = dict.fromkeys(names, types.StringType())
        return cls(path, found, types.StringType(), settings.skip_bad_rows, own, frame, parse)

    @classmethod
    def of_frame(
        cls,
        frame: DataFrame,
        name: str,
        settings: "ReadingSettings",
        shape: Shape,
        carry: bool = False,
    ) -> "Source":
        spark = frame.sparkSession
        folders = sorted({unquote(path).rpartition("/")[0] for path in frame.inputFiles()})
        size = jvm.estimated_bytes(frame) or 2**24 * spark.sparkContext.defaultParallelism
        found = Files([Location.of(spark, path) for path in folders[:100]], "table", [], size)
        return cls._typed(frame, name, found, settings, shape, carry)

    @classmethod
    def _typed(
        cls,
        frame: DataFrame,
        name: str,
        found: Files,
        settings: "ReadingSettings",
        shape: Shape,
        carry: bool,
    ) -> "Source":
        own = {field.name: field.dataType for field in frame.schema if carry}
        shape = replace(shape, carries=_distinct(frame.columns if carry else [], name))
        columns = tables.columns(frame, shape, name)
        if found.paths:
            frame = tables.with_places(frame, columns)
        else:
            frame = frame.select(*columns.values())
            frame = tables.keyed_by_content(frame) if shape.lacks_ids(columns) else frame
        id_type = frame.schema["id"].dataType if "id" in frame.columns else types.StringType()
        parse = partial(tables.parse, shape, name, found.base)
        return cls(name, found, id_type, settings.skip_bad_rows, own, frame, parse)

    def map(self, transform: Transform, fields: dict[str, types.DataType]) -> DataFrame:
        """The rows that ``transform`` makes of each checked table, and rows that report problems.

        The second kind have a ``problem`` and are null in ``fields``. Aggregate the frame with
        ``problem_totals``, and pass the results to ``judge`` before using any row.
        """
        fields = {**fields, "problem": types.StringType(), "bad_rows": types.LongType()}
        schema = types.StructType([types.StructField(*field) for field in fields.items()])
        run = partial(_run, self._parse, transform, to_arrow_schema(schema), self.skip_bad_rows)
        return self._frame.mapInArrow(run, schema)

    @staticmethod
    def problem_totals() -> list[Column]:
        whole_file = sql.when(sql.col("bad_rows") == 0, sql.col("problem"))
        return [
            sql.min(whole_file).alias("fatal"),
            sql.sum("bad_rows").alias("bad_rows"),
            sql.slice(sql.array_sort(sql.collect_list("problem")), 1, 20).alias("examples"),
        ]

    @staticmethod
    def as_totals(problems: pa.Table) -> pa.Table:
        """Rows that report problems, in the form of ``problem_totals``."""
        messages, rows = problems["problem"].to_pylist(), problems["bad_rows"].to_pylist()
        return pa.table(
            {
                "fatal": [
                    None if count else text for text, count in zip(messages, rows, strict=True)
                ],
                "bad_rows": rows,
                "examples": pa.array([[text] for text in messages], pa.list_(pa.string())),
            }
        )

    def judge(self, totals: pa.Table, rows: int) -> dict[str, Any]:
        """Stop at the input's first problem, or describe what was read for the manifest."""
        if fatal := totals["fatal"].drop_null().to_pylist():
            raise UsageError(min(fatal))
        examples = sorted(totals["examples"].combine_chunks().flatten().to_pylist(), key=_in_order)
        if examples and not self.skip_bad_rows:
            raise UsageError(f"{examples[0]} To leave out such rows, pass --skip-bad-rows.")
        skipped = sum(totals["bad_rows"].drop_null().to_pylist())
        if not rows:
            raise UsageError(
                " ".join(["The input has no usable rows. Check --input.", *examples[:1]])
            )
        report = {
            "format": self.files.format,
            "files": len(self.files.paths),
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


def _resolved(found: Files, shape: Shape, path: str) -> str:
    """The format to read, given what the command takes."""
    kind = found.format
    if kind == "conllu" and ("words",) not in shape.choices:
        raise UsageError(f"{path} is CoNLL-U. Get its pairs with spark-lda extract.")
    if kind == "txt" and (shape.header or not shape.takes_plain_text):
        return "tsv"
    if kind == "txt" and len(found.paths) > 1:
        raise UsageError(
            f"{path} has {len(found.paths):,} text files. Pass --format files if each is one "
            "document, or --format lines if each line is."
        )
    if kind in ("lines", "files") and not shape.takes_plain_text:
        raise UsageError(f"--format {kind} gives text alone, and this command needs a table.")
    if shape.header and kind not in ("csv", "tsv"):
        raise UsageError(f"--columns is for CSV and TSV with no header, not for {kind}. Drop it.")
    return kind


def _distinct(names: list[str], where: str) -> tuple[str, ...]:
    if len({name.lower() for name in names}) < len(names):
        raise UsageError(f"Two columns of {where} share a name. Rename one.")
    return tuple(names)


def _texts(encoding: str, batches: Batches) -> Iterator[tuple[str, str]]:
    for batch in batches:
        for path, content in zip(batch["path"].to_pylist(), batch["content"], strict=True):
            name = path.removeprefix("file:")
            yield name, text_files.decode(name, _unzipped(name, content.as_py()), encoding)


def _parse_files(
    shape: Shape, file_format: str, encoding: str, base: str, batches: Batches
) -> Iterator[pa.Table | Problem]:
    for name, text in _texts(encoding, batches):
        if file_format == "conllu":
            yield from treebanks.parse(name, text)
        else:
            yield from text_files.parse(name, text, file_format, shape, name.removeprefix(base))


def _headers(frame: DataFrame, shape: Shape, file_format: str, encoding: str) -> list[str]:
    """Every named column of the text files. This costs a pass, as no schema says."""

    def read(batches: Batches) -> Batches:
        with contextlib.suppress(UsageError):  # The pass over the rows reports it.
            for name, text in _texts(encoding, batches):
                found = text_files.records(name, text, file_format, shape).found
                yield pa.record_batch({"found": pa.array([found], pa.list_(pa.string()))})
        for _ in batches:
            pass

    headers = sorted(frame.mapInArrow(read, "found array<string>").distinct().collect())
    names: list[str] = []
    for [found] in headers:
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


def _run(
    parse: Parser, transform: Transform, schema: pa.Schema, skip: bool, batches: Batches
) -> Batches:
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
