"""A short passage from each topic's typical documents, with the topic's words marked."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.text.tokenizer import Tokenizer, words_column
from spark_lda.lda.model.diagnostics import ALL_EXAMPLES
from spark_lda.masking import masked

TABLE = "snippets"
CHARACTERS = 300  # of each
MOST = ALL_EXAMPLES  # in a model
_SEARCHED = 4000  # characters of a document, from its start
_FETCHED = 2 * _SEARCHED  # so that a number at the end of those is masked whole
_SCHEMA = pa.schema(
    {
        "topic": pa.int32(),
        "rank": pa.int32(),
        "id": pa.string(),
        "text": pa.string(),
        "starts": pa.list_(pa.int32()),
        "ends": pa.list_(pa.int32()),
    }
)


def table(source: Source | None, topics: pa.Table, tokenizer: Tokenizer) -> pa.Table:
    """The output's ``snippets``, by one more pass over an input that has words in order."""
    largest = sorted(topics.to_pylist(), key=lambda topic: -topic["weight"])[:MOST]
    each = MOST // len(largest)
    wanted = {name for topic in largest for name in topic["typical_documents"][:each]}
    terms = {topic["topic"]: _terms(topic) for topic in largest}
    known = sorted(set().union(*terms.values()))
    numbers = {term: n for n, term in enumerate(known)}
    located: dict[str, tuple[str, np.ndarray]] = {}
    for documents in _documents(source, frozenset(wanted), tokenizer) if source else ():
        located |= _located(documents, tokenizer, known)
    found: list[dict[str, Any]] = []
    for topic in sorted(largest, key=lambda topic: topic["topic"]):
        is_own = np.zeros(len(known), bool)
        is_own[[numbers[term] for term in terms[topic["topic"]]]] = True
        distinct: list[dict[str, Any]] = []
        for name in filter(located.get, topic["typical_documents"][:each]):
            text, uses = located[name]
            passage = _passage(text, uses[is_own[uses[:, 0]]])
            middle = passage["text"][len(passage["text"]) // 4 :][: CHARACTERS // 2]
            if not any(middle in other["text"] for other in distinct):
                distinct.append(
                    {"topic": topic["topic"], "rank": len(distinct), "id": name} | passage
                )
        found += distinct
    return pa.Table.from_pylist(found, _SCHEMA)


def _terms(topic: dict[str, Any]) -> set[str]:
    """Those to mark, without the numbers of their senses."""
    lists = [
        topic["top_terms"],
        topic["typical_terms"],
        *dict(topic.get("terms_by_language", ())).values(),
    ]
    return {re.sub(r"#\d+$", "", term) for terms in lists for term in terms}


def _documents(source: Source, ids: frozenset[str], tokenizer: Tokenizer) -> Iterator[pa.Table]:
    """The masked starts of these documents: tables of ``id``, and ``text`` or ``tokens``."""
    schema = pa.schema({"id": pa.string(), "text": pa.string(), "tokens": pa.list_(pa.string())})
    with source.blaming_files():
        rows = source.map(partial(_starts, ids), schema).collect()
    source.confirm(rows)
    if len(own := rows.filter(rows["text"].is_valid())):
        bare = replace(tokenizer, cleans=True).bare(own["text"].combine_chunks())
        yield pa.table({"id": own["id"], "text": list(map(_as_read, bare.to_pylist()))})
    if len(own := rows.filter(rows["tokens"].is_valid())):
        tokens = _masked_tokens(own["tokens"].combine_chunks())
        yield pa.table({"id": own["id"], "tokens": pc.list_slice(tokens, 0, _SEARCHED // 6)})


def _as_read(text: str) -> str:
    return masked(" ".join(html.unescape(text).split()))[:_SEARCHED]


def _masked_tokens(lists: pa.ListArray) -> pa.ListArray:
    """A number may be spread over several. A token may have spaces of its own."""
    texts = pc.binary_join(lists, " ").filter(pc.greater(lists.value_lengths(), 0))
    hidden = pa.array(map(masked, texts.to_pylist()), pa.string())
    if hidden.equals(texts):
        return lists
    sizes = pc.count_substring(lists.flatten(), " ").to_numpy() + 1
    pieces = pc.split_pattern(hidden, " ").flatten()
    tokens = pc.binary_join(pa.ListArray.from_arrays(np.append(0, np.cumsum(sizes)), pieces), " ")
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(lists.value_lengths())), tokens)


def _starts(ids: frozenset[str], rows: pa.Table) -> Iterator[pa.Table]:
    names = list(map(str, rows["id"].to_pylist()))
    places = pa.array([place for place, name in enumerate(names) if name in ids], pa.int64())
    if "tokens" in rows.column_names:
        start = {"tokens": pc.list_slice(rows["tokens"].take(places), 0, _FETCHED // 6)}
    else:
        start = {"text": pc.utf8_slice_codeunits(rows["text"].take(places), 0, _FETCHED)}
    yield pa.table({"id": pa.array(names, pa.string()).take(places), **start})


def _located(
    documents: pa.Table, tokenizer: Tokenizer, terms: list[str]
) -> dict[str, tuple[str, np.ndarray]]:
    """By id: each document's text, and its uses of these terms, as (uses, 3).

    A row has the term's number, the word's first code point, and the one after its last.
    """
    words, texts = tokenizer.locate(documents), words_column(documents)
    places = pc.index_in(words.dictionary, pa.array(terms, pa.string()))
    numbers = places.fill_null(-1).to_numpy()[words.terms]
    [uses] = np.nonzero(numbers >= 0)
    owners, starts = words.texts[uses], words.positions[uses]
    ends = starts + words.lengths[uses]
    if "tokens" in documents.column_names:  # With a space after each token.
        edges = np.append(0, np.cumsum(pc.utf8_length(texts.values).to_numpy() + 1))
        firsts = texts.offsets.to_numpy()[owners]
        starts = edges[firsts + starts] - edges[firsts]
        ends = edges[firsts + ends] - edges[firsts] - 1
        texts = pc.binary_join(texts, " ")
    cuts = np.searchsorted(owners, np.arange(1, len(texts)))
    rows = np.split(np.column_stack([numbers[uses], starts, ends]), cuts)
    found = zip(documents["id"].to_pylist(), texts.to_pylist(), rows, strict=True)
    return {name: (text, own) for name, text, own in found if text}


def _passage(text: str, uses: np.ndarray) -> dict[str, Any]:
    """The stretch with the most distinct terms in use. It begins a sentence, if one is near."""
    marked, starts = uses.tolist(), uses[:, 1].tolist()
    room = CHARACTERS - 2  # for an ellipsis at each end
    firsts = [0]
    for start in starts:
        before = text[max(0, start - 100) : start]
        stop = max(before.rfind(". "), before.rfind("? "), before.rfind("! "))
        firsts.append(start - len(before) + (stop + 2 if stop >= 0 else before.find(" ") + 1))

    def worth(first: int) -> float:
        near = marked[bisect_left(starts, first) : bisect_right(starts, first + room)]
        terms = {term for term, _, end in near if end <= first + room}
        return len(terms) + 2.5 * (first == 0) + 1.5 * (text[first - 2 : first - 1] in tuple(".?!"))

    first = max(dict.fromkeys(firsts), key=worth)
    last = min(len(text), first + room)
    if last < len(text) and (space := text.rfind(" ", first + room // 2, last + 1)) > 0:
        last = space
    shift = bool(first) - first
    spans = [
        (start + shift, end + shift) for _, start, end in marked if first <= start < end <= last
    ]
    return {
        "text": "…" * bool(first) + text[first:last] + "…" * (last < len(text)),
        "starts": [start for start, _ in spans],
        "ends": [end for _, end in spans],
    }
