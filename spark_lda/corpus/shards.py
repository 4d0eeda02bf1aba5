"""Pieces to shards: terms become numbers, and documents fall into one canonical order."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast
from pyspark.sql import DataFrame

from spark_lda.cluster.frames import Batches, pack, release_memory, to_bytes
from spark_lda.corpus.pieces import Pieces
from spark_lda.corpus.sharding import buckets
from spark_lda.sampling.bags import Bags


class Documents(NamedTuple):
    """One shard's documents, longest first, so that the sampler's slots empty together."""

    ids: pa.Array
    keys: np.ndarray  # uint64
    bags: Bags


def encode(pieces: DataFrame, terms: Broadcast[pa.Array], bucket_shards: np.ndarray) -> DataFrame:
    """Rows of (shard, data), where each ``data`` holds some whole documents of that shard."""
    return pieces.mapInArrow(partial(_encode, terms, bucket_shards), "shard int, data binary")


def _encode(terms: Broadcast[pa.Array], bucket_shards: np.ndarray, batches: Batches) -> Batches:
    for cell in (cell for batch in batches for cell in batch["data"]):
        pieces = Pieces.from_bytes(cell.as_buffer())
        numbers = pc.index_in(pieces.dictionary, terms.value).fill_null(-1)
        for shard, own in pieces._replace(dictionary=numbers).split(
            bucket_shards[buckets(pieces.keys)]
        ):
            numbered = own.dictionary.to_numpy()[own.terms]
            known = numbered >= 0
            bags = Bags.collect(own.owners[known], numbered[known], own.counts[known], len(own.ids))
            data = to_bytes(pack([own.ids, own.keys, *bags]))
            yield pa.record_batch({"shard": pa.array([shard], pa.int32()), "data": [data]})
    release_memory()


def assemble(parts: list[pa.Table]) -> Documents:
    """A shard's documents from its ``data`` cells, in whatever order they came."""
    ids, *columns = (pc.list_flatten(column) for column in pa.concat_tables(parts).columns)
    keys, terms, counts = (columns[column].to_numpy() for column in (0, 2, 3))
    sizes = np.concatenate([np.diff(part[2][0].values) for part in parts])
    bags = Bags(np.concatenate([[0], np.cumsum(sizes)]), terms, counts)
    order = pc.sort_indices(
        pa.table({"length": np.diff(bags.token_offsets()), "key": keys, "id": ids}),
        [("length", "descending"), ("key", "ascending"), ("id", "ascending")],
    ).to_numpy()
    return Documents(ids.take(order).combine_chunks(), keys[order], bags.take(order))
