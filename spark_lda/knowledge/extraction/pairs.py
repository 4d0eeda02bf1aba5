"""From Arrow batches of parses or texts to batches of counted pairs."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lda import limits
from spark_lda.engines import stopping
from spark_lda.knowledge.extraction import english, labels, rules, slots, spacy_parses
from spark_lda.knowledge.extraction.trees import Word, link


class ExtractionOptions(NamedTuple):
    """How sentences are parsed, and how their relations are written."""

    as_templates: bool  # or else as lemma:slot
    spacy_model: str | None = None  # for texts
    is_mostly_older: bool = False  # decides for a parse whose own labels do not show its scheme


def pairs(
    options: ExtractionOptions, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Rows of relation, argument and count, from batches of one column: parses or texts.

    A pair may come again in a later batch.
    """
    phrase = english.pairs if options.as_templates else slots.pairs
    for batch in batches:
        counts = Counter(
            tuple(unicodedata.normalize("NFC", part) for part in pair)
            for words in _sentences(options, batch[0].to_pylist())
            for claim in rules.claims(words)
            for pair in phrase(claim)
            if max(map(len, pair)) <= limits.TERM_CHARACTERS
        )
        if counts:
            columns = [*map(list, zip(*counts, strict=True)), list(counts.values())]
            yield pa.record_batch(columns, ["relation", "argument", "count"])


def _sentences(options: ExtractionOptions, values: list[Any]) -> Iterator[Sequence[Word]]:
    for value in values:
        stopping.check()
        if options.spacy_model:
            yield from spacy_parses.parse(options.spacy_model, [value])
            continue
        words = _tree(value)
        is_older = labels.is_older(words, otherwise=options.is_mostly_older)
        yield labels.to_universal(words) if is_older else words


def _tree(rows: list[dict[str, Any]]) -> Sequence[Word]:
    words = [
        Word(
            row["form"],
            (row["form"] if row["lemma"] == "_" else row["lemma"]).lower(),
            row["upos"],
            row["deprel"],
            row["feats"],
        )
        for row in rows
    ]
    return link(words, [row["head"] for row in rows])
