"""An input as Spark reads it: checked tables, handed to a function in the tasks."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

from spark_lda.corpus.reading import column_types, fetched, files, parquet, problems, scans
from spark_lda.corpus.reading.files import Files
from spark_lda.corpus.reading.listing import MARKER, SYSTEM, Part
from spark_lda.corpus.reading.problems import Transform
from spark_lda.corpus.reading.scans import Scan
from spark_lda.corpus.reading.shapes import Notice, Shape
from spark_lda.corpus.reading.text_files import names_columns
from spark_lda.engines.spark import frames as tables
from spark_lda.engines.spark import jvm
from spark_lda.engines.spark.hadoop import locate
from spark_lda.errors import UsageError
from spark_lda.printable import without_secrets
from spark_lda.settings import ReadingSettings, column_names
from spark_lda.settings.idle import idle_options
from spark_lda.storage.damage import parquet_damage

log = logging.getLogger(__name__)

_NAMED_IN_LOG = 100  # files that are passed over for one reason; the manifest names them all


@dataclass(frozen=True)
class Source:
    name: str
    files: Files
    _settings: ReadingSettings
    _scan: Scan
    id_type: types.DataType = field(default_factory=types.StringType)
    # The input's own columns, where they are passed through.
    carried: dict[str, types.DataType] = field(default_factory=dict)
    _columns: Sequence[str] = ()  # those that are read, where a schema says
    _notice: Notice | None = None

    @classmethod
    def open(
        cls,
        spark: SparkSession,
        path: str,
        settings: ReadingSettings,
        shape: Shape,
        carry: bool = False,
    ) -> "Source":
        found, name = find(spark, path, settings.format), without_secrets(path)
        shape = replace(shape.named(column_names(settings)), header=settings.columns)
        found = found._replace(format=_resolved(found, shape, name))
        if found.format == "table":
            return cls.of_frame(spark.table(path), name, settings, shape, carry)
        if found.format == "parquet":
            return cls._of_parquet(spark, name, found, settings, shape, carry)
        reader, names = fetched.Reader(shape, found.format, settings.encoding, found.base), []
        if found.format == "txt":
            found = found._replace(format="tsv" if names_columns(shape) else "lines")
        if carry:  # This costs a pass, as no schema says.
            scan = scans.whole(spark, found.members, reader.header)
            read = partial(scans.tables, scan.parse)
            lists = sorted(scan.frame.mapInArrow(read, "found array<string>").distinct().collect())
            names = list(dict.fromkeys(name for [own] in lists for name in own if name))
        reader = replace(reader, shape=replace(shape, carries=_distinct(names, name)))
        scan = scans.whole(spark, found.members, reader.read)
        return cls(name, found, settings, scan, carried=dict.fromkeys(names, types.StringType()))

    @classmethod
    def _of_parquet(
        cls,
        spark: SparkSession,
        name: str,
        found: Files,
        settings: ReadingSettings,
        shape: Shape,
        carry: bool,
    ) -> "Source":
        members, footers = found.members, parquet.footers(found.members)
        fields = parquet.merged(members, footers, shape, carry)
        names = [field.name for field in fields]
        shape = replace(shape, carries=_distinct(names if carry else [], name))
        columns = {c: fields[at] for c, at in column_types.locate(fields, shape, name).items()}
        reader = parquet.Reader(shape, columns, found.base)
        wanted = {field.name for field in columns.values()}
        if all(file.location.is_local for file in members):
            parts = [
                (file, Part.of(file, [group], size))
                for file, footer in zip(members, footers, strict=True)
                for group, size in enumerate(footer.group_sizes)
            ]
            scan = scans.opened(spark, parts, reader.read)
        elif all(map(scans.suits_spark, members)) and not any(wanted & f.odd for f in footers):
            scan = scans.columnar(spark, members, reader)
        else:
            scan = scans.whole(spark, members, reader.read)
        kinds = {f.name: from_arrow_type(f.type, True) for f in columns.values()}
        id_type = kinds[columns["id"].name] if "id" in columns else types.StringType()
        own = {name: kinds[name] for name in shape.carries}
        return cls(name, found, settings, scan, id_type, own, list(columns), shape.unused_id(names))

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
        size = jvm.estimated_bytes(frame) or 2**24 * spark.sparkContext.defaultParallelism
        found = Files([locate(spark, path) for path in jvm.paths_read(frame)], "table", [], size)
        own = {field.name: field.dataType for field in frame.schema if carry}
        shape = replace(shape, carries=_distinct(frame.columns if carry else [], name))
        columns = tables.columns(frame, shape, name)
        rows = frame.select(*columns.values())
        rows = tables.keyed_by_content(rows) if shape.lacks_ids(columns) else rows
        id_type = rows.schema["id"].dataType if "id" in rows.columns else types.StringType()
        scan, notice = (
            Scan(rows, partial(tables.parse, shape, name)),
            shape.unused_id(frame.columns),
        )
        return cls(name, found, settings, scan, id_type, own, list(columns), notice)

    def map(self, transform: Transform, fields: dict[str, types.DataType]) -> DataFrame:
        """The rows that ``transform`` makes of each checked table, and rows that report problems.

        The second kind have a ``problem`` and are null in ``fields``. Collect them inside
        ``blaming_files``, and pass them to ``judge`` before using any other row.
        """
        fields = {**fields, "problem": types.StringType(), "bad_rows": types.LongType()}
        schema = types.StructType([types.StructField(*field) for field in fields.items()])
        skip = self._settings.skip_bad_rows
        run = partial(problems.run, self._scan.parse, transform, to_arrow_schema(schema), skip)
        return self._scan.frame.mapInArrow(run, schema)

    @contextlib.contextmanager
    def blaming_files(self) -> Iterator[None]:
        """Where Spark's own reader fails on a Parquet file that is damaged, say so."""
        try:
            yield
        except Exception as error:
            for file, *_ in self.files.members if self.files.format == "parquet" else ():
                if file.name in str(error) and (damage := parquet_damage(file)):
                    raise parquet.not_parquet(str(file), damage) from None
            raise

    def judge(self, findings: pa.Table, rows: int) -> dict[str, Any]:
        """Stop at the input's first problem, or describe what was read for the manifest."""
        report = problems.judge(findings, rows, self.name, self._settings.skip_bad_rows)
        columns = problems.columns_read(findings, report) | set(self._columns)
        idle = idle_options(self._settings, columns, self.files.format)
        for message in [*(self._notice or ()), *idle]:
            problems.warn(report, message)
        for reason, names in self.files.passed_over.items():
            more = f", and {len(names) - _NAMED_IN_LOG:,} more" * (len(names) > _NAMED_IN_LOG)
            message = f"Not read ({reason}): {', '.join(names[:_NAMED_IN_LOG])}{more}."
            if reason in (MARKER, SYSTEM) or reason.startswith("not in "):
                log.info("%s", message)
            else:
                problems.warn(report, message)
        found = {"files": len(self.files.members), "skipped_files": self.files.passed_over}
        return {"format": self.files.format, **found, **report}


def find(spark: SparkSession, path: str, stated_format: str | None) -> Files:
    """The files of a path, or else a table in the catalog."""
    if stated_format != "table" and (found := files.find(locate(spark, path), stated_format)):
        return found
    if stated_format in (None, "table") and tables.is_in_catalog(spark, path):
        return Files([], "table", [], 0)
    if stated_format == "table":
        raise UsageError(f"Spark's catalog has no table {path}. Check its name, and the metastore.")
    raise UsageError(f"The input {path} does not exist. Check its path.")


def _resolved(found: Files, shape: Shape, path: str) -> str:
    """The format to read, given what the command takes."""
    kind = found.format
    if kind == "conllu" and ("words",) not in shape.choices:
        raise UsageError(f"{path} is CoNLL-U. Get its pairs with spark-lda extract.")
    if kind == "txt" and (shape.header or not shape.takes_plain_text):
        return "tsv"
    if kind == "txt" and len(found.members) > 1 and not names_columns(shape):
        raise UsageError(
            f"{path} has {len(found.members):,} text files. Pass --format files if each is one "
            "document, --format lines if each line is, or --format tsv if they are tables."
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
