"""A saved topic model, for use with no Spark."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from spark_lda.arrays import largest
from spark_lda.errors import UsageError
from spark_lda.model import document_topics
from spark_lda.model.topic_terms import TopicTerms
from spark_lda.output.saved import Saved
from spark_lda.saved_models import lookup
from spark_lda.settings.inference import SWEEPS

if TYPE_CHECKING:
    from spark_lda.inference.local import Local

Document = str | Sequence[str] | Mapping[str, int]


def check_count(value: int, name: str) -> None:
    if value < 1:
        raise UsageError(f"{name} cannot be {value}: it should be 1 or more.")


class TopicModel:
    """The output of ``topics`` or ``generalize``. Tables are read when they are first needed."""

    _commands: tuple[str, ...] = ("topics", "generalize")
    _term = "term"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._saved = Saved(path, self._commands)

    @property
    def manifest(self) -> dict[str, Any]:
        return self._saved.manifest

    @cached_property
    def _topic_terms(self) -> TopicTerms:
        return TopicTerms.read(self._saved)

    @cached_property
    def _terms(self) -> pa.ChunkedArray:
        return self._saved.table("vocabulary", ["term"])["term"]

    @cached_property
    def _topics(self) -> pa.Table:
        return self._saved.table("topics")

    def topics(self) -> list[dict[str, Any]]:
        """The rows of the ``topics`` table, in the order of their numbers."""
        return list(self._topics.to_pylist())

    def top_terms(self, topic: int, top: int = 10) -> list[tuple[str, float]]:
        """A topic's likeliest terms, with P(term | topic)."""
        alone = np.arange(len(self._topics)) == self._checked(topic)
        return self._likeliest(self._topic_terms.mixture(alone), top)

    def topics_of(self, term: str, top: int = 10) -> list[tuple[int, float]]:
        """A term's likeliest topics, with P(topic | term)."""
        check_count(top, "top")
        chances = self._topic_terms.topics_of(lookup.position(self._terms, term, self._term))
        return [(int(topic), float(chances[topic])) for topic in largest(chances, top)]

    def infer(
        self, documents: Iterable[Document], *, seed: int = 0, sweeps: int = SWEEPS
    ) -> list[dict[str, Any]]:
        """For each text, list of tokens or mapping of terms to counts, what ``infer`` gives it.

        That is ``tokens``, ``unknown_tokens``, ``topic`` and ``distribution``.
        """
        return list(self._inferred(documents, seed, sweeps, False).drop_columns("id").to_pylist())

    def perplexity(
        self, documents: Iterable[Document], *, seed: int = 0, sweeps: int = SWEEPS
    ) -> float:
        """Of a random half of each document's known tokens, given the other half."""
        if self._saved.has("senses"):
            raise UsageError("A model over senses has no perplexity: its tags see both halves.")
        rows = self._inferred(documents, seed, sweeps, True)
        if not (tokens := rows["held_out_tokens"].to_numpy().sum()):
            raise UsageError("These documents have too few known terms for a perplexity.")
        return float(np.exp(-rows["held_out_log_likelihood"].to_numpy().sum() / tokens))

    def pyldavis_arguments(self) -> dict[str, Any]:
        """For ``pyLDAvis.prepare(**...)``, which then keeps the numbers of the topics."""
        documents = self._saved.table("document_topics", ["tokens", "distribution"])
        mixes = document_topics.matrix(documents["distribution"], len(self._topics)).astype(float)
        return {
            "topic_term_dists": self._topic_terms.dense().T,
            "doc_topic_dists": mixes / mixes.sum(axis=1, keepdims=True),
            "doc_lengths": documents["tokens"].to_numpy(),
            "vocab": self._terms.to_pylist(),
            "term_frequency": self._saved.table("vocabulary", ["count"])[0].to_numpy(),
            "sort_topics": False,
            "start_index": 0,
        }

    def _inferred(
        self, documents: Iterable[Document], seed: int, sweeps: int, completes: bool
    ) -> pa.Table:
        check_count(sweeps, "sweeps")
        return self._local.rows(documents, seed, sweeps, completes)

    @cached_property
    def _local(self) -> "Local":
        from spark_lda.inference.local import Local  # It loads the compiler.

        return Local(self._saved)

    def _checked(self, topic: int) -> int:
        if not 0 <= topic < len(self._topics):
            raise UsageError(f"The model has no topic {topic}: use 0 to {len(self._topics) - 1}.")
        return topic

    def _likeliest(
        self, values: np.ndarray, top: int, names: pa.ChunkedArray | None = None
    ) -> list[tuple[str, float]]:
        check_count(top, "top")
        chosen = largest(values, top)
        found = (self._terms if names is None else names).take(chosen).to_pylist()
        return list(zip(found, values[chosen].tolist(), strict=True))
