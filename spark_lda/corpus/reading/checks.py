"""Check a table's values and bring them to one type per column. A bad row never becomes a null."""

import functools
import unicodedata
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from spark_lda import limits
from spark_lda.corpus.reading import vector_cells
from spark_lda.corpus.reading.shapes import Problem, Shape
from spark_lda.corpus.text import languages, spelling
from spark_lda.corpus.text.rewriting import bytes_of
from spark_lda.errors import UsageError

EXAMPLES = 5
_BYTES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
# BERT's marks, then those of GPT-2 and SentencePiece.
_WORD_PIECE = r"^(\[CLS\]$|\[SEP\]$|##\pL|Ġ[a-z]|▁)"
# By first byte. The pattern takes ten times as long to rule a token out.
_STARTS_A_PIECE = np.isin(np.arange(256), [mark.encode()[0] for mark in "[#Ġ▁"])

ADVICE = "Count code points from 0, not tokens or bytes, and end after the word's last one."
_WORD = r"[\p{L}\p{M}\p{N}]"
# Scripts with capitals put spaces between their words. Others have none, or attach particles.
_CASED = r"[\p{Lu}\p{Ll}]"
_INSIDE_A_WORD = regex.compile(rf"(?<={_CASED}\p{{M}}*){_CASED}")
_STEM = 3  # letters that a form shares with its lemma, where a suffix is left outside the span
_ALIKE = 0.4  # A larger share of two words' letters is in common for eat and ate.
# These have forms that are nothing like them, and are in no stop list.
_IRREGULAR = """
    good well bad ill far little person gut gern bon bien mauvais aller bueno malo ir bom mau andare
    buono goed god bra хорошии\u0306 плохои\u0306 идти человек ребе\u0308нок ребенок год
""".split()  # noqa: SIM905

# The rows that break a rule, and what to say of such a value.
Faults = list[tuple[pa.Array, str]]


def check(
    table: pa.Table, shape: Shape, place: Callable[[int], str]
) -> Iterator[pa.Table | Problem]:
    """The problems of the bad rows, then a table of the good ones. ``place`` describes a row."""
    bad = np.zeros(table.num_rows, bool)
    columns = {}
    checks = _CHECKS | {"embedding": lambda own: vector_cells.checked(own, shape.dimensions)}

    def problems(name: str, given: pa.Array, faults: Faults) -> Iterator[Problem]:
        for broken, reason in faults:
            rows = np.flatnonzero(broken.fill_null(False).to_numpy(zero_copy_only=False) & ~bad)
            bad[rows] = True
            for number, row in enumerate(rows[:EXAMPLES]):
                said = reason.format(repr(given[row].as_py())[:60]) if "{}" in reason else reason
                others = max(0, len(rows) - EXAMPLES) if number == 0 else 0
                yield Problem(f"{place(row)}: {name[:60]} {said}", 1 + others)

    for column in table.column_names:
        chunks = table[column]  # Combining would copy even a single one, however long its text.
        given = columns[column] = (
            chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        )
        if column not in checks:
            continue
        given, faults = _readable(given)
        columns[column], further = checks[column](given)
        faults += further
        faults += _span(columns) if column == "end" else []
        yield from problems(shape.name_of(column), given, faults)
    if "end" in columns:
        yield from problems("the span", *_stray_spans(columns, bad))
    if "tokens" in columns and not shape.insists_on_tokens:
        _refuse_word_pieces(columns["tokens"], place)
    checked = pa.table(columns)
    yield checked.filter(~bad) if bad.any() else checked


def _readable(values: pa.Array) -> tuple[pa.Array, Faults]:
    """The values, with nulls for those that are not UTF-8, which nothing further could handle."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    is_list = hasattr(values.type, "value_type")
    items = values.flatten() if is_list else values
    if items.type not in _BYTES and not pa.types.is_fixed_size_binary(items.type):
        return values, []
    raw = items.cast(pa.large_binary())
    try:
        raw.cast(pa.large_string())
    except pa.ArrowInvalid:
        broken = np.array([not _is_utf8(item or b"") for item in raw.to_pylist()])
        if is_list:
            broken = _owners(values, pa.array(broken))
        kept = values.take(pa.array(np.arange(len(values)), mask=broken))
        return kept, [(pa.array(broken), "is not valid UTF-8. Write it again as UTF-8 text.")]
    return values, []


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _owners(lists: pa.Array, marked: pa.Array) -> np.ndarray:
    """Whether each list holds one of the marked items, which are in the order of ``flatten``."""
    if not marked.true_count:
        return np.zeros(len(lists), bool)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    items = np.flatnonzero(marked.fill_null(False).to_numpy(zero_copy_only=False))
    owners = np.searchsorted(np.cumsum(lengths), items, side="right")
    return np.bincount(owners, minlength=len(lists)) > 0


def _finite(values: pa.Array) -> pa.Array:
    """With nulls for NaN and infinity. pandas keeps a missing value as NaN."""
    if not pa.types.is_floating(values.type):
        return values
    numbers = values.to_numpy(zero_copy_only=False)
    return pa.array(numbers, mask=~np.isfinite(numbers))


def _missing(values: pa.Array) -> tuple[pa.Array, str]:
    missing = values.is_null()
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        missing = pc.or_kleene(missing, pc.equal(pc.utf8_trim_whitespace(values), ""))
    return missing, "is empty. Fill it in."


def _id(values: pa.Array) -> tuple[pa.Array, Faults]:
    ids = _finite(values)
    return ids, [_missing(ids)]


def _term(values: pa.Array) -> tuple[pa.Array, Faults]:
    terms = _finite(values).cast(pa.string())
    too_long = pc.greater(pc.utf8_length(terms), limits.TERM_CHARACTERS)
    reason = f"is longer than the limit of {limits.TERM_CHARACTERS:,} characters. Shorten it."
    return terms, [_missing(terms), (too_long, reason)]


def _name(values: pa.Array) -> tuple[pa.Array, Faults]:
    """Names that look the same are the same, whatever spaces and accents they were typed with."""
    return _term(spelling.tidied(_finite(values).cast(pa.string())))


def _text(values: pa.Array) -> tuple[pa.Array, Faults]:
    texts = _finite(values).cast(pa.string()).fill_null("")
    too_long = pc.greater(pc.binary_length(texts), limits.TEXT_BYTES)
    reason = f"is longer than the limit of {limits.TEXT_BYTES >> 20} MiB. Split the document."
    return texts, [(too_long, reason)]


def _language(values: pa.Array) -> tuple[pa.Array, Faults]:
    """A language that is missing is detected."""
    return _finite(values).cast(pa.string()), []


def _link(values: pa.Array) -> tuple[pa.Array, Faults]:
    """Null for a document that has no link."""
    links = pc.utf8_trim_whitespace(_finite(values).cast(pa.string()))
    return pc.if_else(pc.equal(links, ""), None, links), []


def _tokens(values: pa.Array) -> tuple[pa.Array, Faults]:
    lists = values.cast(pa.list_(pa.string())).fill_null([])
    if pa.types.is_null(values.type):
        return lists, []
    missing, tokens = _owners(values, _finite(values.flatten()).is_null()), lists.flatten()
    lengths = pc.binary_length(tokens)  # Bytes are quicker to count, and no fewer than characters.
    if (pc.max(lengths).as_py() or 0) > limits.TERM_CHARACTERS:
        lengths = pc.utf8_length(tokens)
    too_long = _owners(lists, pc.greater(lengths, limits.TERM_CHARACTERS))
    return lists, [
        (pa.array(missing), "holds a null or NaN. Remove it from the array."),
        (pa.array(too_long), f"holds a token of over {limits.TERM_CHARACTERS:,} characters."),
    ]


def _refuse_word_pieces(lists: pa.Array, place: Callable[[int], str]) -> None:
    """A data set that was made for a language model has its pieces in a column called tokens."""
    tokens = lists.flatten()
    suspects = np.flatnonzero(_STARTS_A_PIECE.take(_first_bytes(tokens)))
    is_piece = pc.match_substring_regex(tokens.take(suspects), _WORD_PIECE)
    if not is_piece.true_count:
        return
    owners = pc.list_parent_indices(lists).take(suspects).filter(is_piece).to_numpy()
    pieces = np.bincount(owners, minlength=len(lists))
    lengths = pc.list_value_length(lists).to_numpy()
    for row in np.flatnonzero((pieces >= 3) & (pieces * 10 >= lengths))[:1]:
        raise UsageError(
            f"{place(row)}: the column 'tokens' holds a language model's word pieces, not words. "
            "Read the text with --text-column text, or the pieces with --tokens-column tokens."
        )


def _first_bytes(strings: pa.StringArray) -> np.ndarray:
    """Of each string. That of an empty one means nothing."""
    offsets, data = bytes_of(strings)
    return data.take(offsets[:-1], mode="clip") if len(data) else np.zeros(len(strings), np.uint8)


def _count(values: pa.Array) -> tuple[pa.Array, Faults]:
    faults = [_missing(values)]
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
        faults.append((pc.is_nan(values), "is NaN, which marks a missing value. Fill it in."))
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


def _stray_spans(columns: dict[str, pa.Array], bad: np.ndarray) -> tuple[pa.Array, Faults]:
    """What each row marks, where that is plainly no use of its target."""
    uses = zip(*(columns[n].to_pylist() for n in ("target", "text", "start", "end")), strict=True)
    strays = [
        None if is_bad or can_be_use(target, text, start, end) else text[start:end]
        for is_bad, (target, text, start, end) in zip(bad, uses, strict=True)
    ]
    marked = pa.array(strays, pa.string())
    return marked, [(marked.is_valid(), f"{{}} is not the row's target. {ADVICE}")]


def can_be_use(target: str, text: str, start: int, end: int) -> bool:
    """Whether a marked span can be a use of its target.

    The language is not known, and a target may be a mere label. So a span is refused only on plain
    evidence: it holds no word, it cuts another word, or the target stands elsewhere in the text.
    """
    span, lemmas = _folded(text[start:end]).strip(), _lemmas(target)
    if any(lemma in span for lemma in lemmas):
        return True
    if not regex.search(_WORD, span):
        return False
    if _INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end):
        return any(span[:_STEM] == own[:_STEM] and not own.startswith(span) for own in lemmas)
    if any(_may_be_form(span, lemma) for lemma in lemmas):
        return True
    text = _folded(text)
    return not any(
        regex.search(rf"(?<!{_CASED}){regex.escape(lemma)}(?!{_CASED})", text)
        and not _is_among_the_commonest(lemma, text)
        for lemma in lemmas
    )


def _folded(text: str) -> str:
    """Accents and Hangul are taken apart, so that a changed ending leaves the rest alike."""
    return unicodedata.normalize("NFKD", text).casefold()


@functools.lru_cache(4096)
def _lemmas(target: str) -> tuple[str, ...]:
    """The words of a target such as hot_dog or bank.n.01, without its tags."""
    first, *rest = regex.findall(f"{_WORD}+", _folded(target)) or [_folded(target)]
    return first, *(word for word in rest if len(word) > 1 and not word.isdecimal())


def _may_be_form(span: str, lemma: str) -> bool:
    return (
        span[0] == lemma[0]
        or SequenceMatcher(None, span, lemma).ratio() > _ALIKE
        or bool(regex.fullmatch(r"[\p{Hiragana}\p{M}]+", span))  # It can spell any Japanese word.
    )


def _is_among_the_commonest(lemma: str, text: str) -> bool:
    """Whether it is a stop word of a language that the text may be in.

    Hardly any other word has a form that is nothing like it, as go has went.
    """
    words = set(regex.findall(f"{_WORD}+", text))
    fits = [(len(words & own), lemma in own) for own in _stop_lists()]
    best = max(fit for fit, _ in fits)
    return lemma in _IRREGULAR or any(has_it and 2 * fit > best for fit, has_it in fits)


@functools.cache
def _stop_lists() -> list[frozenset[str]]:
    return [frozenset(map(_folded, languages.stop_list(own))) for own in languages.CODES.values()]


_CHECKS = {"id": _id, "text": _text, "tokens": _tokens, "count": _count, "term": _term}
_CHECKS |= {"language": _language, "link": _link}
_CHECKS |= dict.fromkeys(
    ("relation", "argument", "subject", "predicate", "object", "target", "label"), _name
)
_CHECKS |= dict.fromkeys(("start", "end"), _count)
