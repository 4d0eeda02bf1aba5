"""P(argument | relation) for any number of pairs, on Spark.

Distinct pairs are gathered by relation, so a relation's mix of classes travels once, however many
rows ask about it, and never to the driver.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from spark_lda.batches import Batches, regroup
from spark_lda.engines.spark.stored import Stored
from spark_lda.knowledge.estimates import Discounts, Seen, constrained, shares
from spark_lda.topic_models.model import document_topics
from spark_lda.topic_models.model.mixtures import probabilities
from spark_lda.topic_models.model.topic_terms import TopicTerms

_KINDS = ("once", "twice", "more")


def scored(
    rows: DataFrame,
    model: Stored,
    topic_terms: Broadcast[TopicTerms],
    top_k: int | None,
    discounts: Discounts | None,
) -> DataFrame:
    """``rows`` with a ``probability`` and ``known_relation`` for its relation and argument."""
    vocabulary = model.frame("vocabulary").select(sql.col("term").alias("argument"), "term_id")
    relations = model.frame("document_topics").withColumnRenamed("id", "relation")
    asked = rows.select("relation", "argument").distinct().join(vocabulary, "argument")
    known = relations.select("relation", sql.lit(True).alias("known_relation"))
    continuations = None
    if discounts:
        continuations = shares(model.table("vocabulary", ["relations"])[0].to_numpy())
        observations, count = model.frame("observations"), sql.col("count")
        counts = observations.select("relation", "term_id", "count")
        asked = asked.join(counts, ["relation", "term_id"], "left")
        kind = sql.least(count, sql.lit(3))
        kinds = (sql.count_if(kind == n).alias(name) for n, name in enumerate(_KINDS, 1))
        tallies = observations.groupBy("relation").agg(*kinds)
        relations = relations.join(tallies, "relation")
    pairs = sql.collect_list(sql.struct(*asked.drop("relation").columns)).alias("pairs")
    grouped = asked.groupBy("relation").agg(pairs).join(relations, "relation", "left")
    work = partial(_score, topic_terms, top_k, discounts, continuations)
    chances = grouped.mapInArrow(work, "relation string, argument string, probability double")
    rows = rows.join(chances, ["relation", "argument"], "left").join(known, "relation", "left")
    return rows.fillna({"known_relation": False})


def _score(
    topic_terms: Broadcast[TopicTerms],
    top_k: int | None,
    discounts: Discounts | None,
    continuations: np.ndarray | None,
    batches: Batches,
) -> Batches:
    model = topic_terms.value
    for table in regroup(batches, 2**22):
        lists = table["pairs"].combine_chunks()
        pairs, owners = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
        known = table["distribution"].is_valid().to_numpy()
        stored = document_topics.matrix(table["distribution"], len(model.weights))
        # Every unknown relation has the last row: the mix of the whole corpus.
        mixes = np.vstack([constrained(stored, model.weights, top_k), model.weights])
        rows = np.where(known, np.cumsum(known) - 1, len(stored))[owners]
        terms = pairs.field("term_id").to_numpy()
        chances = probabilities(model, terms, mixes, rows)
        if discounts and continuations is not None:
            total, *kinds = (table[c].fill_null(0).to_numpy()[owners] for c in ("tokens", *_KINDS))
            seen = Seen(pairs.field("count").fill_null(0).to_numpy(), total, np.stack(kinds, 1))
            chances = discounts.smooth(seen, chances, continuations[terms])
        columns = [table["relation"].take(owners), pairs.field("argument"), chances]
        yield from pa.table(columns, ["relation", "argument", "probability"]).to_batches()
