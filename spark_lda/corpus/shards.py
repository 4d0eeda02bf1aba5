"""Pieces to shards: terms become numbers, and documents fall into one canonical order."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast
from pyspark.sql import DataFrame

from spark_lda.cluster.frames import Batches, regroup, release_memory, to_bytes
from spark_lda.corpus.sharding import BUCKETS
from spark_lda.sampling.bags import Bags


class Documents(NamedTuple):
    """One shard's documents, longest first, so that the sampler's slots empty together."""

    ids: pa.Array
    keys: np.ndarray  # uint64
    bags: Bags


def encode(pieces: DataFrame, terms: Broadcast[pa.Array], bucket_shards: np.ndarray) -> DataFrame:
    """Rows of (shard, data), where each ``data`` holds some pieces of that shard."""
    return pieces.select("id", "key", "terms", "counts").mapInArrow(
        partial(_encode, terms, bucket_shards), "shard int, data binary"
    )


def _encode(terms: Broadcast[pa.Array], bucket_shards: np.ndarray, batches: Batches) -> Batches:
    for table in regroup(batches):
        lists = table["terms"].combine_chunks()
        numbers = pc.index_in(lists.flatten(), terms.value)
        known = numbers.is_valid()
        owners = pc.list_parent_indices(lists).filter(known).to_numpy()
        offsets = np.searchsorted(owners, np.arange(len(lists) + 1)).astype(np.int32)
        counts = table["counts"].combine_chunks().flatten().filter(known).cast(pa.int32())
        encoded = table.select(["id", "key"])
        for name, values in (("terms", numbers.filter(known)), ("counts", counts)):
            encoded = encoded.append_column(name, pa.ListArray.from_arrays(offsets, values))
        shards = bucket_shards[table["key"].to_numpy() & (BUCKETS - 1)]
        for shard in np.unique(shards):
            data = to_bytes(encoded.take(np.flatnonzero(shards == shard)))
            yield pa.record_batch({"shard": pa.array([shard], pa.int32()), "data": [data]})
    release_memory()


def assemble(parts: list[pa.Table]) -> Documents:
    """A shard's documents from its ``data`` cells, in whatever order they came."""
    table = pa.concat_tables(parts)
    by_id = table["id"].combine_chunks().dictionary_encode()
    ids, piece_ids = by_id.dictionary, by_id.indices.to_numpy()
    owners = np.repeat(piece_ids, pc.list_value_length(table["terms"]).to_numpy())
    terms, counts = (pc.list_flatten(table[name]).to_numpy() for name in ("terms", "counts"))

    keys = np.zeros(len(ids), np.uint64)
    keys[piece_ids] = table["key"].to_numpy().view(np.uint64)
    lengths = np.bincount(owners, counts, len(ids))
    order = pc.sort_indices(
        pa.table({"length": lengths, "key": keys, "id": ids}),
        [("length", "descending"), ("key", "ascending"), ("id", "ascending")],
    ).to_numpy()
    bags = Bags.collect(np.argsort(order)[owners], terms, counts, len(ids))
    return Documents(ids.take(order), keys[order], bags)
