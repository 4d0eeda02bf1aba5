"""The language of each term, in a model where each language has terms and totals of its own."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from spark_lda.sampling.bags import Bags


class TermLanguages(NamedTuple):
    codes: list[str]  # the one with the most tokens first
    numbers: np.ndarray  # int16 (terms,): places in ``codes``
    sizes: np.ndarray  # each language's number of terms

    @classmethod
    def of(cls, vocabulary: pa.Table) -> "TermLanguages | None":
        """None where all languages share the ``vocabulary``."""
        if "language" not in vocabulary.column_names:
            return None
        encoded = vocabulary["language"].combine_chunks().dictionary_encode()
        places = encoded.indices.to_numpy()
        order = np.argsort(-np.bincount(places, vocabulary["count"].to_numpy()), kind="stable")
        codes = encoded.dictionary.take(order).to_pylist()
        numbers = np.argsort(order).astype(np.int16)[places]
        return cls(codes, numbers, np.bincount(numbers))

    def sizes_among(self, terms: np.ndarray) -> np.ndarray:
        """Each language's number of these terms, or 1 if it has none."""
        return np.bincount(self.numbers[terms], minlength=len(self.codes)).clip(1)

    def of_documents(self, bags: "Bags") -> np.ndarray:
        """That of each one's first term. An empty document counts as in the first language."""
        found, is_filled = np.zeros(len(bags.offsets) - 1, np.int16), np.diff(bags.offsets) > 0
        found[is_filled] = self.numbers[bags.terms[bags.offsets[:-1][is_filled]]]
        return found
