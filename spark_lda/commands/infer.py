"""New input under a saved model."""

import contextlib
from typing import Any

from pyspark.sql import SparkSession

from spark_lda.cluster import jvm
from spark_lda.cluster.session import session
from spark_lda.output.folder import OutputFolder
from spark_lda.output.stored import Stored
from spark_lda.reading import shapes
from spark_lda.reading.documents import read_documents
from spark_lda.reading.source import Source
from spark_lda.settings import InferSettings
from spark_lda.word_senses import induction, targets
from spark_lda.word_senses.contexts import ContextRule


def infer(settings: InferSettings, spark: SparkSession | None = None) -> dict[str, Any]:
    """Write the sense of each use of the model's targets. Returns the manifest."""
    with contextlib.ExitStack() as stack:
        spark = stack.enter_context(
            session("spark-lda infer", settings.master, settings.conf, spark)
        )
        model = Stored(spark, settings.model, ["senses"])
        instances = settings.instances or model.manifest["settings"]["instances"]
        source = Source.open(
            spark, settings.input, settings, shapes.INSTANCES if instances else shapes.DOCUMENTS
        )
        output = OutputFolder(spark, "infer", settings, ["occurrences"])
        stack.enter_context(output.claimed([*source.files.roots, model.root]))
        rows = stack.enter_context(read_documents(source, instances))
        identity = settings.identity() | {"model_run": model.identity, "instances": instances}
        if finished := output.admit(identity, rows.report["hash"]):
            return finished

        rule, models = ContextRule.read(model.manifest), model.frame("sense_models")
        counts = targets.count(rows.frame, rule, stop_words_too=True)
        found = jvm.collect(counts.join(models.select("target"), "target")).sort_by("target")
        with induction.tagging(spark, rows.frame, rule, models, found) as occurrences:
            occurrences.write.parquet(output.staged("occurrences").uri)
        metrics = {"targets": len(found), "uses": int(found["count"].to_numpy().sum())}
        if instances:
            metrics["uses_of_unknown_targets"] = rows.report["read"]["rows"] - metrics["uses"]
        return output.publish(rows.report, metrics)
