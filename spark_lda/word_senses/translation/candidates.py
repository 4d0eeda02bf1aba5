"""The words that may translate each target, by Dice's coefficient over paired passages.

A passage with two uses of a target and three of a word counts as two matches. So a word of the same
subject scores less than a translation, which also keeps step with how often the target is used.
Senses play no part: a small one would favour whichever words its few documents happen to share.
Every content word is a target here, as the others must be able to claim their own translations.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.batches import Batches, regroup
from spark_lda.corpus.polylingual import SEPARATOR, keys
from spark_lda.engines.base import Compute, Dataset, Shared
from spark_lda.word_senses.translation.passages import Paired, Tokens, paired

LEAST_MATCHES, LEAST_DICE = 3, 0.1
MOST = 10  # candidates for a target in one language
_COUNTS = pa.schema({"key": pa.string(), "count": pa.int64()})
_MATCHES = pa.schema({"target": pa.int32(), "word": pa.int32(), "matches": pa.int64()})
_SCORES = pa.schema({"target": pa.int32(), "word": pa.int32(), "dice": pa.float64()})


def keys_of(pair: Paired) -> tuple[pa.Array, pa.Array]:
    """The dictionary as targets and as words. Each pair of languages is counted on its own."""
    prefix = SEPARATOR.join([pair.source, pair.language, ""])
    return keys(f"{prefix}target", pair.dictionary), keys(f"{prefix}word", pair.dictionary)


def find(engine: Compute, links: Dataset) -> pa.Table:
    """``target`` and ``word`` as keys, the best pairs first."""
    totals = links.map(_counts, _COUNTS).sum_by("key").where_between("count", LEAST_MATCHES, 2**62)
    known = totals.collect().sort_by("key").combine_chunks()
    with engine.share(known) as shared:
        matches = links.map(partial(_matches, shared), _MATCHES).sum_by("target", "word")
        scores = matches.where_between("matches", LEAST_MATCHES, 2**62).map(
            partial(_scores, shared), _SCORES
        )
        best = scores.lists_by("target").map(_best, _SCORES).collect()
    best = best.sort_by([("dice", "descending"), ("target", "ascending"), ("word", "ascending")])
    return pa.table({name: known["key"].take(best[name]) for name in ("target", "word")})


def _counts(batches: Batches) -> Iterator[pa.Table]:
    for pair in paired(batches):
        for names, tokens in zip(keys_of(pair), (pair.uses, pair.words), strict=True):
            counts = np.bincount(tokens.words, minlength=len(names))
            yield pa.table([names, counts], schema=_COUNTS).filter(counts > 0)


def _matches(known: Shared[pa.Table], batches: Batches) -> Iterator[pa.Table]:
    names, totals = known.value["key"].combine_chunks(), known.value["count"].to_numpy()
    for pair in paired(batches):
        numbers = pc.index_in(pa.concat_arrays(keys_of(pair)), names).fill_null(-1).to_numpy()
        targets, words = np.split(numbers, 2)
        uses, opposite = (
            tokens._replace(words=places[tokens.words]).take(places[tokens.words] >= 0)
            for tokens, places in ((pair.uses, targets), (pair.words, words))
        )
        found = _clipped_counts(uses, opposite, len(names))
        # Most pairs differ so much in frequency that they could not pass, and need no shuffle.
        ours, theirs = totals[found.row], totals[found.col]
        may_pass = _dice(np.minimum(ours, theirs), ours, theirs) >= LEAST_DICE
        yield pa.table([found.row, found.col, found.data], schema=_MATCHES).filter(may_pass)


def _clipped_counts(uses: Tokens, words: Tokens, size: int) -> sparse.coo_array:
    """(size, size): the lesser of a target's count and a word's, summed over the passages.

    The nth use in a passage meets only the nth token of each word, which makes this one product.
    """
    turns = [tokens.passages << 32 | _repeats(tokens) for tokens in (uses, words)]
    distinct, rows = np.unique(np.concatenate(turns), return_inverse=True)
    left, right = (
        sparse.csr_array((np.ones(len(at), np.int64), (at, tokens.words)), (len(distinct), size))
        for tokens, at in zip((uses, words), np.split(rows, [len(uses.words)]), strict=True)
    )
    return sparse.coo_array(left.T @ right)


def _repeats(tokens: Tokens) -> np.ndarray:
    """For each token, how many before it in its passage have the same word."""
    cells = tokens.passages << 32 | tokens.words
    order, found = np.argsort(cells, kind="stable"), np.empty(len(cells), np.int64)
    found[order] = _ranks(cells[order])
    return found


def _ranks(groups: np.ndarray) -> np.ndarray:
    """The place of each of some sorted values among its equals."""
    return np.asarray(np.arange(len(groups)) - np.searchsorted(groups, groups))


def _dice(matches: np.ndarray, uses: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    return np.asarray(2 * matches / (uses + tokens))


def _scores(known: Shared[pa.Table], batches: Batches) -> Iterator[pa.Table]:
    totals = known.value["count"].to_numpy()
    for table in regroup(batches):
        targets, words, matches = (table[name].to_numpy() for name in _MATCHES.names)
        dice = _dice(matches, totals[targets], totals[words])
        yield pa.table([targets, words, dice], schema=_SCORES).filter(dice >= LEAST_DICE)


def _best(batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        words, dice = (table[name].combine_chunks() for name in ("word", "dice"))
        targets = table["target"].take(pc.list_parent_indices(words))
        rows = pa.table([targets, words.flatten(), dice.flatten()], schema=_SCORES)
        rows = rows.sort_by(
            [("target", "ascending"), ("dice", "descending"), ("word", "ascending")]
        )
        yield rows.filter(_ranks(rows["target"].to_numpy()) < MOST)
