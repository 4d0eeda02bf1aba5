"""A result against gold labels."""

import contextlib
from typing import Any

from pyspark.sql import SparkSession, types
from pyspark.sql import functions as sql

from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.documents import require_unique
from spark_lda.corpus.reading.rows import checked_rows
from spark_lda.corpus.reading.source import Source
from spark_lda.engines.spark.session import session
from spark_lda.engines.spark.stored import Stored
from spark_lda.errors import UsageError
from spark_lda.evaluation import matching
from spark_lda.settings import EvaluateSettings


def evaluate(settings: EvaluateSettings, *, spark: SparkSession | None = None) -> dict[str, Any]:
    """Score documents' topics, or else the senses of marked uses. Ids are compared as text."""
    with contextlib.ExitStack() as stack:
        spark = stack.enter_context(session("evaluate", settings, spark))
        result = Stored(spark, settings.result, ["senses", "topics", "generalize", "infer"])
        source = Source.open(spark, settings.labels, settings, shapes.LABELS)
        fields = {"id": source.id_type, "label": types.StringType()}
        labels = stack.enter_context(checked_rows(source, fields)).frame
        require_unique(labels)
        is_topics = result.has("document_topics")
        found = result.frame("document_topics" if is_topics else "occurrences")
        if not is_topics and not result.manifest["settings"]["instances"]:
            raise UsageError(
                f"{result.path} has many uses for each id, so labels by id cannot be matched to "
                "them. Run senses or infer with --instances."
            )
        found, labels = (f.withColumn("id", f["id"].cast("string")) for f in (found, labels))
        joined = found.withColumn("found", sql.lit(True)).join(labels, "id", "outer")
        scores = (matching.topic_scores if is_topics else matching.sense_scores)(joined)
        result.check_unchanged()
        avgpr = result.manifest["metrics"].get("avgpr")
        return scores | ({"avgpr": avgpr} if avgpr else {})
