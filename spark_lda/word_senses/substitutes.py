"""Uses' substitutes from a language model, carried beside a document's text as two list columns.

The model sees a share of each target's uses, which is fixed by the target's count in training. A
hash of the text around a use says whether it is among them. So a passage is tagged in the same way
in training and later, whatever else is tagged with it.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, schema_of, with_columns
from spark_lda.corpus.reading.rows import tables
from spark_lda.corpus.term_counts import stable_hashes
from spark_lda.engines.base import Compute, Dataset
from spark_lda.pretrained.passes import BUCKETS, ModelPass
from spark_lda.sampling.primitives.variates import keyed_uniforms
from spark_lda.storage.location import Location
from spark_lda.storage.saved import Saved
from spark_lda.word_senses import language_model
from spark_lda.word_senses.contexts import (
    SUBSTITUTES,
    UNSEEN_MARK,
    ContextRule,
    TokenizedTexts,
    spans,
)
from spark_lda.word_senses.induction import inducer
from spark_lda.word_senses.language_model import CHARACTERS, Passage
from spark_lda.word_senses.uses import Uses

USE_SECONDS = 0.02  # about what a core takes for one
_PASSAGES = dict.fromkeys(Passage._fields, pa.string()) | {"bucket": pa.int64()}


def shown_shares(rule: ContextRule, counts: np.ndarray) -> np.ndarray:
    """The share of its uses that the model sees, for targets with these ``counts`` in training."""
    return np.minimum(1, rule.model_uses / counts) if rule.model_uses else np.ones(len(counts))


def stored_shares(rule: ContextRule, saved: Saved, targets: pa.Array) -> np.ndarray:
    """``shown_shares`` for some targets of a saved model."""
    if not rule.model_uses:
        return np.ones(len(targets))
    senses = saved.table("senses", ["target", "count"])
    words = senses.group_by("target").aggregate([("count", "sum")])
    counts = words["count_sum"].take(pc.index_in(targets, words["target"].combine_chunks()))
    return shown_shares(rule, counts.to_numpy())


def with_substitutes(
    engine: Compute,
    rows: Dataset,
    rule: ContextRule,
    targets: pa.Table,
    folder: Location,
    saved: Saved | None = None,
) -> Dataset:
    """The documents, with SUBSTITUTES for the uses of ``targets`` (target, count).

    They are checkpointed under ``folder``, and those that it holds are not redone. ``saved`` is the
    model that will tag them, unless they are to be trained on.
    """
    if rule.context_model is None:
        return rows
    keys = schema_of([rows.schema.field("id")], {SUBSTITUTES[0]: pa.int64()})
    names, counts = targets["target"].combine_chunks(), targets["count"].to_numpy()
    shares = stored_shares(rule, saved, names) if saved else shown_shares(rule, counts)
    schema, uses = schema_of(keys, {SUBSTITUTES[1]: pa.string()}), round(float(shares @ counts))
    find = partial(_passages, rule, names, shares)
    proposing = ModelPass(
        "Substitutes", "uses", uses, USE_SECONDS, partial(_proposed, rule), schema
    )
    passages = rows.map(find, schema_of(keys, _PASSAGES))
    found = proposing.run(engine, passages, folder / inducer.SUBSTITUTES)
    return rows.join(found.lists_by("id"), "id", how="left")


def added(table: pa.Table, rule: ContextRule, targets: pa.Array, shares: np.ndarray) -> pa.Table:
    """The same for a table in memory, given each target's share of shown uses."""
    if rule.context_model is None:
        return table
    uses, passages = _shown(table, rule, targets, shares)
    offsets = np.searchsorted(uses.rows, np.arange(len(table) + 1)).astype(np.int32)
    flat = spans(uses), pa.array(_words(rule, passages), pa.string())
    lists = (pa.ListArray.from_arrays(offsets, own) for own in flat)
    return with_columns(table, **dict(zip(SUBSTITUTES, lists, strict=True)))


def _shown(
    table: pa.Table, rule: ContextRule, targets: pa.Array, shares: np.ndarray
) -> tuple[Uses, list[Passage]]:
    uses = TokenizedTexts(table, rule).uses(targets)
    passages = _around(table, uses)
    texts = pa.chunked_array([["\n".join(passage) for passage in passages]], pa.string())
    chances = keyed_uniforms(stable_hashes(texts), np.zeros(len(passages), np.int64))
    chosen = np.flatnonzero(chances <= shares[uses.targets])
    return uses.take(chosen), [passages[number] for number in chosen]


def _around(table: pa.Table, uses: Uses) -> list[Passage]:
    is_text, found = "text" in table.column_names, []
    documents = table["text" if is_text else "tokens"].to_pylist()
    for row, start, end in np.column_stack(
        [uses.rows, uses.positions, uses.positions + uses.lengths]
    ).tolist():
        own, reach = documents[row], CHARACTERS if is_text else CHARACTERS // 8
        before, use, after = (
            own[max(0, start - reach) : start],
            own[start:end],
            own[end : end + reach],
        )
        if not is_text:
            before, use, after = " ".join([*before, ""]), " ".join(use), " ".join(["", *after])
        found.append(Passage(before[-CHARACTERS:], use[:CHARACTERS], after[:CHARACTERS]))
    return found


def _passages(
    rule: ContextRule, targets: pa.Array, shares: np.ndarray, batches: Batches
) -> Iterator[pa.Table]:
    for table in tables(batches):
        uses, passages = _shown(table, rule, targets, shares)
        if len(uses.rows):
            keys = stable_hashes(table["id"])[uses.rows] + uses.positions.astype(
                np.uint64
            ) * np.uint64(40503)
            texts = dict(zip(Passage._fields, map(list, zip(*passages, strict=True)), strict=True))
            places = {"id": table["id"].take(uses.rows), SUBSTITUTES[0]: spans(uses)}
            yield pa.table(places | texts | {"bucket": keys % np.uint64(BUCKETS)})


def _proposed(rule: ContextRule, table: pa.Table) -> pa.Table:
    words = _words(rule, [Passage(**row) for row in table.select(Passage._fields).to_pylist()])
    return table.select(["id", SUBSTITUTES[0]]).append_column(SUBSTITUTES[1], [words])


def _words(rule: ContextRule, passages: Sequence[Passage]) -> list[str]:
    """Each use's best substitutes, with spaces between them. No stop word or form of it is one."""
    assert rule.context_model is not None
    proposed = language_model.load(rule.context_model).substitutes(passages)
    uses = rule.tokenizer.folded(
        pa.array([passage.use for passage in passages], pa.string())
    ).to_pylist()
    lemma, stops = rule.substitute_lemmas(), set(rule.tokenizer.stop_words)
    stops.update(*map(str.split, rule.tokenizer.stop_lists))
    found = []
    for (words, is_seen), use in zip(proposed, uses, strict=True):
        distinct = dict.fromkeys(
            lemma(w) for w in words if w not in stops and not (len(w) == 1 and w.isascii())
        )
        distinct.pop(lemma(use or " "), None)
        found.append(" ".join(list(distinct)[: rule.substitutes] + [UNSEEN_MARK] * (not is_seen)))
    return found
