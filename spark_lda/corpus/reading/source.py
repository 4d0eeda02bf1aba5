"""A job's input, from wherever it comes, as checked tables for a function in the tasks."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import xxhash

from spark_lda.batches import regroup
from spark_lda.corpus.reading import (
    column_types,
    files,
    frames,
    parquet,
    problems,
    text_scans,
    word_lists,
)
from spark_lda.corpus.reading.column_types import Layout
from spark_lda.corpus.reading.files import Files
from spark_lda.corpus.reading.listing import MARKER, SYSTEM
from spark_lda.corpus.reading.problems import Parser, Passes, Scan, Transform
from spark_lda.corpus.reading.shapes import Shape, distinct
from spark_lda.corpus.reading.text_files import Reader, names_columns
from spark_lda.engines.base import Dataset, Engine
from spark_lda.masking import place_and_fault
from spark_lda.printable import without_secrets
from spark_lda.settings import ReadingSettings, column_names
from spark_lda.settings.base import NUMBERED_FORMATS
from spark_lda.settings.idle import idle_options
from spark_lda.storage.location import Location
from spark_lda.storage.saved import parquet_damage

DATA = "the data"  # what messages call a caller's frame
_NAMED_IN_LOG = 100  # files that are passed over for one reason; the manifest names them all


@dataclass(frozen=True)
class Source:
    name: str
    files: Files
    _settings: ReadingSettings
    _scan: Scan
    _passes: Passes
    _layout: Layout
    _is_recomputed: bool  # whether the engine may read it again to replace rows that it has lost
    keeps: tuple[str, ...]  # the user's name for each of ``carried``, with --keep-columns
    _logged: set[str] = field(default_factory=set)  # A job may read its input twice.
    memos: dict[str, pa.Table] = field(default_factory=dict)  # what a pass found, for its next user
    _is_derived: bool = False  # see ``as_rows``

    @property
    def roots(self) -> list[Location]:
        return self.files.roots

    @property
    def places(self) -> list[Location]:
        return [file.location for file in self.files.members] or self.roots

    @property
    def id_type(self) -> pa.DataType:
        return self._layout.fields.get("id", pa.field("id", pa.string())).type

    @property
    def may_have_text(self) -> bool:
        """The columns of a text file are known only once it is read."""
        if self._layout.fields:
            return "text" in self._layout.fields
        return self.files.format not in (*NUMBERED_FORMATS, "wide")

    @property
    def carried(self) -> dict[str, pa.DataType]:
        """The input's own columns, where they are passed through."""
        return self._layout.carried

    @classmethod
    def open(
        cls,
        engine: Engine,
        given: Any,
        settings: ReadingSettings,
        shape: Shape,
        carry: bool = False,
    ) -> "Source":
        """``given`` is a path, a table's name or a frame. ``carry`` passes all columns through."""
        name = without_secrets(given) if isinstance(given, str) else DATA
        shape = as_set(shape, settings)
        extracted = "triples" if "subject" in shape.choices[0] else "pairs"
        found = files.of_input(engine, given, settings.format, extracted)
        files.refuse_status_file(engine, settings.status_file, found)
        found = found._replace(format=files.format_for(shape, found, name))
        if found.format in NUMBERED_FORMATS and (path := getattr(settings, "vocabulary", None)):
            shape = replace(
                shape, vocabulary=word_lists.vocabulary(engine, path, settings.encoding)
            )
        if found.format == "parquet":
            layout, scan = parquet.scan(engine, found, name, shape, carry)
        elif found.format != "table":
            found, layout, scan = _of_text(engine, name, found, settings, shape, carry)
        elif frame := engine.frame(given):
            found = found._replace(roots=frame.roots, size=frame.size)
            layout = Layout.of(frame.fields, shape, name, carry)
            scan = frames.scan_spark(frame, layout, name, shape)
        else:
            table = frames.arrow_table(given, shape, carry)
            found = found._replace(size=table.nbytes)
            layout = Layout.of(column_types.plain_fields(table.schema), shape, name, carry)
            scan = frames.scan_table(engine, table, layout, name, shape)
        passes = Passes(name, [file.location for file in found.members], scan)
        return cls(name, found, settings, scan, passes, layout, engine.name == "spark", shape.keeps)

    def as_rows(self, rows: Dataset, parse: Parser = regroup) -> "Source":
        """With these rows, which were made of its checked ones, in place of its own."""
        return replace(self, _scan=Scan(rows, parse), _is_derived=True)

    def map(self, transform: Transform, schema: pa.Schema) -> Dataset:
        """The rows that ``transform`` makes of each checked table, and rows that report problems.

        The second kind have a ``problem`` and are null in ``schema``. Collect them inside
        ``blaming_files``, and pass them to ``judge`` before using any other row.
        """
        return self._scan.map(transform, schema, self._settings.skip_bad_rows)

    def confirm(self, findings: pa.Table) -> None:
        """Refuse a pass that read other rows than the first pass did. ``judge`` does this too."""
        if not self._is_derived:
            self._passes.confirm(problems.fingerprint(findings))

    def check_unchanged(self) -> None:
        """Before publishing: refuse if rows could have come from a changed file, unnoticed."""
        if self._is_recomputed:
            self._passes.check_files()

    @contextlib.contextmanager
    def blaming_files(self) -> Iterator[None]:
        """Where a pass fails on a file that has changed, or on damaged Parquet, say so."""
        try:
            yield
        except Exception as error:
            self._passes.check_files()
            for file, *_ in self.files.members if self.files.format == "parquet" else ():
                if file.name in str(error) and (damage := parquet_damage(file)):
                    raise parquet.not_parquet(str(file), damage) from None
            raise

    @property
    def skips_bad_rows(self) -> bool:
        return self._settings.skip_bad_rows

    def refuse_problems(self, findings: pa.Table, rows: int) -> None:
        """As ``judge``, for a pass that is only a first look."""
        problems.judge(findings, rows, self.name, self.skips_bad_rows, quotes=False)

    def judge(self, findings: pa.Table, rows: int) -> dict[str, Any]:
        """Stop at the input's first problem, or describe what was read for the manifest."""
        quotes = getattr(self._settings, "snippets", True) is not False
        report = problems.judge(findings, rows, self.name, self._settings.skip_bad_rows, quotes)
        self.confirm(findings)
        columns = problems.columns_read(findings, report) | set(self._layout.fields)
        if quotes:
            report["quoted"] = self._quoted(report, has_text=bool(columns & {"text", "tokens"}))
        idle = idle_options(self._settings, columns, self.files.format)
        report["warnings"] += [*(notice.message for notice in self._layout.notices), *idle]
        for reason, names in self.files.passed_over.items():
            more = f", and {len(names) - _NAMED_IN_LOG:,} more" * (len(names) > _NAMED_IN_LOG)
            message = f"Not read ({reason}): {', '.join(names[:_NAMED_IN_LOG])}{more}."
            if reason in (MARKER, SYSTEM) or reason.startswith("not in "):
                self._log_once(logging.INFO, message)
            else:
                report["warnings"].append(message)
        for message in report["warnings"]:
            self._log_once(logging.WARNING, f"Warning: {message}")
        found = {"files": len(self.files.members), "skipped_files": self.files.passed_over}
        return {"format": self.files.format, **found, **report}

    def _quoted(self, report: dict[str, Any], has_text: bool) -> str:
        """A hash of all that an output may quote, of which the counts of terms show only part."""
        faults = [place_and_fault(own)[1] for own in report["skipped_rows"]["examples"]]
        quotable = repr([has_text and self._passes.fingerprint, sorted(faults)])
        return xxhash.xxh64_hexdigest(quotable.encode())

    def _log_once(self, level: int, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            problems.log.log(level, "%s", without_secrets(message))


def as_set(shape: Shape, settings: ReadingSettings) -> Shape:
    """With the settings' names of columns. Bags have no one row whose columns could be kept."""
    # The id is in every output already.
    keeps = tuple(name for name in getattr(settings, "keep_columns", ()) if name != "id")
    shape = shape.without("term") if keeps else shape
    return replace(shape.named(column_names(settings)), header=settings.columns, keeps=keeps)


def _of_text(
    engine: Engine, name: str, found: Files, settings: ReadingSettings, shape: Shape, carry: bool
) -> tuple[Files, Layout, Scan]:
    skips, names = settings.skip_bad_rows, []
    reader = Reader(shape, found.format, settings.encoding, found.base, skips)
    if found.format == "txt":
        found = found._replace(format="tsv" if names_columns(shape) else "lines")
    if carry or shape.keeps:  # This costs a pass, as no schema says.
        rows, parse, _ = text_scans.of_files(engine, found.members, reader, reader.header)
        headers = rows.map(parse, pa.schema({"found": pa.list_(pa.string())})).collect()
        lists = sorted(headers["found"].to_pylist())
        names = list(dict.fromkeys(name for own in lists for name in own if name))
        # With no header read, the files are at fault, and the pass over them says how.
        names = shape.kept(names, name) if names and not carry else names
    reader = replace(reader, shape=replace(shape, carries=distinct(names, name)))
    scan = text_scans.of_files(engine, found.members, reader, reader.read)
    return found, Layout({}, {}, dict.fromkeys(names, pa.string())), scan
