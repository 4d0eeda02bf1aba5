"""An input's checked rows, read once and kept, with the hash of their content."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, regroup, schema_of, widened
from spark_lda.corpus.reading import column_types, row_hashes
from spark_lda.corpus.reading.shapes import carried
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.reading.treebanks import LEMMA_TYPES
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.printable import quoted

# The input's own rows have ``is_input``. After each table of them comes a row with its sums.
_BOOKKEEPING = {"is_input": pa.bool_(), "rows": pa.int64(), "digest": pa.string()}
# The outputs' own columns, which --keep-columns cannot keep.
_OF_DOCUMENTS = ("tokens", "topic", "distribution", "unknown_tokens", "held_out_tokens")
_OF_USES = ("target", "position", "length", "sense", "probability", "is_novel")
_TAKEN = {
    "id",
    *_OF_DOCUMENTS,
    "held_out_log_likelihood",
    "centred_embedding",
    "similarity",
    "dropped_share",
    *_OF_USES,
}


class Rows(NamedTuple):
    dataset: Dataset
    report: dict[str, Any]  # the manifest's ``input``


@contextlib.contextmanager
def checked_rows(source: Source, schema: pa.Schema) -> Iterator[Rows]:
    """These columns of the input. Stops at its first problem, and where it has no rows."""
    with source.map(partial(_hashed, schema), schema_of(schema, _BOOKKEEPING)).cached() as rows:
        with source.blaming_files():
            others = rows.where_null("is_input").select("rows", "digest", "problem", "bad_rows")
            found = others.collect()
        count = sum(found["rows"].drop_null().to_pylist())
        report = source.judge(found.filter(found["problem"].is_valid()), count)
        digest = sum(map(int, found["digest"].drop_null().to_pylist())) % 2**64
        content = f"{digest:016x}-{column_types.name_of(source.id_type)}"
        report |= {"hash": content, "read": {"rows": count}}
        yield Rows(rows.where_null("is_input", False).select(*schema.names), report)


def _hashed(schema: pa.Schema, table: pa.Table) -> Iterator[pa.Table]:
    table = pa.Table.from_batches(widened(table, schema), schema)
    yield table.append_column("is_input", pa.repeat(True, len(table)))
    yield pa.table({"rows": [len(table)], "digest": [str(row_hashes.digest(table))]})


def repeated_id(name: object) -> UsageError:
    return UsageError(
        f"The id {quoted(name)} is on more than one row. Make the ids unique, or name another "
        "column with --id-column."
    )


def require_unique(rows: Dataset) -> None:
    repeated = rows.select("id").sum_by("id", count="rows").where_between("rows", 2, 2**62)
    firsts = repeated.map(_first_id, pa.schema({"id": pa.string()})).collect()
    if len(firsts):
        raise repeated_id(pc.min(firsts["id"]).as_py())


def _first_id(batches: Batches) -> Iterator[pa.Table]:
    if names := [min(map(str, batch["id"].to_pylist())) for batch in batches if len(batch)]:
        yield pa.table({"id": [min(names)]})


@contextlib.contextmanager
def read_documents(
    source: Source, instances: bool = False, more: Sequence[str] = ()
) -> Iterator[Rows]:
    """A document has ``text`` or ``tokens``, a null for the other, and ``more`` columns of text."""
    fields = {"id": source.id_type} | dict.fromkeys(("text", *more), pa.string())
    if instances:
        fields |= {"target": pa.string(), "start": pa.int64(), "end": pa.int64()}
    else:
        fields["tokens"] = pa.list_(pa.string())
    fields |= LEMMA_TYPES if source.files.format == "conllu" else {}
    with checked_rows(source, pa.schema(fields)) as rows:
        require_unique(rows.dataset)
        yield rows


def tables(batches: Batches) -> Iterator[pa.Table]:
    """The rows with text and those with tokens, each without the other's column."""
    for table in regroup(batches, 2**23):
        if "tokens" not in table.column_names:
            yield table
            continue
        for kept, dropped in (("text", "tokens"), ("tokens", "text")):
            if table[kept].null_count < len(table):
                yield table.drop_columns(dropped).filter(table[kept].is_valid())


class Kept(NamedTuple):
    """The user's own columns, which --keep-columns carries from the input to an output's rows."""

    names: tuple[str, ...]
    rows: Dataset | None  # ``id``, and a carried column for each name
    identity: dict[str, str]  # for the run's, so that a changed value is noticed

    def added_to(self, rows: Dataset) -> Dataset:
        """Rows that have an ``id``, with that document's kept columns."""
        if self.rows is None:
            return rows
        own = {name: carried(number) for number, name in enumerate(self.names)}
        return rows.join(self.rows, "id", how="left").select(*rows.schema.names, **own)


NONE_KEPT = Kept((), None, {})


@contextlib.contextmanager
def kept_columns(source: Source) -> Iterator[Kept]:
    """It takes a pass over the input, if any column is kept."""
    if not source.keeps:
        yield NONE_KEPT
        return
    for name in source.keeps:
        if name.lower() in _TAKEN:
            raise UsageError(
                f"--keep-columns cannot keep {quoted(name)}, as an output has a column of that "
                "name. Rename it in the input."
            )
    kinds = {carried(number): kind for number, kind in enumerate(source.carried.values())}
    with checked_rows(source, schema_of({"id": source.id_type}, kinds)) as rows:
        yield Kept(source.keeps, rows.dataset, {"kept_values": rows.report["hash"]})
