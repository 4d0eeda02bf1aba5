"""The rows of a file of JSON Lines, of indented objects, or of one array of objects.

Arrow parses JSON Lines. Python's parser takes any block that Arrow refuses or would change, and the
other two layouts, which Arrow cannot stream.
"""

import contextlib
import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from spark_lda.corpus.reading import token_cells
from spark_lda.corpus.reading.forms import Form, Record, Rows, filled_lines
from spark_lda.corpus.reading.shapes import NUMBERS, Problem, Shape, carried, plain
from spark_lda.corpus.reading.text_stream import Text, Window, with_line_feeds
from spark_lda.errors import UsageError


class Number(str):
    """A JSON number, as it was written."""


class Constant(Number):
    """NaN or an infinity, which Python writes although JSON has neither. It is a missing value."""


Object = tuple[int, dict[str, Any]] | Problem  # with its place
Path = tuple[str, ...]  # the keys that lead to a field
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=Constant)
_TOO_DEEP = "its values are nested too deeply to read. Save just the fields that the job needs."
_FILLED = re.compile(r"[^\s\ufeff]")  # Files that were joined keep their byte-order marks.
_LONGEST_WORD = 16  # A fault so near the end of what was read may only be a word cut short.
_ABSENT = object()


def _on_line(name: str, line: int, source: str) -> Object:
    try:
        value = _DECODER.decode(source.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at character {error.colno}"
    except RecursionError:
        return Problem(f"{name}, line {line}: {_TOO_DEEP}")
    else:
        if isinstance(value, dict):
            return line, value
        fault = "not an object"
    return Problem(f"{name}, line {line}: {fault}. Each line must be one JSON object.")


def _on_lines(name: str, first_line: int, block: str) -> Iterator[Object]:
    for line, source in enumerate(with_line_feeds(block).split("\n"), first_line):
        if _FILLED.search(source):
            yield _on_line(name, line, source)


class _Scanner:
    """Takes values from a text one by one, and holds little more than the present one."""

    def __init__(self, text: Text) -> None:
        self._name, self._window, self._at = text.name, Window(text), 0
        self.line, self._column = 1, 1  # of ``_at``
        self.blocks_read = 0

    def _move_to(self, place: int) -> None:
        held = self._window.held
        if ends := held.count("\n", self._at, place):
            self.line, self._column = self.line + ends, place - held.rfind("\n", self._at, place)
        else:
            self._column += place - self._at
        self._at = place

    def _read_on(self) -> bool:
        self._window.take(self._at)
        self._at, has_more = 0, self._window.extend()
        self.blocks_read += has_more
        return has_more

    def peek(self) -> str:
        """Moves to the next character that is no space, and returns it; or at the end, nothing."""
        while not (found := _FILLED.search(self._window.held, self._at)):
            self._move_to(len(self._window.held))
            if not self._read_on():
                return ""
        self._move_to(found.start())
        return found[0]

    def takes(self, mark: str) -> bool:
        if is_next := self.peek() == mark:
            self._move_to(self._at + 1)
        return is_next

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window.held, self._at)
                fault = ""
            except json.JSONDecodeError as error:
                fault, end = error.msg, error.pos
            except RecursionError:
                raise UsageError(f"{self._name}, line {self.line}: {_TOO_DEEP}") from None
            length, left = end - self._at, len(self._window.held) - end
            if not ((fault.startswith("Unterminated") or left < _LONGEST_WORD) and self._read_on()):
                self._move_to(min(self._at + length, len(self._window.held) - 1))
                if fault:
                    raise self.refusal(fault)
                return value

    def refusal(self, fault: str) -> UsageError:
        return UsageError(
            f"{self._name}, line {self.line}: {fault} at character {self._column}. The file must "
            "be one JSON array of objects, or have one object after another."
        )

    def items(self) -> Iterator[tuple[int, Any]]:
        """Those of an array, numbered from 1."""
        self.takes("[")
        for number in itertools.count(1):
            if self.takes("]"):
                break
            if number > 1 and not self.takes(","):
                raise self.refusal("Expecting ',' delimiter")
            self.peek()
            yield number, self.value()
        if self.peek():
            raise self.refusal("Extra data")

    def values(self) -> Iterator[tuple[int, Any]]:
        """Those that follow each other, as jq writes them, with their lines."""
        while self.peek():
            yield self.line, self.value()


def _streamed(text: Text, unit: str) -> Iterator[list[Object]]:
    """The objects in each block of an array, or of indented objects."""
    scanner, fault = _Scanner(text), "not an object. Give each row named fields."
    values = scanner.items() if unit == "item" else scanner.values()
    for _, block in itertools.groupby(values, lambda _: scanner.blocks_read):
        yield [
            (n, value) if isinstance(value, dict) else Problem(f"{text.name}, {unit} {n}: {fault}")
            for n, value in block
        ]


def _fields(objects: Iterable[Object]) -> Iterator[dict[str, Any]]:
    return (row[1] for row in objects if not isinstance(row, Problem))


def _nested(fields: dict[str, Any], wanted: Collection[str], above: Path = ()) -> Iterator[Path]:
    """The paths of the fields, such as ``post.body``, whose plain names are ``wanted``."""
    for key, value in fields.items():
        name = plain(".".join(path := (*above, key)))
        if above and name in wanted:
            yield path
        if isinstance(value, dict) and any(own.startswith(name + "_") for own in wanted):
            yield from _nested(value, wanted, path)


def _at(value: Any, path: Path) -> Any:
    """The field at that path, which is null if it lies under a null."""
    for key in path:
        if value is None or type(value) is Constant:
            return None
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _hint(fields: dict[str, Any]) -> str:
    """How to reach the fields inside an object, for a refusal."""
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            example = f"{key}.{next(iter(value))}"
            return f", with dots for a nested field, as in {example[:60]!r}"
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return f", or if the rows are in {key[:40]!r}, save that array alone"
    return ""


def _tokens_form(values: Iterable[Any]) -> type | None:
    """Whether a field has tokens as lists or in strings, or has something else, such as counts."""
    form = None
    for value in values:
        if isinstance(value, list) and not any(isinstance(v, dict | list) for v in value[:1]):
            return list
        if form is None and type(value) is str and token_cells.may_be_tokens([value]):
            form = str
    return form


def _arrow_type(values: Iterable[Any], is_carried: bool) -> pa.DataType:
    """A type whose values keep their spelling as text. Arrow refuses any other in its place."""
    value = next((v for v in values if v is not None and v is not _ABSENT), "")
    if type(value) is Number:
        return pa.int64()
    return pa.bool_() if is_carried and type(value) is bool else pa.string()


def _struct(types: dict[Path, pa.DataType]) -> pa.StructType:
    return pa.struct(
        {
            key: types.get((key,)) or _struct({p[1:]: t for p, t in types.items() if p[0] == key})
            for key, *_ in types
        }
    )


class JsonRows(Form):
    def __init__(self, text: Text, shape: Shape) -> None:
        self.name = name = text.name
        is_array = bool(re.match(r"\s*\[", text.head))
        self.unit = "item" if is_array else "line"
        self.can_be_cut = not (is_array or re.match(r'\s*\{[ \t]*[\r\n]\s*"', text.head))
        sample = self._sample(text)
        paths: dict[str, Path] = {key: (key,) for fields in sample for key in fields}
        names = [*shape.renamed, *shape.trained]
        if wanted := {plain(own) for _, own in names if "." in own} - set(map(plain, paths)):
            paths |= {".".join(p): p for fields in sample for p in _nested(fields, wanted)}
        self.found = found = list(paths)
        named = (paths[found[place]] for place in shape.positions("language", found))
        if any(isinstance(_at(row, path), list | dict) for path in named for row in sample):
            shape = shape.without_stray_language()
        places = shape.locate(found, name, _hint(sample[0])) if found else {}
        integers = (k for k in found if all(str(row.get(k)).isdecimal() for row in sample))
        self.notices = shape.unused_count(found, integers)
        self._tokens_form, self._idle_tokens = None, None
        if "tokens" in places:
            key = found[places["tokens"]]
            cells = [_at(fields, paths[key]) for fields in sample]
            self._tokens_form = _tokens_form(cells)
            if self._tokens_form is None and shape.without("tokens").fits(found):
                self._idle_tokens, places = paths[key], shape.without("tokens").locate(found, name)
            strings = (cell for cell in cells if type(cell) is str)
            if self._tokens_form is str and (complaint := token_cells.wrong_joint(strings)):
                raise UsageError(f"{name}: the field {key[:60]!r} {complaint}")
        self._carried = {carried(n): paths.get(own, (own,)) for n, own in enumerate(shape.carries)}
        self._checked = {c: paths[found[n]] for c, n in places.items() if c not in self._carried}
        self.columns = [*self._checked, *self._carried]
        # A later row that has one of these shows that the file's start misled.
        known = {column for choice in shape.choices for column in choice}
        telling = {*shape.optional, *known & ({"count"} if "term" in places else {"tokens"})}
        telling.discard("language")  # It is detected where it is not read.
        absent = (c for c in (telling if found else known) if not shape.positions(c, found))
        self._unexpected = sorted(map(shape.name_of, absent))
        self._schema = self._arrow_schema(sample)

    def _sample(self, text: Text) -> list[dict[str, Any]]:
        if self.can_be_cut:
            return list(_fields(_on_lines(text.name, 1, text.opening)))
        return next(filter(None, (list(_fields(own)) for own in _streamed(text, self.unit))), [])

    def _arrow_schema(self, sample: list[dict[str, Any]]) -> pa.Schema:
        paths = [*self._checked.values(), *self._carried.values()]
        paths += [self._idle_tokens] if self._idle_tokens else []
        types = {
            path: _arrow_type(
                (_at(own, path) for own in sample), path not in self._checked.values()
            )
            for path in paths
        }
        if path := self._checked.get("tokens"):
            types[path] = pa.list_(pa.string()) if self._tokens_form is list else pa.string()
        if path := self._checked.get("embedding"):
            types[path] = pa.list_(pa.float64())
        return pa.schema(_struct(types | {(key,): pa.null() for key in self._unexpected}))

    def _objects(self, text: Text) -> Iterator[Iterable[Object]]:
        if self.can_be_cut:
            return (_on_lines(text.name, line, block) for line, block in text.blocks())
        return _streamed(text, self.unit)

    def further_columns(self, text: Text) -> set[str]:
        keys = {key for own in self._objects(text) for fields in _fields(own) for key in fields}
        return keys - set(self.found)

    def count(self, piece: Text, needs_ids: bool) -> int:
        blocks = (block.replace("\ufeff", "") for _, block in piece.blocks())
        return sum(len(filled_lines(block)[1]) for block in blocks) if needs_ids else 0

    def rows(self, text: Text) -> Iterator[Rows]:
        if not self.can_be_cut:
            yield from map(self._by_python, self._objects(text))
            return
        for line, block in text.blocks():
            yield self._by_arrow(line, block) or self._by_python(_on_lines(self.name, line, block))

    def _by_arrow(self, first_line: int, block: str) -> Rows | None:
        """None unless each line is a good row, whose values Arrow gives as they were written."""
        lines, places = filled_lines(block)
        trimmed, content = pc.utf8_trim_whitespace(lines), block.encode()
        are_objects = pc.and_(pc.starts_with(trimmed, "{"), pc.ends_with(trimmed, "}"))
        if not self._checked or are_objects.false_count or not len(lines):
            return None
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowTypeError):
            table = pyarrow.json.read_json(
                pa.BufferReader(content),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1),
                pyarrow.json.ParseOptions(self._schema, unexpected_field_behavior="ignore"),
            )
            table.validate(full=True)  # JSON can spell half of a surrogate pair.
            if len(table) == len(lines) and (values := self._columns_of(table, lines)):
                return Rows(values, lambda row: first_line + places[row], np.arange(len(lines)))
        return None

    def _columns_of(self, table: pa.Table, lines: pa.Array) -> pa.Table | None:
        def field(path: Path) -> pa.Array:
            values = table[path[0]].combine_chunks()
            values = pc.struct_field(values, list(path[1:])) if path[1:] else values
            return values if pa.types.is_list(values.type) else values.cast(pa.string())

        columns = {column: field(path) for column, path in (self._checked | self._carried).items()}
        for column in self._checked:  # Arrow cannot tell a null from a key that is not there.
            for source in lines.filter(columns[column].is_null()).to_pylist():
                if isinstance(self._record(_on_line(self.name, 0, source)), Problem):
                    return None
        if self._idle_tokens and _tokens_form(field(self._idle_tokens).unique().to_pylist()):
            return None
        if "tokens" in columns and self._tokens_form is not list:
            columns["tokens"], faults = token_cells.split_all(columns["tokens"])
            if faults or self._tokens_form is None:
                return None
        return pa.table(columns)

    def _by_python(self, objects: Iterable[Object]) -> Rows:
        return Rows.of(self.columns, map(self._record, objects))

    def _record(self, found: Object) -> Record:
        if isinstance(found, Problem):
            return found
        (place, fields), row = found, list[Any]()
        where = f"{self.name}, {self.unit} {place}"
        for key in self._unexpected:
            if fields.get(key) is not None:
                raise UsageError(
                    f"{where}: this row has {key[:60]!r}, and the file's first rows do not. Give "
                    "it to every row, or to none."
                )
        if self._idle_tokens and _tokens_form([_at(fields, self._idle_tokens)]):
            raise token_cells.late_tokens(self.name)
        if not self._checked:
            return Problem(f"{where}: the object has none of the fields to read. Add them.")
        for column, path in self._checked.items():
            if (cell := _at(fields, path)) is _ABSENT:
                return Problem(f"{where}: there is no {'.'.join(path)[:60]!r}. Add it.")
            try:
                is_tokens = column == "tokens"
                row.append(_tokens(cell, self._tokens_form) if is_tokens else _scalar(column, cell))
            except ValueError as error:
                return Problem(f"{where}: {'.'.join(path)[:60]} {error}")
        try:
            return place, row + [_as_text(_at(fields, path)) for path in self._carried.values()]
        except RecursionError:
            return Problem(f"{where}: {_TOO_DEEP}")


def _scalar(column: str, value: Any) -> str | None:
    if value is None or type(value) is Constant:
        return None
    if type(value) is Number:
        # With a fourth decimal, nobody takes the point in 3.000 for a mark of thousands.
        is_like_thousands = column in NUMBERS and value[-4:-3] == "."
        return value + "0" if is_like_thousands and value[-3:].isdigit() else value
    if _is_text(value):
        return value
    if column == "embedding" and isinstance(value, list):
        return _as_json(value)
    if column == "text" and isinstance(value, list):
        parts: list[Any] = [own.get("text") if isinstance(own, dict) else own for own in value]
        if not all(map(_is_text, parts)):
            raise ValueError(
                "is a list of parts, and one is neither a string nor an object with a 'text'. "
                "Join them into one string."
            )
        return " ".join(parts)
    if isinstance(value, dict):
        raise ValueError(
            "must be a string or a number, not an object. Name a field inside it with a dot, or "
            "save one object for each row (in pandas, orient='records')."
        )
    raise ValueError("must be a string or a number, in valid Unicode.")


def _tokens(value: Any, form: type | None) -> list[str | None] | None:
    if value is None or type(value) is Constant:
        return None
    if form is str and type(value) is str and _is_text(value):
        return list(token_cells.split(value))
    if not isinstance(value, list) or not all(item is None or _is_text(item) for item in value):
        raise ValueError("must be an array of strings, in valid Unicode.")
    return [None if type(item) is Constant else item for item in value]


def _as_text(value: Any) -> str | None:
    """A value that is only passed through."""
    if value is None or value is _ABSENT:
        return None
    return value if _is_text(value) else _as_json(value)


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)}: {_as_json(v)}' for k, v in value.items())}}}"
    return value if isinstance(value, Number) else json.dumps(value)


def _is_text(value: Any) -> bool:
    try:
        value.encode()  # JSON can spell half of a surrogate pair, which no encoding holds.
    except (AttributeError, UnicodeEncodeError):
        return False
    return True
