"""Inference on a caller's own documents, in this process."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.reading import in_memory, vector_cells
from spark_lda.corpus.reading.in_memory import Documents, as_table
from spark_lda.embeddings import embedding
from spark_lda.errors import UsageError
from spark_lda.lda.inference.predictor import Predictor, rejected, without_topic
from spark_lda.models import order
from spark_lda.sampling.bags import Bags
from spark_lda.settings.inference import SWEEPS
from spark_lda.storage.saved import Saved
from spark_lda.word_senses.tagger import Tagger, with_sense_labels

log = logging.getLogger(__name__)


class Local:
    def __init__(self, saved: Saved) -> None:
        self._predictor, self._takes_text = (
            Predictor.read(saved, 0, SWEEPS),
            saved.command == "topics",
        )
        self._tagger = Tagger(saved) if saved.has("senses") else None
        # A model that was trained on ids or on count vectors has their digits as its terms.
        self._knows_ids = pc.all(pc.ascii_is_decimal(self._predictor.terms)).as_py()
        has_columns = saved.has(order.TERMS)
        self._columns = saved.table(order.TERMS)[0].combine_chunks() if has_columns else None

    def rows(
        self, documents: Documents, seed: int, sweeps: int, completes: bool, embeddings: Any = None
    ) -> pa.Table:
        """Rows of ``document_topics``, in the order of the documents."""
        if self._columns is not None and in_memory.is_matrix(documents):
            table = in_memory.as_counts(documents, self._columns)
        else:
            table = as_table(documents, ids_are_terms=self._knows_ids)
        ids = pa.array(np.arange(len(table)))
        predictor = self._predictor = self._predictor.sampling(seed, sweeps)
        if embeddings is not None and not predictor.space:
            raise UsageError("This model was trained without embeddings. Give it none.")
        if predictor.space or predictor.codes:
            table = self._with_vectors(in_memory.as_tokens(table), embeddings)
            parts = predictor.counted_rows(
                predictor.counting(table.append_column("id", ids))[0], completes
            )
        else:
            parts = predictor.rows(ids, *self._bags(table), completes)
        rows = pa.concat_tables(parts)
        known, unknown = (rows[name].to_numpy().sum() for name in ("tokens", "unknown_tokens"))
        if unknown and (count := rejected(predictor.coverage, rows)) and not completes:
            log.warning("Warning: %s", without_topic(count, len(rows), known, unknown))
        return rows

    def _with_vectors(self, table: pa.Table, embeddings: Any) -> pa.Table:
        if not (space := self._predictor.space):
            return table
        if embeddings is not None:
            given = in_memory.as_vectors(embeddings, len(table))
            cells, faults = vector_cells.checked(given, space.means.dimensions)
            for broken, reason in faults:
                if broken.true_count:
                    raise UsageError(f"The embedding of document {broken.index(True)} {reason}")
            return table.append_column("embedding", cells)
        if model := space.embedder():
            return table.append_column("embedding", embedding.cells(model, table))
        log.warning("Warning: Only the words are used, as no embeddings were given.")
        return table

    def _bags(self, table: pa.Table) -> tuple[Bags, np.ndarray]:
        if "counts" in table.column_names:
            return self._counted(table)
        if "text" in table.column_names and not self._takes_text:
            raise UsageError("Give each relation as its arguments: a list, or their counts.")
        if self._tagger:
            table = with_sense_labels(table, self._tagger.uses(table, self._predictor))
        return self._predictor.text_bags(table)

    def _counted(self, table: pa.Table) -> tuple[Bags, np.ndarray]:
        if self._tagger:
            raise UsageError("A model over senses needs words in order. Give texts or tokens.")
        terms, counts = (table[name].combine_chunks() for name in ("terms", "counts"))
        owners = pc.list_parent_indices(terms).to_numpy()
        entries = (owners, np.arange(len(owners)), counts.flatten().to_numpy())
        return self._predictor.bags(len(table), terms.flatten(), *entries)
