"""P(subject, object | predicate): the sum over classes of P(i, j | predicate) P(s | i) P(o | j).

The trainer gives the classes, and each slot's own mix of them. P(i, j | predicate) is the
predicate's triples, shared out among pairs of classes, plus a prior: its two mixes, times how much
those classes attract each other under all predicates. Last, an object gains by how often it has
gone with that very subject, which no class can know.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.storage.saved import Saved

COUPLINGS, LINKS, AFFINITIES = "couplings", "class_links", "affinities"
PRIOR_TRIPLES = 1000.0  # that the prior is worth
LINK_PRIOR = 10.0  # triples that each pair of classes is taken to have, as expected
_AFFINITY_PRIOR = 0.3  # the same, for each subject and object
LEAST_COUNT = 0.01  # A pair of classes with less is not stored.
_CELLS_AT_ONCE = 2**21
SCHEMA = pa.schema(
    {
        "predicate": pa.string(),
        "observations": pa.int64(),
        "subject_mix": pa.list_(pa.float32()),
        "object_mix": pa.list_(pa.float32()),
        "cells": pa.list_(pa.int32()),  # i K + j
        "counts": pa.list_(pa.float32()),
    }
)


def _chances(model: TopicTerms, terms: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For parts of ``terms``, (2, triples): P(term | class), as (2, some triples, classes)."""
    size = max(1, _CELLS_AT_ONCE // len(model.scales))
    for start in range(0, terms.shape[1], size):
        block = slice(start, start + size)
        counts = np.array([model.by_term[side].toarray() for side in terms[:, block]])
        yield block, (counts + model.beta) * model.scales


def counted(
    model: TopicTerms, mixes: np.ndarray, terms: np.ndarray, times: np.ndarray
) -> dict[str, Any]:
    """Most of a predicate's row of SCHEMA, from its two ``mixes`` and its triples' ``terms``."""
    counts = np.zeros((len(model.scales),) * 2)
    for block, chances in _chances(model, terms):
        shares = chances * mixes[:, None]
        shares /= shares.sum(axis=2, keepdims=True)
        counts += (shares[0].T * times[block]) @ shares[1]
    cells = np.flatnonzero(counts >= LEAST_COUNT)
    # Rounding hides last-digit differences between maths libraries.
    found = {"cells": cells, "counts": np.round(counts.ravel()[cells], 3)}
    return found | {"observations": times.sum(), "subject_mix": mixes[0], "object_mix": mixes[1]}


@dataclass(frozen=True)
class Joint:
    """A predicate is given as its row of SCHEMA, or as None if it is unknown."""

    model: TopicTerms
    seen: np.ndarray  # (classes, classes): the triples of all predicates
    lift: np.ndarray  # the same, over those expected if subjects and objects were unrelated
    affinities: pa.Table  # subject, object, count: the same for terms that were seen together

    @classmethod
    def read(cls, saved: Saved) -> "Joint":
        model, links = TopicTerms.read(saved), saved.table(LINKS, ["count", "lift"])
        seen, lift = (column.to_numpy().reshape(len(model.scales), -1) for column in links)
        return cls(model, seen, lift, saved.table(AFFINITIES))

    @cached_property
    def _excess(self) -> sparse.csr_array:
        """By subject and object: the lift of their being together, less 1. It is 0 if unseen."""
        *terms, counts = (
            self.affinities[name].to_numpy() for name in ("subject", "object", "count")
        )
        expected = np.prod([np.bincount(slot, counts)[slot] for slot in terms], axis=0) / max(
            1, counts.sum()
        )
        lifts = (counts + _AFFINITY_PRIOR) / (expected + _AFFINITY_PRIOR)
        return sparse.csr_array((lifts - 1, terms), (self.model.counts.shape[0],) * 2)

    def links(self) -> pa.Table:
        """The output's ``class_links``."""
        subjects, objects = np.indices(self.seen.shape, np.int32).reshape(2, -1)
        values = {"count": self.seen.ravel(), "lift": self.lift.ravel()}
        return pa.table({"subject_topic": subjects, "object_topic": objects, **values})

    def pairs(self, predicate: Mapping[str, Any] | None) -> np.ndarray:
        """P(subject's class, object's class | predicate)."""
        if predicate is None:
            counts = self.seen + 1 / self.seen.size
        else:
            counts = np.outer(predicate["subject_mix"], predicate["object_mix"]) * self.lift
            counts *= PRIOR_TRIPLES / counts.sum()
            counts.ravel()[np.array(predicate["cells"], int)] += predicate["counts"]
        return np.asarray(counts / counts.sum())

    def probabilities(self, predicate: Mapping[str, Any] | None, terms: np.ndarray) -> np.ndarray:
        """For each triple: P(s, o | predicate), and P(s | predicate) P(o | predicate)."""
        pairs, found = self.pairs(predicate), np.empty(terms.shape)
        mixes = [pairs.sum(axis=1), pairs.sum(axis=0)]
        if predicate is not None:
            mixes = [np.array(predicate[name]) for name in ("subject_mix", "object_mix")]
        for block, (subjects, objects) in _chances(self.model, terms):
            given, (distinct, places) = (
                subjects @ pairs,
                np.unique(terms[0, block], return_inverse=True),
            )
            # What the lifts add to each class's mass, by which a subject's objects still sum to 1.
            excess, model = self._excess[distinct], self.model
            added = (excess @ model.by_term).toarray() + model.beta * excess.sum(axis=1)[:, None]
            total = 1 + (given * (added * model.scales)[places]).sum(axis=1) / given.sum(axis=1)
            lifts = 1 + self._excess[terms[0, block], terms[1, block]]
            found[0, block] = (given * objects).sum(axis=1) * lifts / total
            found[1, block] = (subjects @ mixes[0]) * (objects @ mixes[1])
        return found
