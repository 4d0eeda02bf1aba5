"""What a fitted ``LDAModel`` holds: getting it from a job, saving it and loading it."""

import secrets
import tempfile
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from spark_lda.commands.topics import from_source
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.source import Source
from spark_lda.engines.spark.hadoop import locate
from spark_lda.engines.spark.session import is_local, session
from spark_lda.engines.spark.stored import Stored
from spark_lda.errors import UsageError
from spark_lda.settings import ReadingSettings, TopicsSettings
from spark_lda.settings.inference import SWEEPS
from spark_lda.storage.location import Location
from spark_lda.storage.manifest import MANIFEST, to_bytes
from spark_lda.storage.memory import MemoryFileSystem
from spark_lda.storage.reruns import StoredRun
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.inference.predictor import Predictor

_TABLES = ("vocabulary", "topic_terms", "topics", "trace")


class Fitted(NamedTuple):
    """The files of an output of ``topics``, but for its documents. They are the saved form too."""

    manifest: dict[str, Any]
    files: dict[str, bytes]

    @classmethod
    def read(cls, spark: SparkSession, path: str) -> "Fitted":
        saved = Stored(spark, path, ["topics"])
        tables = {name: saved.manifest["tables"][name] for name in _TABLES}
        files = {f"{table}/{f.name}": f.read() for table in _TABLES for f in saved.files(table)}
        saved.check_unchanged()
        return cls(saved.manifest | {"tables": tables}, files)

    def write(self, folder: Location) -> None:
        for name, content in self.files.items():
            (folder / name).write(content)
        (folder / MANIFEST).write(to_bytes(self.manifest))

    def predictor(self, seed: int) -> Predictor:
        self.write(folder := Location(MemoryFileSystem(), "/model"))
        return Predictor.read(Saved(folder, ["topics"]), seed, SWEEPS)


def fit(rows: DataFrame, vector_size: int | None, options: dict[str, Any]) -> Fitted:
    """Run ``topics`` in a folder that lasts only as long as the job."""
    with session("topics", ReadingSettings(), rows.sparkSession) as spark:
        root = spark.sparkContext.getCheckpointDir()
        if root is None and not is_local(spark.sparkContext.master):
            raise UsageError(
                "On a cluster, fit needs a folder that every executor can write to. Name one with "
                "spark.sparkContext.setCheckpointDir."
            )
        folder = locate(spark, root or "file:" + tempfile.gettempdir())
        folder /= f"spark-lda-{secrets.token_hex(8)}"
        settings = TopicsSettings(
            input="featuresCol", output=folder.uri, min_term_count=1, stop_words="none", **options
        )
        source = Source.of_frame(rows, settings.input, settings, shapes.DOCUMENTS_OR_BAGS)
        try:
            from_source(spark, settings, source, StoredRun({}, {}))
            fitted = Fitted.read(spark, folder.uri)
        finally:
            folder.delete()
    fitted.manifest["model"]["vector_size"] = vector_size
    fitted.manifest["settings"]["output"] = None
    return fitted
