"""Which words to induce or tag, and how often each is used."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches
from spark_lda.corpus.reading.documents import tables
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.word_senses.contexts import ContextRule, TokenizedTexts

log = logging.getLogger(__name__)

_COUNTS = pa.schema({"target": pa.string(), "count": pa.int64(), "placed": pa.int64()})


def count(rows: Dataset, rule: ContextRule, stop_words_too: bool = False) -> Dataset:
    """(target, count, placed) for each content word of documents, or each target of instances.

    ``placed`` counts the uses with some other content word in their text.
    """
    work = partial(_count, rule, stop_words_too)
    return rows.map(work, _COUNTS).sum_by("target")


def _count(rule: ContextRule, stop_words_too: bool, batches: Batches) -> Batches:
    for table in tables(batches):
        tokenized = TokenizedTexts(table, rule)
        if "target" in table.column_names:
            names = table["target"].unique()
        else:
            names = tokenized.words.dictionary.filter(tokenized.words.is_content | stop_words_too)
        uses, before = tokenized.uses(names), tokenized.content_before
        in_text = np.bincount(tokenized.words.texts[tokenized.is_content], minlength=len(table))
        is_placed = in_text[uses.rows] > before[uses.ends] - before[uses.firsts]
        counts, placed = (
            np.bincount(t, minlength=len(names)) for t in (uses.targets, uses.targets[is_placed])
        )
        found = pa.record_batch([names, counts, placed], ["target", "count", "placed"])
        yield found.filter(counts > 0)


def among(counts: Dataset, wanted: pa.Array) -> Dataset:
    """The rows of ``counts`` whose target is in ``wanted``."""
    return counts.map(
        lambda batches: (b.filter(pc.is_in(b["target"], wanted)) for b in batches), counts.schema
    )


def choose(
    counts: Dataset, wanted: Sequence[str] | None, min_count: int
) -> tuple[pa.Table, list[str]]:
    """A table (target, count) of the chosen words, and a list of wanted ones that never occur.

    ``counts`` is from ``count``. Without ``wanted``, the words with ``min_count`` uses are chosen.
    """
    chosen = (
        counts.where_between("count", min_count, 2**62)
        if wanted is None
        else among(counts, pa.array(wanted))
    )
    found = chosen.collect().sort_by("target")
    missing = sorted(set(wanted or ()) - set(found["target"].to_pylist()))
    if not len(found):
        raise UsageError(
            f"No word has {min_count} uses. Lower --min-target-count."
            if wanted is None
            else f"None of the targets occurs in the input: {', '.join(missing[:10])}. "
            "A target is one word, as the text spells it."
        )
    if not pc.sum(found["placed"]).as_py():
        raise UsageError(
            "No use of any target has a usable context: its text has no other word that is not a "
            "stop word. Give longer texts, or check --stop-words."
        )
    if missing:
        log.warning("%d targets never occur: %s", len(missing), ", ".join(missing[:10]))
    return found.drop_columns("placed"), missing
