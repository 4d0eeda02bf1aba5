"""An input as Spark reads it: checked tables, handed to a function in the tasks.

Spark's own text readers turn bad rows into nulls and bad bytes into U+FFFD. So Spark only fetches a
text file's bytes, and a task parses them. Problems travel as rows beside the results, and the job's
first pass over the data gathers them.
"""

import contextlib
import gzip
import io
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
from spark_lda.cluster.frames import Batches, regroup, widened
from spark_lda.errors import UsageError
from spark_lda.reading import files, text_files, treebanks
from spark_lda.reading.checks import EXAMPLES, check
from spark_lda.reading.shapes import PARSES, Problem, Shape, carried

if TYPE_CHECKING:
    from spark_lda.settings import ReadingSettings

Parser = Callable[[Batches], Iterator[pa.Table | Problem]]
Transform = Callable[[pa.Table], Iterable[pa.Table]]


@dataclass(frozen=True)
class Source:
    files: files.Files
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
        if found.format == "conllu" and shape != PARSES:
            raise UsageError(f"{path} is CoNLL-U. Get its pairs with spark-lda extract.")
        shape = shape.named(settings.column_names())
        patterns = [root.pattern for root in found.roots]
        if found.format == "parquet":
            frame = _parquet(spark, patterns, path)
            own = [(field.name, field.dataType) for field in frame.schema if carry]
            shape = replace(shape, carries=tuple(name for name, _ in own))
            frame = _parquet_columns(frame, shape, path)
            parse: Parser = partial(_parse_parquet, shape)
        else:
            reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
            frame = reader.load(patterns).select("path", "content")
            names = _headers(frame, shape, found.format, settings.encoding) if carry else []
            own = [(name, types.StringType()) for name in names]
            shape = replace(shape, carries=tuple(names))
            parse = partial(_parse_files, shape, found.format, settings.encoding)
        if len({name.lower() for name, _ in own}) < len(own):
            raise UsageError(f"Two columns of {path} share a name. Rename one.")
        id_type = frame.schema["id"].dataType if "id" in frame.columns else types.StringType()
        return cls(found, id_type, settings.skip_bad_rows, dict(own), frame, parse)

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

    def judge(self, totals: pa.Table) -> dict[str, Any]:
        """Stop at the input's first problem, or describe what was read for the manifest."""
        if fatal := totals["fatal"].drop_null().to_pylist():
            raise UsageError(min(fatal))
        examples = sorted(totals["examples"].combine_chunks().flatten().to_pylist(), key=_in_order)
        if examples and not self.skip_bad_rows:
            raise UsageError(f"{examples[0]} To leave out such rows, pass --skip-bad-rows.")
        skipped = sum(totals["bad_rows"].drop_null().to_pylist())
        return {
            "format": self.files.format,
            "files": self.files.count,
            "skipped_rows": {"count": skipped, "examples": examples[:EXAMPLES]},
        }


def _in_order(message: str) -> list[Any]:
    """Puts line 9 before line 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", message)]


def _parquet(spark: SparkSession, patterns: list[str], where: str) -> DataFrame:
    try:
        return spark.read.option("mergeSchema", True).parquet(*patterns)
    except Exception as error:
        causes = re.findall(
            r"[^\n]*(?:not a Parquet file|ailed to merge|ILLEGAL)[^\n]*", str(error)
        )
        if not causes:
            raise
        raise UsageError(f"{where} cannot be read as one Parquet table: {causes[-1]}") from None


def _parquet_columns(frame: DataFrame, shape: Shape, where: str) -> DataFrame:
    columns, own = [], set(map(carried, range(len(shape.carries))))
    for column, position in shape.locate(frame.columns, where).items():
        field = frame.schema[position]
        kind, is_array = field.dataType, isinstance(field.dataType, types.ArrayType)
        scalar = kind.elementType if isinstance(kind, types.ArrayType) else kind
        fits = is_array == (column == "tokens") and isinstance(scalar, types.AtomicType)
        if not fits and column not in own:
            wanted = "an array of strings" if column == "tokens" else "one value"
            raise UsageError(
                f"{where}: the column {field.name!r} is {kind.simpleString()}, but {column} must "
                f"be {wanted} a row. Name another with --{column}-column."
            )
        columns.append(frame["`" + field.name.replace("`", "``") + "`"].alias(column))
    return frame.select(*columns, "_metadata.file_path", "_metadata.row_index")


def _parse_parquet(shape: Shape, batches: Batches) -> Iterator[pa.Table | Problem]:
    for table in regroup(batches):

        def place(row: int, table: pa.Table = table) -> str:
            name = unquote(table["file_path"][row].as_py()).removeprefix("file:")
            return f"{name}, row {table['row_index'][row].as_py() + 1}"

        yield from check(table.drop_columns(["file_path", "row_index"]), shape, place)


def _texts(encoding: str, batches: Batches) -> Iterator[tuple[str, str]]:
    for batch in batches:
        for path, content in zip(batch["path"].to_pylist(), batch["content"], strict=True):
            name = path.removeprefix("file:")
            yield name, text_files.decode(name, _unzipped(name, content.as_py()), encoding)


def _parse_files(
    shape: Shape, file_format: str, encoding: str, batches: Batches
) -> Iterator[pa.Table | Problem]:
    for name, text in _texts(encoding, batches):
        if file_format == "conllu":
            yield from treebanks.parse(name, text)
        else:
            yield from text_files.parse(name, text, file_format, shape)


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
