"""Text to terms, the same for training and for inference. Needs neither Spark nor Numba."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits

# Persian and Indic spelling puts the two zero-width joiners inside words.
_BETWEEN_WORDS = r"[^\pL\pM\pN\x{200C}\x{200D}]+"
# One character is a word in Chinese, Japanese or Korean, but only an initial in these alphabets.
_ONE_LETTER = r"^[\p{Latin}\p{Greek}\p{Cyrillic}]$"

DROP_REASONS = ("stop_words", "numbers", "single_letters", "overlong_words")


class Words(NamedTuple):
    """Token ``i`` is ``dictionary[terms[i]]``, in text number ``texts[i]``, in reading order."""

    texts: np.ndarray
    terms: np.ndarray
    dictionary: pa.Array
    dropped: np.ndarray  # tokens left out, by DROP_REASONS


@dataclass(frozen=True)
class Tokenizer:
    """A word is a run of letters, marks and digits in any script, composed and in lower case."""

    stop_words: tuple[str, ...] = ()
    keep_numbers: bool = False

    @classmethod
    def with_stop_list(cls, entries: Iterable[str], keep_numbers: bool) -> "Tokenizer":
        """Entries are split as text is, so "didn't" stops both "didn" and "t"."""
        words = _words(pa.array(list(entries), pa.string())).flatten().to_pylist()
        return cls(tuple(sorted(set(words) - {""})), keep_numbers)

    def split(self, texts: pa.Array) -> Words:
        # Splitting at spaces is cheap. All that is slow is then done once per distinct chunk.
        chunks = pc.ascii_split_whitespace(texts)
        distinct = chunks.flatten().dictionary_encode()
        words = _words(distinct.dictionary)
        encoded = words.flatten().dictionary_encode()
        by_chunk = pa.ListArray.from_arrays(words.offsets, encoded.indices).take(distinct.indices)
        terms = by_chunk.flatten().to_numpy()
        owners = pc.list_parent_indices(chunks).take(pc.list_parent_indices(by_chunk)).to_numpy()

        reasons = self._reasons(encoded.dictionary)[terms]
        kept = reasons == 0
        dropped = np.bincount(reasons, minlength=len(DROP_REASONS) + 2)[2:]
        return Words(owners[kept], terms[kept], encoded.dictionary, dropped)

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


def _words(chunks: pa.Array) -> pa.ListArray:
    return pc.split_pattern_regex(pc.utf8_lower(pc.utf8_normalize(chunks, "NFC")), _BETWEEN_WORDS)
