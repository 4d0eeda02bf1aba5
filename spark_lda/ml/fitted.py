"""What a fitted ``LDAModel`` holds: getting it from a job, saving it and loading it."""

import json
import secrets
import tempfile
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_lda.cluster.session import is_local, session
from spark_lda.cluster.storage import Location
from spark_lda.commands.topics import from_source
from spark_lda.errors import UsageError
from spark_lda.inference.predictor import Predictor
from spark_lda.output.manifest import MANIFEST
from spark_lda.output.saved import Saved
from spark_lda.output.stored import Stored
from spark_lda.reading import shapes
from spark_lda.reading.source import Source
from spark_lda.settings import ReadingSettings, TopicsSettings
from spark_lda.settings.inference import SWEEPS

_TABLES = ("vocabulary", "topic_terms", "topics", "trace")


class Fitted(NamedTuple):
    """The files of an output of ``topics``, but for its documents. They are the saved form too."""

    manifest: dict[str, Any]
    files: dict[str, bytes]

    @classmethod
    def read(cls, spark: SparkSession, path: str) -> "Fitted":
        saved = Stored(spark, path, ["topics"])
        tables = {name: saved.manifest["tables"][name] for name in _TABLES}
        names = [f"{table}/{name}" for table, files in tables.items() for name in files]
        files = {name: (saved.root / name).read() for name in names}
        return cls(saved.manifest | {"tables": tables}, files)

    def write(self, folder: Location) -> None:
        for name, content in self.files.items():
            (folder / name).write(content)
        (folder / MANIFEST).write(json.dumps(self.manifest, indent=2).encode())

    # These two make it a ``Store``.
    def size(self, name: str) -> int | None:
        return len(self.files.get(name, b""))

    def open(self, name: str) -> pa.NativeFile:
        is_manifest = name == MANIFEST
        return pa.BufferReader(
            json.dumps(self.manifest).encode() if is_manifest else self.files[name]
        )

    def predictor(self, seed: int) -> Predictor:
        return Predictor.read(Saved("the model", ["topics"], self), seed, SWEEPS)


def fit(rows: DataFrame, vector_size: int | None, options: dict[str, Any]) -> Fitted:
    """Run ``topics`` in a folder that lasts only as long as the job."""
    with session("topics", ReadingSettings(), rows.sparkSession) as spark:
        root = spark.sparkContext.getCheckpointDir()
        if root is None and not is_local(spark.sparkContext.master):
            raise UsageError(
                "On a cluster, fit needs a folder that every executor can write to. Name one with "
                "spark.sparkContext.setCheckpointDir."
            )
        folder = Location.of(spark, root or "file:" + tempfile.gettempdir())
        folder /= f"spark-lda-{secrets.token_hex(8)}"
        settings = TopicsSettings(
            input="featuresCol", output=folder.uri, min_term_count=1, stop_words="none", **options
        )
        source = Source.of_frame(rows, settings.input, settings, shapes.DOCUMENTS_OR_BAGS)
        try:
            from_source(spark, settings, source)
            fitted = Fitted.read(spark, folder.uri)
        finally:
            folder.delete()
    fitted.manifest["model"]["vector_size"] = vector_size
    fitted.manifest["settings"]["output"] = None
    return fitted
