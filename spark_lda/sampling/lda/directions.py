"""Each topic's direction among the documents' embeddings, and the prior that a document then has.

With e_d a document's unit vector and mu_k a topic's, the document's prior on topic k is in
proportion to alpha_k exp(kappa e_d . mu_k), and has the same sum as alpha. A kappa of 0 gives LDA,
and a large one gives k-means.

Vectors are whole numbers, small enough that floats hold their products and sums exactly. So BLAS
gives the same result in whatever order it adds.
"""

from typing import NamedTuple

import numpy as np

from spark_lda.sampling.primitives.jit import kernel

DOCUMENT_NORM = 127  # A document's vector is int8. It is zeros where the document has none.
_TOPIC_NORM = 2**12
FIRST_KAPPA, _LEAST_KAPPA, _MOST_KAPPA = 16.0, 1.0, 32.0
LEADING = 8  # topics of a document's prior; the others share what is left as alpha does
_LEFT_OVER = 0.02  # of the prior, at least, so that a document's words can overrule its vector
_SHARE_UNIT, _MOMENT_UNIT = 2**8, 2**20
_STEPS_A_NAT = 16
_FALLS = np.exp(-np.arange(256) / _STEPS_A_NAT).astype(np.float32)  # the same from any library
_TRIES = 6  # documents, of which the best becomes the next centre
_CELLS_AT_ONCE = 2**20


class Directions(NamedTuple):
    vectors: np.ndarray  # int16 (topics, dimensions); zeros for a topic that has no document
    weights: np.ndarray  # float32 (topics,): the length of the sum of its documents' unit vectors
    kappa: float

    @classmethod
    def of(cls, sums: np.ndarray, kappa: float = FIRST_KAPPA) -> "Directions":
        """From each topic's sum of unit vectors, (topics, dimensions)."""
        lengths = np.sqrt((sums * sums).sum(axis=1)).astype(np.float32)
        vectors = np.rint(sums * _TOPIC_NORM / np.maximum(lengths, 1e-9)[:, None])
        return cls(vectors.astype(np.int16), lengths, float(np.float32(kappa)))

    @classmethod
    def of_units(cls, units: np.ndarray, weights: np.ndarray, kappa: float) -> "Directions":
        """The inverse of ``units``."""
        return cls(np.rint(units * _TOPIC_NORM).astype(np.int16), np.array(weights), kappa)

    @classmethod
    def of_clusters(cls, vectors: np.ndarray, clusters: np.ndarray, topics: int) -> "Directions":
        sums = np.zeros((topics, vectors.shape[1]), np.int64)
        offsets = np.arange(len(clusters) + 1)
        _add_shares(vectors, offsets, clusters.astype(np.uint16), np.zeros(topics, np.int64), sums)
        return cls.of(sums / (_SHARE_UNIT * DOCUMENT_NORM))

    @property
    def units(self) -> np.ndarray:
        """mu, float64 (topics, dimensions)."""
        return self.vectors / _TOPIC_NORM

    @property
    def sums(self) -> np.ndarray:
        return np.asarray(self.units * self.weights[:, None])

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """float32 (documents, topics)."""
        products = vectors.astype(np.float32) @ self.vectors.T.astype(np.float32)
        return np.asarray(products * np.float32(1 / (DOCUMENT_NORM * _TOPIC_NORM)))


class Affinities(NamedTuple):
    """Some documents' priors, in memory that does not grow with the topics."""

    alpha: np.ndarray  # the model's
    topics: np.ndarray  # uint16 (documents, LEADING or fewer)
    masses: np.ndarray  # float32, likewise: what those topics have beside their part of ``rest``
    rest: np.ndarray  # float32 (documents,): the share of alpha that every topic has
    # int64 (documents, 2): the mean and the variance of the cosine under the prior
    moments: np.ndarray

    @classmethod
    def of(cls, directions: Directions, vectors: np.ndarray, alpha: np.ndarray) -> "Affinities":
        shape = (len(vectors), min(LEADING, len(alpha)))
        cells = (np.zeros(shape, np.uint16), np.zeros(shape, np.float32))
        others = (np.ones(len(vectors), np.float32), np.zeros((len(vectors), 2), np.int64))
        found, size = cls(alpha.astype(np.float64), *cells, *others), _CELLS_AT_ONCE // len(alpha)
        for first in range(0, len(vectors), size):
            own = vectors[first : first + size]
            given = (directions.cosines(own), np.asarray(own.any(axis=1)), directions.kappa, _FALLS)
            _weigh(*given, np.empty(len(alpha)), found, first)
        return found

    def rows(self, documents: slice = slice(None)) -> np.ndarray:
        """float32 (documents, topics)."""
        rows = self.rest[documents, None] * self.alpha.astype(np.float32)
        _add_leading(self.topics[documents], self.masses[documents], rows)
        return np.asarray(rows)


def document_priors(
    directions: Directions | None, vectors: np.ndarray | None, alpha: np.ndarray
) -> np.ndarray:
    """A row for each document, or just ``alpha`` where the model or they have no vectors."""
    if directions is None or vectors is None:
        return alpha
    return Affinities.of(directions, vectors, alpha).rows()


def tally(
    vectors: np.ndarray,
    offsets: np.ndarray,
    topics: np.ndarray,
    topic_count: int,
    affinities: Affinities | None,
) -> np.ndarray:
    """What ``learned`` needs of some documents, whose tokens start at ``offsets``. Tallies add up.

    It is each topic's sum of vectors, in which a document counts by its share of that topic, and
    then the sums of ``Affinities.moments``.
    """
    sums = np.zeros((topic_count, vectors.shape[1]), np.int64)
    _add_shares(vectors, offsets, topics, np.zeros(topic_count, np.int64), sums)
    moments = affinities.moments[np.diff(offsets) > 0].sum(axis=0) if affinities else (0, 0)
    return np.append(sums, moments)


def learned(
    tallied: np.ndarray, topics: int, earlier: Directions | None, remembered: np.ndarray | float = 0
) -> Directions:
    """The directions that suit a corpus's ``tally``, with any ``remembered`` sums added.

    Kappa takes one step of Newton's towards the value that best predicts the documents' topics
    from their vectors.
    """
    sums = tallied[:-2].reshape(topics, -1) / (_SHARE_UNIT * DOCUMENT_NORM)
    if earlier is None:
        return Directions.of(sums + remembered)
    (expected, variance), kappa = tallied[-2:] / _MOMENT_UNIT, earlier.kappa
    step = ((sums * earlier.units).sum() - expected) / max(variance, 1e-9)
    kappa = np.clip(kappa + np.clip(step, -kappa / 2, kappa), _LEAST_KAPPA, _MOST_KAPPA)
    return Directions.of(sums + remembered, kappa)


def k_means(vectors: np.ndarray, topics: int, key: np.uint64, steps: int = 10) -> Directions:
    """Spherical k-means. It starts by greedy k-means++ on a few documents for each topic."""
    random = np.random.default_rng(int(key))
    some = random.permutation(vectors)[: min(32 * topics, 2**13)].astype(np.float32)
    products, drawn = np.full(len(some), -(DOCUMENT_NORM**2), np.float64), []
    for _ in range(topics):
        ends = np.cumsum(np.maximum(DOCUMENT_NORM**2 - products, 1))
        tried = np.searchsorted(ends, random.random(_TRIES) * ends[-1])
        gains = np.maximum(some[tried] @ some.T, products)
        products = gains[best := gains.sum(axis=1).argmax()]
        drawn.append(tried[best])
    directions = Directions.of(some[drawn].astype(np.float64) / DOCUMENT_NORM)
    for _ in range(steps):
        directions = Directions.of_clusters(vectors, nearest(directions, vectors), topics)
    return directions


def nearest(directions: Directions, vectors: np.ndarray) -> np.ndarray:
    """Each document's topic by its vector alone."""
    size = _CELLS_AT_ONCE // len(directions.vectors)
    blocks = (vectors[first : first + size] for first in range(0, len(vectors), size))
    return np.concatenate([directions.cosines(block).argmax(axis=1) for block in blocks])


def quantized(vectors: np.ndarray, norm: int = DOCUMENT_NORM) -> np.ndarray:
    """The rows scaled to about this length, and rounded. Zeros stay zeros."""
    lengths = np.sqrt((vectors * vectors).sum(axis=1, keepdims=True, dtype=np.float64))
    return np.asarray(np.rint(vectors * (norm / np.maximum(lengths, 1e-30))))


def reduced(vectors: np.ndarray, dimensions: int, rows: int = 2**13) -> np.ndarray:
    """Unit vectors in about the first principal components, found by subspace iteration."""
    if vectors.shape[1] <= dimensions:
        return vectors / DOCUMENT_NORM
    some = vectors[:: 1 + len(vectors) // rows].astype(np.float64)
    basis = np.random.default_rng(0).integers(-64, 65, (dimensions, vectors.shape[1])).astype(float)
    for _ in range(4):
        basis = basis @ some.T @ some
        for number in range(dimensions):  # Gram-Schmidt; LAPACK's result depends on the machine.
            row, rest = quantized(basis[number : number + 1], _TOPIC_NORM), basis[number + 1 :]
            rest -= (rest * row).sum(axis=1, keepdims=True) / max((row * row).sum(), 1) * row
            basis[number] = row
    projected = vectors.astype(np.float32) @ basis.T.astype(np.float32)
    return quantized(projected.astype(np.float64), _TOPIC_NORM) / _TOPIC_NORM


@kernel
def _weigh(
    cosines: np.ndarray,
    has_vector: np.ndarray,
    kappa: float,
    falls: np.ndarray,
    weights: np.ndarray,
    found: Affinities,
    first: int,
) -> None:
    """Fill the rows of ``found`` from ``first`` on. ``weights`` is scratch, by topic."""
    alpha_sum = 0.0
    for alpha in found.alpha:
        alpha_sum += alpha
    for row, own in enumerate(cosines):
        if not has_vector[row]:
            continue
        top, total, mean, square = own[0], 0.0, 0.0, 0.0
        for cosine in own:
            top = max(top, cosine)
        for topic, cosine in enumerate(own):
            steps = min(int((top - cosine) * kappa * _STEPS_A_NAT + 0.5), len(falls) - 1)
            weights[topic] = weight = found.alpha[topic] * falls[steps]
            total, mean, square = (
                total + weight,
                mean + weight * cosine,
                square + weight * cosine**2,
            )
        document, mean, rest = first + row, mean / total, 1.0
        found.moments[document, 0] = int(mean * _MOMENT_UNIT)
        found.moments[document, 1] = int((square / total - mean * mean) * _MOMENT_UNIT)
        for place in range(found.topics.shape[1]):
            best = 0
            for topic, weight in enumerate(weights):
                if weight > weights[best]:
                    best = topic
            share, weights[best] = (1 - _LEFT_OVER) * weights[best] / total, -1.0
            found.topics[document, place], found.masses[document, place] = best, share * alpha_sum
            rest -= share
        found.rest[document] = rest


@kernel
def _add_leading(topics: np.ndarray, masses: np.ndarray, rows: np.ndarray) -> None:
    for document in range(len(rows)):
        for place in range(topics.shape[1]):
            rows[document, topics[document, place]] += masses[document, place]


@kernel
def _add_shares(
    vectors: np.ndarray,
    offsets: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to ``sums[k]`` each vector times n_dk / n_d in _SHARE_UNIT. ``counts`` is zeros."""
    for document, vector in enumerate(vectors):
        start, end = offsets[document], offsets[document + 1]
        for token in range(start, end):
            counts[topics[token]] += 1
        for token in range(start, end):
            topic = topics[token]
            if counts[topic]:
                share, row = (
                    (2 * _SHARE_UNIT * counts[topic] // (end - start) + 1) // 2,
                    sums[topic],
                )
                for dimension in range(len(vector)):
                    row[dimension] += share * vector[dimension]
                counts[topic] = 0
