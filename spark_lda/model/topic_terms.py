"""The topics of a model, as sparse counts with a prior."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
from scipy import sparse

TOP_TERMS = 20


@dataclass(frozen=True)
class TopicTerms:
    """P(term w | topic k) = (n_wk + beta) / (n_k + V beta)."""

    counts: sparse.csr_array  # float64 (terms, topics)
    beta: float

    @cached_property
    def totals(self) -> np.ndarray:
        return np.bincount(self.counts.indices, self.counts.data, self.counts.shape[1])

    @cached_property
    def scales(self) -> np.ndarray:
        return 1 / (self.totals + self.counts.shape[0] * self.beta)

    @property
    def weights(self) -> np.ndarray:
        """P(topic): each topic's share of the tokens."""
        return self.totals / self.totals.sum()

    def probabilities(self, terms: np.ndarray, mixes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each i, the probability of ``terms[i]`` under the topic mix ``mixes[rows[i]]``."""
        scaled = mixes * self.scales
        result = self.beta * scaled.sum(axis=1)[rows]
        step = max(1, 2**23 // self.counts.shape[1])
        for start in range(0, len(terms), step):
            part = slice(start, start + step)
            cells = self.counts[terms[part]].tocoo()
            mass = cells.data * scaled[rows[part][cells.row], cells.col]
            result[part] += np.bincount(cells.row, mass, cells.shape[0])
        return np.asarray(result)

    def tables(self, terms: pa.Array, alpha: np.ndarray) -> dict[str, pa.Table]:
        """The output's ``topic_terms``, likeliest first within each topic, and its ``topics``."""
        cells = self.counts.tocoo()
        order = np.lexsort((-cells.data, cells.col))
        topics, numbers, counts = cells.col[order], cells.row[order], cells.data[order]
        edges = np.searchsorted(topics, np.arange(len(alpha) + 1))
        top = [terms.take(numbers[a:b][:TOP_TERMS]).to_pylist() for a, b in pairwise(edges)]
        return {
            "topic_terms": pa.table(
                {
                    "topic": topics.astype(np.int32),
                    "term": terms.take(numbers),
                    "count": counts,
                    "probability": (counts + self.beta) * self.scales[topics],
                }
            ),
            "topics": pa.table(
                {
                    "topic": np.arange(len(alpha), dtype=np.int32),
                    "weight": self.weights,
                    "alpha": alpha,
                    "top_terms": pa.array(top, pa.list_(pa.string())),
                }
            ),
        }
