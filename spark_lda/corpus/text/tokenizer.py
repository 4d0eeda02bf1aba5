"""Text to terms, the same for training and for inference. Needs neither Spark nor Numba."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits

# Persian and Indic spelling puts the two zero-width joiners inside words.
_BETWEEN_WORDS = r"[^\pL\pM\pN\x{200C}\x{200D}]"
_ASCII_TO_SPACES = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256))
# One character is a word in Chinese, Japanese or Korean, but only an initial in these alphabets.
_ONE_LETTER = r"^[\p{Latin}\p{Greek}\p{Cyrillic}]$"
# Far longer than a word, in scripts that are written with no spaces.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]{7}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{20}"

DROP_REASONS = ("stop_words", "numbers", "single_letters", "overlong_words")


class Words(NamedTuple):
    """Token ``i`` is ``dictionary[terms[i]]``, in text number ``texts[i]``, in reading order."""

    texts: np.ndarray
    terms: np.ndarray
    dictionary: pa.Array
    dropped: np.ndarray  # tokens left out, by DROP_REASONS
    unspaced: int  # tokens that look like several words run together


class Located(NamedTuple):
    """Every word, stop words too, with its place: in code points, or in an array of tokens."""

    texts: np.ndarray
    terms: np.ndarray
    dictionary: pa.Array
    is_content: np.ndarray  # by dictionary entry: whether ``split`` would keep it
    positions: np.ndarray
    lengths: np.ndarray


@dataclass(frozen=True)
class Tokenizer:
    """A word is a run of letters, marks and digits in any script, composed and in lower case."""

    stop_words: tuple[str, ...] = ()
    keep_numbers: bool = False

    @classmethod
    def with_stop_list(cls, entries: Iterable[str], keep_numbers: bool) -> "Tokenizer":
        """Entries are split as text is, so "didn't" stops both "didn" and "t"."""
        words = normalized(_pieces(pa.array(list(entries), pa.string())).flatten()).to_pylist()
        return cls(tuple(sorted(set(words) - {""})), keep_numbers)

    @classmethod
    def read(cls, facts: dict[str, Any]) -> "Tokenizer":
        """From a manifest."""
        return cls(tuple(facts["stop_words"]), facts["keep_numbers"])

    def digest(self) -> str:
        """Changes when a stop list does, though its file keeps its name."""
        return hashlib.sha256(repr(self.stop_words).encode()).hexdigest()[:16]

    def split(self, texts: pa.Array) -> Words:
        owners, places, pieces = _scan(pc.ascii_split_whitespace(texts))
        encoded = normalized(pieces).dictionary_encode()
        terms = encoded.indices.to_numpy()[places]
        reasons = self._reasons(encoded.dictionary)[terms]
        kept = reasons == 0
        dropped = np.bincount(reasons, minlength=len(DROP_REASONS) + 2)[2:]
        is_run = pc.match_substring_regex(encoded.dictionary, _UNSPACED)
        unspaced = is_run.true_count and is_run.take(terms).true_count
        return Words(owners[kept], terms[kept], encoded.dictionary, dropped, unspaced)

    def locate(self, table: pa.Table) -> Located:
        """The words of a table's ``text``, or its ``tokens`` as they are."""
        if "tokens" in table.column_names:
            lists = table["tokens"].combine_chunks()
            encoded = lists.flatten().dictionary_encode()
            owners, terms = pc.list_parent_indices(lists).to_numpy(), encoded.indices.to_numpy()
            places = np.arange(len(owners)) - np.searchsorted(owners, owners)
            every = np.ones(len(encoded.dictionary), bool)
            return Located(owners, terms, encoded.dictionary, every, places, np.ones_like(places))
        owners, places, pieces = _scan(pc.split_pattern(table["text"].combine_chunks(), " "))
        encoded = normalized(pieces).dictionary_encode()
        terms, lengths = (
            encoded.indices.to_numpy()[places],
            pc.utf8_length(pieces).to_numpy()[places],
        )
        # Exactly one character stands between two pieces.
        starts = np.cumsum(lengths + 1, dtype=np.int64) - lengths - 1
        starts -= starts[np.searchsorted(owners, np.arange(len(table)))][owners]
        reasons = self._reasons(encoded.dictionary)
        kept = (reasons != 1)[terms]
        return Located(
            owners[kept], terms[kept], encoded.dictionary, reasons == 0, starts[kept], lengths[kept]
        )

    def _reasons(self, words: pa.Array) -> np.ndarray:
        """0 to keep a word, 1 where it is no word, or 2 plus its place in DROP_REASONS."""
        has_letter = pc.match_substring_regex(words, r"\pL")
        tests = [
            pc.invert(pc.match_substring_regex(words, r"[\pL\pN]")),
            pc.is_in(words, pa.array(self.stop_words, words.type)),
            pc.and_(pc.invert(has_letter), not self.keep_numbers),
            pc.match_substring_regex(words, _ONE_LETTER),
            pc.greater(pc.utf8_length(words), limits.TERM_CHARACTERS),
        ]
        masks = [test.to_numpy(zero_copy_only=False) for test in tests]
        return np.select(masks, range(1, len(tests) + 1)).astype(np.int8)


def normalized(words: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_normalize(words, "NFC"))


def _pieces(chunks: pa.Array) -> pa.ListArray:
    """Each string, split at every character that is no part of a word."""
    # A table of bytes does for ASCII what the expression does, in a fraction of the time.
    validity, offsets, data = chunks.buffers()
    data = pa.py_buffer((data.to_pybytes() if data else b"").translate(_ASCII_TO_SPACES))
    spaced = pa.Array.from_buffers(
        chunks.type, len(chunks), [validity, offsets, data], offset=chunks.offset
    )
    is_other = pc.invert(pc.string_is_ascii(spaced))
    others = pc.replace_substring_regex(spaced.filter(is_other), _BETWEEN_WORDS, " ")
    return pc.split_pattern(pc.replace_with_mask(spaced, is_other, others), " ")


def _scan(chunks: pa.ListArray) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """(text, place) for each piece in reading order, and the pieces at those places.

    Splitting at spaces is cheap. All that is slow is then done once for each distinct chunk.
    """
    distinct = chunks.flatten().dictionary_encode()
    pieces = _pieces(distinct.dictionary)
    places = np.arange(len(pieces.values), dtype=np.int32)
    by_chunk = pa.ListArray.from_arrays(pieces.offsets, places).take(distinct.indices)
    owners = pc.list_parent_indices(chunks).take(pc.list_parent_indices(by_chunk))
    return owners.to_numpy(), by_chunk.flatten().to_numpy(), pieces.values
