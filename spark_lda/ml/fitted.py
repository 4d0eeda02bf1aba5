"""What a fitted ``LDAModel`` holds: getting it from a job, saving it and loading it."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from spark_lda.commands.topics import topics
from spark_lda.engines.spark.engine import SparkEngine
from spark_lda.engines.spark.hadoop import locate
from spark_lda.settings import TopicsSettings
from spark_lda.settings.inference import SWEEPS
from spark_lda.storage.location import Location
from spark_lda.storage.manifest import MANIFEST, to_bytes
from spark_lda.storage.memory import MemoryFileSystem
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.inference.predictor import Predictor

_TABLES = ("vocabulary", "topic_terms", "topics", "trace")


class Fitted(NamedTuple):
    """The files of an output of ``topics``, but for its documents. They are the saved form too."""

    manifest: dict[str, Any]
    files: dict[str, bytes]

    @classmethod
    def read(cls, spark: SparkSession, path: str) -> "Fitted":
        saved = Saved(locate(spark, path), ["topics"])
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
    spark = rows.sparkSession
    with SparkEngine(spark).scratch_folder() as folder:
        settings = TopicsSettings(output=folder.uri, min_term_count=1, stop_words="none", **options)
        topics(settings, data=rows)
        fitted = Fitted.read(spark, folder.uri)
    fitted.manifest["model"]["vector_size"] = vector_size
    fitted.manifest["settings"]["output"] = None
    return fitted
