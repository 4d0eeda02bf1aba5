"""The objects in a file of JSON, with their numbers as they were written."""

import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from spark_lda.corpus.reading.shapes import Problem
from spark_lda.errors import UsageError


class Number(str):
    """A JSON number, as it was written."""


class Constant(Number):
    """NaN or an infinity, which Python writes although JSON has neither. It is a missing value."""


def as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)}: {as_json(v)}' for k, v in value.items())}}}"
    return value if isinstance(value, Number) else json.dumps(value)


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=Constant)
TOO_DEEP = "its values are nested too deeply to read. Save just the fields that the job needs."
_FILLED = re.compile(r"[^\s\ufeff]")
Objects = Iterator[tuple[int, dict[str, Any]] | Problem]


def _items(name: str, text: str) -> Objects:
    try:
        items = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{name}, line {error.lineno}: {error.msg} at character {error.colno}. The file must "
            "be one JSON array of objects, or have one object a line."
        ) from None
    except RecursionError:
        raise UsageError(f"{name}: {TOO_DEEP}") from None
    for number, item in enumerate(items, 1):
        if isinstance(item, dict):
            yield number, item
        else:
            yield Problem(f"{name}, item {number}: not an object. Give each row named fields.")


def _indented(name: str, text: str) -> Objects:
    """Objects that follow each other, each spread over lines, as jq writes them."""
    line, at = 1, 0
    while start := _FILLED.search(text, at):
        line += text.count("\n", at, start.start())
        try:
            value, at = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise UsageError(
                f"{name}, line {error.lineno}: {error.msg} at character {error.colno}. The file "
                "must be one JSON array of objects, or have one object after another."
            ) from None
        except RecursionError:
            raise UsageError(f"{name}, line {line}: {TOO_DEEP}") from None
        if isinstance(value, dict):
            yield line, value
        else:
            yield Problem(f"{name}, line {line}: not an object. Give each row named fields.")
        line += text.count("\n", start.start(), at)


def _lines(name: str, text: str) -> Objects:
    for line, source in enumerate(io.StringIO(text, newline=None), 1):
        source = source.removeprefix("\ufeff")  # left by joining files end to end
        if not source or source.isspace():
            continue
        try:
            value = _DECODER.decode(source)
        except json.JSONDecodeError as error:
            value = f"{error.msg} at character {error.colno}"
        except RecursionError:
            yield Problem(f"{name}, line {line}: {TOO_DEEP}")
            continue
        else:
            if isinstance(value, dict):
                yield line, value
                continue
            value = "not an object"
        yield Problem(f"{name}, line {line}: {value}. Each line must be one JSON object.")


def reader(text: str) -> tuple[Callable[[str, str], Objects], str]:
    """The function that gives the objects from a file's name and text, and what a place counts."""
    if re.match(r"\s*\[", text):
        return _items, "item"
    return _indented if re.match(r'\s*\{[ \t]*[\r\n]\s*"', text) else _lines, "line"
