"""Checked rows to pieces: an id with some of its (term, count) entries.

A document is one piece. A relation has a piece for each batch of rows that mentions it.
"""

import hashlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import types

from spark_lda.tokenizer import DROP_REASONS, Tokenizer


def fields(id_type: types.DataType) -> dict[str, types.DataType]:
    return {
        "id": id_type,
        "key": types.LongType(),  # a stable hash of the id
        "terms": types.ArrayType(types.StringType()),
        "counts": types.ArrayType(types.LongType()),
        "tokens": types.LongType(),
        "rows": types.LongType(),
        "digest": types.LongType(),  # adds up to the same however the rows are split and ordered
        **dict.fromkeys(DROP_REASONS, types.LongType()),
    }


def stable_hashes(values: pa.Array) -> np.ndarray:
    """A uint64 for each value's text, the same on every machine and for 7 as for "7"."""
    digests = (hashlib.blake2b(str(v).encode(), digest_size=8).digest() for v in values.to_pylist())
    return np.frombuffer(b"".join(digests), "<u8")


def from_pairs(table: pa.Table) -> Iterator[pa.Table]:
    rows = np.ones(len(table))
    if "subject" in table.column_names:
        table, rows = _open_slots(table), np.concatenate([rows, 0 * rows])
    relations = table["relation"].combine_chunks().dictionary_encode()
    arguments = table["argument"].combine_chunks().dictionary_encode()
    owners = relations.indices.to_numpy()
    counts = table["count"].to_numpy() if "count" in table.column_names else None
    pieces = _pieces(
        relations.dictionary, owners, arguments.indices.to_numpy(), arguments.dictionary, counts
    )
    yield pieces.append_column("rows", pa.array(np.bincount(owners, rows).astype(np.int64)))


def _open_slots(triples: pa.Table) -> pa.Table:
    """Each triple as two pairs: one with its object open, and one with its subject open."""
    subjects, predicates, objects = (triples[name] for name in ("subject", "predicate", "object"))
    halves = [((subjects, predicates, "X"), objects), (("X", predicates, objects), subjects)]
    return pa.concat_tables(
        triples.append_column("relation", pc.binary_join_element_wise(*parts, " ")).append_column(
            "argument", argument
        )
        for parts, argument in halves
    )


def from_documents(tokenizer: Tokenizer, table: pa.Table) -> Iterator[pa.Table]:
    ids = table["id"].combine_chunks()
    if "tokens" in table.column_names:
        lists = table["tokens"].combine_chunks()
        encoded = lists.flatten().dictionary_encode()
        owners = pc.list_parent_indices(lists).to_numpy()
        pieces = _pieces(ids, owners, encoded.indices.to_numpy(), encoded.dictionary, None)
    else:
        words = tokenizer.split(table["text"].combine_chunks())
        pieces = _pieces(ids, words.texts, words.terms, words.dictionary, None)
        for reason, count in zip(DROP_REASONS, words.dropped, strict=True):
            on_first_row = np.where(np.arange(len(ids)) == 0, count, 0)
            pieces = pieces.append_column(reason, pa.array(on_first_row))
    yield pieces.append_column("rows", pa.array(np.ones(len(ids), np.int64)))


def _pieces(
    ids: pa.Array,
    owners: np.ndarray,
    terms: np.ndarray,
    dictionary: pa.Array,
    counts: np.ndarray | None,
) -> pa.Table:
    """Entry ``i`` is ``counts[i]`` (or one) of ``dictionary[terms[i]]`` in ``ids[owners[i]]``."""
    pairs = owners.astype(np.int64) << 32 | terms
    if counts is None:
        pairs, sums = np.unique(pairs, return_counts=True)
    else:
        pairs, where = np.unique(pairs[counts > 0], return_inverse=True)
        sums = np.bincount(where, counts[counts > 0], len(pairs)).astype(np.int64)
    owners, terms = pairs >> 32, pairs & 0xFFFFFFFF
    offsets = np.searchsorted(owners, np.arange(len(ids) + 1)).astype(np.int32)

    def by_piece(values: np.ndarray) -> np.ndarray:
        running = np.concatenate([np.zeros(1, values.dtype), np.cumsum(values)])
        return np.diff(running[offsets]).view(np.int64)

    keys = stable_hashes(ids)
    mixed = (keys[owners] | np.uint64(1)) * stable_hashes(dictionary)[terms]
    mixed ^= mixed >> np.uint64(29)
    return pa.table(
        {
            "id": ids,
            "key": keys.view(np.int64),
            "terms": pa.ListArray.from_arrays(offsets, dictionary.take(terms)),
            "counts": pa.ListArray.from_arrays(offsets, sums),
            "tokens": by_piece(sums),
            "digest": by_piece(mixed * sums.view(np.uint64)),
        }
    )
