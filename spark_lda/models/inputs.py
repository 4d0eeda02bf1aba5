"""What ``fit`` is given, as the ``data`` of a job: a Spark frame, or else an Arrow table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.reading import in_memory
from spark_lda.corpus.reading.frames import arrow_table, index_ids, is_frame, is_from
from spark_lda.corpus.reading.shapes import Shape
from spark_lda.errors import UsageError
from spark_lda.printable import quoted

_PAIR, _TRIPLE = ("relation", "argument"), ("subject", "predicate", "object")
_USE = ("target", "text", "start", "end")


def documents(
    given: Any, shape: Shape, terms: pa.Array | None = None, spells_out: bool = False
) -> Any:
    """``terms`` names the columns of a matrix. With ``spells_out``, counts become tokens."""
    if terms is None and (frame := _frame(given, shape)) is not None:
        return frame
    is_matrix, ids = terms is not None or in_memory.is_matrix(given), index_ids(given, shape)
    if is_matrix and terms is None:
        raise UsageError(
            "A matrix needs the names of its columns, as in "
            "terms=vectorizer.get_feature_names_out()."
        )
    table = in_memory.as_counts(given, terms) if is_matrix else in_memory.as_table(given)
    table = in_memory.as_tokens(table) if spells_out else table
    if "counts" not in table.column_names:
        return table if ids is None else table.append_column(shape.name_of("id"), ids)
    if not shape.takes_bags:
        raise UsageError(
            "keep_columns needs a frame of texts or tokens."
            if shape.keeps
            else "Senses need words in order. Give texts or tokens."
        )
    if "count" in shape.unread:
        raise UsageError("These documents are counts, so count_column cannot be none. Drop it.")
    return _entries(table, ids)


def observations(given: Any, shape: Shape) -> Any:
    """From a frame, from pairs or triples that may end in a count, or from a count for each."""
    if (frame := _frame(given, shape)) is not None:
        return frame
    if isinstance(given, Mapping) and all(isinstance(key, tuple) for key in given):
        given = [(*key, count) for key, count in given.items()]
    form = "(relation, argument) or (subject, predicate, object), which may end in a count"
    rows = _tuples(given, form)
    size = len(rows[0]) - (not isinstance(rows[0][-1], str))
    names = {2: _PAIR, 3: _TRIPLE}.get(size, _PAIR)
    counted = [(*row, 1) if isinstance(row[-1], str) else row for row in rows]
    return _table(counted, dict.fromkeys(names, pa.string()) | {"count": pa.float64()}, form, rows)


def uses(given: Any, shape: Shape) -> Any:
    """From a frame, or from (target, text, start, end). Rows with no ids are numbered from 1."""
    if (table := _frame(given, shape)) is None:
        form = f"({', '.join(_USE)})"
        kinds = dict(zip(_USE, [pa.string()] * 2 + [pa.float64()] * 2, strict=True))
        rows = _tuples(given, form)
        table = _table(rows, kinds, form, rows)
    is_local = isinstance(table, pa.Table)
    if is_local and shape.name_of("id") == "id" and not shape.positions("id", table.column_names):
        return table.append_column("id", _numbers(len(table)))
    return table


def _frame(given: Any, shape: Shape) -> Any:
    """None for what is no frame."""
    if is_from(given, "pyspark", "DataFrame"):
        return given.to_spark() if hasattr(type(given), "to_spark") else given  # pandas on Spark
    if is_from(given, "pyspark", "RDD", "Column", "Series"):
        raise UsageError(f"fit cannot read Spark's {type(given).__name__}. Give a DataFrame.")
    return arrow_table(given, shape, carry=False) if is_frame(given) else None


def _numbers(rows: int) -> pa.Array:
    """The ids that a job gives to the rows of one file."""
    return pa.array(np.arange(1, rows + 1)).cast(pa.string())


def _entries(bags: pa.Table, ids: pa.Array | None) -> pa.Table:
    """Rows of id, term and count. An empty document has one, with a count of 0."""
    terms, counts = (bags[name].combine_chunks() for name in ("terms", "counts"))
    ids = _numbers(len(bags)) if ids is None else ids
    if len(pc.unique(ids)) < len(ids):  # Their entries would add up to one document.
        raise UsageError("The index repeats an id. Make the ids unique, or reset the index.")
    empty = ids.filter(pc.equal(pc.list_value_length(terms), 0))
    parts = (
        [ids.take(pc.list_parent_indices(terms)), terms.flatten(), counts.flatten()],
        [empty, pa.repeat("none", len(empty)), pa.repeat(0, len(empty))],
    )
    return pa.concat_tables(pa.table(part, ["id", "term", "count"]) for part in parts)


def _tuples(given: Any, form: str) -> list[Sequence[Any]]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise UsageError(f"fit cannot read {quoted(given)}. Give a frame, or a list of {form}.")
    rows = list(given.tolist() if isinstance(given, np.ndarray) else given)
    if not rows:
        raise UsageError(f"The list is empty. Give rows of {form}.")
    for number, row in enumerate(rows):
        if not isinstance(row, tuple | list) or not row:
            raise UsageError(f"Row {number} cannot be {quoted(row)}. Give {form}.")
    return rows


def _table(
    rows: list[Sequence[Any]], kinds: dict[str, pa.DataType], form: str, given: list[Sequence[Any]]
) -> pa.Table:
    """A refusal quotes the row as it was ``given``."""

    def convert(some: list[Sequence[Any]]) -> pa.Table:
        columns = zip(zip(*some, strict=True), kinds.values(), strict=True)
        return pa.table([pa.array(values, kind) for values, kind in columns], list(kinds))

    advice = f"Give rows of one form: {form}."
    return in_memory.converted(
        rows, convert, lambda n: f"Row {n} cannot be {quoted(given[n])}. {advice}"
    )
