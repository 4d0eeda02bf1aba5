"""Histograms of counts: all that the log-likelihood and the prior updates need.

They hold integers, so their sum over shards is the same in any order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SMALL = 64  # counts below this are tallied densely
BITS_UNIT = 2**20  # held-out bits are summed in whole multiples of 1 / BITS_UNIT


class Histogram(NamedTuple):
    values: np.ndarray  # int64, ascending
    frequencies: np.ndarray  # int64

    @classmethod
    def of(cls, values: np.ndarray) -> "Histogram":
        """Count how often each of these integers occurs. None may be negative."""
        small = np.bincount(np.minimum(values, SMALL), minlength=SMALL)[:SMALL]
        [present] = small.nonzero()
        large, frequencies = np.unique(values[values >= SMALL].astype(np.int64), return_counts=True)
        return cls(np.concatenate([present, large]), np.concatenate([small[present], frequencies]))

    @classmethod
    def merge(cls, parts: Sequence["Histogram"]) -> "Histogram":
        """The sum of one or more histograms."""
        if len(filled := [part for part in parts if len(part.values)]) <= 1:
            return (filled or parts)[0]
        values, where = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        frequencies = np.zeros(len(values), np.int64)
        np.add.at(frequencies, where, np.concatenate([part.frequencies for part in parts]))
        return cls(values[frequencies > 0], frequencies[frequencies > 0])

    def split(self, parts: int) -> list["Histogram"]:
        """Histograms that add up to this one. Which has a value depends on that value alone."""
        owners = (self.values + (self.values >> 32)) % parts
        order = np.argsort(owners, kind="stable")
        shares = np.split(order, np.searchsorted(owners[order], np.arange(1, parts)))
        return [Histogram(self.values[share], self.frequencies[share]) for share in shares]


class Statistics(NamedTuple):
    document_lengths: Histogram
    document_counts: Histogram  # of topic << 32 | n_dk, over n_dk > 0
    term_counts: Histogram  # of n_wk, over n_wk > 0
    # int64 (2, 2): tokens, and their cost in units of 1 / BITS_UNIT bits. The first row is of the
    # held-out tokens, and the second of training tokens that were each left out in turn.
    costs: np.ndarray
    vector_sums: np.ndarray = np.zeros(0, np.int64)  # ``directions.tally``, if there are vectors

    @classmethod
    def none(cls) -> "Statistics":
        """Those of no documents."""
        empty = Histogram(*np.empty((2, 0), np.int64))
        return cls(empty, empty, empty, np.zeros((2, 2), np.int64))

    @classmethod
    def merge(cls, parts: Sequence["Statistics"]) -> "Statistics":
        """The statistics of all the shards that ``parts`` describe."""
        sums = [p.vector_sums for p in parts if len(p.vector_sums)] or [parts[0].vector_sums]
        return cls(
            Histogram.merge([part.document_lengths for part in parts]),
            Histogram.merge([part.document_counts for part in parts]),
            Histogram.merge([part.term_counts for part in parts]),
            np.sum([part.costs for part in parts], axis=0),
            np.asarray(sum(sums[1:], sums[0])),
        )

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray]) -> "Statistics":
        """The inverse of ``arrays``."""
        lengths, documents, terms = (Histogram(*arrays[i : i + 2]) for i in (0, 2, 4))
        return cls(lengths, documents, terms, arrays[6].reshape(2, 2), arrays[7])

    def arrays(self) -> list[np.ndarray]:
        """All the fields as a flat list, to send to another task."""
        histograms = (*self.document_lengths, *self.document_counts, *self.term_counts)
        return [*histograms, self.costs.ravel(), self.vector_sums]

    def split(self, parts: int) -> list["Statistics"]:
        """Statistics that merge to these, split as in ``Histogram.split``."""
        sums = [(self.costs, self.vector_sums)] + [Statistics.none()[3:]] * (parts - 1)
        histograms = (self.document_lengths, self.document_counts, self.term_counts)
        shares = zip(*(histogram.split(parts) for histogram in histograms), sums, strict=True)
        return [Statistics._make([*own, *summed]) for *own, summed in shares]

    def with_terms(self, counts: np.ndarray) -> "Statistics":
        """A copy whose ``term_counts`` is the histogram of ``counts``, the non-zero n_wk."""
        return self._replace(term_counts=Histogram.of(counts))

    @property
    def cross_entropies(self) -> list[float | None]:
        """Bits a token for each row of ``costs``, or None where it has no tokens."""
        return [float(cost / BITS_UNIT / tokens) if tokens else None for tokens, cost in self.costs]
