"""Linked documents as pairs of short passages, each of which roughly translates the other.

A token's *offset* is its place in its document, from 0 to 1. The documents of a link are all cut at
the same offsets, so the work grows with their length and not with its square.
"""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.batches import Batches, regroup
from spark_lda.corpus.reading.rows import tables
from spark_lda.corpus.term_counts import stable_hashes
from spark_lda.corpus.text import languages, mixed_languages
from spark_lda.corpus.text.tokenizer import Tokenizer, words_column
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.option_names import flag

PASSAGE_WORDS = 100  # content words, at most, of a link's longest language
COPIED = 0.75  # A passage is untranslated if its partner has this share of its words.
NO_SENSE = -1  # marks a content word, and not a tagged use
_TOKENS = pa.schema(
    {
        "link": pa.int64(),
        "language": pa.string(),
        "offset": pa.float32(),
        "word": pa.string(),
        "sense": pa.int32(),
    }
)


class Tokens(NamedTuple):
    """Parallel arrays, in the order of the passages. ``words`` are places in a dictionary."""

    passages: np.ndarray
    offsets: np.ndarray
    words: np.ndarray
    senses: np.ndarray

    def take(self, chosen: np.ndarray) -> "Tokens":
        return Tokens(*(values[chosen] for values in self))


class Paired(NamedTuple):
    """The ``uses`` in the language ``source``, and the ``words`` opposite them in ``language``.

    Every content word counts as a use here, with NO_SENSE unless it is a target.
    """

    source: str
    language: str
    uses: Tokens
    words: Tokens
    dictionary: pa.Array


def check_links(documents: Dataset) -> None:
    """One task holds all the words of a link."""
    sizes = documents.where_null("link", False).select("link").sum_by("link", count="size")
    if len(large := sizes.where_between("size", limits.LINKED + 1, 2**62).collect()):
        raise UsageError(
            f"{pc.max(large['size']).as_py():,} documents have one value of {flag('link_column')}, "
            f"past the limit of {limits.LINKED:,}. Leave it empty for a document that has no "
            "translation."
        )


def by_link(documents: Dataset, occurrences: Dataset, tokenizer: Tokenizer) -> Dataset:
    """A row for each link, which lists the content words and the uses of all its documents."""
    uses = occurrences.select("id", "target", "position", "sense").lists_by("id")
    tagged = documents.where_null("link", False).join(uses, "id", how="left")
    return tagged.map(partial(_tokens, tokenizer), _TOKENS).lists_by("link")


def _tokens(tokenizer: Tokenizer, batches: Batches) -> Iterator[pa.Table]:
    for table in tables(batches):
        links, codes = stable_hashes(table["link"]).view(np.int64), _languages(table, tokenizer)
        measure = pc.list_value_length if "tokens" in table.column_names else pc.utf8_length
        lengths, located = measure(words_column(table)).to_numpy(), tokenizer.locate(table)
        kept = np.flatnonzero(located.is_content[located.terms])
        words = located.dictionary.take(located.terms[kept])
        uses = [table[name].combine_chunks() for name in ("position", "target", "sense")]
        for rows, positions, spelt, senses in (
            (located.texts[kept], located.positions[kept], words, np.full(len(kept), NO_SENSE)),
            (pc.list_parent_indices(uses[0]).to_numpy(), *(lists.flatten() for lists in uses)),
        ):
            offsets = (np.asarray(positions) / lengths[rows]).astype(np.float32)
            found = pa.table([links[rows], codes.take(rows), offsets, spelt, senses], _TOKENS.names)
            yield found.cast(_TOKENS).drop_null()


def _languages(table: pa.Table, tokenizer: Tokenizer) -> pa.Array:
    """Each document's code, as stated or else as detected. Null where neither can tell."""
    stated = languages.stated(table["language"].combine_chunks(), takes_any_code=True)
    if "text" not in table.column_names or not stated.null_count:
        return stated
    guesses = [
        code if code in tokenizer.languages or chance >= mixed_languages.SURE else None
        for code, chance in languages.detected(words_column(table).filter(stated.is_null()))
    ]
    return pc.replace_with_mask(stated, stated.is_null(), pa.array(guesses, pa.string()))


def paired(batches: Batches) -> Iterator[Paired]:
    """From the rows of ``by_link``, for each ordered pair of languages."""
    for table in regroup(batches, 2**22):
        lists = {name: table[name].combine_chunks() for name in _TOKENS.names[1:]}
        links = pc.list_parent_indices(lists["word"]).to_numpy()
        codes, words = (lists[name].flatten().dictionary_encode() for name in ("language", "word"))
        offsets, senses = (lists[name].flatten().to_numpy() for name in ("offset", "sense"))
        sides, is_word = codes.indices.to_numpy(), senses == NO_SENSE
        sizes = np.zeros((len(table), len(codes.dictionary)), np.int64)
        np.add.at(sizes, (links, sides), is_word)
        counts = sizes.max(axis=1) // PASSAGE_WORDS + 1
        within = np.minimum((offsets * counts[links]).astype(np.int64), counts[links] - 1)
        passages = (np.cumsum(counts) - counts)[links] + within
        tokens = Tokens(passages, offsets, words.indices.to_numpy(), senses)
        order = np.argsort(passages, kind="stable")
        by_language = {
            code: tokens.take(order[sides[order] == side])
            for side, code in enumerate(codes.dictionary.to_pylist())
        }
        for source, language in permutations(by_language, 2):
            uses, opposite = _translated(by_language[source], by_language[language], counts.sum())
            if len(opposite.words):
                yield Paired(source, language, uses, opposite, words.dictionary)


def _translated(source: Tokens, other: Tokens, passages: int) -> tuple[Tokens, Tokens]:
    """The uses of ``source`` and the words of ``other``, where they share a translated passage."""
    own, opposite = (side.take(side.senses == NO_SENSE) for side in (source, other))
    is_copy = np.isin(own.passages << 32 | own.words, opposite.passages << 32 | opposite.words)
    copies = np.bincount(own.passages, is_copy, passages)
    is_kept = copies < COPIED * np.bincount(own.passages, minlength=passages)
    is_kept &= np.bincount(opposite.passages, minlength=passages) > 0
    # A use of a target stands in for the content word at its place.
    places = source.passages << 32 | source.offsets.view(np.uint32)
    is_use = source.senses != NO_SENSE
    uses = source.take(is_kept[source.passages] & (is_use | ~np.isin(places, places[is_use])))
    return uses, opposite.take(is_kept[opposite.passages])
