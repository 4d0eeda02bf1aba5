"""Tag a table in memory with the senses of a saved model."""

import numpy as np
import pyarrow as pa

from spark_lda.corpus.text import token_labels
from spark_lda.lda.inference.predictor import Predictor
from spark_lda.storage.saved import Saved
from spark_lda.word_senses import substitutes
from spark_lda.word_senses.contexts import ContextRule, TokenizedTexts
from spark_lda.word_senses.induction.tagging import TAGGED, with_names
from spark_lda.word_senses.word_groups import EncodedUses, WordGroup


class Tagger:
    """The senses of a saved output. ``needs_topics`` says whether the model is collaborative."""

    def __init__(self, saved: Saved, moved_to: str | None = None) -> None:
        self._rule, self._models = (
            ContextRule.read(saved.manifest, moved_to),
            saved.table("sense_models"),
        )
        self._targets = self._models["target"].combine_chunks()
        self._shares = substitutes.stored_shares(self._rule, saved, self._targets)
        self.needs_topics = saved.manifest["settings"].get("senses") == "collaborative"

    def uses(self, table: pa.Table, predictor: Predictor | None) -> pa.Table:
        """The uses in ``table``, in reading order: their ``row``, and the columns TAGGED.

        With a ``predictor``, a collaborative model tags once by the contexts alone, and again given
        the topics.
        """
        marked = substitutes.added(table, self._rule, self._targets, self._shares)
        tokenized = TokenizedTexts(marked, self._rule)
        uses = tokenized.uses(self._targets)
        group = WordGroup.read(self._models.take(np.unique(uses.targets)), self._targets)

        def tag(topics: np.ndarray | None) -> pa.Table:
            encoded = EncodedUses.of(tokenized, uses, topics, row=uses.rows)
            tagged = group.tag(encoded.recoded(group.dictionary))
            tagged = with_names(tagged, self._targets).select(["row", *TAGGED])
            return tagged.sort_by([("row", "ascending"), ("position", "ascending")])

        if predictor is None or not self.needs_topics:
            return tag(None)
        labelled = predictor.with_topics(with_sense_labels(table, tag(None)))
        return tag(token_labels.read(labelled, token_labels.TOPICS, uses.rows, uses.positions))


def with_sense_labels(table: pa.Table, uses: pa.Table) -> pa.Table:
    """The documents with ``token_labels.SENSES``, from the result of ``Tagger.uses``."""
    rows, positions, senses = (uses[name].to_numpy() for name in ("row", "position", "sense"))
    offsets = np.searchsorted(rows, np.arange(len(table) + 1))
    return token_labels.added(table, token_labels.SENSES, offsets, positions, senses)
