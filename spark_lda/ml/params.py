"""The parameters that the Estimator and the Model share, under the names of ``pyspark.ml``."""

from typing import Any

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasCheckpointInterval, HasFeaturesCol, HasMaxIter, HasSeed

from spark_lda.errors import UsageError
from spark_lda.settings import flag

# Spark's parameters that steer its online and EM optimisers.
REFUSED = ("optimizer", "learningOffset", "learningDecay", "subsamplingRate", "keepLastCheckpoint")

# The parameter behind each setting of ``topics``.
SETTINGS = {
    "topics": "k",
    "sweeps": "maxIter",
    "seed": "seed",
    "alpha": "docConcentration",
    "beta": "topicConcentration",
    "learn_priors": "optimizeDocConcentration",
    "shards": "shards",
    "checkpoint_every": "checkpointInterval",
}


def in_own_names(error: UsageError) -> UsageError:
    """The same error, with parameters in place of flags."""
    message = str(error)
    for setting, name in SETTINGS.items():
        message = message.replace(flag(setting), name)
    return UsageError(message)


def _param(name: str, text: str, converter: Any) -> Param[Any]:
    return Param(Params._dummy(), name, text, typeConverter=converter)


def _numbers(value: Any) -> list[float]:
    return TypeConverters.toListFloat([value] if isinstance(value, int | float) else value)


def refuse(name: str) -> UsageError:
    return UsageError(f"{name} cannot apply: this LDA is fitted by Gibbs sampling. Leave it out.")


class LDAParams(HasMaxIter, HasFeaturesCol, HasSeed, HasCheckpointInterval):
    """Each parameter ``x`` also has ``getX()`` and ``setX(value)``."""

    k = _param("k", "The number of topics.", TypeConverters.toInt)
    docConcentration = _param("docConcentration", "Alpha: one value, or k equal ones.", _numbers)
    topicConcentration = _param("topicConcentration", "Beta.", TypeConverters.toFloat)
    optimizeDocConcentration = _param(
        "optimizeDocConcentration",
        "Whether to learn both priors. By default they are learned unless either is given.",
        TypeConverters.toBoolean,
    )
    topicDistributionCol = _param(
        "topicDistributionCol", "The output column of topic mixes.", TypeConverters.toString
    )
    heldOutCol = _param(
        "heldOutCol",
        "If set, an output column with the tokens in a random half of each document and their "
        "log-likelihood, for PerplexityEvaluator.",
        TypeConverters.toString,
    )
    shards = _param(
        "shards", "Parts of the data that are sampled in parallel.", TypeConverters.toInt
    )

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(k=10, maxIter=1000, seed=0, topicDistributionCol="topicDistribution")

    def setParams(self, **values: Any) -> Any:
        for name in values:
            if name in REFUSED:
                raise refuse(name)
            if not self.hasParam(name):
                raise UsageError(f"There is no parameter {name!r}. See explainParams().")
        return self._set(**{name: value for name, value in values.items() if value is not None})

    def _optional(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def __getattr__(self, method: str) -> Any:
        verb, name = method[:3], method[3:4].lower() + method[4:]
        if verb == "set" and name in REFUSED:
            raise refuse(name)
        if verb in ("get", "set") and isinstance(getattr(type(self), name, None), Param):
            if verb == "get":
                return lambda: self.getOrDefault(name)
            return lambda value: self.setParams(**{name: value})
        raise AttributeError(f"{type(self).__name__} has no attribute {method!r}")
