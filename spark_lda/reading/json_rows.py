"""The rows of one file of JSON Lines, or of one JSON array of objects."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from spark_lda.errors import UsageError
from spark_lda.reading.shapes import Problem, Records, Shape, carried


class _Number(str):
    """A JSON number, as it was written."""


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)}: {_as_json(v)}' for k, v in value.items())}}}"
    return value if isinstance(value, _Number) else json.dumps(value)


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number)
_Objects = Iterator[tuple[int, dict[str, Any]] | Problem]


def _items(name: str, text: str) -> _Objects:
    try:
        items = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{name}, line {error.lineno}: {error.msg} at character {error.colno}. The file must "
            "be one JSON array of objects, or have one object a line."
        ) from None
    for number, item in enumerate(items, 1):
        if isinstance(item, dict):
            yield number, item
        else:
            yield Problem(f"{name}, item {number}: not an object. Give each row named fields.")


def _lines(name: str, text: str) -> _Objects:
    for line, source in enumerate(io.StringIO(text, newline=None), 1):
        if source.isspace():
            continue
        try:
            value = _DECODER.decode(source)
        except json.JSONDecodeError as error:
            value = f"{error.msg} at character {error.colno}"
        else:
            if isinstance(value, dict):
                yield line, value
                continue
            value = "not an object"
        yield Problem(f"{name}, line {line}: {value}. Each line must be one JSON object.")


def records(name: str, text: str, shape: Shape) -> Records:
    objects, unit = (_items, "item") if re.match(r"\s*\[", text) else (_lines, "line")
    # A first pass for the keys: a count that the first rows lack must not be ignored in the rest.
    keys: dict[str, None] = {}
    for row in objects(name, text):
        keys |= {} if isinstance(row, Problem) else dict.fromkeys(row[1])
    found = list(keys)
    names = {c: found[place] for c, place in shape.locate(found, name).items()} if keys else {}
    own = set(map(carried, range(len(shape.carries))))
    checked = {column: key for column, key in names.items() if column not in own}

    def values(place: int, fields: dict[str, Any]) -> tuple[int, list[Any]] | Problem:
        for column, key in checked.items():
            if key not in fields:
                return Problem(f"{name}, {unit} {place}: there is no {key!r}. Add it.")
            value = fields[key]
            items = value if column == "tokens" and isinstance(value, list) else [value]
            fits = all(item is None or _is_text(item) for item in items)
            if not fits or (column == "tokens" and isinstance(value, str)):
                wanted = "an array of strings" if column == "tokens" else "a string or a number"
                return Problem(f"{name}, {unit} {place}: {key} must be {wanted}, in valid Unicode.")
        own = (fields.get(key) for column, key in names.items() if column not in checked)
        return place, [
            *(fields[key] for key in checked.values()),
            *(value if value is None or _is_text(value) else _as_json(value) for value in own),
        ]

    rows = (r if isinstance(r, Problem) else values(*r) for r in objects(name, text))
    return Records(found, list(names), rows, unit)


def _is_text(value: Any) -> bool:
    try:
        value.encode()  # JSON can spell half of a surrogate pair, which no encoding holds.
    except (AttributeError, UnicodeEncodeError):
        return False
    return True
