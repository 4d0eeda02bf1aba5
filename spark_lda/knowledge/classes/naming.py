"""The arguments that stand for a class or a group of classes, and the concept that covers it."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.lda.model.topic_terms import LIFT, TOP_TERMS, TYPICAL_SHARE
from spark_lda.lda.model.tree import cosines

Concept = tuple[str | None, float | None]  # and the share that it covers

COVERS = 0.5  # of a class's tokens, and half of the concept's share of the corpus besides
_COVERS_ALL = 0.8  # of the corpus; such a concept tells no class from another
_SEVERAL = 2  # words behind a concept, each counted by the share of its uses in that sense
_FAR_BEHIND = 0.02
_LOOKED_UP = 50_000  # of the commonest arguments
_FIT_ANYWHERE = """
    thing things something anything everything nothing stuff lot lots one ones other others kind
    sort type bit part rest way it this that these those what which none some all any many much more
    most few couple number half plenty example
    coisa algo tudo nada cosa todo qualcosa chose truc rien ding sache etwas alles iets вещь
"""


def fit_anywhere(terms: pa.Array) -> np.ndarray:
    """Whether each argument is a word that could stand for any other, such as "thing"."""
    return np.asarray(pc.is_in(pc.utf8_lower(terms), pa.array(_FIT_ANYWHERE.split())))


def typical(counts: sparse.csr_array, totals: np.ndarray) -> sparse.csr_array:
    """For each row of counts by argument, the relevance of its most typical ones. The rest are 0.

    ``totals`` is each argument's count in all.
    """
    found = counts.copy()
    for start, end in pairwise(found.indptr):
        values = found.data[start:end]
        is_firm = values >= TYPICAL_SHARE * values.max(initial=0)
        relevance = is_firm * values * (values / totals[found.indices[start:end]]) ** LIFT
        top = largest(relevance, TOP_TERMS)
        values[:] = 0
        values[top] = relevance[top]
    found.eliminate_zeros()
    return found


def leading(weights: sparse.csr_array, terms: pa.Array, most: int) -> list[list[str]]:
    """The arguments with the largest weights in each row, but for any far behind the first."""
    # ``weights.max`` would first sort every row.
    [filled] = np.nonzero(sizes := np.diff(weights.indptr))
    tops = np.repeat(np.maximum.reduceat(weights.data, weights.indptr[filled]), sizes[filled])
    weights = weights.copy()
    weights.data[weights.data < _FAR_BEHIND * tops] = 0
    weights.eliminate_zeros()
    offsets, cells = _largest(weights, most)
    arguments = terms.take(weights.indices[cells])
    return list(pa.LargeListArray.from_arrays(offsets, arguments).to_pylist())


def _largest(weights: sparse.csr_array, most: int) -> tuple[np.ndarray, np.ndarray]:
    weights.sort_indices()
    sizes = np.diff(weights.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    # The bits of a positive float are in its order, so one sort of integers serves.
    order = np.argsort((rows << 32) - weights.data.astype(np.float32).view(np.int32), kind="stable")
    cells = order[np.arange(len(rows)) - weights.indptr[rows] < most]
    return np.append(0, np.cumsum(np.minimum(sizes, most))), cells


class Concepts:
    """A taxonomy's concepts over one model's arguments, which have these ``totals``."""

    def __init__(self, taxonomy: Taxonomy, terms: pa.Array, totals: np.ndarray) -> None:
        kinds = [taxonomy.kinds_of(term) for term in terms[:_LOOKED_UP].to_pylist()]
        kinds += [{}] * (len(terms) - len(kinds))
        names = pa.array(
            [name for weighted in kinds for name in weighted], pa.string()
        ).dictionary_encode()
        weights = np.array([weight for weighted in kinds for weight in weighted.values()])
        cells = (weights, names.indices.to_numpy(), np.cumsum([0, *map(len, kinds)]))
        self._covers = sparse.csr_array(cells, (len(terms), len(names.dictionary)))
        self._names = names.dictionary.to_pylist()
        # By argument: the concept of several arguments that it is the name of, or -1.
        numbers = pc.index_in(terms, names.dictionary).fill_null(-1).to_numpy()
        words = np.append(self._covers.sum(axis=0), 0)
        self._named_by = np.where(words[numbers] > _SEVERAL, numbers, -1)
        self._everywhere = np.maximum(totals @ self._covers / max(totals.sum(), 1), 1e-12)

    def best(self, counts: sparse.csr_array) -> list[Concept]:
        """For each row of counts by argument: the concept that names it, and its share."""
        rows = (slice(*ends) for ends in pairwise(counts.indptr))
        found = (self._best(counts.indices[row], counts.data[row]) for row in rows)
        return [(None, None) if n is None else (self._names[n], share) for n, share in found]

    def widened(
        self, terms: np.ndarray, counts: np.ndarray, groups: list[np.ndarray], may_join: np.ndarray
    ) -> list[tuple[np.ndarray, Concept]]:
        """Groups of some ``terms``, each with its concept if it has one.

        A group has a weight for each term, which is 0 for one outside it. A named group loses the
        terms that its concept does not cover. It gains those that ``may_join`` and mostly mean such
        a thing. So groups with the same name become one.
        """
        unnamed: list[tuple[np.ndarray, Concept]] = []
        named: dict[int, tuple[np.ndarray, Concept]] = {}
        rows, concepts, weights = self._cells(terms)
        for group in groups:
            members = group > 0
            number, share = self._best(terms[members], counts[members])
            if number is None:
                unnamed.append((group, (None, None)))
                continue
            covers = np.bincount(rows, weights * (concepts == number), len(terms))
            covers *= members | (may_join & (covers > COVERS))
            earlier, concept = named.get(number, (covers, (self._names[number], share)))
            named[number] = (np.maximum(earlier, covers), concept)
        return [*named.values(), *unnamed]

    def _cells(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of these rows of ``_covers``. SciPy's own indexing is slow for a few rows."""
        starts = self._covers.indptr[terms]
        sizes = self._covers.indptr[terms + 1] - starts
        rows = np.repeat(np.arange(len(terms)), sizes)
        cells = np.arange(len(rows)) + (starts - np.cumsum(sizes) + sizes)[rows]
        return rows, self._covers.indices[cells], self._covers.data[cells]

    def _best(self, terms: np.ndarray, counts: np.ndarray) -> tuple[int | None, float]:
        """The number of the concept that names these terms, if any, and the share that it covers.

        It must cover most of them, through several different words. Of those that do, it is the
        narrowest, unless a broader one covers so much more that it is the truer name: the best
        by coverage times the log of its lift.
        """
        rows, concepts, weights = self._cells(terms)
        numbers, concepts = np.unique(concepts, return_inverse=True)
        shares = np.bincount(concepts, weights * counts[rows]) / max(counts.sum(), 1e-9)
        words = np.bincount(
            concepts, weights * (counts[rows] >= _FAR_BEHIND * counts.max(initial=0))
        )
        usual = self._everywhere[numbers]
        # A word that is the concept's own name, as "person" is, needs no others.
        own_name = self._named_by[terms[counts > _COVERS_ALL * counts.sum()]]
        is_backed = (words >= _SEVERAL) | (numbers == own_name.max(initial=-1))
        fits = is_backed & (shares > COVERS + usual / 2) & (usual < _COVERS_ALL)
        if not len(fits := np.flatnonzero(fits)):
            return None, 0
        # Of two that cover the same arguments, the narrower has the lower number.
        best = fits[np.round(shares[fits] * np.log(shares[fits] / usual[fits]), 9).argmax()]
        return int(numbers[best]), float(shares[best])

    def likeness(self, counts: sparse.csr_array) -> np.ndarray:
        """The cosines between rows, by the concepts that cover them."""
        vectors = (
            counts @ self._covers @ sparse.diags_array(np.sqrt(1 - self._everywhere.clip(max=1)))
        )
        return cosines((vectors @ vectors.T).toarray())
