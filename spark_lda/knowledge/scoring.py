"""The steps of the ``score`` job: P(argument | relation) for any number of pairs.

Distinct pairs are gathered by relation, so a relation's mix of classes travels once, however many
rows ask about it, and never to the driver.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, regroup, schema_of, with_columns
from spark_lda.corpus.reading.saved_tables import saved_table
from spark_lda.engines.base import Dataset, Engine, Shared
from spark_lda.engines.sums import UNIT, in_units, summed
from spark_lda.knowledge.estimates import Discounts, Seen, constrained, shares
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.model import document_topics
from spark_lda.topic_models.model.mixtures import probabilities
from spark_lda.topic_models.model.topic_terms import TopicTerms

ADDED = pa.schema({"probability": pa.float64(), "known_relation": pa.bool_()})
_KINDS = ("once", "twice", "more")  # how many of a relation's arguments it has that often
_CHANCES = pa.schema({"relation": pa.string(), "term_id": pa.int32(), "probability": pa.float64()})


def scored(
    engine: Engine,
    rows: Dataset,
    model: Saved,
    topic_terms: Shared[TopicTerms],
    top_k: int | None,
    discounts: Discounts | None,
) -> Dataset:
    """``rows`` with the ADDED columns for each one's relation and argument.

    ``top_k`` constrains each relation's mix to its top classes. With ``discounts``, the topic model
    is interpolated with Kneser-Ney. An unknown argument has a null probability.
    """
    table, schema = partial(saved_table, engine, model), schema_of(rows.schema, ADDED)
    terms = table("vocabulary", "term", "term_id").select("term_id", argument="term")
    mixes = table("document_topics", "id", "distribution").select("distribution", relation="id")
    sizes = table("document_topics", "id", "tokens").select("tokens", relation="id")

    rows = rows.join(terms, "argument", how="left")
    asked = rows.select("relation", "term_id").where_null("term_id", False)
    asked = asked.sum_by("relation", "term_id", count="rows").select("relation", "term_id")
    grouped = asked.lists_by("relation").join(mixes, "relation", how="left")
    chances = grouped.map(partial(_chances, topic_terms, top_k), _CHANCES)
    rows = rows.join(chances, "relation", "term_id", how="left").join(sizes, "relation", how="left")
    if discounts is None:
        return rows.map(lambda batches: map(_with_known, regroup(batches)), schema)

    counts = table("observations", "relation", "term_id", "count")
    kinds = schema_of({"relation": pa.string()}, dict.fromkeys(_KINDS, pa.int64()))
    rows = rows.join(counts, "relation", "term_id", how="left")
    rows = rows.join(counts.map(_kinds, kinds).sum_by("relation"), "relation", how="left")
    continuations = shares(model.table("vocabulary", ["relations"])[0].to_numpy())
    return rows.map(partial(_smoothed, discounts, continuations), schema)


def _chances(
    topic_terms: Shared[TopicTerms], top_k: int | None, batches: Batches
) -> Iterator[pa.Table]:
    """P(argument | relation) under the topic model, from a row for each relation asked about."""
    model = topic_terms.value
    for table in regroup(batches, 2**22):
        lists = table["term_id"].combine_chunks()
        terms, owners = lists.flatten().to_numpy(), pc.list_parent_indices(lists).to_numpy()
        known = table["distribution"].is_valid().to_numpy()
        stored = document_topics.matrix(table["distribution"], len(model.weights))
        # Every unknown relation has the last row: the mix of the whole corpus.
        mixes = np.vstack([constrained(stored, model.weights, top_k), model.weights])
        rows = np.where(known, np.cumsum(known) - 1, len(stored))[owners]
        chances = probabilities(model, terms, mixes, rows)
        yield pa.table([table["relation"].take(owners), terms, chances], _CHANCES.names)


def _kinds(batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        kind = np.minimum(table["count"].to_numpy(), len(_KINDS))
        columns = {name: (kind == n).astype(np.int64) for n, name in enumerate(_KINDS, 1)}
        yield pa.table({"relation": table["relation"], **columns})


def _with_known(table: pa.Table) -> pa.Table:
    return with_columns(table, known_relation=table["tokens"].is_valid())


def _smoothed(
    discounts: Discounts, continuations: np.ndarray, batches: Batches
) -> Iterator[pa.Table]:
    for table in regroup(batches):
        names = ("term_id", "probability", "count", "tokens", *_KINDS)
        terms, chances, count, total, *kinds = (table[n].fill_null(0).to_numpy() for n in names)
        seen = Seen(count, total, np.stack(kinds, 1))
        smoothed = discounts.smooth(seen, chances, continuations[terms])
        column = pa.array(smoothed, mask=table["term_id"].is_null().to_numpy())
        yield _with_known(with_columns(table, probability=column))


def metrics(scores: Dataset) -> dict[str, float | None]:
    """The counts of rows and of unknowns, and the cross entropy, from rows of the ADDED columns."""
    sums = summed(scores, _sums)
    known = sums["rows"] - sums["unknown_arguments"]
    counts = {name: sums[name] for name in ("rows", "unknown_relations", "unknown_arguments")}
    return {**counts, "cross_entropy": sums["bits"] / UNIT / known if known else None}


def _sums(table: pa.Table) -> dict[str, int]:
    return {
        "rows": len(table),
        "unknown_relations": len(table) - pc.sum(table["known_relation"]).as_py(),
        "unknown_arguments": table["probability"].null_count,
        "bits": in_units(-np.log2(table["probability"].drop_null().to_numpy())),
    }
