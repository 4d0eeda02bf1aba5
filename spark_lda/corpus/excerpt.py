"""A sample of the input's running texts, in which its languages and its boilerplate show.

It is the documents whose ids have the lowest hashes, so it depends on the data alone.
"""

import logging
import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import TASK_BYTES
from spark_lda.corpus.term_counts import stable_hashes

log = logging.getLogger(__name__)

MOST_BYTES, MOST_DOCUMENTS = 2**22, 20_000
_HEAD, _TAIL = 6_000, 2_000  # characters of a longer document
_FAN_IN = 16  # samples that one task, or the driver, takes in
_SCHEMA = pa.schema(
    {"key": pa.int64(), "text": pa.string(), "language": pa.string(), "rows": pa.int64()}
)


def of(source: Source, cores: int) -> pa.Table:
    """``text`` and ``language``, in the order of the hashes. Stops at the input's first problem."""
    if __name__ not in source.memos:
        source.memos[__name__] = _drawn(source, cores)
    return source.memos[__name__]


def _drawn(source: Source, cores: int) -> pa.Table:
    log.info("Sampling the text of %s", source.name)
    rows = source.map(_candidates, _SCHEMA)
    thinned = partial(_thinned, rows.schema)
    rows, tasks = rows.map(thinned, rows.schema), max(cores, source.files.size // TASK_BYTES)
    while tasks > _FAN_IN:
        tasks = math.ceil(tasks / _FAN_IN)
        rows = rows.shuffle("key", tasks).map(thinned, rows.schema)
    with source.blaming_files():
        found = rows.collect()
    source.judge(found.filter(found["problem"].is_valid()), pc.sum(found["rows"]).as_py() or 0)
    return _lowest(found.filter(found["key"].is_valid())).select(["text", "language"])


def _candidates(table: pa.Table) -> Iterator[pa.Table]:
    yield pa.table({"rows": [len(table)]})
    if "text" not in table.column_names:
        return
    keys = stable_hashes(table["id"].combine_chunks()).view(np.int64)
    # A character takes a byte or more, so this is more than the sample needs.
    sizes = np.minimum(pc.binary_length(table["text"]).to_numpy(), _HEAD)
    order = np.argsort(keys, kind="stable")[:MOST_DOCUMENTS]
    order = order[np.cumsum(sizes[order]) - sizes[order] < MOST_BYTES]
    own = table.select([n for n in ("text", "language") if n in table.column_names]).take(order)
    texts = own["text"].combine_chunks()
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > _HEAD + _TAIL:
        texts = pa.array(map(_shortened, texts.to_pylist()), pa.string())
    yield own.set_column(0, "text", texts).append_column("key", [keys[order]])


def _shortened(text: str) -> str:
    return f"{text[:_HEAD]}\n{text[-_TAIL:]}" if len(text) > _HEAD + _TAIL else text


def _thinned(schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    """The sample of a task's rows. Those that are no documents pass through."""
    kept = schema.empty_table()
    for batch in batches:
        rows = pa.Table.from_batches([batch.cast(schema)])
        yield rows.filter(rows["key"].is_null())
        kept = _lowest(pa.concat_tables([kept, rows.filter(rows["key"].is_valid())]))
    yield kept


def _lowest(rows: pa.Table) -> pa.Table:
    order = pc.sort_indices(rows["key"]).to_numpy()[:MOST_DOCUMENTS]
    sizes = pc.binary_length(rows["text"]).to_numpy()[order]
    return rows.take(order[np.cumsum(sizes) - sizes < MOST_BYTES]).combine_chunks()
