"""What a fitted ``LDAModel`` holds: getting it from a job, saving it and loading it."""

from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException
from pyspark.ml.util import DefaultParamsReader
from pyspark.sql import DataFrame, SparkSession

from spark_lda.errors import UsageError
from spark_lda.lda.inference.predictor import Predictor
from spark_lda.ml.sessions import context, locate
from spark_lda.printable import cut
from spark_lda.settings.inference import SWEEPS
from spark_lda.storage.bundle import Bundle
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import fitting


class Fitted(Bundle):
    """The files of an output of ``topics``, but for its documents. They are the saved form too."""

    @classmethod
    def read(cls, spark: SparkSession, path: str) -> "Fitted":
        return cls(*Bundle.of(Saved(locate(spark, path), ["topics"]), fitting.TOPICS_ALONE))

    def predictor(self, seed: int) -> Predictor:
        return Predictor.read(self.opened(), seed, SWEEPS)


def fit(rows: DataFrame, vector_size: int | None, options: dict[str, Any]) -> Fitted:
    fitted = Fitted(*fitting.topics_alone(rows, options))
    fitted.manifest["model"]["vector_size"] = vector_size
    return fitted


def model_at(spark: SparkSession, path: str) -> tuple[Fitted, dict[str, Any] | None]:
    """The model, and the metadata of ``pyspark.ml``, which an output of ``topics`` lacks."""
    try:
        output = Fitted.read(spark, path)
    except UsageError:
        if (metadata := _metadata(spark, path)) is None:
            raise
    else:
        if lacking := _beyond_plain_lda(output.manifest):
            raise UsageError(
                f"{cut(path)} has {lacking}, which an LDAModel cannot tag with. Use "
                "spark_lda.TopicModel, or the infer job."
            )
        return output, None
    if metadata["class"].startswith(("org.apache.spark.", "pyspark.")):
        raise UsageError(
            f"{cut(path)} holds Spark's own {cut(metadata['class'])}. Load it with pyspark.ml, "
            "or fit a model with spark_lda.ml.LDA."
        )
    if metadata["class"] in ("spark_lda.ml.LDA", "spark_lda.ml.PerplexityEvaluator"):
        raise UsageError(f"{cut(path)} holds no fitted model. Use {metadata['class']}.load.")
    return Fitted.read(spark, f"{path}/model"), metadata


def _beyond_plain_lda(manifest: dict[str, Any]) -> str | None:
    settings, facts = manifest["settings"], manifest["model"]
    features = {
        "topics over senses": settings.get("senses", "none") != "none",
        "embeddings": settings.get("embedding_model") or settings.get("embedding_column"),
        "terms by language": "term_languages" in facts,
        "dropped topics": facts.get("dropped_topics"),
    }
    return next((name for name, is_there in features.items() if is_there), None)


def _metadata(spark: SparkSession, path: str) -> dict[str, Any] | None:
    try:
        return DefaultParamsReader.loadMetadata(path, context(spark))
    except (AnalysisException, Py4JJavaError) as error:  # from Spark 4, and from 3.5
        if "does not exist" not in str(error):
            raise
        return None
