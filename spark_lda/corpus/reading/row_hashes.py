"""Hashes of rows that do not depend on their order.

Stored runs are known by ``digest``, so it must stay what Spark computes as the sum of
``xxhash64(to_json(row))``, down to how Spark spells JSON.
"""

import base64
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

_SEED = 42
_ODD = np.uint64(0x9E3779B97F4A7C15)
_TEXT = pa.large_string()
_SHORT_BYTES = 100  # Longer values seldom repeat, so it does not pay to find the distinct ones.
_ESCAPES = {chr(code): f"\\u{code:04X}" for code in range(32)}
_ESCAPES |= {"\b": r"\b", "\t": r"\t", "\n": r"\n", "\f": r"\f", "\r": r"\r"}


def hashes(texts: pa.Array) -> np.ndarray:
    """Spark's ``xxhash64`` of each string, as int64."""
    values = texts.cast(pa.large_binary()).to_pylist()
    return np.array([xxhash.xxh64_intdigest(v, _SEED) for v in values], np.uint64).view(np.int64)


def digest(table: pa.Table) -> int:
    """The sum of the rows' hashes, modulo 2**64."""
    parts = (hashes(as_json(batch.to_struct_array())) for batch in table.to_batches())
    return sum(int(part.sum()) for part in parts) % 2**64


def fingerprint(table: pa.Table) -> int:
    """Like ``digest``, and several times quicker. Columns that are only carried are left out."""
    rows = np.zeros(len(table), np.uint64)
    for name in sorted(n for n in table.column_names if not n.startswith("carried")):
        values = table[name].combine_chunks()
        is_bytes = name == "embedding" and values.type == pa.binary()
        own = hashes(values.fill_null("")).view(np.uint64) if is_bytes else _value_hashes(values)
        rows = (rows + own) * _ODD
        rows ^= rows >> np.uint64(29)
    return int(rows.view(np.int64).sum()) % 2**64


def _value_hashes(values: pa.Array) -> np.ndarray:
    if values.type == pa.list_(pa.string()):
        values = pc.binary_join(values, "\0")
    elif values.type not in (pa.string(), _TEXT):
        values = as_json(values)
    values = values.fill_null("")
    if values.nbytes > _SHORT_BYTES * len(values):
        return hashes(values).view(np.uint64)
    distinct = values.dictionary_encode()
    return np.asarray(hashes(distinct.dictionary).view(np.uint64).take(distinct.indices.to_numpy()))


def as_json(values: pa.Array) -> pa.Array:
    """Each value as compact JSON. A null stays null, and an object leaves it out."""
    kind = values.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return _glued('"', _escaped(values.cast(_TEXT)), '"')
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return values.cast(_TEXT)
    if pa.types.is_struct(kind):
        names = as_json(pa.array([field.name for field in kind], _TEXT))
        members = [
            _glued(",", name, ":", as_json(own)).fill_null("")
            for name, own in zip(names, values.flatten(), strict=True)
        ]
        text = _glued("{", pc.utf8_ltrim(_glued(*members), ","), "}")
        return pc.if_else(values.is_valid(), text, None)
    if pa.types.is_map(kind):
        entries = values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, items = entries.flatten().flatten()
        members = _glued(as_json(keys.cast(_TEXT)), ":", as_json(items).fill_null("null"))
        return _listed(entries, members, "{}")
    if hasattr(kind, "value_field"):
        return _listed(values, as_json(values.flatten()).fill_null("null"), "[]")
    spelt = [None if value is None else _scalar(value, kind) for value in values.to_pylist()]
    return pa.array(spelt, _TEXT)


def _glued(*parts: Any) -> pa.Array:
    own = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*own)


def _escaped(texts: pa.Array) -> pa.Array:
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    present = map(chr, np.flatnonzero(np.bincount(data[data < 32])))
    for character, spelt in (("\\", r"\\"), ('"', r"\""), *((c, _ESCAPES[c]) for c in present)):
        texts = pc.replace_substring(texts, character, spelt)
    return texts


def _listed(lists: pa.Array, items: pa.Array, brackets: str) -> pa.Array:
    offsets = np.append(0, np.cumsum(pc.list_value_length(lists).fill_null(0), dtype=np.int64))
    own = pa.LargeListArray.from_arrays(offsets, items, mask=lists.is_null())
    return _glued(brackets[0], pc.binary_join(own, pa.scalar(",", _TEXT)), brackets[1])


def _scalar(value: Any, kind: pa.DataType) -> str:
    if pa.types.is_floating(kind):
        return _as_java(np.float32(value) if kind == pa.float32() else np.float64(value))
    if isinstance(value, bytes):
        return f'"{base64.b64encode(value).decode()}"'
    if pa.types.is_timestamp(kind):
        return f'"{value.isoformat(timespec="milliseconds").replace("+00:00", "Z")}"'
    return str(value) if isinstance(value, Decimal) else f'"{value}"'


def _as_java(number: np.floating) -> str:
    if not math.isfinite(number):
        return {"nan": '"NaN"', "inf": '"Infinity"', "-inf": '"-Infinity"'}[str(number)]
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return np.format_float_positional(number, trim="0")
    digits, _, exponent = np.format_float_scientific(number, trim="0").partition("e")
    return f"{digits}E{int(exponent)}"
