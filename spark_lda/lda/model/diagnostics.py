"""How good each topic is: from the topics alone, and from tallies over the documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.arrays import largest_by_row
from spark_lda.lda.model.topic_terms import TopicTerms

if TYPE_CHECKING:  # It loads the compiler.
    from spark_lda.sampling.bags import Bags

TOP = 10  # terms of a topic that coherence and exclusivity look at
COMPARED = 50  # terms by which two topics are compared
DUPLICATE = 0.9  # cosine
EMPTY = 0.01  # of an even share of the tokens
TYPICAL_DOCUMENTS = 5  # in the table ``topics``
EXAMPLES, ALL_EXAMPLES = 20, 10_000  # typical documents to quote: of a topic, and of all, at most
_COPY = 2**-20  # A near-copy's score is multiplied by this, so that it comes after all others.
GROUP = 3  # terms, at least, on each side where a topic falls in two
_EPSILON = 1e-12  # gensim's, so that the coherences can be compared with its
_FIRST, _SECOND = np.triu_indices(TOP)
_ONES = np.array([byte.bit_count() for byte in range(256)], np.uint8)
_count_bits = getattr(np, "bitwise_count", _ONES.take)  # NumPy 1 cannot count bits.


def top_numbers(ranked: TopicTerms) -> np.ndarray:
    """The ids of each topic's TOP terms, as (topics, TOP), with -1 where it has fewer."""
    places = ranked.counts.indptr[:-1, None] + np.arange(TOP)
    is_there = places < ranked.counts.indptr[1:, None]
    return np.where(is_there, ranked.counts.indices[np.where(is_there, places, 0)], -1)


def typical_numbers(ranked: TopicTerms) -> np.ndarray:
    """As ``top_numbers``, for each topic's typical terms."""
    numbers = np.full((len(ranked.typical), TOP), -1)
    for row, own in zip(numbers, ranked.typical, strict=True):
        row[: len(own)] = own[:TOP]
    return numbers


def of_topics(ranked: TopicTerms) -> dict[str, pa.Array]:
    """The columns of ``topics`` that need no documents, from ``TopicTerms.ranked`` counts."""
    top, counts = top_numbers(ranked), ranked.counts
    top_counts = counts.data[np.where(top >= 0, counts.indptr[:-1, None] + np.arange(TOP), 0)]
    shares = (top_counts + ranked.beta) * ranked.scales[:, None] / ranked.summed_chances[top]
    return {
        "exclusivity": _means(shares, top >= 0),
        "duplicate_of": _duplicates(ranked),
        "is_empty": pa.array(ranked.weights * len(top) < EMPTY),
    }


def in_all(topics: pa.Table) -> dict[str, Any]:
    """The metrics that sum up the table ``topics``."""
    return {
        **{name: pc.mean(topics[name]).as_py() for name in ("npmi", "umass", "exclusivity")},
        "duplicate_topics": len(topics["duplicate_of"].drop_null()),
        "empty_topics": pc.sum(topics["is_empty"]).as_py(),
    }


def typicality(shares: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """A share less about its standard error, so that a few words do not make a document typical."""
    return np.asarray(shares * (1 - 1 / np.sqrt(tokens + 1)))


def _means(values: np.ndarray, counted: np.ndarray) -> pa.Array:
    sizes = counted.sum(axis=1)
    return pa.array(
        np.where(counted, values, 0).sum(axis=1) / np.maximum(sizes, 1), mask=sizes == 0
    )


def unit_vectors(ranked: TopicTerms) -> sparse.csr_array:
    """Each topic's COMPARED top terms, as (topics, terms), so that products are cosines."""
    counts = ranked.counts
    cells = [np.arange(start, min(end, start + COMPARED)) for start, end in pairwise(counts.indptr)]
    values = [counts.data[row] / np.linalg.norm(counts.data[row]) for row in cells]
    layout = (counts.indices[np.concatenate(cells)], np.cumsum([0, *map(len, cells)]))
    return sparse.csr_array((np.concatenate(values), *layout), counts.shape[::-1])


def found_in(ranked: TopicTerms, others: Iterable[TopicTerms]) -> np.ndarray:
    """For each topic, its cosine with the most like it in each of the others, averaged."""
    vectors = unit_vectors(ranked)
    nearest = [(vectors @ unit_vectors(other).T).max(axis=1).toarray().ravel() for other in others]
    return np.asarray(np.mean(nearest, axis=0).clip(0, 1))


def _duplicates(ranked: TopicTerms) -> pa.Array:
    """For each topic, the most similar of those that are nearly the same as it."""
    vectors = unit_vectors(ranked)
    others, found = vectors.T.tocsr(), []
    for first in range(0, vectors.shape[0], 256):
        cosines = (vectors[first : first + 256] @ others).toarray()
        np.fill_diagonal(cosines[:, first:], 0)
        found.append(np.where(cosines.max(axis=1) >= DUPLICATE, cosines.argmax(axis=1), -1))
    nearest = np.concatenate(found)
    return pa.array(nearest, pa.int32(), mask=nearest < 0)


def _examples_each(topics: int) -> int:
    return max(TYPICAL_DOCUMENTS, min(EXAMPLES, ALL_EXAMPLES // topics))


def _sketches(bags: "Bags") -> np.ndarray:
    """Three MinHashes of each document's terms and counts, as one. Near-copies mostly share it."""
    sketches, is_filled = np.zeros(len(bags.offsets) - 1, np.uint64), np.diff(bags.offsets) > 0
    entries = (bags.terms.astype(np.uint32) << 6) + bags.counts.astype(np.uint32)
    for factor in map(np.uint32, (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35)):
        least = np.minimum.reduceat(entries * factor, bags.offsets[:-1][is_filled])
        sketches[is_filled] = sketches[is_filled] << np.uint64(16) ^ least
    return sketches


@dataclass(frozen=True)
class Tally:
    """What coherence and typical documents need of some documents. Tallies add with ``+``.

    Its size does not depend on the number of documents.
    """

    documents: int
    together: np.ndarray  # (topics, pairs of top terms): the documents that have both
    typical_together: np.ndarray  # likewise, for pairs of typical terms
    # (5, topics): of length times P(topic | document), n_dk, n_dk², n_dk² / n_d and (n_dk / n_d)²
    sums: np.ndarray
    scores: np.ndarray  # (topics, some): of the most typical documents
    ids: np.ndarray  # strings, likewise
    sketches: np.ndarray  # likewise; see ``_sketches``

    @classmethod
    def of(
        cls, terms: np.ndarray, ids: pa.Array, bags: "Bags", counts: np.ndarray, mixes: np.ndarray
    ) -> "Tally":
        """The tally of the documents with these ``ids`` and ``bags``.

        ``terms`` stacks ``top_numbers`` and ``typical_numbers``. ``counts`` and ``mixes`` are n_dk
        and P(topic | document).
        """
        lengths = np.diff(bags.token_offsets())[:, None]
        shares = counts / np.maximum(lengths, 1)
        sums = [
            values.sum(axis=0)
            for values in (lengths * mixes, counts, counts**2, counts * shares, shares**2)
        ]
        scores = typicality(shares, counts)
        sketches, order = _sketches(bags), np.argsort(-scores.max(axis=1), kind="stable")
        scores[np.delete(order, np.unique(sketches[order], return_index=True)[1])] *= _COPY
        wanted, rows = np.unique(terms, return_inverse=True)
        # All other terms share a spare row. The spare last place takes the -1 of a missing term.
        places = np.full(max(wanted[-1], bags.terms.max(initial=0)) + 2, len(wanted), np.int32)
        places[wanted] = np.arange(len(wanted))
        has = np.zeros((len(wanted) + 1, len(ids)), bool)
        has[places.take(bags.terms), bags.documents()] = True
        bits = np.packbits(has, axis=1)[rows.reshape(terms.shape)]
        top, typical = (
            _count_bits(own[:, _FIRST] & own[:, _SECOND]).sum(axis=2, dtype=np.int64)
            for own in bits
        )
        best = largest_by_row(scores.T, _examples_each(len(scores.T)))
        names = np.array(list(map(str, ids.take(best.ravel()).to_pylist())), object)
        chosen = np.take_along_axis(scores.T, best, axis=1)
        examples = (chosen, names.reshape(best.shape), sketches[best])
        return cls(len(ids), top, typical, np.array(sums), *examples)

    def __add__(self, other: "Tally") -> "Tally":
        names = ("scores", "ids", "sketches")
        scores, ids, sketches = (
            np.hstack([getattr(own, n) for own in (self, other)]) for n in names
        )
        ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
        follows = (sketches[:, :, None] == sketches[:, None]) & (ranks[:, :, None] > ranks[:, None])
        scores = np.where(follows.any(axis=2) & (scores > _COPY), scores * _COPY, scores)
        best = np.argsort(-scores, axis=1, kind="stable")[:, : _examples_each(len(scores))]
        pairs = (self.together + other.together, self.typical_together + other.typical_together)
        typical = (np.take_along_axis(values, best, axis=1) for values in (scores, ids, sketches))
        return Tally(self.documents + other.documents, *pairs, self.sums + other.sums, *typical)

    @property
    def mean_mix(self) -> np.ndarray:
        """P(topic)."""
        return np.asarray(self.sums[0] / self.sums[0].sum())

    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """For each topic: the documents that it is in effect from, and their share of the corpus.

        Both are exact for a topic that is spread evenly over some documents, and in no others.
        A few long documents may hold most tokens of a topic that also fills many short ones. So the
        documents are the larger of two lower bounds: one by its tokens, and one by its shares.
        """
        _, tokens, squares, shares, filled = np.maximum(self.sums, _EPSILON)
        return np.maximum(tokens**2 / squares, filled), tokens**2 / shares / tokens.sum()

    def cohesion(self) -> np.ndarray:
        """For each topic: how well its typical terms hold together, where they do so least.

        Two terms are linked by the correlation of their presence in documents, if it is positive.
        This is the least normalised cut into two groups of GROUP terms or more: 0 if no link joins
        the groups, and about 1 if all links are alike. It does not depend on the links' scale,
        which falls with the documents' length. It is NaN where there is no such cut.
        """
        both, is_pair = self.typical_together / self.documents, _FIRST < _SECOND
        first, second, alone = _FIRST[is_pair], _SECOND[is_pair], both[:, ~is_pair]
        deviations = np.sqrt(alone * (1 - alone))
        links = np.maximum(both[:, is_pair] - alone[:, first] * alone[:, second], 0)
        links /= np.maximum(deviations[:, first] * deviations[:, second], _EPSILON)

        sides = np.arange(2 ** (TOP - 1)) >> np.arange(TOP)[:, None] & 1  # (terms, cuts)
        ends = sides[first] + sides[second]  # how many of a link's ends are in the one group
        least = []
        for start in range(0, len(links), 1024):
            own, is_there = links[start : start + 1024], alone[start : start + 1024] > 0
            volumes = own @ ends, own @ (2 - ends)
            is_cut = np.minimum(is_there @ sides, is_there @ (1 - sides)) >= GROUP
            one, other = (np.where(is_cut & (volume > 0), volume, np.nan) for volume in volumes)
            least.append(np.fmin.reduce(own @ (ends == 1) * (1 / one + 1 / other), axis=1))
        return np.concatenate(least)

    def examples(self) -> list[list[str]]:
        """For each topic, the ids of its typical documents, the most typical first."""
        return [list(ids[scores > 0]) for ids, scores in zip(self.ids, self.scores, strict=True)]

    def columns(self, top: np.ndarray) -> dict[str, Any]:
        """The columns of ``topics`` that need documents. Coherences are means over term pairs."""
        both = self.together / self.documents + _EPSILON
        alone = np.maximum(self.together[:, _FIRST == _SECOND], 1) / self.documents
        is_pair = (_FIRST < _SECOND) & (top[:, _SECOND] >= 0)
        npmi = np.log(both / (alone[:, _FIRST] * alone[:, _SECOND])) / -np.log(both)
        typical = [ids[:TYPICAL_DOCUMENTS] for ids in self.examples()]
        return {
            "npmi": _means(np.where(both < 1, npmi, 1), is_pair),
            "umass": _means(np.log(both / alone[:, _FIRST]), is_pair),
            "typical_documents": pa.array(typical, pa.list_(pa.string())),
        }
