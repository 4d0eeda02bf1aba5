"""A saved topic model, for use with no Spark."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from spark_lda.arrays import largest
from spark_lda.corpus.reading.in_memory import Documents
from spark_lda.errors import UsageError
from spark_lda.quoting import quoted
from spark_lda.saved_models import lookup, pyldavis
from spark_lda.settings.inference import SWEEPS
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.model.topic_terms import TopicTerms

if TYPE_CHECKING:
    from spark_lda.saved_models.inference import Local


def check_count(value: int, name: str) -> None:
    if value < 1:
        raise UsageError(f"{name} cannot be {quoted(value)}: it should be 1 or more.")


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
        self, documents: Documents, *, seed: int = 0, sweeps: int = SWEEPS
    ) -> list[dict[str, Any]]:
        """Each document's ``tokens``, ``unknown_tokens``, ``topic`` and ``distribution``.

        A document is a text, a list of tokens, ``{term: count}`` or a list of (term, count) pairs.
        None and NaN are empty documents. Give them in any list, series or array, or as the
        ``tokens`` or ``text`` column of a pandas, Polars or Arrow frame.
        """
        return list(self._inferred(documents, seed, sweeps, False).drop_columns("id").to_pylist())

    def perplexity(self, documents: Documents, *, seed: int = 0, sweeps: int = SWEEPS) -> float:
        """Of a random half of each document's known tokens, given the other half."""
        if self._saved.has("senses"):
            raise UsageError("A model over senses has no perplexity: its tags see both halves.")
        rows = self._inferred(documents, seed, sweeps, True)
        if not (tokens := rows["held_out_tokens"].to_numpy().sum()):
            raise UsageError("These documents have too few known terms for a perplexity.")
        return float(np.exp(-rows["held_out_log_likelihood"].to_numpy().sum() / tokens))

    def pyldavis_arguments(self, *, layout: bool = False) -> dict[str, Any]:
        """For ``pyLDAvis.prepare(**...)``, which then keeps the numbers of the topics.

        ``layout`` adds an ``mds`` that draws pyLDAvis's usual map, and also works where pyLDAvis's
        own fails: on one topic, or on topics that are alike. Leave it off to give your own ``mds``.
        """
        return pyldavis.arguments(self._saved, self._topic_terms, layout)

    def _inferred(self, documents: Documents, seed: int, sweeps: int, completes: bool) -> pa.Table:
        check_count(sweeps, "sweeps")
        return self._local.rows(documents, seed, sweeps, completes)

    @cached_property
    def _local(self) -> "Local":
        from spark_lda.saved_models.inference import Local  # It loads the compiler.

        return Local(self._saved)

    def _checked(self, topic: int) -> int:
        last = len(self._topics) - 1
        if topic not in range(last + 1):
            raise UsageError(f"The model has no topic {quoted(topic)}: use 0 to {last}.")
        return topic

    def _likeliest(
        self, values: np.ndarray, top: int, names: pa.ChunkedArray | None = None
    ) -> list[tuple[str, float]]:
        check_count(top, "top")
        chosen = largest(values, top)
        found = (self._terms if names is None else names).take(chosen).to_pylist()
        return list(zip(found, values[chosen].tolist(), strict=True))
