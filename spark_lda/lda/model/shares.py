"""Each topic's share of each group of documents, with an interval. Memory is bounded."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda import limits
from spark_lda.arrays import largest
from spark_lda.corpus.term_counts import stable_hashes
from spark_lda.errors import UsageError
from spark_lda.lda.model import document_topics
from spark_lda.lda.model.groups import Grouping
from spark_lda.storage.saved import Saved

RESAMPLES = 200
LEAST_DOCUMENTS = 5  # Resampling fewer says nothing of how another few might differ.
ROWS_AT_ONCE = 2**13
_SORTED_AT_ONCE = 2**21  # rows times topics
_MEANS_AT_ONCE = 2**24  # groups times topics
_FIGURES = ("share", "low", "high")

Parts = Iterable[tuple[pa.Table, np.ndarray]]  # rows with an ``id``, and their shares


class Shares(NamedTuple):
    """The mean of P(topic | document) and its 95% interval, each as (groups, topics) or NaN."""

    documents: np.ndarray  # those that have a topic
    means: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    def rows(self, grouping: Grouping, unit: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """Rows of an answer: by the topic's place, and then by group if that has a ``unit``."""
        for place, series in enumerate(np.round(self[1:], 6).transpose(2, 1, 0).tolist()):
            for group, count, values in zip(
                grouping.groups, self.documents[:, place].tolist(), series, strict=True
            ):
                figures = {
                    n: None if math.isnan(v) else v for n, v in zip(_FIGURES, values, strict=True)
                }
                yield from [(place, {"group": group, unit: count, **figures})] * bool(count)


def check_size(groups: int, topics: int) -> None:
    if groups * topics > limits.GROUP_SHARES:
        raise UsageError(
            f"{groups:,} groups with {topics:,} shares each is past the limit of "
            f"{limits.GROUP_SHARES:,}. Name one --topic, or a longer --period."
        )


def by_group(saved: Saved, grouping: Grouping, topics: int, wanted: list[int]) -> Shares:
    """For the ``wanted`` of a model's ``topics``."""
    check_size(len(grouping.groups), len(wanted))
    return resampled(parts_of(saved, grouping, topics, wanted), grouping, len(wanted))


def highest(
    saved: Saved, grouping: Grouping, topics: int, wanted: list[int], count: int
) -> tuple[np.ndarray, Shares]:
    """Each wanted topic's own ``count`` groups, highest share first, and its shares of those.

    All arrays are (count, topics). A few documents have a high share by chance, so groups with
    under ``LEAST_DOCUMENTS`` only fill spare places, unless one is the topic's peak.
    """
    size, chosen = len(grouping.groups), []
    step = max(1, _MEANS_AT_ONCE // size)
    for some in (wanted[first : first + step] for first in range(0, len(wanted), step)):
        sums, documents = np.zeros((size, len(some))), np.zeros(size)
        for rows, mixes in parts_of(saved, grouping, topics, some):
            numbers = grouping.numbers(rows).to_numpy()
            np.add.at(sums, numbers, mixes.astype(np.float64))
            np.add.at(documents, numbers, 1)
        for means in np.round(sums.T / np.maximum(documents, 1), 6):
            ranks = means + (documents >= LEAST_DOCUMENTS)
            ranks[means.argmax()] = np.inf
            best = largest(ranks, count)
            chosen.append(best[np.argsort(-means[best], kind="stable")])
    places = np.transpose(chosen)
    columns = np.broadcast_to(np.arange(len(wanted)), places.shape)
    return places, _of_cells(parts_of(saved, grouping, topics, wanted), grouping, places, columns)


def parts_of(saved: Saved, grouping: Grouping, topics: int, wanted: list[int]) -> Parts:
    for part in saved.row_groups(
        "document_topics", ["id", "topic", "distribution", grouping.column]
    ):
        for rows in map(pa.table, part.filter(part["topic"].is_valid()).to_batches(ROWS_AT_ONCE)):
            yield rows, document_topics.matrix(rows["distribution"], topics)[:, wanted]


def resampled(parts: Parts, grouping: Grouping, size: int) -> Shares:
    """For every group, from rows with ``size`` shares each."""
    places, columns = np.indices((len(grouping.groups), size))
    return _of_cells(parts, grouping, places, columns)


def _of_cells(parts: Parts, grouping: Grouping, places: np.ndarray, columns: np.ndarray) -> Shares:
    """For the cells (group, column of the shares) that two arrays of one shape name.

    It is the rows' ids that are resampled.
    """
    by_group = np.argsort(places, axis=None, kind="stable")
    needed, firsts, owners = np.unique(
        places.flat[by_group], return_index=True, return_inverse=True
    )
    cells = [slice(*edges) for edges in pairwise([*firsts.tolist(), places.size])]
    grouping, columns = grouping.only(needed), columns.flat[by_group]
    # In each resample: a cell's weighted sum, and a group's sum of weights.
    sums, totals = (np.zeros((size, 1 + RESAMPLES)) for size in (places.size, len(needed)))
    for numbers, keys, mixes in _in_runs(parts, grouping):
        weights = _weights(keys)
        present, starts = np.unique(numbers, return_index=True)
        for group, span in zip(present, pairwise([*starts, len(keys)]), strict=True):
            cell = slice(*span)
            sums[cells[group]] += mixes[cell, columns[cells[group]]].T @ weights[cell]
            totals[group] += weights[cell].sum(axis=0)
    for cell, total in zip(cells, totals, strict=True):
        sums[cell] /= total if total[0] else np.nan
    documents = totals[owners, 0].astype(np.int64)
    bounds = np.percentile(sums[:, 1:], [2.5, 97.5], axis=1, overwrite_input=True)
    bounds[:, documents < LEAST_DOCUMENTS] = np.nan
    as_given = np.argsort(by_group).reshape(places.shape)
    return Shares(*(values[as_given] for values in (documents, sums[:, 0], *bounds)))


def _in_runs(parts: Parts, grouping: Grouping) -> Iterator[list[np.ndarray]]:
    """The group, the id's hash and the shares of the rows that have a group, a few at a time.

    Many parts are sorted together. Otherwise, with many groups, each step would add a single row.
    """
    remaining = iter(parts)
    while True:
        held, size = [], 0
        for rows, mixes in remaining:
            numbers = grouping.numbers(rows).fill_null(-1).to_numpy()
            kept = np.flatnonzero(numbers >= 0)
            held.append((numbers[kept], stable_hashes(rows["id"].take(kept)), mixes[kept]))
            if (size := size + mixes.size) >= _SORTED_AT_ONCE:
                break
        if not held:
            return
        arrays = [np.concatenate(parts) for parts in zip(*held, strict=True)]
        order = np.argsort(arrays[0], kind="stable")
        for first in range(0, len(order), ROWS_AT_ONCE):
            yield [values[order[first : first + ROWS_AT_ONCE]] for values in arrays]


def _weights(keys: np.ndarray) -> np.ndarray:
    """For each document: 1, and then its weight in each resample of Rubin's Bayesian bootstrap.

    They come from the hash of its id, by SplitMix64, so the order of the rows changes nothing.
    """
    bits = keys[:, None] + np.arange(1 + RESAMPLES, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    weights = -np.log(((bits >> np.uint64(40)) + 0.5) * 2.0**-24)
    weights[:, 0] = 1
    return np.asarray(weights)
