"""A shard's tokens, as the sweeps read them."""

from typing import NamedTuple

import numpy as np

from spark_lda.sampling.bags import Bags

LOOK_AHEAD = 16  # spare pairs at the end, so that prefetching needs no test


class Tokens(NamedTuple):
    """A pair is a term in a document. Its copies are neighbouring tokens, each with a topic."""

    offsets: np.ndarray  # int64 (documents + 1,): each document's first token
    terms: np.ndarray  # int32 (pairs + LOOK_AHEAD,)
    copies: np.ndarray  # int32 (pairs + LOOK_AHEAD,): positive, but for the spare ones
    topics: np.ndarray  # uint16 (tokens,)

    @classmethod
    def of(cls, bags: Bags) -> "Tokens":
        """The tokens of bags that have no zero counts, all in topic 0."""
        offsets = bags.token_offsets()
        terms, copies = (np.pad(values, (0, LOOK_AHEAD)) for values in (bags.terms, bags.counts))
        return cls(offsets, terms, copies, np.zeros(offsets[-1], np.uint16))

    def part(self, firsts: np.ndarray, pair: int) -> "Tokens":
        """A view with a document from each of ``firsts`` to the next. They start at ``pair``."""
        offsets = self.offsets[firsts]
        topics = self.topics[offsets[0] : offsets[-1]]
        return Tokens(offsets - offsets[0], self.terms[pair:], self.copies[pair:], topics)

    def split(self, document: int, pair: int) -> tuple["Tokens", "Tokens"]:
        """Views of the documents before ``document``, and of the rest, which start at ``pair``.

        Both share the whole of ``topics``, so tokens keep their numbers.
        """
        rest = Tokens(self.offsets[document:], self.terms[pair:], self.copies[pair:], self.topics)
        return self._replace(offsets=self.offsets[: document + 1]), rest


class Spans(NamedTuple):
    """A run of whole pairs in each document. The arrays are int64 (documents,)."""

    first_term: int  # They have no earlier one.
    pairs: np.ndarray  # the first of each run; empty where every run is a whole document
    starts: np.ndarray  # its first token
    ends: np.ndarray

    @classmethod
    def whole(cls, tokens: Tokens) -> "Spans":
        return cls(0, np.empty(0, np.int64), tokens.offsets[:-1], tokens.offsets[1:])
