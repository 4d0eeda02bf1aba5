"""Arrow's many column types as the few that Spark also has, and which of them a job can use."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda.corpus.reading.shapes import Notice, Shape, carried, distinct
from spark_lda.errors import UsageError

_PLAIN = {
    "uint8": pa.int16(),
    "uint16": pa.int32(),
    "uint32": pa.int64(),
    "uint64": pa.decimal128(20, 0),
    "halffloat": pa.float32(),
    "date64": pa.date32(),
    "duration": pa.int64(),
    **dict.fromkeys(("large_binary", "binary_view", "fixed_size_binary"), pa.binary()),
    **dict.fromkeys(("null", "large_string", "string_view", "time32", "time64"), pa.string()),
}
_NAMES = {"int8": "tinyint", "int16": "smallint", "int32": "int", "int64": "bigint"}
_NAMES |= {"bool": "boolean", "date32[day]": "date", "timestamp[us]": "timestamp_ntz"}
_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m"}
_ARRAYS = {"tokens": "an array of strings", "embedding": "an array of numbers"}
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field") and not pa.types.is_map(kind)


def _is_uuid(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", "") == "arrow.uuid"


def plain(kind: pa.DataType, zone: str | None = None) -> pa.DataType:
    """The type in which a column is read. ``zone`` is for times that state none."""
    if isinstance(kind, pa.BaseExtensionType):
        return pa.string() if _is_uuid(kind) else plain(kind.storage_type, zone)
    if pa.types.is_dictionary(kind):
        return plain(kind.value_type, zone)
    if pa.types.is_map(kind):
        return pa.map_(plain(kind.key_type, zone), plain(kind.item_type, zone))
    if is_list(kind):
        return pa.list_(plain(kind.value_type, zone))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, plain(field.type, zone)) for field in kind])
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz else zone)
    if pa.types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale) if kind.precision <= 38 else pa.string()
    return _PLAIN.get(str(kind).partition("[")[0], kind)


def plain_fields(schema: pa.Schema) -> list[pa.Field]:
    return [field.with_type(plain(field.type)) for field in schema]


def converted(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    """The column in its ``plain`` type. Times lose their nanoseconds."""
    if pa.types.is_dictionary(column.type):
        chunks = [chunk.dictionary_decode() for chunk in column.chunks]
        column = pa.chunked_array(chunks, column.type.value_type)
    if _is_uuid(column.type):
        values = column.cast(column.type.storage_type).to_pylist()
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in values], kind)
    return column.cast(kind, safe=False)


def name_of(kind: pa.DataType) -> str:
    """Spark's name for a ``plain`` type. That of the ids is part of an input's hash."""
    if is_list(kind):
        return f"array<{name_of(kind.value_type)}>"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    return "timestamp" if getattr(kind, "tz", None) else _NAMES.get(str(kind), str(kind))


class Layout(NamedTuple):
    """The job's columns among an input's own. Text files have no schema, and so no ``fields``."""

    places: dict[str, int]
    fields: dict[str, pa.Field]
    carried: dict[str, pa.DataType]  # by the input's own names
    notices: Sequence[Notice] = ()

    @classmethod
    def of(cls, fields: Sequence[pa.Field], shape: Shape, where: str, carry: bool) -> "Layout":
        """``carry`` passes all columns through, and not only those that the shape keeps."""
        names = [field.name for field in fields]
        carries = distinct(names if carry else shape.kept(names, where), where)
        places = locate(fields, replace(shape, carries=carries), where)
        integers = (field.name for field in fields if pa.types.is_integer(field.type))
        return cls(
            places,
            {column: fields[place] for column, place in places.items()},
            {name: fields[names.index(name)].type for name in carries},
            [*filter(None, [shape.unused_id(names)]), *shape.unused_count(names, integers)],
        )


def locate(fields: Sequence[pa.Field], shape: Shape, where: str) -> dict[str, int]:
    """The position of each column to read, among fields of ``plain`` types."""
    names = [field.name for field in fields]
    if "tokens" not in dict(shape.renamed):  # Beside a text, that name often stands for a length.
        is_unfit = not any(is_list(fields[at].type) for at in shape.positions("tokens", names))
        shape = other if is_unfit and (other := shape.without("tokens")).fits(names) else shape
    if any(pa.types.is_nested(fields[at].type) for at in shape.positions("language", names)):
        shape = shape.without_stray_language()
    places, own = shape.locate(names, where), set(map(carried, range(len(shape.carries))))
    for column in places.keys() - own:
        name, kind = fields[places[column]].name, fields[places[column]].type
        scalar = kind.value_type if is_list(kind) else kind
        wanted = _ARRAYS.get(column, "one value")
        is_written = column == "embedding" and kind == pa.string()
        if (is_list(kind) != (column in _ARRAYS) and not is_written) or pa.types.is_nested(scalar):
            raise UsageError(
                f"{where}: the column {name!r} is {name_of(kind):.80}, but {column} must be "
                f"{wanted} a row. Name another with --{column}-column."
            )
    return places


def periods_as_text(table: pa.Table) -> pa.Table:
    """The table, with pandas' periods as the text that pandas shows, such as 2024-01.

    Arrow holds a period as its number since 1970, with its length in the column's metadata.
    """
    for place, field in enumerate(table.schema):
        if frequency := period_frequency(field):
            numbers = table[place].cast(pa.int64()).combine_chunks().dictionary_encode()
            labels = [_period_label(number, frequency) for number in numbers.dictionary.to_pylist()]
            texts = pa.array(labels, pa.string()).take(numbers.indices)
            table = table.set_column(place, field.name, texts)
    return table


def period_frequency(field: pa.Field) -> str | None:
    """Arrow has a type for periods only once pandas has registered it."""
    if getattr(field.type, "extension_name", "") == "pandas.period":
        return str(field.type.freq)
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(notes[b"ARROW:extension:metadata"])["freq"])
    return None


def _period_label(number: int, frequency: str) -> str:
    unit, _, last = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + number // 4}Q{number % 4 + 1}"
    if unit == "W":  # Week 0 ends on the Sunday four days before 1970, or on a day after that.
        end = np.datetime64(7 * number - 4 + _WEEKDAYS.index(last), "D")
        return f"{end - np.timedelta64(6, 'D')}/{end}"
    if unit == "B":
        return str(np.busday_offset(np.datetime64("1970-01-01"), number))
    moment = np.array(number, f"datetime64[{_UNITS.get(unit, unit.lower())}]")
    return str(moment).replace("T", " ") + ":00" * (unit in ("h", "H"))
