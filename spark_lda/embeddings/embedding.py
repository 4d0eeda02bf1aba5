"""Give each of an input's documents a vector from a pretrained model."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, schema_of
from spark_lda.corpus.reading import vector_cells
from spark_lda.corpus.reading.rows import Rows, tables
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.term_counts import stable_hashes
from spark_lda.embeddings import encoder
from spark_lda.engines.base import Compute
from spark_lda.pretrained.hub import Reference
from spark_lda.pretrained.passes import BUCKETS, ModelPass
from spark_lda.storage.location import Location

log = logging.getLogger(__name__)

FOLDER = "embeddings"
_SECONDS = 0.01  # about what a core takes for one document


def columns(source: Source) -> pa.Schema:
    """Those of the rows that ``embedded`` needs. An input may lack all but one of the others."""
    texts = dict.fromkeys(("text", "language", "link"), pa.string())
    return schema_of({"id": source.id_type, "tokens": pa.list_(pa.string())}, texts)


def embedded(
    engine: Compute, source: Source, rows: Rows, model: Reference, folder: Location
) -> Source:
    """The source with a column ``embedding``, given its checked ``rows``.

    The vectors are kept under ``folder``, where any run on these rows with this model finds them.
    """
    name = f"{rows.report['hash'].partition('-')[0]}-{model.revision}"
    for other in folder.children():
        if other.name != name:
            other.delete()
    log.info("The model reads each document's first %d word pieces.", encoder.load(model).pieces)
    ids = [rows.dataset.schema.field("id")]
    texts = rows.dataset.map(_texts, schema_of(ids, {"text": pa.string(), "bucket": pa.int64()}))
    work = (partial(_vectors, model), schema_of(ids, {"embedding": pa.binary()}))
    embedding = ModelPass("Embeddings", "documents", rows.report["read"]["rows"], _SECONDS, *work)
    vectors = embedding.run(engine, texts, folder / name)
    return source.as_rows(rows.dataset.join(vectors, "id", how="left"), tables)


def cells(model: Reference, table: pa.Table) -> pa.Array:
    """The column ``embedding`` for a table of texts or of tokens."""
    return vector_cells.cells(encoder.load(model).vectors(_as_text(table).to_pylist()))


def _as_text(table: pa.Table) -> pa.ChunkedArray:
    texts = (
        pc.binary_join(table["tokens"], " ") if "tokens" in table.column_names else table["text"]
    )
    return pc.utf8_slice_codeunits(texts, 0, encoder.CHARACTERS)


def _texts(batches: Batches) -> Iterator[pa.Table]:
    for table in tables(batches):
        buckets = stable_hashes(table["id"].combine_chunks()) % np.uint64(BUCKETS)
        yield pa.table({"id": table["id"], "text": _as_text(table), "bucket": buckets})


def _vectors(model: Reference, table: pa.Table) -> pa.Table:
    return pa.table({"id": table["id"], "embedding": cells(model, table)})
