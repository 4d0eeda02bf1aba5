"""The senses in a topic model's output: taken from an earlier job, and shown beside the topics."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, regroup, with_columns
from spark_lda.corpus.reading.parquet import saved_table
from spark_lda.corpus.text import sense_terms
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.base import Dataset, Engine
from spark_lda.errors import UsageError
from spark_lda.lda.training.outputs import Trained
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.saved import Saved
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction.outputs import CONCORDANCE, SENSES
from spark_lda.word_senses.induction.tagging import tagging
from spark_lda.word_senses.substitutes import with_substitutes

CONTEXT_WORDS = 3


def rule_of(saved: Saved, tokenizer: Tokenizer, moved_to: str | None) -> ContextRule:
    """The context rule of saved senses. Refuses a model unfit for text split by ``tokenizer``."""
    rule = ContextRule.read(saved.manifest, moved_to)
    if saved.manifest["settings"]["instances"]:
        raise UsageError(f"{saved.path} is from --instances. Induce senses from documents instead.")
    if rule.tokenizer != tokenizer:
        raise UsageError(
            f"{saved.path} split its text another way. Drop the options that say how to split "
            "text, such as --stop-words, and it will give its own."
        )
    return replace(rule, matching="terms")


def reuse(
    engine: Engine,
    saved: Saved,
    rule: ContextRule,
    rows: Dataset,
    words: pa.Table,
    output: OutputFolder,
    snippets: bool | None,
) -> tuple[Dataset, dict[str, Any]]:
    """Stage a copy of a saved model's senses, and the ``occurrences`` that it finds in ``rows``.

    Only targets in the vocabulary ``words`` are tagged. Returns the occurrences, and the saved
    model's metrics.
    """
    known = saved.table("sense_models", ["target"])[0]
    found = words.filter(pc.is_in(words["term"], known)).rename_columns(["target", "count"])
    if not len(found):
        raise UsageError(f"No target of {saved.path} is a term here. Check --sense-model.")
    models = saved_table(engine, saved, "sense_models")
    rows = with_substitutes(engine, rows, rule, found, output.checkpoints, saved)
    with tagging(engine, rows, rule, models, found) as occurrences:
        occurrences.write(output.staged("occurrences"))
    output.check_rows("occurrences", pc.sum(found["count"]).as_py())
    models.write(output.staged("sense_models"))
    senses, quotes = saved_table(engine, saved, "senses"), snippets is not False
    (senses if quotes else senses.map(_without_examples, senses.schema)).write(
        output.staged("senses")
    )
    lines = models.select("target").map(lambda _: (), CONCORDANCE)
    if quotes and saved.has("concordance"):
        lines = saved_table(engine, saved, "concordance")
    lines.write(output.staged("concordance"))
    written = engine.read([output.staged("occurrences")], occurrences.schema)
    return written, saved.manifest["metrics"]


def _without_examples(batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        empty = {
            n: pa.array([[]] * len(table), SENSES.field(n).type)
            for n in ("examples", "example_spans")
        }
        yield with_columns(table, **empty)


def explain(engine: Engine, model: Trained, output: OutputFolder) -> None:
    """Give ``topics`` the context words of each top and typical term. A plain word has none."""
    wanted = {"target": pa.string(), "sense": pa.int32(), "top_words": pa.list_(pa.string())}
    senses = engine.read([output.staged("senses")], pa.schema(wanted)).collect()
    names = sense_terms.names(senses["target"], senses["sense"]).to_pylist()
    words = dict(zip(names, senses["top_words"].to_pylist(), strict=True))
    for kind in ("top", "typical"):
        table, own, name = model.tables["topics"], f"{kind}_terms", f"{kind}_contexts"
        contexts = [
            [words.get(term, [])[:CONTEXT_WORDS] for term in terms]
            for terms in table[own].to_pylist()
        ]
        column = pa.array(contexts, pa.list_(pa.list_(pa.string())))
        model.tables["topics"] = table.append_column(name, column)
        for topic in model.facts["largest_topics"]:
            topic[name] = contexts[topic["topic"]][: len(topic[own])]
