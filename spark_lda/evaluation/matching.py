"""Count a result against labels on Spark, from their outer join by id, and score the counts."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from spark_lda.engines.spark import jvm
from spark_lda.errors import UsageError
from spark_lda.evaluation import clusters


def _matched(joined: DataFrame, *columns: str) -> tuple[pa.Table, dict[str, Any]]:
    """Counts by label and by ``columns`` of the ids on both sides, and a report of the others."""
    counts = jvm.collect(joined.groupBy("found", "label", *columns).count())
    sizes = counts["count"].to_numpy()
    is_found, is_labelled = (counts[name].is_valid().to_numpy() for name in ("found", "label"))
    ids = {
        "matched": int(sizes[is_found & is_labelled].sum()),
        "without_label": int(sizes[~is_labelled].sum()),
        "without_result": int(sizes[~is_found].sum()),
    }
    if not ids["matched"]:
        raise UsageError(
            "No id is in both the result and the labels. Check --labels and --id-column."
        )
    return counts.filter(is_found & is_labelled), ids


def _crossed(counts: pa.Table, *columns: str) -> np.ndarray:
    """The counts as an array with an axis for each column."""
    places = [np.unique(counts[name].to_numpy(), return_inverse=True)[1] for name in columns]
    table = np.zeros([axis.max() + 1 for axis in places], np.int64)
    np.add.at(table, tuple(places), counts["count"].to_numpy())
    return table


def topic_scores(joined: DataFrame) -> dict[str, Any]:
    counts, ids = _matched(joined.fillna({"topic": -1}), "topic")
    # Documents with no usable token form one more cluster, so that leaving some out cannot help.
    ids["without_topic"] = int(counts["count"].to_numpy()[counts["topic"].to_numpy() < 0].sum())
    return clusters.document_scores(_crossed(counts, "label", "topic")) | {"ids": ids}


def sense_scores(joined: DataFrame) -> dict[str, Any]:
    in_turn = Window.partitionBy("target", sql.col("label").isNull()).orderBy(
        sql.xxhash64("id"), "id"
    )
    folded = joined.withColumn("fold", sql.row_number().over(in_turn) % clusters.FOLDS)
    counts, ids = _matched(folded, "target", "sense", "fold")
    counts = counts.sort_by("target")
    targets, firsts, sizes = np.unique(counts["target"], return_index=True, return_counts=True)
    tables = [
        _crossed(counts.slice(first, size), "fold", "label", "sense")
        for first, size in zip(firsts, sizes, strict=True)
    ]
    scores, weights = list(map(clusters.sense_scores, tables)), [table.sum() for table in tables]
    means = {
        system: {
            name: float(np.average([s[system][name] for s in scores], 0, weights)) for name in own
        }
        for system, own in scores[0].items()
    }
    return means.pop("result") | {
        "senses_per_target": float(np.mean([table.shape[2] for table in tables])),
        "baselines": means,
        "ids": ids,
        "targets": {
            target: {"instances": int(weight), "senses": table.shape[2], **own["result"]}
            for target, weight, table, own in zip(targets, weights, tables, scores, strict=True)
        },
    }
