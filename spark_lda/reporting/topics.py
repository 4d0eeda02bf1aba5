"""What the page shows of each topic, and the tree of themes over them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.lda.model import labels
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.printable import contexts, cut
from spark_lda.reporting import quotes, series, topic_map
from spark_lda.reporting.contents import Contents, short
from spark_lda.reporting.quotes import Quote
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import changes, snippets, summary, themes

MOST_TOPICS = 2500  # Every pair of them is compared.
MOST_NODES = 2 * MOST_TOPICS
RELATED, _RELATED_FROM = 5, 0.1
_FEW_TOPICS = 500  # With more, each has fewer terms.
_LEAST_PASSAGES = 3
_FIGURES = ("weight", "stability", "npmi", "umass", "exclusivity")


def add(
    saved: Saved, model: TopicTerms, contents: Contents, names: Mapping[int, str], part: float
) -> None:
    """Add ``topics``, in ``part`` of the room. ``names`` are the user's."""
    every = labels.in_reading_order(saved.table("topics").to_pylist())
    rows = every[:MOST_TOPICS]
    numbers = [row["topic"] for row in rows]
    shown = contents.data["shownTerms"] = 12 if len(rows) > _FEW_TOPICS else 20
    terms = saved.table("vocabulary", ["term"])[0].combine_chunks()
    listed, top_roots = {}, {}
    readable = model.ranked().for_reading() if model.languages else model
    for topic, counts in _counts(readable, set(numbers)):
        listed[topic] = _terms(counts.indices, counts.data, model.term_totals, terms, shown)
        top_roots[topic] = changes.top_roots(counts).copy()  # without the room for every term
    roots = sparse.vstack([top_roots[topic] for topic in numbers], "csr")
    alike = (roots @ roots.T).toarray()
    places = np.round(topic_map.positions(alike).astype(float), 3).tolist()
    np.fill_diagonal(alike, 0)
    room = contents.room * part / 3
    passages = quotes.sourced(saved, contents, _passages(saved, rows), room, _LEAST_PASSAGES)
    shares = list(series.by_column(saved, contents, len(every), numbers))
    main = summary.document_shares(saved)

    def described(place: int, row: dict[str, Any]) -> dict[str, Any]:
        topic, nearest = row["topic"], largest(alike[place], RELATED).tolist()
        return {
            "node": topic,
            "name": cut(names.get(topic) or row["name"]),
            "flags": row["flags"],
            **{name: short(row[name]) for name in _FIGURES},
            "documents": None if main is None else short(main[topic]),
            "place": places[place],
            "terms": listed[topic],
            "languages": {code: own[:10] for code, own in labels.by_language(row).items()},
            "glosses": contexts(row),
            "quotes": passages[topic],
            "related": [
                [numbers[other], round(alike[place, other], 2)]
                for other in nearest
                if alike[place, other] >= _RELATED_FROM
            ],
            "shares": [column[place] for column in shares],
        }

    contents.data["meanings"] = {**labels.FLAGS, "stability": labels.STABILITY}
    contents.add("topics", map(described, range(len(rows)), rows), len(every), "largest", part)


def add_tree(saved: Saved, contents: Contents) -> None:
    """Add ``nodes``, as [node, parent, name, weight]."""
    nodes = saved.table("class_tree") if saved.has("class_tree") else themes.tree_of(saved)
    # A parent is no smaller than its child, and comes later.
    nodes = nodes.sort_by([("weight", "descending"), ("node", "descending")])
    rows = (
        [row["node"], row["parent"], cut(row["name"]), short(row["weight"])]
        for row in nodes[:MOST_NODES].to_pylist()
    )
    contents.add("nodes", rows, len(nodes), "largest", 0.3)


def _passages(saved: Saved, topics: list[dict[str, Any]]) -> dict[int, list[Quote]]:
    """By topic. Where no text was stored, there are the ids of its typical documents."""
    stored: dict[int, list[Quote]] = defaultdict(list)
    for row in saved.table(snippets.TABLE).to_pylist() if saved.has(snippets.TABLE) else ():
        spans = zip(row["starts"], row["ends"], strict=True)
        stored[row["topic"]].append(Quote(row["id"], quotes.parted(row["text"], spans)))
    return {
        row["topic"]: stored[row["topic"]] or [Quote(name, []) for name in row["typical_documents"]]
        for row in topics
    }


def _counts(model: TopicTerms, wanted: set[int]) -> Iterator[tuple[int, sparse.csr_array]]:
    """Each of these topics, with its counts as (1, terms)."""
    for topics, counts in model.parts():
        by_topic = counts.T.tocsr()
        for topic in wanted.intersection(range(topics.start, topics.stop)):
            yield topic, by_topic[[topic - topics.start]]


def _terms(
    numbers: np.ndarray, counts: np.ndarray, totals: np.ndarray, terms: pa.Array, shown: int
) -> list[list[Any]]:
    """[term, its count here, its count in all], for each that the relevance slider may bring up.

    Sievert and Shirley's relevance ranks as count / total ** (1 - lambda).
    """
    is_firm = counts >= min(2, counts.max(initial=0))  # A stray token has a perfect lift.
    numbers, counts = numbers[is_firm], counts[is_firm]
    lifts = (counts / totals[numbers] ** power for power in np.linspace(0, 0.999, 11))
    chosen = np.unique(np.concatenate([largest(own, shown) for own in lifts]))
    chosen = chosen[np.argsort(-counts[chosen], kind="stable")]
    values = (
        np.round(own).astype(int).tolist() for own in (counts[chosen], totals[numbers[chosen]])
    )
    return [list(own) for own in zip(terms.take(numbers[chosen]).to_pylist(), *values, strict=True)]
