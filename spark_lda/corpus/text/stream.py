"""The tokens of some texts in reading order, as the tokeniser's steps pass them on."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import ranges


@dataclass
class Stream:
    """Words and the breaks between them, such as punctuation, as in ``splitting.Pieces``."""

    texts: np.ndarray
    terms: np.ndarray
    dictionary: pa.Array
    starts: np.ndarray
    lengths: np.ndarray
    tallies: Counter[str]
    is_given: bool = False  # as tokens, and not as running text
    languages: np.ndarray | None = (
        None  # each text's place among the tokeniser's, if it has several
    )

    def respell(self, words: pa.Array) -> None:
        """Replace the dictionary with one that may repeat a word."""
        encoded = words.dictionary_encode()
        self.terms, self.dictionary = encoded.indices.to_numpy()[self.terms], encoded.dictionary

    def overwrite(self, tokens: np.ndarray, words: pa.Array, numbers: np.ndarray | int = 0) -> None:
        """Make each of these tokens ``words[numbers]``."""
        self.terms = self.terms.copy()
        self.terms[tokens] = len(self.dictionary) + numbers
        self.respell(pa.concat_arrays([self.dictionary, words]))

    def without_breaks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places, the terms and the texts of the tokens that are not empty."""
        is_filled = pc.binary_length(self.dictionary).to_numpy() > 0
        if is_filled.all():
            return np.arange(len(self.terms), dtype=np.int32), self.terms, self.texts
        tokens = np.flatnonzero(is_filled.take(self.terms))
        return tokens, self.terms.take(tokens), self.texts.take(tokens)

    def blank(self, tokens: np.ndarray, firsts: np.ndarray, sizes: np.ndarray, reason: str) -> None:
        """Make breaks of the runs of ``sizes`` that start at ``firsts`` among these tokens."""
        if len(covered := tokens[np.unique(ranges(firsts, sizes))]):
            self.overwrite(covered, pa.array([""]))
        self.tallies[reason] += len(covered)


def of_tokens(lists: pa.ListArray, with_starts: bool) -> Stream:
    encoded = lists.flatten().dictionary_encode()
    owners, terms = pc.list_parent_indices(lists).to_numpy(), encoded.indices.to_numpy()
    places = (
        ranges(np.zeros(len(lists), int), np.bincount(owners, minlength=len(lists)))
        if with_starts
        else owners[:0]
    )
    return Stream(owners, terms, encoded.dictionary, places, np.ones_like(places), Counter(), True)
