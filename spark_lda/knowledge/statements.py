"""The table ``generalizations``: each relation's few classes, their sentence and their evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, regroup, with_columns
from spark_lda.knowledge import sentences
from spark_lda.knowledge.classes.described import Classes
from spark_lda.knowledge.classes.taxonomy import PRONOUNS
from spark_lda.sampling.bags import Bags

TABLE = "generalizations"
THIN = 30  # observations; with fewer, a share may be off by 18 points or more
OBSERVED = SOURCES = 3  # arguments of each class, and sentences of each relation
_STRAY = 0.02  # of the commonest example's count; a rarer argument is no example
_WORDS = pa.list_(pa.string())
NODE = {
    "node": pa.int32(),
    "name": pa.string(),
    "concept": pa.string(),
    "coverage": pa.float64(),
    "arguments": _WORDS,
    "probability": pa.float64(),
}
_OBSERVED = pa.list_(pa.struct({"argument": pa.string(), "count": pa.int64()}))
_CLASS = {"topic": pa.int32(), **NODE, "topics": pa.list_(pa.int32()), "observed": _OBSERVED}
SCHEMA = pa.schema(
    {
        "relation": pa.string(),
        "classes": pa.list_(pa.struct(_CLASS)),
        "other": pa.float64(),
        "sentence": pa.string(),
        "observations": pa.int64(),
        "is_thin": pa.bool_(),
        "sources": _WORDS,
    }
)


@dataclass(frozen=True)
class Stating:
    """Words the kinds of a relation's arguments, and places each in the tree of classes."""

    classes: Classes
    terms: pa.Array

    def stated(
        self, terms: np.ndarray, counts: np.ndarray, mix: np.ndarray, most: int
    ) -> list[dict[str, Any]]:
        """As ``Grouping.kinds``, but as a statement has them. ``members`` has all their terms."""
        found = []
        for kind in self.classes.grouping.kinds(terms, counts, mix, most):
            leading = kind.members[: 4 * OBSERVED]
            words, times = self.terms.take(terms[leading]).to_pylist(), counts[leading].tolist()
            seen = [pair for pair in zip(words, times, strict=True) if pair[1]]
            # "Somebody" is evidence for people, but a poor example of one.
            seen = [pair for pair in seen if pair[0].lower() not in PRONOUNS] or seen
            shown = [word for word, count in seen if count >= _STRAY * seen[0][1]]
            arguments, (concept, coverage) = shown[: sentences.NAME_TERMS], kind.concept
            node = self.classes.tree.holding(kind.by_class)
            topics = self.classes.tree.classes(node)
            observed = sorted(seen[:OBSERVED], key=lambda pair: -pair[1])
            found.append(
                {
                    "topic": topics[kind.by_class[topics].argmax()],
                    "node": node,
                    "name": concept or "/".join(arguments),
                    "concept": concept,
                    "coverage": coverage,
                    "arguments": arguments,
                    "probability": kind.share,
                    "topics": topics,
                    "observed": [{"argument": word, "count": count} for word, count in observed],
                    "members": terms[kind.members],
                }
            )
        return found

    def rows(self, ids: pa.Array, bags: Bags, mixes: np.ndarray) -> pa.Table:
        """Of relations with these ``bags`` of observations, and these ``mixes`` of classes."""
        bags, rows = bags.without_zeros(), []
        edges = np.searchsorted(bags.documents(), np.arange(len(ids) + 1))
        for relation, mix, ends in zip(ids.to_pylist(), mixes, pairwise(edges), strict=True):
            terms, counts = bags.terms[slice(*ends)], bags.counts[slice(*ends)].astype(np.int64)
            named, count = self.stated(terms, counts, mix, sentences.DEFAULT_K), int(counts.sum())
            other = max(0.0, 1 - sum(stated["probability"] for stated in named))
            rows.append(
                {
                    "relation": relation,
                    "classes": named,
                    "other": other,
                    "sentence": sentences.statement(
                        relation, named, other, count if count < THIN else None
                    ),
                    "observations": count,
                    "is_thin": count < THIN,
                    "sources": [],
                }
            )
        return pa.Table.from_pylist(rows, SCHEMA)


def with_sources(batches: Batches) -> Iterator[pa.Table]:
    """Rows that are joined with ``extract``'s sentences get some, of stated arguments first."""
    for table in regroup(batches):
        sources = []
        for row in table.select(["classes", "arguments", "sentences"]).to_pylist():
            seen = {
                observed["argument"] for named in row["classes"] for observed in named["observed"]
            }
            quotes = zip(row["arguments"] or (), row["sentences"] or (), strict=True)
            ranked = sorted(quotes, key=lambda quote: quote[0] not in seen)
            sources.append(list(dict.fromkeys(sentence for _, sentence in ranked))[:SOURCES])
        yield with_columns(table, sources=pa.array(sources, _WORDS))
