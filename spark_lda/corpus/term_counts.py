"""Count the terms of checked rows: a sparse table of ids by terms, for each batch.

A document's counts are all in one table. A relation's may be spread over many, until the survey
joins them. A table crosses between tasks as one binary cell with its own dictionary, since rows of
strings would cost several times as much.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import binary_cell, from_bytes, pack, to_buffer
from spark_lda.corpus.reading import row_hashes
from spark_lda.corpus.text.tokenizer import Tokenizer, language_column, words_column


def stable_hashes(values: pa.Array) -> np.ndarray:
    """A uint64 for each value's text, the same on every machine and for 7 as for "7"."""
    fresh, digests = hashlib.blake2b(digest_size=8).copy, []  # Copying is the quicker way to start.
    if values.type == pa.string() and not values.null_count:
        texts = values.cast(pa.binary()).to_pylist()
    else:
        texts = [str(value).encode() for value in values.to_pylist()]
    for text in texts:
        hasher = fresh()
        hasher.update(text)
        digests.append(hasher.digest())
    return np.frombuffer(b"".join(digests), "<u8")


class TermCounts(NamedTuple):
    """A sparse table of counts, with a row for each id and a column for each term.

    Entry ``i`` says that ``ids[owners[i]]`` has ``counts[i]`` of ``dictionary[terms[i]]``.
    ``extras`` has a record for each id, where a model needs its ``language`` and ``embedding``.
    """

    ids: pa.Array
    dictionary: pa.Array
    keys: np.ndarray  # uint64: a stable hash of each id
    owners: np.ndarray  # int32
    terms: np.ndarray  # int32
    counts: np.ndarray  # int64
    extras: pa.StructArray | None = None

    @classmethod
    def of(
        cls,
        ids: pa.Array,
        dictionary: pa.Array,
        owners: np.ndarray,
        terms: np.ndarray,
        counts: np.ndarray | None = None,
    ) -> "TermCounts":
        """The table of these entries, which add up. Without ``counts``, each counts once."""
        pairs = owners.astype(np.int64) << 32 | terms
        if counts is None:
            pairs, sums = np.unique(pairs, return_counts=True)
        else:
            pairs, where = np.unique(pairs[counts > 0], return_inverse=True)
            sums = np.bincount(where, counts[counts > 0], len(pairs)).astype(np.int64)
        halves = ((pairs >> 32).astype(np.int32), pairs.astype(np.int32))
        return cls(ids, dictionary, stable_hashes(ids), *halves, sums)

    @classmethod
    def stack(cls, parts: Sequence["TermCounts"]) -> "TermCounts":
        """One table with the rows of all, in which an id may have several."""
        words = pa.concat_arrays([part.dictionary for part in parts]).dictionary_encode()
        ends = np.cumsum([len(part.dictionary) for part in parts])
        numbers = np.split(words.indices.to_numpy(), ends[:-1])
        firsts = np.cumsum([0, *(len(part.ids) for part in parts[:-1])], dtype=np.int32)
        return cls(
            pa.concat_arrays([part.ids for part in parts]),
            words.dictionary,
            np.concatenate([part.keys for part in parts]),
            np.concatenate([first + p.owners for first, p in zip(firsts, parts, strict=True)]),
            np.concatenate([new.take(p.terms) for new, p in zip(numbers, parts, strict=True)]),
            np.concatenate([part.counts for part in parts]),
            None if parts[0].extras is None else pa.concat_arrays([p.extras for p in parts]),
        )

    def merged(self) -> tuple["TermCounts", np.ndarray]:
        """The table with one row for each distinct id, and the number of rows that each id had."""
        ids = self.ids.dictionary_encode()
        places, keys = ids.indices.to_numpy(), np.zeros(len(ids.dictionary), np.uint64)
        keys[places] = self.keys
        table = self._replace(ids=ids.dictionary, keys=keys, owners=places.take(self.owners))
        if self.extras is not None:
            table = table._replace(extras=self.extras.take(np.unique(places, True)[1]))
        return table, np.bincount(places)

    def split(self, groups: np.ndarray) -> Iterator[tuple[int, "TermCounts"]]:
        """(group, its table), given a group for each id. Ids of a negative group are left out.

        Each table has only the terms that it uses.
        """
        found = np.unique(groups[groups >= 0]).tolist()
        if len(found) == 1 and groups.min() >= 0:
            yield found[0], self._without_unused_terms()
            return
        by_entry = groups.astype(np.int16).take(self.owners)
        order, places = np.argsort(by_entry, kind="stable"), np.zeros(len(groups), np.int32)
        by_entry = by_entry.take(order)
        for group in found:
            members = np.flatnonzero(groups == group)
            places[members] = np.arange(len(members))
            entries = order[
                slice(*np.searchsorted(by_entry, np.array([group, group + 1], np.int16)))
            ]
            owners, terms, counts = (column.take(entries) for column in self[3:6])
            names = (self.ids.take(members), self.dictionary, self.keys[members])
            extras = None if self.extras is None else self.extras.take(members)
            part = TermCounts(*names, places.take(owners), terms, counts, extras)
            yield group, part._without_unused_terms()

    def _without_unused_terms(self) -> "TermCounts":
        is_used = np.zeros(len(self.dictionary), bool)
        is_used[self.terms] = True
        if is_used.all():
            return self
        used, numbers = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
        numbers[used] = np.arange(len(used))
        return self._replace(dictionary=self.dictionary.take(used), terms=numbers.take(self.terms))

    def term_hashes(self) -> np.ndarray:
        """For each entry."""
        return stable_hashes(self.dictionary).take(self.terms)

    def bag_hashes(self, term_hashes: np.ndarray, least: int) -> np.ndarray:
        """A hash of the counts alone, for each id with ``least`` terms. Owners must ascend."""
        edges = np.searchsorted(self.owners, np.arange(len(self.ids) + 1))
        sums = np.zeros(len(self.terms) + 1, np.uint64)
        np.cumsum(term_hashes * self.counts.view(np.uint64), out=sums[1:])
        return np.diff(sums[edges])[np.diff(edges) >= least]

    def digest(self, term_hashes: np.ndarray) -> int:
        """A hash of the entries. Tables' hashes add up, modulo 2**64, to that of their union."""
        mixed = (self.keys | np.uint64(1)).take(self.owners)
        mixed *= term_hashes
        mixed ^= mixed >> np.uint64(29)
        total = int(mixed.view(np.int64) @ self.counts)
        if self.extras is not None:  # A key may then be a link's, and not the id's.
            rows = pa.Table.from_struct_array(self.extras).append_column("id", self.ids)
            rows = rows.append_column("key", [self.keys.view(np.int64)])
            total = (total + row_hashes.fingerprint(rows) + 2**63) % 2**64 - 2**63
        return total

    def cell(self) -> pa.Array:
        """The table as one binary value, which ``from_bytes`` reads."""
        return binary_cell(to_buffer(pack(own for own in self if own is not None)))

    @classmethod
    def from_bytes(cls, data: pa.Buffer) -> "TermCounts":
        ids, dictionary, *others = (column[0].values for column in from_bytes(data).columns)
        keys, owners, terms, counts = (array.to_numpy() for array in others[:4])
        return cls(ids, dictionary, keys, owners, terms, counts, *others[4:])


# Term counts, and totals by name: those of ``Words.tallies``, the running ``texts``, and the
# ``entries``, which are rows that need not have an id to themselves.
Read = tuple[TermCounts, dict[str, int]]


def from_pairs(table: pa.Table) -> Read:
    """The counts of a table of pairs or triples, with relations as ids and arguments as terms."""
    if "subject" in table.column_names:
        table = _open_slots(table)
    return _from_entries(table, "relation", "argument")


def _from_entries(table: pa.Table, *names: str) -> Read:
    ids, terms = (table[name].combine_chunks().dictionary_encode() for name in names)
    counts = table["count"].to_numpy() if "count" in table.column_names else None
    numbers = (ids.indices.to_numpy(), terms.indices.to_numpy(), counts)
    return TermCounts.of(ids.dictionary, terms.dictionary, *numbers), {"entries": len(table)}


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


def from_documents(tokenizer: Tokenizer, table: pa.Table) -> Read:
    """The counts of a table of texts, of token lists, or of (id, term, count) rows."""
    if "term" in table.column_names:
        counted, totals = _from_entries(table, "id", "term")
        is_stop = tokenizer.is_extra_stop_word(counted.dictionary).to_numpy(zero_copy_only=False)
        kept = ~is_stop[counted.terms]
        totals["stop_words"] = int(counted.counts[~kept].sum())
        return TermCounts(*counted[:3], *(column[kept] for column in counted[3:6])), totals
    ids, words = (
        table["id"].combine_chunks(),
        tokenizer.split(words_column(table), language_column(table)),
    )
    totals = dict(words.tallies, texts=0 if "tokens" in table.column_names else len(table))
    return TermCounts.of(ids, words.dictionary, words.texts, words.terms), totals
