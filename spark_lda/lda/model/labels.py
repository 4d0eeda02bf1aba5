"""What a reader is told of each topic: a name, and flags for one that is not worth reading."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

NAME_TERMS = 3
LISTED_TOPICS, LISTED_TERMS = 20, 8  # in the manifest
JUNK_DOCUMENTS = 10  # A topic that is in effect from fewer is junk, if most are from far more.
BACKGROUND_REACH = 0.3  # of the corpus, and at least twice the median topic's
UNSTABLE = 0.7  # of stability
INCOHERENT = 1 / 3  # of cohesion, and at most half the median topic's
FLAGS = {  # with what each tells a reader
    "background": "It is in much of the corpus, and says little of any one part.",
    "junk": "It comes from very few documents, or its terms are not words.",
    "incoherent": "Its terms form groups that seldom share a document, so it may mix subjects.",
    "unstable": "The chains disagree on it, so another seed may not find it.",
    "duplicate": "Another has nearly the same terms.",
    "empty": "It has almost no tokens.",
}
STABILITY = "How well the chains agree on it, from 0 to 1."
_STEM = 4  # letters; game and games would not both be in a name
_PARTS = re.compile("[_ ]")
_NO_WORD = re.compile(r"[a-z]{1,2}|\d+|(?=.*\d)[a-z\d]+")


def names(
    ranked_terms: Sequence[Sequence[str]], weights: np.ndarray, given: Mapping[int, str]
) -> list[str]:
    """The ``given`` name, or a few of the topic's terms, which come most distinctive first.

    No two names have the same terms. Larger topics choose first, and a smaller one gets more terms.
    """
    found = [given.get(topic, "") for topic in range(len(weights))]
    taken = {frozenset(name.split(", ")) for name in given.values()}
    for topic in np.argsort(-weights, kind="stable").tolist():
        if topic in given:
            continue
        terms = list(itertools.islice(_distinct(ranked_terms[topic]), 2 * NAME_TERMS))
        choices = (terms[:size] for size in range(NAME_TERMS, 2 * NAME_TERMS + 1))
        free = (choice for choice in choices if choice and frozenset(choice) not in taken)
        chosen = next(free, [*terms[:NAME_TERMS], f"topic {topic}"])
        taken.add(frozenset(chosen))
        found[topic] = ", ".join(chosen)
    return found


def _distinct(terms: Iterable[str]) -> Iterator[str]:
    """Without a term that is another form of an earlier one, or shares a word with it."""
    seen: list[str] = []
    for term in terms:
        words = [
            re.sub(r"(#\d+|(?<=\w\w\w)(ies|es|s|y|e))$", "", w) for w in _PARTS.split(term.lower())
        ]
        if not any(_are_alike(word, other) for word in words for other in seen):
            seen += words
            yield term


def _are_alike(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) >= _STEM and short.isalpha() and long.startswith(short))


def flags(
    topics: pa.Table, documents: np.ndarray, reach: np.ndarray, cohesion: np.ndarray
) -> pa.Array:
    """The column ``flags``, from the other columns, ``Tally.spread`` and ``Tally.cohesion``."""
    is_empty = topics["is_empty"].to_numpy()
    is_narrow = documents < min(JUNK_DOCUMENTS, np.median(documents) / 5)
    is_noise = np.array([_is_noise(terms[:10]) for terms in topics["top_terms"].to_pylist()])
    is_noise &= is_noise.mean() < 0.5  # Else codes are what the corpus is made of.
    is_junk = (is_narrow | is_noise) & ~is_empty
    marks = {
        "background": (reach > max(BACKGROUND_REACH, 2 * np.median(reach))) & ~is_empty,
        "junk": is_junk,
        "incoherent": _are_incoherent(np.where(is_junk | is_empty, np.nan, cohesion)),
        "unstable": (topics["stability"].to_numpy() < UNSTABLE) & ~is_empty,  # A null is NaN.
        "duplicate": topics["duplicate_of"].is_valid().to_numpy(),
        "empty": is_empty,
    }
    rows = [
        [name for name, is_marked in marks.items() if is_marked[topic]]
        for topic in range(len(topics))
    ]
    return pa.array(rows, pa.list_(pa.string()))


def _are_incoherent(cohesion: np.ndarray) -> np.ndarray:
    """Few terms meet in a very short text, so the bar falls with the median. NaN is not judged."""
    judged = cohesion[~np.isnan(cohesion)]
    return cohesion < min(INCOHERENT, np.median(judged) / 2 if len(judged) else 0)


def _is_noise(terms: Sequence[str]) -> bool:
    return sum(bool(_NO_WORD.fullmatch(term)) for term in terms) > 0.6 * len(terms)


def legend(topics: Sequence[Mapping[str, Any]]) -> list[str]:
    """A line to explain each flag that these rows of ``topics`` have, and their stability."""
    shown = {flag for topic in topics for flag in topic["flags"]}
    lines = [f"stability: {STABILITY}"] * has_stability(topics)
    return lines + [f"[{flag}] {meaning}" for flag, meaning in FLAGS.items() if flag in shown]


def has_stability(topics: Sequence[Mapping[str, Any]]) -> bool:
    """Whether these rows of ``topics`` are from several chains."""
    return any(topic["stability"] is not None for topic in topics)


def in_reading_order(topics: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows of ``topics``: largest first, but with background, junk and empty ones last."""

    def rank(row: dict[str, Any]) -> tuple[bool, bool, float]:
        marks = row["flags"]
        return "junk" in marks or "empty" in marks, "background" in marks, -row["weight"]

    return sorted(topics, key=rank)


def rows(topics: pa.Table) -> list[dict[str, Any]]:
    """The table ``topics`` as Python's objects, with a dict for Arrow's map."""
    found: list[dict[str, Any]] = topics.to_pylist()
    for row in found if "terms_by_language" in topics.column_names else ():
        row["terms_by_language"] = dict(row["terms_by_language"])
    return found


def by_language(topic: Mapping[str, Any]) -> dict[str, list[str]]:
    """A topic's terms in each language where it has some, if that is several."""
    lists = {code: own for code, own in dict(topic.get("terms_by_language") or ()).items() if own}
    return lists if len(lists) > 1 else {}


def largest(topics: pa.Table) -> list[dict[str, Any]]:
    """The manifest's ``largest_topics``, from the table ``topics``."""
    shown = ("topic", "weight", "document_share", "name", "flags", "stability")
    found = []
    for row in rows(topics.sort_by([("weight", "descending")])[:LISTED_TOPICS]):
        found.append({name: row[name] for name in shown})
        found[-1] |= {name: row[name][:LISTED_TERMS] for name in ("top_terms", "typical_terms")}
        if lists := by_language(row):
            found[-1]["terms_by_language"] = {
                code: own[:LISTED_TERMS] for code, own in lists.items()
            }
    return found
