"""Cluster documents by k-means on their mixes, and let their terms settle the close calls.

Whether cars and motorcycles are one cluster or two, k-means decides by how many chains happened to
part them. The terms do not depend on the seed. So each round adds some centres, merges as many
clusters whose terms are most alike, and keeps the outcome if it explains the terms better.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from scipy import sparse

from spark_lda.sampling import k_means
from spark_lda.sampling.bags import Bags

_ROUNDS = 6
_STEPS = 6  # of Lloyd's, after each change to the centres
_FULL_WEIGHT = 100  # tokens; a shorter document's mix says less
_TERMS = 4096  # the commonest, by which clusters are compared
_NEIGHBOURS = 3  # with which a cluster may merge


@dataclass(frozen=True)
class Search:
    """Finds ``count`` clusters of some documents."""

    count: int
    weights: np.ndarray  # of the documents
    terms: k_means.Points  # whether a document has each common term
    languages: np.ndarray | None = None  # bool (languages, terms), if each has its own terms

    @classmethod
    def of(cls, bags: Bags, count: int, languages: np.ndarray | None = None) -> "Search":
        """Repeats are not counted, nor is a long document worth more, or one could be a cluster.

        ``languages`` has a number for each term.
        """
        most = _TERMS * (1 if languages is None else min(4, int(languages.max()) + 1))
        has = sparse.csr_array((np.ones(len(bags.terms)), bags.terms, bags.offsets))[:, :most]
        terms = k_means.Points.of(has, np.minimum(1, _FULL_WEIGHT / np.diff(bags.offsets)))
        if languages is not None:
            languages = languages[: has.shape[1]] == np.unique(languages)[:, None]
        return cls(count, np.minimum(np.diff(bags.token_offsets()), _FULL_WEIGHT), terms, languages)

    def clusters(
        self, mixes: sparse.csr_array, key: np.uint64, starts: Sequence[np.ndarray] = ()
    ) -> np.ndarray:
        """The cluster of each document, given its row of ``mixes``.

        The search goes on from the best of ``starts``, which are other clusterings, if any.
        """
        points, random = k_means.Points.of(mixes, self.weights), np.random.default_rng(int(key))
        ends = np.cumsum(self.weights)

        def drawn(size: int) -> np.ndarray:
            rows = np.searchsorted(ends, random.random(size) * ends[-1])
            return np.asarray(mixes[rows].toarray().T)

        def judged(centres: np.ndarray) -> tuple[float, k_means.Fit]:
            fit = k_means.lloyd(points, centres, _STEPS)
            return float(self._costs(self._counts(fit)).sum()), fit

        firsts = [points.summed(start, self.count).means() for start in starts]
        cost, best = min(map(judged, firsts or [drawn(self.count)]), key=itemgetter(0))
        for number in range(_ROUNDS):
            added = drawn(self.count if number == 0 and not starts else -(-self.count // 2))
            grown = k_means.lloyd(points, np.hstack([best.centres, added]), _STEPS)
            cost, best = min((cost, best), judged(self._merged(grown)), key=itemgetter(0))
        return k_means.lloyd(points, best.centres, _STEPS).nearest

    def _costs(self, counts: np.ndarray) -> np.ndarray:
        """Of the terms given their languages, so that a cluster gains nothing by being in one."""
        if self.languages is None:
            return _costs(counts)
        return np.asarray(sum(_costs(counts[..., own]) for own in self.languages))

    def _counts(self, fit: k_means.Fit) -> np.ndarray:
        """(clusters, terms)."""
        return np.ascontiguousarray(self.terms.summed(fit.nearest, len(fit.masses)).centres.T)

    def _merged(self, fit: k_means.Fit) -> np.ndarray:
        """``count`` centres, after merging again and again the neighbours that lose least by it."""
        size, counts, masses = len(fit.masses), self._counts(fit), fit.masses.copy()
        sums, own = fit.centres * masses, self._costs(counts)
        borders = np.bincount(fit.nearest * size + fit.runner_up, minlength=size * size)
        nearest = np.argsort(-borders.reshape(size, size), axis=1, kind="stable")[:, :_NEIGHBOURS]
        losses = np.full((size, size), np.inf)

        def weigh(one: int, others: np.ndarray) -> None:
            others = others[others != one]
            both = self._costs(counts[one] + counts[others])
            losses[one, others] = losses[others, one] = both - own[one] - own[others]

        for cluster, others in enumerate(nearest):
            weigh(cluster, others)
        is_left = np.ones(size, bool)
        for _ in range(size - self.count):
            if np.isinf(losses.min()):  # No neighbours are left.
                weigh(int(np.where(is_left, masses, np.inf).argmin()), np.flatnonzero(is_left))
            kept, gone = divmod(int(losses.argmin()), size)
            for values in (counts, masses, sums.T):
                values[kept] += values[gone]
            own[kept], is_left[gone] = self._costs(counts[kept]), False
            others = np.flatnonzero(np.isfinite(losses[[kept, gone]]).any(axis=0) & is_left)
            losses[gone] = losses[:, gone] = np.inf
            weigh(kept, others)
        return np.asarray((sums / masses)[:, is_left])


def _costs(counts: np.ndarray) -> np.ndarray:
    """For each row of counts, minus its log-likelihood under its own shares."""
    totals = counts.sum(axis=-1)
    costs = totals * np.log(totals + 1e-9) - (counts * np.log(counts + 1e-9)).sum(axis=-1)
    # Rounding hides last-digit differences between maths libraries from the search.
    return np.asarray(costs.round(3))
