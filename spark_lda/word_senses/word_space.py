"""Substitutes with no language model: the words that fill the same slots elsewhere in the corpus.

A *slot* is a neighbour and its place, such as "*of*, one place to the right". A word is described
by its positive pointwise mutual information (PPMI) with each slot, reduced by a truncated SVD (Levy
and Goldberg 2014). Some uses of a target are described in just that way, as if they were a word of
their own. The words nearest to them are their substitutes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.arrays import largest, unit_vectors
from spark_lda.sampling.primitives.variates import keyed_uniforms
from spark_lda.word_senses.contexts import BESIDE, ROLES

REACH = 2  # places on each side
PLACES = 2 * REACH  # in the order of BESIDE
DIMENSIONS = 100
_POWER_STEPS = 3
_SMOOTHING = 0.75  # the power of a slot's count, without which rare slots would have most weight


@dataclass(frozen=True)
class WordSpace:
    """The commonest words. Slot ``word * PLACES + place`` has that word in that place."""

    words: pa.Array
    vectors: np.ndarray  # float32 (words, DIMENSIONS): of length 1, or 0 for a stop word
    slot_vectors: np.ndarray  # float32 (slots, DIMENSIONS)
    slot_shares: np.ndarray  # float32 (slots,)

    @classmethod
    def of(cls, words: pa.Array, is_content: np.ndarray, counts: sparse.csr_array) -> "WordSpace":
        """From how often each word fills each slot, as (words, slots)."""
        shares = np.maximum(counts.sum(axis=0), 1) ** _SMOOTHING
        shares /= shares.sum()
        weights = _ppmi(counts, shares)
        lengths = np.sqrt(weights.multiply(weights).sum(axis=1))
        weights = sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ weights
        slots = _projection(weights)
        vectors = unit_vectors(weights @ slots) * is_content[:, None]
        return cls(words, *(values.astype(np.float32) for values in (vectors, slots, shares)))

    def table(self) -> pa.Table:
        """A row of SCHEMA for each word."""
        size = len(self.words)
        lists = (
            pa.ListArray.from_arrays(np.arange(size + 1) * (values.size // size), values.ravel())
            for values in (self.vectors, self.slot_vectors, self.slot_shares)
        )
        return pa.table([np.arange(size), self.words, *lists], SCHEMA.names).cast(SCHEMA)

    @classmethod
    def read(cls, table: pa.Table) -> "WordSpace":
        """From the rows of ``table``, in any order."""
        table = table.sort_by("rank")
        vectors, slots, shares = (pc.list_flatten(table[n]).to_numpy() for n in SCHEMA.names[2:])
        words = table["word"].combine_chunks()
        return cls(words, vectors.reshape(len(words), -1), slots.reshape(len(shares), -1), shares)

    def for_codes(self, dictionary: pa.Array) -> "Lookup":
        """For contexts whose codes are in ``dictionary``."""
        return Lookup(self, pc.index_in(dictionary, self.words).fill_null(-1).to_numpy())

    def described(self, counts: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """A vector of length 1, or of 0, for each row of counts of these ``slots``."""
        expected = np.maximum(counts.sum(axis=-1, keepdims=True), 1) * self.slot_shares[slots]
        return unit_vectors(np.log(np.maximum(counts / expected, 1)) @ self.slot_vectors[slots])

    @cached_property
    def _columns(self) -> np.ndarray:
        return self.vectors.T.astype(float)

    def nearest(self, counts: sparse.csr_array, size: int) -> list[list[str]]:
        """The substitutes for each row of counts of slots, best first."""
        slots = np.unique(counts.indices)
        vectors = self.described(counts[:, slots].toarray(), slots)
        # Rounding hides last-digit differences between maths libraries.
        cosines = np.round(vectors @ self._columns, 4)
        chosen = ((row, largest(row, size)) for row in cosines)
        return [self.words.take(best[row[best] > 0]).to_pylist() for row, best in chosen]


SCHEMA = pa.schema(
    {"rank": pa.int32(), "word": pa.string()}
    | dict.fromkeys(("vector", "slot_vectors", "slot_shares"), pa.list_(pa.float32()))
)


class Lookup(NamedTuple):
    """A space, and the number there of each word in a dictionary, or -1."""

    space: WordSpace
    numbers: np.ndarray

    def slots(self, codes: np.ndarray, groups: np.ndarray, size: int) -> sparse.csr_array:
        """Counts as (``size`` groups, slots), from context tokens and the group of each."""
        words, places = self.numbers[codes // ROLES], codes % ROLES - BESIDE[0]
        is_slot = (codes >= 0) & (words >= 0) & (places >= 0) & (places < PLACES)
        cells = groups[is_slot], (words * PLACES + places)[is_slot]
        shape = size, len(self.space.slot_shares)
        return sparse.csr_array((np.ones(len(cells[0])), cells), shape)


def _ppmi(counts: sparse.csr_array, slot_shares: np.ndarray) -> sparse.csr_array:
    expected = np.repeat(counts.sum(axis=1), np.diff(counts.indptr)) * slot_shares[counts.indices]
    values = np.maximum(np.log(counts.data / expected), 0)
    weights = sparse.csr_array((values, counts.indices, counts.indptr), counts.shape, copy=True)
    weights.eliminate_zeros()
    return weights


def _projection(weights: sparse.csr_array) -> np.ndarray:
    """V / sqrt(S) of a randomised SVD (Halko et al. 2011), so that a row maps to U sqrt(S)."""
    cells = np.arange(weights.shape[0] * DIMENSIONS)
    basis = keyed_uniforms(np.zeros(len(cells), np.uint64), cells).reshape(-1, DIMENSIONS) - 0.5
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(weights @ (weights.T @ basis))[0]
    reduced = weights.T @ basis
    squares, rotation = np.linalg.eigh(reduced.T @ reduced)
    is_kept = squares > 1e-9 * squares.max()
    return np.asarray(reduced @ (rotation * is_kept / np.maximum(squares, 1e-30) ** 0.75))
