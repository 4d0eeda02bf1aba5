"""Term counts to shards. A document's shard, and its place there, depend on the data alone."""

import heapq
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.arrays import ranges, some_of
from spark_lda.batches import Batches, binary_cell, pack, release_memory, to_buffer
from spark_lda.corpus.term_counts import TermCounts
from spark_lda.corpus.vectors import Means
from spark_lda.engines.base import Dataset, Shared
from spark_lda.sampling.bags import Bags

BUCKETS = 4 * limits.SHARDS  # a document's bucket is the low bits of its id's hash


def buckets(keys: np.ndarray) -> np.ndarray:
    """The bucket of each hash of an id."""
    return (keys & np.uint64(BUCKETS - 1)).astype(np.int32)


def balance(weights: np.ndarray, bins: int) -> np.ndarray:
    """A bin for each item: the heaviest first, each to the lightest bin so far."""
    order, chosen = np.argsort(-weights, kind="stable"), np.zeros(len(weights), np.int32)
    loads = [(0, number) for number in range(bins)]
    chosen[order] = [
        heapq.heapreplace(loads, (loads[0][0] + int(weight), loads[0][1]))[1]
        for weight in weights[order].tolist()
    ]
    return chosen


# Each ``data`` holds some whole documents of that shard.
SCHEMA = pa.schema({"shard": pa.int32(), "data": pa.binary()})


class Documents(NamedTuple):
    """Some documents of one shard: their ids, the ids' hashes, and their bags of term numbers.

    ``starts`` and ``positions`` have a value for each token, in the order of the bags, or are
    empty. ``unknown`` has one for each document, or is empty.
    """

    ids: pa.Array
    keys: np.ndarray  # uint64
    bags: Bags
    starts: np.ndarray = np.empty(0, np.uint16)  # topics, where they do not start at random
    positions: np.ndarray = np.empty(0, np.int32)  # in the text
    vectors: np.ndarray | None = None  # int8 (documents, dimensions), from ``Means.centred``
    unknown: np.ndarray = np.empty(0, np.int64)  # tokens that the vocabulary left out

    def take(self, order: np.ndarray) -> "Documents":
        """The documents at these positions, in that order."""
        by_token = list(self[3:5])
        if any(map(len, by_token)):
            offsets = self.bags.token_offsets()
            tokens = ranges(offsets[order], np.diff(offsets)[order])
            by_token = [values[tokens] if len(values) else values for values in by_token]
        by_document = (self.ids.take(order), self.keys[order], self.bags.take(order))
        more = (
            some_of(self.vectors, order),
            self.unknown[order if len(self.unknown) else slice(0)],
        )
        return Documents(*by_document, by_token[0], by_token[1], *more)

    def row(self, shard: int) -> pa.RecordBatch:
        """A row of SCHEMA."""
        arrays = [self.ids, self.keys, *self.bags, self.starts, self.positions, self.unknown]
        data = to_buffer(pack(arrays if self.vectors is None else [*arrays, self.vectors.ravel()]))
        return pa.record_batch({"shard": pa.array([shard], pa.int32()), "data": binary_cell(data)})


def encode(
    counted: Dataset,
    means: Means | None,
    terms: Shared[pa.Array],
    bucket_shards: np.ndarray,
    stop_words: Sequence[str] = (),
) -> Dataset:
    """Rows of SCHEMA from a survey's term counts.

    ``terms`` is the vocabulary, and ``bucket_shards`` the shard of each hash bucket. The
    ``stop_words`` are not in it, and yet do not count as unknown.
    """
    return counted.map(partial(_encode, means, terms, bucket_shards, stop_words), SCHEMA)


def _encode(
    means: Means | None,
    terms: Shared[pa.Array],
    bucket_shards: np.ndarray,
    stop_words: Sequence[str],
    batches: Batches,
) -> Batches:
    for cell in (cell for batch in batches for cell in batch["data"]):
        counted = TermCounts.from_bytes(cell.as_buffer())
        numbers = pc.index_in(counted.dictionary, terms.value).fill_null(-1).to_numpy()
        homes = bucket_shards[buckets(counted.keys)]
        order = np.argsort(homes, kind="stable")
        ranks = np.argsort(order).astype(np.int32)
        entries = (ranks.take(counted.owners), numbers.take(counted.terms), counted.counts)
        bags, homes = Bags.collect(*entries, len(order)), homes[order]
        vectors = means.centred(counted.extras) if means else None
        is_stopped = pc.is_in(counted.dictionary, pa.array(stop_words, pa.string()))
        lost = np.flatnonzero(((numbers < 0) & ~np.asarray(is_stopped)).take(counted.terms))
        unknown = np.bincount(counted.owners[lost], counted.counts[lost], len(order))
        for shard in np.unique(homes).tolist():
            first, last = np.searchsorted(homes, [shard, shard + 1])
            members = order[first:last]
            own = Documents(
                counted.ids.take(members), counted.keys[members], bags.slice(first, last)
            )
            own = own._replace(unknown=unknown[members].astype(np.int64))
            yield own._replace(vectors=some_of(vectors, members)).row(shard)
    release_memory()


def assemble(parts: list[pa.Table]) -> Documents:
    """A shard's documents from the ``data`` of its rows, in the one order that every run uses.

    The longest come first, so that documents which are sampled side by side end together.
    """
    ids, *columns = (pc.list_flatten(column) for column in pa.concat_tables(parts).columns)
    keys, _, terms, counts, starts, positions, unknown, *more = (
        column.to_numpy() for column in columns
    )
    sizes = np.concatenate([np.diff(part[2][0].values) for part in parts])
    bags = Bags(np.concatenate([[0], np.cumsum(sizes)]), terms, counts)
    order = pc.sort_indices(
        pa.table({"length": np.diff(bags.token_offsets()), "key": keys, "id": ids}),
        [("length", "descending"), ("key", "ascending"), ("id", "ascending")],
    ).to_numpy()
    vectors = more[0].reshape(len(keys), -1) if more else None
    return Documents(ids.combine_chunks(), keys, bags, starts, positions, vectors, unknown).take(
        order
    )
