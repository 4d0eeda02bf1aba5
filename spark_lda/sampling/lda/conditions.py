"""What is known of a shard's documents beside their terms: languages, links and embeddings.

Linked documents share one mix, and each language has totals of its own (Mimno et al. 2009). The
kernels know nothing of either. They sample one language at a time, and the topics of a link's
tokens in the other languages join the document's prior. That is the same conditional.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spark_lda.arrays import ranges
from spark_lda.sampling.lda import directions
from spark_lda.sampling.lda.directions import Affinities
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.tokens import Tokens
from spark_lda.sampling.primitives.jit import kernel

_CELLS_AT_ONCE = 2**19  # of documents' priors


class Conditions(NamedTuple):
    """Each has a row for each document. A language's are together, and a link's within those."""

    languages: np.ndarray | None = None  # numbers, which ascend
    links: np.ndarray | None = None  # numbers from 0; a document with no link has its own
    vectors: np.ndarray | None = None  # as in ``directions``

    def prior_vectors(self) -> np.ndarray | None:
        """A link has one prior, so its documents all have the mean of their vectors."""
        if self.vectors is None or self.links is None:
            return self.vectors
        sums = self._members() @ self.vectors.astype(np.int64)
        return directions.quantized(sums).astype(np.int8)[self.links]

    def _members(self) -> sparse.csr_array:
        assert self.links is not None
        cells = (self.links, np.arange(len(self.links)))
        return sparse.csr_array((np.ones(len(self.links), np.int64), cells))

    def link_counts(
        self, offsets: np.ndarray, snapshots: Sequence[np.ndarray], topics: int
    ) -> sparse.csr_array | None:
        """For each document, its link's n_dk averaged over the snapshots; or None with no links."""
        if self.links is None:
            return None
        members, shape = self._members(), (len(offsets) - 1, topics)
        each = (sparse.csr_array((np.ones(len(own)), own, offsets), shape) for own in snapshots)
        return sparse.csr_array(sum(members @ counts for counts in each) / len(snapshots))[
            self.links
        ]


class Versions:
    """A shard's documents as the kernels see them. A *version* is all of a link in one language."""

    def __init__(self, tokens: Tokens, conditions: Conditions, topics: int) -> None:
        documents, (languages, links, _) = len(tokens.offsets) - 1, conditions
        languages = np.zeros(documents, np.int64) if languages is None else languages
        self.firsts = np.arange(documents + 1)  # each one's first document, and then the end
        if links is not None:
            is_new = (np.diff(links, prepend=-1) != 0) | (np.diff(languages, prepend=-1) != 0)
            self.firsts = np.append(np.flatnonzero(is_new), documents)
        firsts, vectors = self.firsts[:-1], conditions.prior_vectors()
        self._tokens, self._topics = tokens._replace(offsets=tokens.offsets[self.firsts]), topics
        self._languages, self._links = languages[firsts], None if links is None else links[firsts]
        self._vectors = vectors if vectors is None or links is None else vectors[firsts]
        if self._links is not None:
            self._by_link = np.argsort(self._links, kind="stable")
            self._link_offsets = np.append(0, np.cumsum(np.bincount(self._links)))
        self._weighed: tuple[Priors, Affinities] | None = None

    def runs(self) -> Iterator[tuple[int, slice]]:
        """(language, versions), few enough at a time that each can have a row of alpha."""
        count, size = len(self._languages), max(1, _CELLS_AT_ONCE // self._topics)
        changes = np.flatnonzero(np.diff(self._languages)) + 1
        for first, last in pairwise(sorted({*range(0, count, size), *changes.tolist(), count})):
            yield int(self._languages[first]), slice(first, last)

    def alpha(self, model: Priors, versions: slice) -> np.ndarray:
        """The priors of one of the ``runs``, as ``document_priors`` says, given the topics now."""
        affinities = self._affinities(model)
        rows = affinities.rows(versions) if affinities else model.alpha[None]
        if self._links is None:
            return rows
        shape = (versions.stop - versions.start, self._topics)
        rows = np.array(np.broadcast_to(rows, shape), np.float32, order="C")
        members = (self._links, self._link_offsets, self._by_link)
        _add_other_versions(self._tokens, *members, versions.start, rows)
        return rows

    def by_link(self) -> Tokens:
        """The tokens' topics with a document for each link. Its ``terms`` mean nothing."""
        if self._links is None:
            return self._tokens
        starts = self._tokens.offsets[self._by_link]
        lengths = self._tokens.offsets[self._by_link + 1] - starts
        offsets = np.append(0, np.cumsum(lengths))[self._link_offsets]
        topics = self._tokens.topics[ranges(starts, lengths)]
        return self._tokens._replace(offsets=offsets, topics=topics)

    def tally(self, model: Priors) -> np.ndarray:
        """``directions.tally``, or nothing if there are no vectors."""
        if self._vectors is None:
            return np.zeros(0, np.int64)
        tokens = (self._tokens.offsets, self._tokens.topics)
        return directions.tally(self._vectors, *tokens, self._topics, self._affinities(model))

    def _affinities(self, model: Priors) -> Affinities | None:
        """They are kept until the priors are next learned."""
        if self._vectors is None or model.directions is None:
            return None
        last = self._weighed[0] if self._weighed else None
        if not (last and last.directions is model.directions and last.alpha is model.alpha):
            self._weighed = model, Affinities.of(model.directions, self._vectors, model.alpha)
        assert self._weighed is not None
        return self._weighed[1]


@kernel
def _add_other_versions(
    tokens: Tokens,
    links: np.ndarray,
    link_offsets: np.ndarray,
    by_link: np.ndarray,
    first: int,
    rows: np.ndarray,
) -> None:
    """Add to row i the n_dk of the other versions of the link that version ``first`` + i is in."""
    for row in range(len(rows)):
        link = links[first + row]
        for other in by_link[link_offsets[link] : link_offsets[link + 1]]:
            if other != first + row:
                for token in range(tokens.offsets[other], tokens.offsets[other + 1]):
                    rows[row, tokens.topics[token]] += 1
