"""Count which words fill which slots, in two passes over the corpus, to make its word space."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.batches import Batches, regroup
from spark_lda.corpus.reading.rows import tables
from spark_lda.corpus.term_counts import stable_hashes
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.base import Compute, Dataset
from spark_lda.engines.checkpoints import CheckpointStore
from spark_lda.sampling.primitives.variates import keyed_uniforms
from spark_lda.storage.location import Location
from spark_lda.word_senses import word_space
from spark_lda.word_senses.word_space import PLACES, REACH, WordSpace

log = logging.getLogger(__name__)

WORDS = 10_000  # the commonest
LEAST_USES = 5  # of each
LEAST_TOKENS = 1_000_000  # of those words. Fewer say too little about which words are alike.
MOST_TOKENS = 20_000_000  # A larger corpus is sampled, which bounds what the driver holds.

_WORDS = pa.schema({"word": pa.string(), "count": pa.int64(), "as_content": pa.int64()})
_PAIRS = pa.schema({"pair": pa.int64(), "count": pa.int64()})


def learned(
    engine: Compute, rows: Dataset, tokenizer: Tokenizer, folder: Location
) -> WordSpace | None:
    """The space of the words in ``rows``, checkpointed in ``folder``. None if they are too few."""
    store = CheckpointStore(engine, word_space.SCHEMA)
    if saved := store.recover(folder):
        return WordSpace.read(store.read([saved]).collect())
    counts = rows.map(partial(_words, tokenizer), _WORDS).sum_by("word")
    counts = counts.where_between("count", LEAST_USES, 2**62)
    common = _commonest(counts.map(_commonest_of_each, _WORDS).collect())
    if (tokens := int(np.sum(common["count"]))) < LEAST_TOKENS:
        return None
    log.info("Learning which words can replace each other.")
    words = common["word"].combine_chunks()
    pairs = rows.map(partial(_pairs, tokenizer, words, MOST_TOKENS / tokens), _PAIRS)
    slots = _slots(pairs.sum_by("pair").collect(), len(words))
    if slots.sum() < LEAST_TOKENS:  # The texts are single words, or the sample missed them.
        return None
    is_content = 2 * common["as_content"].to_numpy() > common["count"].to_numpy()
    space = WordSpace.of(words, is_content, slots)
    store.save(engine.of_tables([space.table()]), folder, {})
    return space


def _words(tokenizer: Tokenizer, batches: Batches) -> Iterator[pa.Table]:
    for table in tables(batches):
        found = tokenizer.locate(table)
        counts = np.bincount(found.terms, minlength=len(found.dictionary))
        yield pa.table([found.dictionary, counts, counts * found.is_content], _WORDS.names)


def _commonest(words: pa.Table) -> pa.Table:
    return words.sort_by([("count", "descending"), ("word", "ascending")])[:WORDS]


def _commonest_of_each(batches: Batches) -> Iterator[pa.Table]:
    best = _WORDS.empty_table()
    for table in regroup(batches):
        best = _commonest(pa.concat_tables([best, table.cast(_WORDS)]))
    yield best


def _pairs(
    tokenizer: Tokenizer, words: pa.Array, share: float, batches: Batches
) -> Iterator[pa.Table]:
    """In this ``share`` of the documents: two words and their distance, as one number."""
    for table in tables(batches):
        chances = keyed_uniforms(stable_hashes(table["id"]), np.zeros(len(table), np.int64))
        if not len(table := table.filter(chances < share)):
            continue
        found = tokenizer.locate(table)
        numbers = pc.index_in(found.dictionary, words).fill_null(-1).to_numpy()[found.terms]
        for gap in range(REACH):
            first, second = numbers[: -gap - 1].astype(np.int64), numbers[gap + 1 :]
            is_pair = (first >= 0) & (second >= 0)
            is_pair &= found.texts[: -gap - 1] == found.texts[gap + 1 :]
            pairs = ((gap * len(words) + first) * len(words) + second)[is_pair]
            yield pa.table(list(np.unique(pairs, return_counts=True)), _PAIRS.names)


def _slots(pairs: pa.Table, size: int) -> sparse.csr_array:
    """Counts as (words, slots). Each word of a pair fills a slot beside the other."""
    gaps, first, second = np.unravel_index(pairs["pair"].to_numpy(), (REACH, size, size))
    words = np.concatenate([second, first])
    slots = np.concatenate([first * PLACES + 2 * gaps, second * PLACES + 2 * gaps + 1])
    counts = np.tile(pairs["count"].to_numpy().astype(float), 2)
    found = sparse.csr_array((counts, (words, slots)), (size, size * PLACES))
    found.sort_indices()
    return found
