"""Which tokens are function words, in a corpus that is not all English.

*Die* and *war* are function words in German and subjects in English, so the word alone cannot say.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.text import languages
from spark_lda.corpus.text.stream import Stream

SURE = 0.5  # The detector is believed from this probability.
STOPPED = "\ufdef"  # a noncharacter, which marks a token as a function word
_NEAR = 8  # words on each side


def mark(
    stream: Stream,
    tokens: np.ndarray,
    codes: Sequence[str],
    stop_lists: Sequence[str],
    texts: pa.Array,
    column: pa.Array | None,
) -> None:
    """Put STOPPED before the function words among these ``tokens``, and tally the languages.

    ``codes`` are the corpus's, commonest first. ``stop_lists`` has theirs, and may have one more.
    """
    is_listed = listed(stop_lists, stream.dictionary)
    words = (is_listed, stream.texts[tokens], stream.terms[tokens])
    places = np.zeros(len(texts), int)
    if len(codes) > 1:
        places = of_texts(codes, texts, column, hits(*words, len(texts))[: len(codes)])
    stream.languages = places
    tokens = tokens[_function_words(*words, places)]
    if len(codes) == 1:  # Its own are the tokeniser's stop words, and need no mark.
        tokens = tokens[~is_listed[0, stream.terms[tokens]]]
    used, numbers = np.unique(stream.terms[tokens], return_inverse=True)
    marked = pc.binary_join_element_wise(STOPPED, stream.dictionary.take(used), "")
    stream.overwrite(tokens, marked, numbers)
    for code, count in zip(codes, np.bincount(places).tolist(), strict=False):
        stream.tallies[f"language:{code}"] += count


def listed(stop_lists: Sequence[str], dictionary: pa.Array) -> np.ndarray:
    """bool (lists, words). Each list has spaces between its words."""
    lists = (pa.array(words.split(), pa.string()) for words in stop_lists)
    return np.array([np.asarray(pc.is_in(dictionary, words)) for words in lists])


def hits(is_listed: np.ndarray, owners: np.ndarray, terms: np.ndarray, texts: int) -> np.ndarray:
    """(lists, texts): how many of a text's tokens each list has."""
    return np.array([np.bincount(owners[own[terms]], minlength=texts) for own in is_listed])


def of_texts(
    codes: Sequence[str], texts: pa.Array, column: pa.Array | None, votes: np.ndarray
) -> np.ndarray:
    """Each text's place in ``codes``.

    The user's ``column`` decides, or else the detector. Where that is unsure, as on a short text,
    the language with the most ``votes`` wins, and a tie goes to the commoner one.
    """
    places = np.full(len(texts), -1)
    if column is not None:
        places[:] = pc.index_in(languages.stated(column), pa.array(codes)).fill_null(-1)
    [unknown], likeliest = np.nonzero(places < 0), votes.argmax(axis=0)
    for row, (code, chance) in zip(unknown, languages.detected(texts.take(unknown)), strict=True):
        places[row] = codes.index(code) if code in codes and chance >= SURE else likeliest[row]
    return places


def _function_words(
    is_listed: np.ndarray, owners: np.ndarray, terms: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Whether each token is one. ``places`` has the language of each of its ``owners``.

    A document may quote another language, or be wrongly marked. So a word of another list is one
    too, where the words around it have more of that list than of the document's own, or where a
    whole stretch has none of its own.
    """
    own = places[owners]
    is_own = is_listed[own, terms]
    [foreign] = np.nonzero(np.take(is_listed.any(axis=0), terms) & ~is_own)
    firsts = np.maximum(foreign - _NEAR, np.searchsorted(owners, owners[foreign]))
    ends = np.minimum(foreign + _NEAR + 1, np.searchsorted(owners, owners[foreign], "right"))

    def around(marks: np.ndarray) -> np.ndarray:
        sums = np.append(0, np.cumsum(marks, dtype=np.int32))
        return np.asarray(sums[ends] - sums[firsts] - marks[foreign])

    found, is_stretch = is_own.copy(), ends - firsts > _NEAR
    for words in is_listed:
        is_its = words[terms]
        at_home, abroad = around(is_own & ~is_its), around(is_its & ~is_own)
        found[foreign] |= is_its[foreign] & ((abroad > at_home) | is_stretch & (at_home == 0))
    return np.asarray(found)
