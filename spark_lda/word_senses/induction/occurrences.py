"""The ``occurrences`` table: a row for each use of a target, with its sense."""

import pyarrow as pa

OCCURRENCE = ("id", "target", "position", "sense", "probability")


def occurrence_schema(id_type: pa.DataType) -> pa.Schema:
    """The table's schema, for documents with ids of this type."""
    kinds = (id_type, pa.string(), pa.int32(), pa.int32(), pa.float64())
    return pa.schema(zip(OCCURRENCE, kinds, strict=True))


def as_occurrences(tagged: pa.Table, targets: pa.Array) -> pa.Table:
    """Rows of the table, from tagged uses whose ``target`` is a number in ``targets``."""
    names = targets.take(tagged["target"])
    return tagged.drop_columns("target").append_column("target", names).select(OCCURRENCE)
