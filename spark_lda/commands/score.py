"""P(argument | relation) for each row of an input."""

import contextlib
from typing import Any

import numpy as np
from pyspark.sql import SparkSession, types
from pyspark.sql import functions as sql

from spark_lda import batches as frames
from spark_lda.commands.starting import started
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.rows import checked_rows
from spark_lda.corpus.reading.source import Source
from spark_lda.engines.spark import jvm
from spark_lda.engines.spark.hadoop import pattern
from spark_lda.engines.spark.stored import Stored
from spark_lda.errors import UsageError
from spark_lda.knowledge.estimates import Discounts, constrained
from spark_lda.knowledge.scoring import scored
from spark_lda.settings import ScoreSettings, column_names, identity_of
from spark_lda.storage.folder import OutputFolder
from spark_lda.topic_models.model.topic_terms import TopicTerms

_ADDED = ("probability", "known_relation")


def score(settings: ScoreSettings, *, spark: SparkSession | None = None) -> dict[str, Any]:
    """Write the input's columns with each pair's probability. Returns the manifest."""
    with contextlib.ExitStack() as stack:
        spark, settings, _ = stack.enter_context(started("score", settings, spark))
        model = Stored(spark, settings.model, ["generalize"])
        weights = model.table("topics", ["weight"])["weight"].to_numpy()
        constrained(np.ones(len(weights)), weights, settings.top_k)  # Refuses too large a k.
        source = Source.open(spark, settings.input, settings, shapes.SCORED_PAIRS, carry=True)
        if taken := [name for name in source.carried if name.lower() in _ADDED]:
            raise UsageError(f"The input has a column {taken[0]!r}, which score adds. Rename it.")
        output = OutputFolder(spark, "score", settings, ["scores"])
        stack.enter_context(output.claimed(source.files.roots, [model]))

        carried = {shapes.carried(n): kind for n, kind in enumerate(source.carried.values())}
        fields = dict.fromkeys(("relation", "argument"), types.StringType()) | carried
        rows = stack.enter_context(checked_rows(source, fields))
        identity = identity_of(settings) | {
            "model_run": model.identity,
            "input_columns": list(source.carried),
            "pair_columns": column_names(settings),
        }
        if finished := output.admit(identity, rows.report["hash"]):
            return finished

        topic_terms = stack.enter_context(frames.shared(spark, TopicTerms.read(model)))
        discounts = None
        if settings.smoothing == "interpolated":
            discounts = Discounts(**model.manifest["model"]["interpolation"])
        scores = scored(rows.frame, model, topic_terms, settings.top_k, discounts)
        scores = scores.select(*carried, *_ADDED).toDF(*source.carried, *_ADDED)
        scores.write.parquet(output.staged("scores").uri)

        written = spark.read.parquet(pattern(output.staged("scores")))
        [metrics] = jvm.collect(
            written.agg(
                sql.count("*").alias("rows"),
                sql.count_if(~sql.col("known_relation")).alias("unknown_relations"),
                sql.count_if(sql.col("probability").isNull()).alias("unknown_arguments"),
                sql.avg(-sql.log2("probability")).alias("cross_entropy"),
            )
        ).to_pylist()
        return output.publish(rows.report, metrics)
