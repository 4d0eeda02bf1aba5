"""What a model with embeddings stores beside its terms: the means, and each topic's direction."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda.corpus import vectors
from spark_lda.corpus.vectors import Means
from spark_lda.embeddings import encoder
from spark_lda.errors import UsageError
from spark_lda.lda.model import document_topics
from spark_lda.pretrained.hub import Reference
from spark_lda.printable import quoted
from spark_lda.sampling.lda.directions import Directions
from spark_lda.storage.saved import Saved

DIRECTIONS = "topic_directions"
TABLES = (DIRECTIONS, vectors.TABLE)


def directions_in(saved: Saved, table: str) -> Directions:
    facts, rows = saved.manifest["model"]["embeddings"], saved.table(table)
    units = document_topics.matrix(rows["direction"], facts["dimensions"])
    return Directions.of_units(units, rows["weight"].to_numpy(), facts["kappa"])


class Space(NamedTuple):
    means: Means
    directions: Directions
    model: Reference | None  # None where the vectors were the user's own

    @classmethod
    def read(cls, saved: Saved) -> "Space | None":
        if not saved.has(DIRECTIONS):
            return None
        facts, directions = saved.manifest["model"]["embeddings"], directions_in(saved, DIRECTIONS)
        model = facts["model"] and Reference(*facts["model"])
        return cls(Means.read(saved.table(vectors.TABLE)), directions, model)

    def embedder(self, name: str | None = None) -> Reference | None:
        """The model that embeds new texts: its own, which may have moved to ``name``."""
        revision = self.model.revision if self.model else None
        if not (name := name or (self.model.name if self.model else None)):
            return None
        loaded = encoder.load(Reference(name, revision))
        if loaded.dimensions != self.means.dimensions:
            raise UsageError(
                f"{quoted(name)} gives vectors of {loaded.dimensions:,} numbers, and the topics "
                f"were trained on {self.means.dimensions:,}. Name the model that made those."
            )
        return loaded.reference

    def facts(self) -> dict[str, Any]:
        """The ``embeddings`` of a manifest's ``model``."""
        own = {"dimensions": self.means.dimensions, "kappa": self.directions.kappa}
        return own | {"model": self.model}

    def tables(self) -> dict[str, pa.Table]:
        rows = {
            "topic": np.arange(len(self.directions.weights), dtype=np.int32),
            "direction": document_topics.lists(self.directions.units.astype(np.float32)),
            "weight": self.directions.weights,
        }
        return {DIRECTIONS: pa.table(rows), vectors.TABLE: self.means.table()}
