"""An Estimator, a Model and an Evaluator that stand in for ``pyspark.ml.clustering.LDA``.

Saved pipelines name these classes by their path, so they stay in this module.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import Broadcast
from pyspark.ml import Estimator, Model
from pyspark.ml.evaluation import Evaluator
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import DenseMatrix, DenseVector
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark_lda.arrays import largest
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.inference.predictor import Predictor
from spark_lda.ml import features, fitted
from spark_lda.ml.params import SETTINGS, LDAParams, in_own_names

__all__ = ["LDA", "LDAModel", "PerplexityEvaluator"]


class LDA(LDAParams, Estimator["LDAModel"], DefaultParamsReadable["LDA"], DefaultParamsWritable):
    """LDA by collapsed Gibbs sampling, over count vectors or arrays of tokens."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> "LDAModel":
        alphas, every = self._optional("docConcentration"), self._optional("checkpointInterval")
        if alphas is not None and (len(set(alphas)) != 1 or len(alphas) not in (1, self.getK())):
            raise UsageError(
                "docConcentration must be one value, or k equal ones. For an alpha for each topic, "
                "set optimizeDocConcentration."
            )
        options = {setting: self._optional(name) for setting, name in SETTINGS.items()}
        options |= {
            "alpha": alphas and alphas[0],
            "checkpoint_every": None if every == -1 else every,
        }
        try:
            result = fitted.fit(*features.for_training(dataset, self.getFeaturesCol()), options)
        except UsageError as error:
            raise in_own_names(error) from None
        return self._copyValues(LDAModel(result))


class LDAModel(LDAParams, Model, MLReadable["LDAModel"], MLWritable):
    """Made by ``LDA.fit`` or by ``load``. It holds all that it needs."""

    def __init__(self, result: fitted.Fitted) -> None:
        super().__init__()
        self._fitted, self._size = result, result.manifest["model"]["vector_size"]
        self._predictors: dict[int, Predictor] = {}
        self._broadcasts: dict[tuple[str, int], Broadcast[Predictor]] = {}

    @property
    def _predictor(self) -> Predictor:
        if (seed := self.getSeed()) not in self._predictors:
            self._predictors = {seed: self._fitted.predictor(seed)}
        return self._predictors[seed]

    def _indices(self) -> np.ndarray:
        """Each term's place in the vectors, or else in ``vocabulary()``."""
        terms = self._predictor.terms
        return np.asarray(terms.cast(pa.int32()) if self._size else np.arange(len(terms)))

    def isDistributed(self) -> bool:
        return False

    def vocabSize(self) -> int:
        return int(self._size or len(self._predictor.terms))

    def vocabulary(self) -> list[str]:
        """The word at each index, for a model of token arrays."""
        if self._size:
            raise UsageError("This model is of vectors. Its words are in the CountVectorizerModel.")
        return list(self._predictor.terms.to_pylist())

    def estimatedDocConcentration(self) -> DenseVector:
        return DenseVector(self._predictor.fold_in.alpha)

    def topicsMatrix(self) -> DenseMatrix:
        """P(term | topic), terms by topics. An index that no training vector used has zeros."""
        model = self._predictor.fold_in.model
        matrix = np.zeros((self.vocabSize(), len(model.scales)))
        matrix[self._indices()] = model.dense()
        return DenseMatrix(len(matrix), len(model.scales), matrix.ravel("F"))

    def describeTopics(self, maxTermsPerTopic: int = 10) -> DataFrame:
        """``topic``, ``termIndices`` and ``termWeights``; for a model of tokens, also ``terms``."""
        model, indices, rows = self._predictor.fold_in.model, self._indices(), []
        for topic, alone in enumerate(np.eye(len(model.scales))):
            chances = model.mixture(alone)
            top = largest(chances, maxTermsPerTopic)
            words = self._predictor.terms.take(top).to_pylist()
            rows.append((topic, indices[top].tolist(), chances[top].tolist(), words))
        schema = "topic int, termIndices array<int>, termWeights array<double>, terms array<string>"
        frame = SparkSession.active().createDataFrame(rows, schema)
        return frame.drop("terms") if self._size else frame

    def logLikelihood(self, dataset: DataFrame) -> float:
        """The held-out log-likelihood of a token, times the known tokens in ``dataset``."""
        tokens, held_out, total = _sums(dataset, self._held_out(dataset))
        return total / held_out * tokens

    def logPerplexity(self, dataset: DataFrame) -> float:
        """Minus the mean log-likelihood of a random half of each document, given the other half."""
        _, held_out, total = _sums(dataset, self._held_out(dataset))
        return -total / held_out

    def _transform(self, dataset: DataFrame) -> DataFrame:
        predictor, columns = self._inputs(dataset)

        def mixes(*batch: pd.Series) -> pd.Series:
            fold_in, bags = predictor.value.fold_in, features.bags(predictor.value, *batch)
            return pd.Series([row for _, own in fold_in.blocks(bags) for row in fold_in.mixes(own)])

        result = sql.pandas_udf(mixes, "array<float>")(*columns)  # type: ignore[call-overload]
        added = {self.getTopicDistributionCol(): array_to_vector(result)}
        if name := self._optional("heldOutCol"):
            added[name] = self._held_out(dataset)
        return dataset.withColumns(added)

    def _held_out(self, dataset: DataFrame) -> Column:
        predictor, columns = self._inputs(dataset)

        def complete(*batch: pd.Series) -> pd.DataFrame:
            fold_in, bags = predictor.value.fold_in, features.bags(predictor.value, *batch)
            parts = zip(*(fold_in.completion(own) for _, own in fold_in.blocks(bags)), strict=True)
            values = (np.diff(bags.token_offsets()), *map(np.concatenate, parts))
            return pd.DataFrame(dict(zip(_HELD_OUT, values, strict=True)))

        schema = ", ".join(map(" ".join, _HELD_OUT.items()))
        return sql.pandas_udf(complete, schema)(*columns)  # type: ignore[call-overload]

    def _inputs(self, dataset: DataFrame) -> tuple[Broadcast[Predictor], list[Column]]:
        if features.is_vectors(dataset, self.getFeaturesCol()) != bool(self._size):
            wanted = "count vectors" if self._size else "arrays of strings"
            raise UsageError(f"featuresCol must hold {wanted}, as it did in fit.")
        context = dataset.sparkSession.sparkContext
        if (key := (context.applicationId, self.getSeed())) not in self._broadcasts:
            self._broadcasts = {key: context.broadcast(self._predictor)}
        return self._broadcasts[key], features.for_inference(dataset, self.getFeaturesCol())

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader["LDAModel"]:
        return _Reader()


_HELD_OUT = {"tokens": "long", "heldOutTokens": "long", "logLikelihood": "double"}


def _sums(dataset: DataFrame, held_out: Column) -> tuple[int, int, float]:
    values = dataset.select(held_out.alias("own")).select("own.*")
    [(tokens, hidden, total)] = values.agg(*map(sql.sum, _HELD_OUT)).collect()
    if not hidden:
        raise UsageError("These documents have too few known terms for a likelihood.")
    return tokens, hidden, total


class _Writer(MLWriter):
    def __init__(self, model: LDAModel) -> None:
        super().__init__()
        self._model = model

    def saveImpl(self, path: str) -> None:
        DefaultParamsWriter.saveMetadata(self._model, path, self.sc)
        self._model._fitted.write(Location.of(self.sparkSession, path) / "model")


class _Reader(MLReader[LDAModel]):
    def load(self, path: str) -> LDAModel:
        metadata = DefaultParamsReader.loadMetadata(path, self.sc, "spark_lda.ml.LDAModel")
        model = LDAModel(fitted.Fitted.read(self.sparkSession, f"{path}/model"))
        model._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model


class PerplexityEvaluator(
    Evaluator, DefaultParamsReadable["PerplexityEvaluator"], DefaultParamsWritable
):
    """Held-out perplexity, from the ``heldOutCol`` that an ``LDAModel`` adds. Lower is better."""

    heldOutCol = Param(
        Params._dummy(), "heldOutCol", "The LDA's heldOutCol.", TypeConverters.toString
    )

    def __init__(self, *, heldOutCol: str = "heldOut") -> None:
        super().__init__()
        self._set(heldOutCol=heldOutCol)

    def _evaluate(self, dataset: DataFrame) -> float:
        if (name := self.getOrDefault(self.heldOutCol)) not in dataset.columns:
            raise UsageError(f"There is no column {name!r}. Give the LDA heldOutCol={name!r}.")
        _, held_out, total = _sums(dataset, dataset[name])
        return math.exp(-total / held_out)

    def isLargerBetter(self) -> bool:
        return False
