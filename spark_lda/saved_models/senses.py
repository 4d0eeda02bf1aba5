"""A saved model of senses, for use with no Spark."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spark_lda.corpus.reading.in_memory import Documents, as_table
from spark_lda.errors import UsageError
from spark_lda.quoting import cut, quoted
from spark_lda.saved_models import lookup
from spark_lda.settings.inference import SWEEPS
from spark_lda.storage.saved import Saved

if TYPE_CHECKING:
    from spark_lda.topic_models.inference.predictor import Predictor
    from spark_lda.word_senses.tagger import Tagger


class SenseModel:
    """The output of ``senses``, or of ``topics`` with senses."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._saved = Saved(path, ["senses", "topics"])
        if not self._saved.has("senses"):
            raise UsageError(
                f"{cut(path)} is the wrong kind of output: its topics are over plain words."
            )

    @property
    def manifest(self) -> dict[str, Any]:
        return self._saved.manifest

    @cached_property
    def _targets(self) -> pa.Array:
        return self._saved.table("sense_models", ["target"])[0].combine_chunks().sort()

    def targets(self) -> list[str]:
        return list(self._targets.to_pylist())

    def senses(self, target: str) -> list[dict[str, Any]]:
        """A word's rows of the ``senses`` table, largest first."""
        found = self._saved.rows_with("senses", "target", lookup.checked(target, "target"))
        if not len(found):
            raise lookup.unknown(self._targets, target, "target")
        return list(found.sort_by("sense").to_pylist())

    def tag(self, documents: Documents) -> list[list[dict[str, Any]]]:
        """For each text or list of tokens, the uses of the model's targets, in order.

        Each has ``target``, ``position``, ``sense`` and ``probability``, as ``infer`` gives them.
        The documents may come in any collection that ``TopicModel.infer`` takes.
        """
        if self.manifest["settings"].get("instances"):
            raise UsageError("This model is from --instances. Use tag_use, which marks the word.")
        table = as_table(documents, ids_are_terms=True)
        if "counts" in table.column_names:
            raise UsageError("Senses need words in order. Give texts or tokens.")
        found: list[list[dict[str, Any]]] = [[] for _ in range(len(table))]
        for use in self._tagged(table).to_pylist():
            found[use.pop("row")].append(use)
        return found

    def tag_use(self, target: str, text: str, start: int, end: int) -> dict[str, Any]:
        """The ``sense`` and ``probability`` of the use of ``target`` at ``text[start:end]``."""
        lookup.position(self._targets, target, "target")
        lookup.checked(text, "text")
        if not 0 <= start < end <= len(text):
            span = f"{quoted(start)} to {quoted(end)}"
            raise UsageError(f"{span} is no span of a text of {len(text)} characters.")
        table = pa.table({"target": [target], "text": [text], "start": [start], "end": [end]})
        return dict(self._tagged(table).drop_columns("row").to_pylist()[0])

    def _tagged(self, table: pa.Table) -> pa.Table:
        return self._tagger.uses(table, self._predictor)

    # These two load the compiler, which listing senses has no need of.
    @cached_property
    def _tagger(self) -> "Tagger":
        from spark_lda.word_senses.tagger import Tagger

        return Tagger(self._saved)

    @cached_property
    def _predictor(self) -> "Predictor | None":
        from spark_lda.topic_models.inference.predictor import Predictor

        return Predictor.read(self._saved, 0, SWEEPS) if self._tagger.needs_topics else None
