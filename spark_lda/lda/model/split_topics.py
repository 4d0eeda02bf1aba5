"""The topics of a model that is too large to hold. Each answer takes a pass over its parts."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from spark_lda.arrays import cuts
from spark_lda.lda.model.topic_parts import Part, Spilled
from spark_lda.lda.model.topic_terms import Abridged, TopicTerms, typical_places

if TYPE_CHECKING:
    from spark_lda.engines.base import Compute, Shared

Value = TypeVar("Value")
CELLS_AT_ONCE = 2**23  # in the rows that one step reads
LEADING_TERMS = 200  # of each topic, in an abridged model


class Sums(NamedTuple):
    totals: np.ndarray
    term_totals: np.ndarray
    row_sizes: np.ndarray  # each term's counts that are not zero


class SplitTopics(TopicTerms):
    """``counts`` and ``by_term`` still work, but they load the whole model."""

    def __init__(
        self,
        read: Callable[[], Iterable[Part]],
        shape: tuple[int, int],
        beta: float,
        sums: Sums | None = None,
    ) -> None:
        self._read, self.shape, self.beta, self._known_sums = read, shape, beta, sums

    @cached_property
    def counts(self) -> sparse.csc_array:  # type: ignore[override]
        return sparse.hstack([part.counts for part in self.parts()], "csc")

    def parts(self, by_term: bool = False) -> Iterator[Part]:
        for topics, counts in self._read():
            yield Part(topics, counts.tocsr() if by_term else counts)

    @cached_property
    def _sums(self) -> Sums:
        if self._known_sums is not None:
            return self._known_sums
        terms, topics = self.shape
        sums = Sums(np.zeros(topics), np.zeros(terms), np.zeros(terms, np.int64))
        for own, counts in self.parts():
            counts = counts.tocsc()
            sums.totals[own] = counts.sum(axis=0)
            sums.term_totals[:] += counts.sum(axis=1)
            sums.row_sizes[:] += np.bincount(counts.indices, minlength=terms)
        return sums

    @property
    def totals(self) -> np.ndarray:
        return self._sums.totals

    @property
    def term_totals(self) -> np.ndarray:
        return self._sums.term_totals

    def rows(self, terms: np.ndarray) -> sparse.csr_array:
        return sparse.hstack([part.counts[terms] for part in self.parts(by_term=True)], "csr")

    def row_blocks(self) -> Iterator[sparse.csr_array]:
        for first, last in pairwise(cuts(self._sums.row_sizes, CELLS_AT_ONCE)):
            yield self.rows(np.arange(first, last))

    def document_cuts(self, offsets: np.ndarray, terms: np.ndarray) -> list[int]:
        """Where to cut some bags, so that the rows of each block's terms take little memory."""
        cells = np.concatenate([[0], np.cumsum(self._sums.row_sizes[terms])])
        return cuts(np.diff(cells[offsets]), 4 * CELLS_AT_ONCE)  # Documents share most rows.

    def abridged(self) -> TopicTerms:
        return self._abridged

    @cached_property
    def _abridged(self) -> TopicTerms:
        kept = []
        for part in self.parts():
            counts = TopicTerms(part.counts, self.beta).ranked().counts
            cells = [
                row.start + self._leading(counts.indices[row], counts.data[row])
                for row in starmap(slice, pairwise(counts.indptr))
            ]
            chosen, edges = np.concatenate(cells), np.cumsum([0, *map(len, cells)])
            layout = (counts.data[chosen], counts.indices[chosen], edges.astype(np.int32))
            kept.append(sparse.csc_array(layout, counts.shape))
        return Abridged(sparse.hstack(kept, "csc"), self)

    def _leading(self, terms: np.ndarray, counts: np.ndarray) -> np.ndarray:
        first = np.arange(min(len(terms), LEADING_TERMS))
        return np.union1d(first, typical_places(terms, counts, self.term_totals))

    @cached_property
    def _spilled(self) -> list[Spilled]:
        return [Spilled.of(part) for part in self.parts()]

    def spilled(self) -> "SplitTopics":
        model = self._over(partial(_values, self._spilled))
        model._spilled = self._spilled
        return model

    def _over(self, read: Callable[[], Iterable[Part]]) -> "SplitTopics":
        return SplitTopics(read, self.shape, self.beta, self._sums)

    def __getstate__(self) -> dict[str, Any]:
        """Without what the driver has worked out for itself, and may be large."""
        state = {"_read": self._read, "shape": self.shape, "beta": self.beta}
        return state | {"_known_sums": self._sums}


def _values(parts: Sequence[Spilled]) -> Iterator[Part]:
    return (part.value for part in parts)


def _shared_values(parts: Sequence["Shared[Spilled]"]) -> Iterator[Part]:
    return (part.value.value for part in parts)


@dataclass(frozen=True)
class _InCode(Generic[Value]):
    """A value that travels with the tasks' code, as one shared value cannot hold others."""

    value: Value


@contextlib.contextmanager
def shared(
    engine: "Compute", model: TopicTerms, holder: Callable[[TopicTerms], Value]
) -> Iterator["Shared[Value]"]:
    """As ``engine.share(holder(model))``, but a split model is sent part by part."""
    with contextlib.ExitStack() as stack:
        if isinstance(model, SplitTopics):
            parts = [stack.enter_context(engine.share(part)) for part in model._spilled]
            yield _InCode(holder(model._over(partial(_shared_values, parts))))
        else:
            yield stack.enter_context(engine.share(holder(model)))
