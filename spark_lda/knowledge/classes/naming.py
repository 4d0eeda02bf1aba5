"""The arguments that stand for a class or a group of classes, and the concept that covers it."""

from itertools import pairwise
from typing import Any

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


def commonest(counts: sparse.csr_array, terms: pa.Array, most: int) -> list[list[dict[str, Any]]]:
    """The same, each as its ``argument`` and its ``count``."""
    offsets, cells = _largest(counts, most)
    fields = [terms.take(counts.indices[cells]), pa.array(counts.data[cells])]
    both = pa.StructArray.from_arrays(fields, ["argument", "count"])
    return list(pa.LargeListArray.from_arrays(offsets, both).to_pylist())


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
        self._everywhere = np.maximum(totals @ self._covers / max(totals.sum(), 1), 1e-12)

    def coverage(self, counts: sparse.csr_array) -> sparse.csr_array:
        """How much of each row of counts by argument each concept covers."""
        return counts @ self._covers

    def best(self, coverage: sparse.csr_array, totals: np.ndarray) -> list[Concept]:
        """For each row of ``coverage``, out of its total: the concept that names it, and its share.

        Of those that cover most of it, that is the narrowest, unless a broader one covers so much
        more that it is the truer name: the best by coverage times the log of its lift.
        """
        cells = coverage.tocoo()
        shares, usual = (
            cells.data / np.maximum(totals, 1e-9)[cells.row],
            self._everywhere[cells.col],
        )
        [fits] = np.nonzero((shares > COVERS + usual / 2) & (usual < _COVERS_ALL))
        worth = np.round(shares[fits] * np.log(shares[fits] / usual[fits]), 9)
        found: list[Concept] = [(None, None)] * len(totals)
        # Of two that cover the same arguments, the narrower has the lower number.
        for cell in fits[np.lexsort((-cells.col[fits], worth))].tolist():
            found[cells.row[cell]] = (self._names[cells.col[cell]], shares[cell])
        return found

    def covered(self, counts: sparse.csr_array, concepts: list[Concept]) -> sparse.csr_array:
        """Without the arguments that their row's concept does not cover."""
        numbers = {name: number for number, name in enumerate(self._names)}
        concept_of_cell = np.repeat(
            [numbers.get(name, -1) for name, _ in concepts], np.diff(counts.indptr)
        )
        if len(cells := np.flatnonzero(concept_of_cell >= 0)):
            counts.data[cells] *= self._covers[counts.indices[cells], concept_of_cell[cells]] ** 2
            counts.eliminate_zeros()
        return counts

    def likeness(self, counts: sparse.csr_array) -> np.ndarray:
        """The cosines between rows, by the concepts that cover them."""
        vectors = self.coverage(counts) @ sparse.diags_array(
            np.sqrt(1 - self._everywhere.clip(max=1))
        )
        return cosines((vectors @ vectors.T).toarray())
