"""Estimates of P(argument | relation) other than the plain topic mixture."""

from typing import NamedTuple

import numpy as np

from spark_lda.errors import UsageError


def top_classes(mixes: np.ndarray, k: int) -> np.ndarray:
    """Whether each class has at most k - 1 above it in its row. Ties can make that more than k."""
    if not 0 <= k <= mixes.shape[-1]:
        raise UsageError(f"--top-k cannot be {k}: the model has {mixes.shape[-1]} classes.")
    if k == 0:
        return np.zeros(mixes.shape, bool)
    return np.asarray(mixes >= np.partition(mixes, -k, axis=-1)[..., -k, None])


def constrained(mixes: np.ndarray, weights: np.ndarray, k: int | None) -> np.ndarray:
    """The mixes of section 3.4: the top k classes stay, and the rest share what is left by P(z)."""
    mixes = mixes / mixes.sum(axis=-1, keepdims=True, dtype=np.float64)
    if k is None:
        return np.asarray(mixes)
    is_top = top_classes(mixes, k)
    left = np.where(is_top, 0, mixes).sum(axis=-1, keepdims=True)
    others = np.where(is_top, 0, weights).sum(axis=-1, keepdims=True)
    # Where only empty classes are left, P(z) says nothing, and they keep their own shares.
    return np.where(is_top | (others == 0), mixes, weights * left / np.where(others, others, 1))


class Seen(NamedTuple):
    """For each pair, what the training data holds of it and of its relation."""

    count: np.ndarray  # c_r(a)  # type: ignore[assignment]
    total: np.ndarray  # N_r
    kinds: np.ndarray  # (pairs, 3): the relation's arguments seen once, twice, and more often

    @classmethod
    def of(cls, counts: np.ndarray, relations: np.ndarray) -> "Seen":
        """From all the pairs of some relations, which are numbered from 0."""
        size = relations.max(initial=-1) + 1
        kinds = np.bincount(relations * 4 + np.minimum(counts, 3), minlength=4 * size)
        total = np.bincount(relations, counts, size)
        return cls(counts, total[relations], kinds.reshape(size, 4)[relations, 1:])

    def take(self, rows: np.ndarray) -> "Seen":
        return Seen(*(values[rows] for values in self))

    def without_one(self) -> "Seen":
        """As if one observation of each pair had not been made."""
        kind = np.eye(4, dtype=np.int64)[:, 1:]
        kinds = self.kinds - kind[np.minimum(self.count, 3)] + kind[np.minimum(self.count - 1, 3)]
        return Seen(self.count - 1, self.total - 1, kinds)


def shares(counts: np.ndarray) -> np.ndarray:
    """With half a count more for each argument, as some occur only among the held-out pairs."""
    return np.asarray((counts + 0.5) / (counts.sum() + 0.5 * len(counts)))


class Discounts(NamedTuple):
    """P(a | r) = own * Kneser-Ney + (1 - own) * the topic model.

    Kneser-Ney is (c - D_c) / N, and gives what the discounts take to arguments by their numbers of
    relations.
    """

    once: float
    twice: float
    more: float
    own: float = 1.0

    def smooth(self, seen: Seen, topics: np.ndarray, continuations: np.ndarray) -> np.ndarray:
        discounts = np.array([0, self.once, self.twice, self.more])
        kept = seen.count - discounts[np.minimum(seen.count, 3)]
        counted = (kept + seen.kinds @ discounts[1:] * continuations) / np.maximum(seen.total, 1)
        own = np.where(seen.total > 0, self.own, 0)
        return np.asarray(own * counted + (1 - own) * topics)

    @classmethod
    def kneser_ney(cls, pairs_seen: np.ndarray) -> "Discounts":
        """Chen and Goodman's three discounts, from the numbers of pairs seen 1 to 4 times."""
        if not pairs_seen.all():
            return cls(0.75, 0.75, 0.75)  # The customary value, where the formula has none.
        ratio, counts = pairs_seen[0] / (pairs_seen[0] + 2 * pairs_seen[1]), np.arange(1, 4)
        discounts = counts - (counts + 1) * ratio * pairs_seen[1:] / pairs_seen[:-1]
        return cls(*np.clip(discounts, 0.05, counts).tolist())

    def fitted(self, seen: Seen, topics: np.ndarray, continuations: np.ndarray) -> "Discounts":
        """With the ``own`` that best predicts observations which all three arguments left out.

        An observation left out of the topic model has still drawn its neighbours to its topic, so
        that model looks better here than it is. Fitting the discounts too would learn the flattery.
        """
        if not len(topics):
            return self._replace(own=0.5)
        # The log-likelihood is concave in ``own``, so bisect on its slope.
        gains = self._replace(own=1).smooth(seen, topics, continuations) - topics
        low, high = 0.0, 1.0
        while high - low > 1e-5:
            middle = (low + high) / 2
            is_rising = (gains / (topics + middle * gains)).sum() > 0
            low, high = (middle, high) if is_rising else (low, middle)
        return self._replace(own=round((low + high) / 2, 3))
