"""A model of relations and their arguments. Asking it questions needs no Spark."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import pyarrow as pa

from spark_lda.errors import UsageError
from spark_lda.knowledge import sentences
from spark_lda.knowledge.estimates import Discounts, Seen, constrained, shares
from spark_lda.quoting import quoted
from spark_lda.saved_models import lookup
from spark_lda.saved_models.topics import TopicModel, check_count
from spark_lda.settings.knowledge import Smoothing
from spark_lda.topic_models.model import document_topics


class KnowledgeModel(TopicModel):
    """A class is a topic, and an argument is a term. An unknown name raises ``UsageError``.

    ``top_k`` keeps only a relation's k likeliest classes, as in the paper's section 3.4.
    ``smoothing="interpolated"`` mixes in the relation's own discounted counts.
    """

    _commands = ("generalize",)
    _term = "argument"
    _topic_names = ("classes", "class")

    @classmethod
    def fit(
        cls, documents: Any, topics: int | str | Sequence[int] | None = None, **settings: Any
    ) -> Self:
        """Run the ``generalize`` job on these observations, and return its model, in memory.

        Give a frame with the job's columns; a list of (relation, argument) or of (subject,
        predicate, object), each of which may end in a count; or a ``Counter`` of such tuples.
        ``topics`` is the number of classes, by default 200. ``settings`` are those of
        ``GeneralizeSettings``.

        The model's documents are the relations that it kept. Those of pairs in memory are in the
        order in which they first appear, and others in the order of their names.
        """
        from spark_lda.saved_models import fitting

        stated = {} if topics is None else {"topics": topics}
        return cls._of(fitting.generalize(documents, settings | stated))

    def arguments(
        self,
        relation: str,
        top: int = 10,
        *,
        top_k: int | None = None,
        smoothing: Smoothing = "topics",
    ) -> list[tuple[str, float]]:
        """The likeliest arguments, with P(argument | relation)."""
        return self._likeliest(self._distribution(relation, top_k, smoothing), top)

    def probability(
        self,
        relation: str,
        argument: str,
        *,
        top_k: int | None = None,
        smoothing: Smoothing = "topics",
    ) -> float:
        """P(argument | relation)."""
        term = lookup.position(self._terms, argument, "argument")
        return float(self._distribution(relation, top_k, smoothing)[term])

    def sample(
        self,
        relation: str,
        size: int = 10,
        *,
        seed: int = 0,
        top_k: int | None = None,
        smoothing: Smoothing = "topics",
    ) -> list[str]:
        """Arguments drawn independently from P(argument | relation)."""
        check_count(size, "size")
        chances = self._distribution(relation, top_k, smoothing)
        drawn = np.random.default_rng(seed % 2**64).choice(len(chances), size, p=chances)
        return list(self._terms.take(drawn).to_pylist())

    def generalization(self, relation: str, *, top_k: int | None = None) -> dict[str, Any]:
        """A relation's top ``classes`` (3 by default), the ``other`` mass, and a ``sentence``."""
        k = min(sentences.DEFAULT_K, len(self._topics)) if top_k is None else top_k
        typical = self._topics["typical_terms"].to_pylist()
        return sentences.generalization(relation, self._mix(relation), typical, k)

    def top_relations(self, topic: int, top: int = 10) -> list[tuple[str, float]]:
        """A class's likeliest relations, with P(relation | class)."""
        alpha, (names, tokens, mixes) = self._topics["alpha"].to_numpy(), self._relations
        counts = mixes[:, self._checked(topic)] * (tokens + alpha.sum()) - alpha[topic]
        counts = np.where(counts > 1e-4, counts, 0)  # Below that, it is float32's rounding.
        found = self._likeliest(counts / max(counts.sum(), 1e-4), top, names)
        return [(relation, chance) for relation, chance in found if chance]

    def similar_relations(self, relation: str, top: int = 10) -> list[tuple[str, float]]:
        """Other relations, by the cosine between their counts of classes and this one's."""
        alpha, (names, tokens, mixes) = self._topics["alpha"].to_numpy(), self._relations
        own = lookup.position(names, relation, "relation")
        # Without the prior, which makes all rare relations look alike.
        counts = np.outer((-1 / (tokens + alpha.sum())).astype("f4"), alpha.astype("f4"))
        counts += mixes
        lengths = np.sqrt(np.einsum("ij,ij->i", counts, counts)) + 1e-6
        cosines = counts @ counts[own] / lengths / lengths[own]
        cosines[own] = -np.inf
        return self._likeliest(cosines, top, names)[: len(names) - 1]

    @cached_property
    def _relations(self) -> tuple[pa.ChunkedArray, np.ndarray, np.ndarray]:
        table = self._saved.table("document_topics", ["id", "tokens", "distribution"])
        mixes = document_topics.matrix(table["distribution"], len(self._topics))
        return table["id"], table["tokens"].to_numpy(), mixes

    def _mix(self, relation: str) -> np.ndarray:
        found = self._saved.rows_with("document_topics", "id", lookup.checked(relation, "relation"))
        if not len(found):
            names = self._saved.table("document_topics", ["id"])["id"]
            raise lookup.unknown(names, relation, "relation")
        return np.asarray(document_topics.matrix(found["distribution"], len(self._topics))[0])

    def _distribution(self, relation: str, top_k: int | None, smoothing: Smoothing) -> np.ndarray:
        if smoothing not in get_args(Smoothing):
            raise UsageError(
                f"smoothing cannot be {quoted(smoothing)}: use topics or interpolated."
            )
        mix = constrained(self._mix(relation), self._topics["weight"].to_numpy(), top_k)
        chances = self._topic_terms.mixture(mix)
        if smoothing == "topics":
            return chances
        own = self._saved.rows_with("observations", "relation", relation)
        counts = np.zeros(len(chances), np.int64)
        counts[own["term_id"].to_numpy()] = own["count"].to_numpy()
        relations = self._saved.table("vocabulary", ["relations"])[0].to_numpy()
        discounts = Discounts(**self.manifest["model"]["interpolation"])
        return discounts.smooth(Seen.of(counts, np.zeros_like(counts)), chances, shares(relations))
