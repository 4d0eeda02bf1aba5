"""The stand-in for pyspark.ml's LDA."""

import json
import sys

import numpy as np
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.feature import CountVectorizer, Tokenizer
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder

from spark_lda import UsageError
from spark_lda.ml import LDA, PerplexityEvaluator
from tests import jobs

LOAD = """
import json, sys
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").getOrCreate()
rows = PipelineModel.load(sys.argv[1]).transform(spark.read.parquet(sys.argv[2]).where("id < 5"))
json.dump([list(row.topicDistribution) for row in rows.collect()], open("mixes.json", "w"))
"""


@pytest.fixture(scope="module")
def tokens(spark, articles):
    return Tokenizer(inputCol="text", outputCol="words").transform(
        spark.read.parquet(str(articles))
    )


@pytest.mark.oldest_spark
def test_a_pipeline_of_count_vectors_is_fitted_saved_and_loaded_elsewhere(
    spark, articles, tmp_path
):
    words = Tokenizer(inputCol="text", outputCol="words")
    counts = CountVectorizer(inputCol="words", outputCol="features")
    lda = LDA(k=5, docConcentration=[0.2]).setMaxIter(60).setTopicConcentration(0.05)
    texts = spark.read.parquet(str(articles))
    pipeline = Pipeline(stages=[words, counts, lda]).fit(texts.union(texts.limit(3)))
    model, rows = pipeline.stages[-1], pipeline.transform(texts.where("id < 5"))
    assert rows.columns == ["id", "text", "words", "features", "topicDistribution"]

    matrix = model.topicsMatrix().toArray()
    assert matrix.shape == (model.vocabSize(), 5) == (len(pipeline.stages[1].vocabulary), 5)
    np.testing.assert_allclose(matrix.sum(axis=0), 1)
    for topic, indices, weights in model.describeTopics(3).collect():
        assert list(matrix[indices, topic]) == pytest.approx(weights)
        assert weights == pytest.approx(np.sort(matrix[:, topic])[::-1][:3])
    assert list(model.estimatedDocConcentration()) == [0.2] * 5
    found = rows.collect()
    for row in found:  # Its own mix explains a document far better than an even one.
        own, even = (np.log(matrix @ mix) @ row.features.toArray() for mix in (row[-1], [0.2] * 5))
        assert own > even + 5
    assert model.logLikelihood(rows) == pytest.approx(-model.logPerplexity(rows) * 5 * 60)

    pipeline.save(str(tmp_path / "saved"))
    jobs.run(sys.executable, "-c", LOAD, tmp_path / "saved", articles, log=tmp_path / "log")
    assert json.loads((tmp_path / "mixes.json").read_text()) == [list(row[-1]) for row in found]


def test_cross_validation_over_token_arrays_picks_the_planted_number(tokens):
    lda = LDA(featuresCol="words", maxIter=40, heldOutCol="heldOut")
    grid = ParamGridBuilder().addGrid(lda.k, [1, 5]).build()
    search = CrossValidator(
        estimator=lda, estimatorParamMaps=grid, evaluator=PerplexityEvaluator(), numFolds=2, seed=0
    )
    best = search.fit(tokens).bestModel
    assert best.getK() == 5
    for row in best.describeTopics(2).collect():
        assert row.terms == [best.vocabulary()[index] for index in row.termIndices]


def test_what_cannot_apply_is_refused_by_name(spark):
    with pytest.raises(UsageError, match="optimizer cannot apply"):
        LDA(optimizer="em")
    with pytest.raises(UsageError, match="learningDecay cannot apply"):
        LDA().setLearningDecay(0.6)
    weighted = spark.createDataFrame([(Vectors.dense([0.0, 1.5]),)], ["features"])
    with pytest.raises(UsageError, match=r"1\.5 is not a whole number"):
        LDA().fit(weighted)


def test_a_bad_value_is_refused_under_its_own_name(tokens):
    with pytest.raises(UsageError, match=r"^maxIter cannot be 0"):
        LDA(featuresCol="words", maxIter=0).fit(tokens)
