"""What the page shows of each topic: its terms, documents, neighbours and shares by group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.errors import UsageError
from spark_lda.lda.model import groups, labels, shares
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.masking import masked, masked_name
from spark_lda.printable import contexts, cut
from spark_lda.reporting import topic_map
from spark_lda.reporting.contents import Contents
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import changes, snippets

MOST_TOPICS = 2500  # Every pair of them is compared.
RELATED, _RELATED_FROM = 5, 0.1
MOST_BARS, MOST_POINTS = 12, 400  # in a chart of groups, and in a timeline
_FEW_TOPICS = 500  # With more, each has fewer terms and passages.
_SHARES = 100_000  # over all topics and columns
_SCORES = ("npmi", "umass", "exclusivity", "duplicate_of")


def add(saved: Saved, contents: Contents, names: Mapping[int, str], room: int) -> None:
    """Add ``topics``, ``columns`` and ``meanings``, in ``room`` bytes. ``names`` are the user's."""
    every = labels.in_reading_order(saved.table("topics").to_pylist())
    rows, model = every[:MOST_TOPICS], TopicTerms.read(saved)
    numbers, is_brief = [row["topic"] for row in rows], len(rows) > _FEW_TOPICS
    terms = saved.table("vocabulary", ["term"])[0].combine_chunks()
    listed, top_roots = {}, {}
    readable = model.ranked().for_reading() if model.languages else model
    for topic, counts in _counts(readable, set(numbers)):
        own = (counts.indices, counts.data, model.term_totals, terms)
        listed[topic] = _terms(*own, 12 if is_brief else 20)
        top_roots[topic] = changes.top_roots(counts).copy()  # without the room for every term
    roots = sparse.vstack([top_roots[topic] for topic in numbers], "csr")
    alike = (roots @ roots.T).toarray()
    places = np.round(topic_map.positions(alike).astype(float), 3).tolist()
    np.fill_diagonal(alike, 0)
    passages = _passages(saved, 3 if is_brief else 5)
    series = list(_series(saved, contents, len(every), numbers))

    def described(place: int, row: dict[str, Any]) -> dict[str, Any]:
        nearest = largest(alike[place], RELATED).tolist()
        return {
            "topic": row["topic"],
            "name": cut(names.get(row["topic"]) or row["name"]),
            "flags": row["flags"],
            "weight": _short(row["weight"]),
            "stability": _short(row["stability"]),
            "scores": [_short(row[name]) for name in _SCORES],
            "place": places[place],
            "terms": listed[row["topic"]],
            "languages": {code: own[:10] for code, own in labels.by_language(row).items()},
            "glosses": contexts(row),
            "documents": passages.get(row["topic"])
            or [[cut(own), []] for own in row["typical_documents"]],
            "related": [
                [numbers[other], round(alike[place, other], 2)]
                for other in nearest
                if alike[place, other] >= _RELATED_FROM
            ],
            "shares": [column[place] for column in series],
        }

    contents.lists["meanings"] = [*labels.FLAGS.items(), ("stability", labels.STABILITY)]
    contents.add("topics", map(described, range(len(rows)), rows), len(every), "largest", room)


def _counts(model: TopicTerms, wanted: set[int]) -> Iterator[tuple[int, sparse.csr_array]]:
    """Each of these topics, with its counts as (1, terms)."""
    for topics, counts in model.parts():
        by_topic = counts.T.tocsr()
        for topic in wanted.intersection(range(topics.start, topics.stop)):
            yield topic, by_topic[[topic - topics.start]]


def _shown(value: object) -> str:
    """A kept column's value, which may be a sender's address."""
    return cut(masked(value) if isinstance(value, str) else value)


def _label(group: object, number: int) -> str:
    """A group that is masked gets its number, to tell it from the others."""
    if group is None:
        return "(none)"
    label = masked_name(str(group))
    return cut(label if label == str(group) else f"{label} ({number + 1})")


def _short(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value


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


def _passages(saved: Saved, each: int) -> dict[int, list[list[Any]]]:
    """By topic: [a heading, parts of a passage], where every second part is marked."""
    found: dict[int, list[list[Any]]] = defaultdict(list)
    if not saved.has(snippets.TABLE):
        return found
    rows = saved.table(snippets.TABLE)
    rows = rows.filter(pc.less(rows["rank"], each)).to_pylist()
    headings = {row["id"]: cut(row["id"]) for row in rows}
    if kept := groups.kept_columns(saved)[:4]:
        for part in saved.row_groups("document_topics", ["id", *kept]):
            is_wanted = pa.array(
                [str(own) in headings for own in part["id"].to_pylist()], pa.bool_()
            )
            for row in part.filter(is_wanted).to_pylist():
                values = (_shown(row[name]) for name in kept if row[name] not in (None, ""))
                headings[str(row["id"])] = " · ".join([*values, cut(row["id"])])
    for row in rows:
        edges = [0, *(at for span in zip(row["starts"], row["ends"], strict=True) for at in span)]
        parts = [
            row["text"][start:end] for start, end in zip(edges, [*edges[1:], None], strict=True)
        ]
        found[row["topic"]].append([headings[row["id"]], parts])
    return found


def _series(
    saved: Saved, contents: Contents, topics: int, wanted: list[int]
) -> Iterator[list[Any]]:
    """For each kept column that makes groups: by topic, its chart's [share, low, high, group].

    Shares are in ten-thousandths, and ``group`` is a place in that column's entry in ``columns``.
    """
    kept = groups.kept_columns(saved)
    columns = contents.lists["columns"] = []
    for name in kept:
        try:
            grouping = groups.Grouping.of(saved, "document_topics", name)
        except UsageError as error:
            contents.left_out.append(f"Shares by {cut(name)}. {error}")
            continue
        sizes = np.array(grouping.sizes)
        if not grouping.period and sizes[sizes >= shares.LEAST_DOCUMENTS].sum() < sizes.sum() / 2:
            continue  # Such as titles, which head the passages instead.
        room = max(2, _SHARES // len(kept) // len(wanted))
        is_ordered = bool(grouping.period) or type(grouping.groups[0]) in (int, float)
        is_timeline = is_ordered and len(sizes) <= min(room, MOST_POINTS)
        if is_timeline:
            found = shares.by_group(saved, grouping, topics, wanted)
            places = np.indices(found.means.shape)[0]
        else:  # A timeline that is cut short might lack the topic's peak.
            places, found = shares.highest(saved, grouping, topics, wanted, min(room, MOST_BARS))
        if len(places) < len(sizes):
            contents.left_out.append(
                f"For each topic, all but {len(places):,} of the {len(sizes):,} groups of "
                f"{cut(name)}. The page has those where its share is highest; query --by has all."
            )
        shown, firsts, numbers = np.unique(places, return_index=True, return_inverse=True)
        labelled = [_label(grouping.groups[number], number) for number in shown]
        documents = found.documents.flat[firsts].tolist()
        columns.append([cut(name), grouping.period, is_timeline, labelled, documents, len(sizes)])
        values = np.nan_to_num(np.rint(np.array(found[1:]) * 10_000), nan=-1).astype(int)
        yield np.transpose([*values, numbers.reshape(places.shape)], (2, 1, 0)).tolist()
