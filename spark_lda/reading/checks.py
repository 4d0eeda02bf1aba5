"""Check a table's values and bring them to one type per column. A bad row never becomes a null."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.reading.shapes import Problem, Shape

EXAMPLES = 5

# The rows that break a rule, and what to say of such a value.
Faults = list[tuple[pa.Array, str]]


def check(
    table: pa.Table, shape: Shape, place: Callable[[int], str]
) -> Iterator[pa.Table | Problem]:
    """The problems of the bad rows, then a table of the good ones. ``place`` describes a row."""
    bad = np.zeros(table.num_rows, bool)
    columns = {}
    for column in table.column_names:
        given = table[column].combine_chunks()
        columns[column], faults = _CHECKS[column](given) if column in _CHECKS else (given, [])
        faults += _span(columns) if column == "end" else []
        for broken, reason in faults:
            rows = np.flatnonzero(broken.fill_null(False).to_numpy(zero_copy_only=False) & ~bad)
            bad[rows] = True
            for number, row in enumerate(rows[:EXAMPLES]):
                said = reason.format(repr(given[row].as_py())[:60])
                others = max(0, len(rows) - EXAMPLES) if number == 0 else 0
                yield Problem(f"{place(row)}: {shape.name_of(column)} {said}", 1 + others)
    checked = pa.table(columns)
    yield checked.filter(~bad) if bad.any() else checked


def _missing(values: pa.Array) -> tuple[pa.Array, str]:
    missing = values.is_null()
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        missing = pc.or_kleene(missing, pc.equal(pc.utf8_trim_whitespace(values), ""))
    return missing, "is empty. Fill it in."


def _id(values: pa.Array) -> tuple[pa.Array, Faults]:
    return values, [_missing(values)]


def _term(values: pa.Array) -> tuple[pa.Array, Faults]:
    terms = values.cast(pa.string())
    too_long = pc.greater(pc.utf8_length(terms), limits.TERM_CHARACTERS)
    reason = f"is longer than the limit of {limits.TERM_CHARACTERS:,} characters. Shorten it."
    return terms, [_missing(terms), (too_long, reason)]


def _text(values: pa.Array) -> tuple[pa.Array, Faults]:
    texts = values.cast(pa.string()).fill_null("")
    too_long = pc.greater(pc.binary_length(texts), limits.TEXT_BYTES)
    reason = f"is longer than the limit of {limits.TEXT_BYTES >> 20} MiB. Split the document."
    return texts, [(too_long, reason)]


def _tokens(values: pa.Array) -> tuple[pa.Array, Faults]:
    lists = values.cast(pa.list_(pa.string())).fill_null([])
    tokens, owners = lists.flatten(), pc.list_parent_indices(lists)

    def rows_with(broken: pa.Array) -> pa.Array:
        return pa.array(np.bincount(owners.filter(broken), minlength=len(lists)) > 0)

    too_long = pc.greater(pc.utf8_length(tokens), limits.TERM_CHARACTERS)
    return lists, [
        (rows_with(tokens.is_null()), "holds a null. Remove it from the array."),
        (rows_with(too_long), f"holds a token of over {limits.TERM_CHARACTERS:,} characters."),
    ]


def _count(values: pa.Array) -> tuple[pa.Array, Faults]:
    faults = [_missing(values)]
    if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        text = pc.utf8_trim_whitespace(values.cast(pa.string()))
        is_number = pc.match_substring_regex(text, r"^[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?$")
        if not pa.types.is_decimal(values.type):
            grouped = pc.match_substring_regex(text, r"^\d+([.,]\d{3})+$")
            faults.append((grouped, "{} could have decimals or thousands. Write digits alone."))
        faults.append((pc.invert(is_number), "{} is not a number. Write digits alone."))
        values = pc.replace_substring(pc.if_else(is_number, text, "0"), ",", ".")
    numbers = values.cast(pa.float64(), safe=False)
    faults += [
        (pc.less(numbers, 0), "{} is negative. Use a whole number from 0."),
        (pc.not_equal(numbers, pc.floor(numbers)), "{} is not a whole number. Round it."),
        (pc.greater(numbers, limits.COUNT), f"{{}} is past the limit of {limits.COUNT:,}."),
    ]
    return numbers.cast(pa.int64(), safe=False), faults


def _span(columns: dict[str, pa.Array]) -> Faults:
    text, start, end = (columns[name] for name in ("text", "start", "end"))
    return [
        (pc.less_equal(end, start), "{} is not after the start. Mark at least one character."),
        (
            pc.greater(end, pc.utf8_length(text)),
            "{} is outside the text. Count code points from 0.",
        ),
    ]


_CHECKS = {"id": _id, "text": _text, "tokens": _tokens, "count": _count}
_CHECKS |= dict.fromkeys(
    ("relation", "argument", "subject", "predicate", "object", "target", "label", "term"), _term
)
_CHECKS |= dict.fromkeys(("start", "end"), _count)
