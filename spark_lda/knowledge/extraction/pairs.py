"""The passes of the ``extract`` job: from parses or texts to counted pairs and triples."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.engines import stopping
from spark_lda.engines.base import Dataset
from spark_lda.engines.sums import summed
from spark_lda.errors import UsageError
from spark_lda.knowledge.extraction import english, examples, labels, rules, slots, spacy_parses
from spark_lda.knowledge.extraction.label_counts import LabelCounts, count_words
from spark_lda.knowledge.extraction.trees import Word, link
from spark_lda.storage.folder import OutputFolder

_TEXTS = ("relation", "argument", "subject", "predicate", "object", "sentence")
SCHEMA = pa.schema({**dict.fromkeys(_TEXTS, pa.string()), "count": pa.int64()})


class ExtractionOptions(NamedTuple):
    """How sentences are parsed, and how their relations are written."""

    as_templates: bool  # or else as lemma:slot
    spacy_model: str | None = None  # for texts
    is_mostly_older: bool = False  # decides for a parse whose own labels do not show its scheme
    quotes: bool = False  # whether to keep sentences


def observations(
    options: ExtractionOptions, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.Table]:
    """Rows of SCHEMA, from batches of one column: parses or texts.

    A row is a counted pair, a counted triple, or a pair's sentence. It may come again later.
    """
    style = english if options.as_templates else slots
    for batch in batches:
        pairs, triples = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
        quotes: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for words in _sentences(options, batch[0].to_pylist()):
            text = examples.text_of(words) if options.quotes else None
            for claim in rules.claims(words):
                pairs.update(found := _spelt(style.pairs(claim)))
                triples.update(
                    _spelt(style.triples(claim)) if isinstance(claim, rules.Clause) else ()
                )
                for relation, argument in found if text else ():
                    quotes[relation].append((argument, str(text)))
        quoted = [
            (r, *quote)
            for r, candidates in quotes.items()
            for quote in examples.best(candidates).items()
        ]
        for names, rows in (
            (("relation", "argument", "count"), [(*pair, n) for pair, n in pairs.items()]),
            (
                ("subject", "predicate", "object", "count"),
                [(*triple, n) for triple, n in triples.items()],
            ),
            (("relation", "argument", "sentence"), quoted),
        ):
            if rows:
                yield pa.table(list(map(list, zip(*rows, strict=True))), names)


def _spelt(found: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    fitting = (parts for parts in found if max(map(len, parts)) <= limits.TERM_CHARACTERS)
    return [tuple(unicodedata.normalize("NFC", part) for part in parts) for parts in fitting]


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


_FUNCTION_TAGS = ("ADP", "AUX", "CCONJ", "DET", "PRON")


def write(
    rows: Dataset, options: ExtractionOptions, tasks: int, output: OutputFolder
) -> tuple[dict[str, int], dict[str, int]]:
    """Stage the output's tables, from one column of parses or, with a parser, of texts.

    Returns the metrics, and the number of rows that each table of counts must have.
    """
    spread = rows.spread(rows.schema.names[0], tasks)
    with spread.map_in_python(partial(observations, options), SCHEMA).cached() as found:
        counted = found.where_null("count", False)
        with _sums(counted, "relation", "argument").cached() as pairs:
            metrics = _metrics(pairs)
            pairs.write(output.staged("pairs"))
        with _sums(counted, "subject", "predicate", "object").cached() as triples:
            sizes = {"triples": summed(triples, lambda table: {"rows": len(table)})["rows"]}
            triples.write(output.staged("triples"))
        if options.quotes:
            examples.chosen(found.where_null("sentence", False)).write(
                output.staged(examples.TABLE)
            )
    return metrics, sizes | {"pairs": metrics["pairs"]}


def _sums(counted: Dataset, *keys: str) -> Dataset:
    return counted.where_null(keys[0], False).select(*keys, "count").sum_by(*keys)


def label_counts(sentences: Dataset) -> LabelCounts:
    """Count the labels and missing lemmas in a dataset of parses."""
    return LabelCounts.of(sentences.map(count_words, LabelCounts.SCHEMA).collect())


def looks_english(sentences: Dataset) -> bool:
    """Whether most function words are English ones, or there are none."""
    words = summed(sentences, _function_words)
    return not words["all"] or 2 * words["english"] > words["all"]


def _function_words(sentences: pa.Table) -> dict[str, int]:
    words = sentences["words"].combine_chunks().flatten()
    words = words.filter(pc.is_in(words.field("upos"), pa.array(_FUNCTION_TAGS)))
    known = pa.array(sorted(english.FUNCTION_WORDS))
    found = (pc.is_in(pc.utf8_lower(words.field(name)), known) for name in ("lemma", "form"))
    return {"all": len(words), "english": pc.or_(*found).true_count}


def _metrics(pairs: Dataset) -> dict[str, int]:
    """The numbers of observations, pairs and relations."""
    totals = summed(pairs.select("relation", "count").sum_by("relation", count="pairs"), _totals)
    if not totals["relations"]:
        raise UsageError(
            "No sentence gave a pair. The parses need Universal Dependencies tags and relations."
        )
    return dict(totals)


def _totals(relations: pa.Table) -> dict[str, int]:
    observations, distinct = (pc.sum(relations[name]).as_py() for name in ("count", "pairs"))
    return {"observations": observations, "pairs": distinct, "relations": len(relations)}
