"""Link each use to at most one word opposite it, and name each sense by its uses' links.

This is competitive linking: the best pairs of words are linked first, and no token twice. So
"klicken" goes to "click", and is not left over for "line", however often the two meet.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import ranges
from spark_lda.batches import Batches, schema_of
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.base import Compute, Dataset, Shared
from spark_lda.word_senses.translation import candidates, passages
from spark_lda.word_senses.translation.passages import NO_SENSE, Paired

MOST_WORDS = 3  # for a sense in one language
# The share is of the sense's uses that have a passage in that language. Below it are many frequent
# words that were left over, where the true translation is part of a compound or of a phrase.
LEAST_LINKS, LEAST_SHARE = 2, 0.2
_UNLINKED = ""  # in place of a word
_SENSE = {"target": pa.string(), "sense": pa.int32()}
_LINKS = schema_of(
    _SENSE, dict.fromkeys(("source", "language", "word"), pa.string()), {"uses": pa.int64()}
)
TRANSLATIONS = schema_of(_SENSE, {"translations": pa.map_(pa.string(), pa.list_(pa.string()))})


@contextlib.contextmanager
def translations(
    engine: Compute, documents: Dataset, occurrences: Dataset, tokenizer: Tokenizer
) -> Iterator[Dataset]:
    """Rows of TRANSLATIONS, for the senses that have any.

    ``documents`` have a ``link`` and a ``language``, and either may be null.
    """
    with contextlib.ExitStack() as stack:
        links = stack.enter_context(passages.by_link(documents, occurrences, tokenizer).cached())
        shared = stack.enter_context(engine.share(candidates.find(engine, links)))
        counts = links.map(partial(_links, shared), _LINKS).sum_by(*_LINKS.names[:-1])
        yield stack.enter_context(counts.lists_by(*_SENSE).map(_chosen, TRANSLATIONS).cached())


def _links(ranked: Shared[pa.Table], batches: Batches) -> Iterator[pa.Table]:
    for pair in passages.paired(batches):
        # Only the passages with a tagged use need linking.
        wanted = pair.uses.passages[pair.uses.senses != NO_SENSE]
        pair = pair._replace(uses=pair.uses.take(np.isin(pair.uses.passages, wanted)))
        linked, spelt = _linked(pair, ranked.value), pair.dictionary
        words = spelt.take(pa.array(linked, mask=linked < 0)).fill_null(_UNLINKED)
        uses = pa.table([spelt.take(pair.uses.words), pair.uses.senses, words], [*_SENSE, "word"])
        uses = uses.filter(pair.uses.senses != NO_SENSE)
        counts = uses.group_by(uses.column_names).aggregate([([], "count_all")])
        codes = (pa.repeat(code, len(counts)) for code in (pair.source, pair.language))
        columns = [counts["target"], counts["sense"], *codes, counts["word"], counts["count_all"]]
        yield pa.table(columns, schema=_LINKS)


def _linked(pair: Paired, ranked: pa.Table) -> np.ndarray:
    """For each use, the word that it is linked to, or -1. Of equal pairs, the nearer goes first."""
    uses, words = pair.uses, pair.words
    targets, choices = (
        pc.index_in(ranked[name], keys).fill_null(-1).to_numpy()
        for name, keys in zip(("target", "word"), candidates.keys_of(pair), strict=True)
    )
    [present] = np.nonzero((targets >= 0) & (choices >= 0))
    use, rank = _equal(uses.words, targets[present])
    wanted = uses.passages[use] << 32 | choices[present[rank]]
    edge, token = _equal(wanted, words.passages << 32 | words.words)
    use, rank = use[edge], rank[edge]
    here, there = uses.offsets[use], words.offsets[token]
    order = np.lexsort((there, uses.senses[use], here, np.abs(here - there), rank))
    use, token = use[order], token[order]
    taken = _greedy(use, token)
    linked = np.full(len(uses.words), -1)
    linked[use[taken]] = words.words[token[taken]]
    return linked


def _equal(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places in both of every pair of equal values."""
    order = np.argsort(right, kind="stable")
    firsts, ends = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(left)), ends - firsts), order[ranges(firsts, ends - firsts)]


def _greedy(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Which edges are taken, if each in turn is unless an earlier one has taken one of its ends."""
    is_taken, waiting = np.zeros(len(left), bool), np.arange(len(left))
    while len(waiting):
        firsts = [np.unique(ends[waiting], return_index=True)[1] for ends in (left, right)]
        won = waiting[np.intersect1d(firsts[0], firsts[1], assume_unique=True)]
        is_taken[won] = True
        waiting = waiting[~np.isin(left[waiting], left[won]) & ~np.isin(right[waiting], right[won])]
    return is_taken


def _chosen(batches: Batches) -> Iterator[pa.Table]:
    for batch in batches:
        rows = [
            row | {"translations": found}
            for row in batch.to_pylist()
            if (found := _commonest(*(row[name] for name in _LINKS.names[2:])))
        ]
        yield pa.Table.from_pylist(rows, TRANSLATIONS)


def _commonest(
    sources: list[str], languages: list[str], words: list[str], uses: list[int]
) -> list[tuple[str, list[str]]]:
    """A sense is in the language of most of its uses. The others are quotations, or mistagged."""
    totals: Counter[str] = Counter()
    links: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for source, language, word, count in sorted(zip(sources, languages, words, uses, strict=True)):
        totals[source] += count
        links[source, language][word] = count
    [(own, _)], found = totals.most_common(1), []
    for (source, language), counts in links.items():
        least = max(LEAST_LINKS, LEAST_SHARE * counts.total())
        common = [word for word, n in counts.most_common() if n >= least and word != _UNLINKED]
        if source == own and common:
            found.append((language, common[:MOST_WORDS]))
    return found
