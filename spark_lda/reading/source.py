"""An input as Spark reads it: checked tables, handed to a function in the tasks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql.pandas.types import to_arrow_schema

from spark_lda.cluster import jvm
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.reading import fetched, files, problems, tables
from spark_lda.reading.files import Files
from spark_lda.reading.problems import Parser, Transform
from spark_lda.reading.shapes import Shape
from spark_lda.settings import ReadingSettings, column_names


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
        settings: ReadingSettings,
        shape: Shape,
        carry: bool = False,
    ) -> "Source":
        found = files.find(spark, path, settings.format)
        shape = replace(shape.named(column_names(settings)), header=settings.columns)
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
        names = fetched.headers(frame, shape, found.format, settings.encoding) if carry else []
        shape = replace(shape, carries=_distinct(names, path))
        parse = partial(fetched.parse, shape, found.format, settings.encoding, found.base)
        own: dict[str, types.DataType] = dict.fromkeys(names, types.StringType())
        return cls(path, found, types.StringType(), settings.skip_bad_rows, own, frame, parse)

    @classmethod
    def of_frame(
        cls,
        frame: DataFrame,
        name: str,
        settings: ReadingSettings,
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
        settings: ReadingSettings,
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
        ``problems.totals``, and pass the results to ``judge`` before using any row.
        """
        fields = {**fields, "problem": types.StringType(), "bad_rows": types.LongType()}
        schema = types.StructType([types.StructField(*field) for field in fields.items()])
        run = partial(
            problems.run, self._parse, transform, to_arrow_schema(schema), self.skip_bad_rows
        )
        return self._frame.mapInArrow(run, schema)

    def judge(self, totals: pa.Table, rows: int) -> dict[str, Any]:
        """Stop at the input's first problem, or describe what was read for the manifest."""
        verdict = problems.judge(totals, rows, self.name, self.skip_bad_rows)
        kind = "lines" if self.files.format == "txt" else self.files.format
        return {"format": kind, "files": len(self.files.paths), **verdict}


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
