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
        """With every token in topic 0."""
        offsets, kept = bags.token_offsets(), bags.counts > 0
        terms, copies = (np.pad(own[kept], (0, LOOK_AHEAD)) for own in (bags.terms, bags.counts))
        return cls(offsets, terms, copies, np.zeros(offsets[-1], np.uint16))

    def split(self, document: int) -> tuple["Tokens", "Tokens"]:
        """Views of the documents before this one, and of the rest. Tokens keep their numbers."""
        end = self.offsets[document]
        pairs = np.searchsorted(np.cumsum(self.copies[:-LOOK_AHEAD][:end]), end, "right")
        rest = Tokens(self.offsets[document:], self.terms[pairs:], self.copies[pairs:], self.topics)
        return self._replace(offsets=self.offsets[: document + 1]), rest
