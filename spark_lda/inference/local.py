"""Inference on a caller's own documents, in this process."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.inference.predictor import Predictor
from spark_lda.inference.tagger import Tagger, marked_with_senses
from spark_lda.output.saved import Saved
from spark_lda.sampling.bags import Bags
from spark_lda.settings.inference import SWEEPS
from spark_lda.tokenizer import as_table


class Local:
    def __init__(self, saved: Saved) -> None:
        self._predictor, self._takes_text = (
            Predictor.read(saved, 0, SWEEPS),
            saved.command == "topics",
        )
        self._tagger = Tagger(saved) if saved.has("senses") else None

    def rows(self, documents: Iterable[Any], seed: int, sweeps: int, completes: bool) -> pa.Table:
        """Rows of ``document_topics``, in the order of the documents."""
        if isinstance(documents, str | Mapping):
            raise UsageError("Give a list of documents, even where there is only one.")
        fold_in = self._predictor.fold_in
        if (seed, sweeps) != (fold_in.seed, fold_in.sweeps):
            fold_in = replace(fold_in, seed=seed, sweeps=sweeps)
        predictor = self._predictor = replace(self._predictor, fold_in=fold_in)
        given = list(documents)
        if any(isinstance(document, Mapping) for document in given):
            bags = self._counted(given)
        else:
            table = as_table(given)
            if given and "text" in table.column_names and not self._takes_text:
                raise UsageError("Give each relation as its arguments: a list, or their counts.")
            if self._tagger:
                table = marked_with_senses(table, self._tagger.uses(table, predictor))
            bags = predictor.text_bags(table)
        return pa.concat_tables(predictor.rows(pa.array(np.arange(len(given))), *bags, completes))

    def _counted(self, documents: list[Any]) -> tuple[Bags, np.ndarray]:
        if self._tagger or not all(isinstance(document, Mapping) for document in documents):
            raise UsageError(
                "Give documents of one kind. A model over senses needs words in order."
            )
        counts = np.array([count for document in documents for count in document.values()], float)
        if (counts < 0).any() or (counts != counts.round()).any() or counts.sum() > limits.COUNT:
            raise UsageError(
                f"Counts must be whole numbers from 0, with a sum up to {limits.COUNT:,}."
            )
        terms = pa.array([term for document in documents for term in document], pa.string())
        owners = np.repeat(np.arange(len(documents)), list(map(len, documents)))
        used = np.flatnonzero(counts)
        entries = (owners[used], used, counts[used].astype(np.int64))
        return self._predictor.bags(len(documents), terms, *entries)
