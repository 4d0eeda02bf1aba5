"""The topics of a model, as sparse counts with a prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.output.saved import Saved

TOP_TERMS = 20
TYPICAL_TERMS = 5
# A typical term is likely in its topic, and likelier there than elsewhere. This weight on the
# second is the one that Sievert and Shirley (2014) found most readable.
LIFT = 0.4


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the ``count`` largest values, largest first; ties go to the earlier."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


@dataclass(frozen=True)
class TopicTerms:
    """P(term w | topic k) = (n_wk + beta) / (n_k + V beta)."""

    counts: sparse.csr_array | sparse.csc_array  # float64 (terms, topics)
    beta: float

    @classmethod
    def read(cls, saved: Saved) -> "TopicTerms":
        cells = saved.table("topic_terms", ["topic", "term_id", "count"])
        topics, terms, counts = (column.to_numpy() for column in cells.columns)
        shape = (saved.manifest["model"]["terms"], saved.manifest["settings"]["topics"])
        edges = np.searchsorted(topics, np.arange(shape[1] + 1, dtype=np.int32))
        table = sparse.csc_array((counts, terms, edges.astype(np.int32)), shape)
        return cls(table, saved.manifest["model"]["beta"])

    @cached_property
    def by_term(self) -> sparse.csr_array:
        return self.counts.tocsr()

    @cached_property
    def totals(self) -> np.ndarray:
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def term_totals(self) -> np.ndarray:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def scales(self) -> np.ndarray:
        return 1 / (self.totals + self.counts.shape[0] * self.beta)

    @property
    def weights(self) -> np.ndarray:
        """P(topic): each topic's share of the tokens."""
        return self.totals / self.totals.sum()

    def mixture(self, mix: np.ndarray) -> np.ndarray:
        """The probability of every term under one mix of topics."""
        scaled = mix * self.scales
        return np.asarray(self.counts @ scaled + self.beta * scaled.sum())

    def topics_of(self, term: int) -> np.ndarray:
        """P(topic | term), by Bayes' rule."""
        chosen = np.arange(self.counts.shape[0]) == term
        joint = (self.counts.T @ chosen.astype(float) + self.beta) * self.scales * self.weights
        return np.asarray(joint / joint.sum())

    def tables(self, terms: pa.Array, alpha: np.ndarray) -> dict[str, pa.Table]:
        """The output's ``topic_terms``, likeliest first within each topic, and its ``topics``."""
        by_topic = self.counts.tocsc(copy=True)
        numbers, counts = by_topic.indices.astype(np.int32, copy=False), by_topic.data
        top, typical = [], []
        for topic in range(len(alpha)):
            own = slice(*by_topic.indptr[topic : topic + 2])
            order = np.argsort(-counts[own], kind="stable")
            numbers[own], counts[own] = numbers[own][order], counts[own][order]
            relevance = counts[own] / self.term_totals[numbers[own]] ** LIFT
            top.append(terms.take(numbers[own][:TOP_TERMS]).to_pylist())
            typical.append(terms.take(numbers[own][largest(relevance, TYPICAL_TERMS)]).to_pylist())
        topics = np.repeat(np.arange(len(alpha), dtype=np.int32), np.diff(by_topic.indptr))
        return {
            "topic_terms": pa.table(
                {
                    "topic": topics,
                    "term": pa.DictionaryArray.from_arrays(numbers, terms),
                    "count": counts,
                    "probability": (counts + self.beta) * self.scales[topics],
                    "term_id": numbers,
                }
            ),
            "topics": pa.table(
                {
                    "topic": np.arange(len(alpha), dtype=np.int32),
                    "weight": self.weights,
                    "alpha": alpha,
                    "top_terms": pa.array(top, pa.list_(pa.string())),
                    "typical_terms": pa.array(typical, pa.list_(pa.string())),
                }
            ),
        }
