"""Each language's mean embedding, which is taken off its documents' vectors.

What all the documents share tells no topic from another. And a multilingual model's vectors differ
by language mostly in their means.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches
from spark_lda.corpus.reading import vector_cells
from spark_lda.corpus.term_counts import TermCounts
from spark_lda.engines.base import Dataset
from spark_lda.sampling.lda.directions import quantized

TABLE = "embedding_means"
_FEWEST = 20  # documents; the mean of fewer would be their subject, so they get the corpus's
_SUMS = pa.schema({"language": pa.string(), "count": pa.int64(), "sum": pa.list_(pa.int64())})


class Means(NamedTuple):
    languages: list[str]
    vectors: np.ndarray  # float32, of unit vectors; a last row is for any other language

    @classmethod
    def of(cls, counted: Dataset, dimensions: int) -> "Means":
        """By a pass over a survey's term counts."""
        rows = counted.map(partial(_sums, dimensions), _SUMS).collect()
        codes, places = np.unique(rows["language"].to_pylist(), return_inverse=True)
        sums = np.zeros((len(codes), dimensions), np.int64)
        np.add.at(sums, places, pc.list_flatten(rows["sum"]).to_numpy().reshape(-1, dimensions))
        counts = np.bincount(places, rows["count"].to_numpy())
        is_own = counts >= _FEWEST
        sums, counts = (
            np.vstack([sums[is_own], sums.sum(0)]),
            np.append(counts[is_own], counts.sum()),
        )
        means = sums / np.maximum(counts, 1)[:, None] / vector_cells.UNIT
        return cls(codes[is_own].tolist(), means.astype(np.float32))

    @classmethod
    def read(cls, table: pa.Table) -> "Means":
        vectors = pc.list_flatten(table["mean"]).to_numpy().reshape(len(table), -1)
        return cls(table["language"].to_pylist()[:-1], vectors)

    def table(self) -> pa.Table:
        languages = pa.array([*self.languages, None], pa.string())
        return pa.table([languages, pa.array(list(self.vectors))], ["language", "mean"])

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    def with_others(self, others: "Means") -> "Means":
        """With their means for the languages that have none here."""
        new = [n for n, code in enumerate(others.languages) if code not in self.languages]
        vectors = np.vstack([self.vectors[:-1], others.vectors[new], self.vectors[-1:]])
        return Means(self.languages + [others.languages[n] for n in new], vectors)

    def centred(self, extras: pa.StructArray) -> np.ndarray:
        """int8 (documents, dimensions), as the kernels take them, from ``TermCounts.extras``."""
        units = vector_cells.matrix(extras.field("embedding"), self.dimensions)
        places = pc.index_in(extras.field("language"), pa.array(self.languages, pa.string()))
        means = np.rint(self.vectors * vector_cells.UNIT)[places.fill_null(-1).to_numpy()]
        return quantized((units - means) * units.any(axis=1, keepdims=True)).astype(np.int8)


def _sums(dimensions: int, batches: Batches) -> Iterator[pa.Table]:
    sums: dict[str, np.ndarray] = {}
    for cell in (cell for batch in batches for cell in batch["data"]):
        extras = TermCounts.from_bytes(cell.as_buffer()).extras
        assert extras is not None
        for code in extras.field("language").unique():
            own = extras.filter(pc.equal(extras.field("language"), code)).field("embedding")
            units = vector_cells.matrix(own, dimensions)
            found = np.append(units.any(axis=1).sum(), units.sum(axis=0, dtype=np.int64))
            sums[code.as_py()] = sums.get(code.as_py(), 0) + found
    columns = [list(sums), [own[0] for own in sums.values()], [own[1:] for own in sums.values()]]
    yield pa.table(columns, schema=_SUMS)
