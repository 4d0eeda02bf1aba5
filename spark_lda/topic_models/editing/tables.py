"""Write an edited model's tables and make its manifest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.batches import with_columns
from spark_lda.lda.model import diagnostics, document_topics, dropped, labels
from spark_lda.lda.model.topic_terms import CELLS_SCHEMA, TopicTerms
from spark_lda.printable import contexts
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.editing.mapping import TopicMap
from spark_lda.topic_models.spellings import Spellings

_SCORES = ("npmi", "umass", "stability")  # that only training can measure
_LASTING_FLAGS = ("background", "junk")


@dataclass(frozen=True)
class Edited:
    saved: Saved
    mapping: TopicMap
    whole: TopicTerms  # with the dropped topics
    alpha: np.ndarray
    terms: pa.Array

    def part(self, topics: slice) -> TopicTerms:
        counts = sparse.csc_array(self.whole.counts)[:, topics]
        return TopicTerms(counts, self.whole.beta, self.whole.languages)

    def cells(self, topics: slice) -> Iterable[pa.Table]:
        return chain([CELLS_SCHEMA.empty_table()], self.part(topics).ranked().cells(self.terms))

    def topics(
        self, names: dict[int, str], documents: "Documents", stability: dict[int, float]
    ) -> pa.Table:
        """The table ``topics``. A topic that is as it was keeps what training measured of it."""
        old, kept = self.saved.table("topics"), self.mapping.kept
        ranked, sources, rows = (
            self.part(slice(kept)).ranked(),
            self.mapping.sources[:kept],
            old.to_pylist(),
        )
        more = (
            {"terms_by_language": ranked.terms_by_language(self.terms)} if ranked.languages else {}
        )
        ranked = ranked.for_reading()
        topics = ranked.topics(self.terms, self.alpha[:kept], names)
        topics = with_columns(topics, **diagnostics.of_topics(ranked), **more)
        same = [
            own[0] if len(own) == 1 and own[0] not in self.mapping.split else None
            for own in sources
        ]
        columns = {name: old[name].take(pa.array(same, pa.int32())).to_pylist() for name in _SCORES}
        columns["stability"] = [stability.get(n, own) for n, own in enumerate(columns["stability"])]
        spellings = Spellings.read(self.saved)
        phrases = list(map(spellings.of, topics["typical_terms"].to_pylist()))
        standing = {n: rows[own]["name"] for n, own in enumerate(same) if own is not None}
        standing = {n: name for n, name in standing.items() if name not in names.values()} | names
        typical = [
            documents.typical(n)
            if own[0] in self.mapping.split
            else _interleaved([rows[k]["typical_documents"] for k in own])
            for n, own in enumerate(sources)
        ]
        topics = with_columns(
            topics,
            name=labels.names(phrases, ranked.weights, standing),
            **{name: pa.array(values, pa.float64()) for name, values in columns.items()},
            typical_documents=pa.array(typical, pa.list_(pa.string())),
            document_share=documents.shares,
            from_topics=pa.array(sources, pa.list_(pa.int32())),
        )
        flags = map(
            _flags, topics.to_pylist(), ([rows[k]["flags"] for k in own] for own in sources), same
        )
        topics = with_columns(topics, flags=pa.array(flags, pa.list_(pa.string())))
        if "top_contexts" in old.column_names:
            known = {term: words for row in rows for term, words in contexts(row).items()}
            for kind in ("top", "typical"):
                lists = [
                    [known.get(t, []) for t in own] for own in topics[f"{kind}_terms"].to_pylist()
                ]
                topics = topics.append_column(
                    f"{kind}_contexts", [pa.array(lists, old["top_contexts"].type)]
                )
        return topics

    def snippets(self, rows: pa.Table) -> pa.Table:
        """The passages of the topics that are not split. A merged topic's take turns."""
        by_topic: dict[int, list[dict[str, Any]]] = {}
        for row in rows.sort_by("rank").to_pylist():
            by_topic.setdefault(row["topic"], []).append(row)
        found = [
            row | {"topic": topic, "rank": rank}
            for topic, own in enumerate(self.mapping.sources[: self.mapping.kept])
            if own[0] not in self.mapping.split
            for rank, row in enumerate(_interleaved([by_topic.get(k, []) for k in own]))
        ]
        return pa.Table.from_pylist(found, rows.schema)


class Documents:
    """What the table ``topics`` needs of the new ``document_topics``, gathered as it passes."""

    def __init__(self, topics: int, wanted: Sequence[int]) -> None:
        self._counts, self._best = (
            np.zeros(topics + 1),
            {topic: list[tuple[float, str]]() for topic in wanted},
        )

    def seen(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for rows in tables:
            topics = len(self._counts) - 1
            self._counts += np.bincount(rows["topic"].fill_null(topics), minlength=topics + 1)
            for topic, best in self._best.items():
                shares = document_topics.matrix(rows["distribution"], topics)[:, topic]
                scores = diagnostics.typicality(shares, shares * rows["tokens"].to_numpy())
                ids = pa.array(map(str, rows["id"].to_pylist()), pa.string())
                order = [("score", "descending"), ("id", "ascending")]
                top = pa.table({"score": scores, "id": ids}).sort_by(order)[: diagnostics.EXAMPLES]
                best += zip(pc.negate(top["score"]).to_pylist(), top["id"].to_pylist(), strict=True)
            yield rows

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self._counts[:-1] / max(1, self._counts.sum()))

    def typical(self, topic: int, count: int = diagnostics.TYPICAL_DOCUMENTS) -> list[str]:
        return [name for _, name in sorted(self._best[topic])[:count]]


def _interleaved(lists: list[list[Any]]) -> list[Any]:
    """The first of each, then the second of each, and so on, as many as the longest has."""
    items = [item for turn in zip_longest(*lists) for item in turn if item is not None]
    distinct = [item for n, item in enumerate(items) if item not in items[:n]]
    return distinct[: max(map(len, lists))]


def _flags(topic: dict[str, Any], earlier: list[list[str]], same: int | None) -> list[str]:
    lasting = (*_LASTING_FLAGS, "incoherent") if same is not None else _LASTING_FLAGS
    marks = {flag: all(flag in own for own in earlier) for flag in lasting}
    marks["unstable"] = topic["stability"] is not None and topic["stability"] < labels.UNSTABLE
    marks |= {"duplicate": topic["duplicate_of"] is not None, "empty": topic["is_empty"]}
    return [flag for flag in labels.FLAGS if marks.get(flag)]


def manifest(edited: Edited, topics: pa.Table, named: Iterable[int]) -> dict[str, Any]:
    """The old one with the new topics, but still with the old tables and run."""
    saved, mapping = edited.saved, edited.mapping
    old, names = saved.manifest, saved.table("topics")["name"].to_pylist()
    names += [topic["name"] for topic in dropped.listed(saved)]
    hidden = [
        {"name": names[mapping.sources[topic][0]], "alpha": float(edited.alpha[topic])}
        for topic in range(mapping.kept, mapping.size)
    ]
    facts = {"named_topics": sorted(named), "largest_topics": labels.largest(topics)}
    metrics = old["metrics"] | diagnostics.in_all(topics)
    if not mapping.moves_nothing:  # These were measured of other topics.
        metrics |= dict.fromkeys(metrics.keys() & {"cross_entropy", "avgpr", "topic_shifts"})
    return old | {
        "settings": old["settings"] | {"topics": mapping.kept},
        "metrics": metrics,
        "model": old["model"] | facts | ({"dropped_topics": hidden} if hidden else {}),
    }
