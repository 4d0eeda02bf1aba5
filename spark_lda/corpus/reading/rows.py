"""An input's checked rows, read once and kept, with the hash of their content."""

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lda.batches import schema_of, widened
from spark_lda.corpus.reading import column_types, row_hashes
from spark_lda.corpus.reading.source import Source
from spark_lda.engines.base import Dataset

# The input's own rows have ``is_input``. After each table of them comes a row with its sums.
_BOOKKEEPING = {"is_input": pa.bool_(), "rows": pa.int64(), "digest": pa.string()}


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
