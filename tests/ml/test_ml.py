"""The stand-in for pyspark.ml's LDA."""

import inspect
import json
import sys

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel, clustering
from pyspark.ml.feature import CountVectorizer, Tokenizer
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from scipy.stats import dirichlet

from spark_lda import TopicModel, UsageError, ml
from spark_lda.ml import LDA, DistributedLDAModel, LDAModel, LocalLDAModel, PerplexityEvaluator
from tests import jobs

SAVED = jobs.ROOT / "tests/fixtures/format-1"
LOAD = """
import json, sys
from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").getOrCreate()
rows = PipelineModel.load(sys.argv[1]).transform(spark.read.parquet(sys.argv[2]).where("id < 5"))
json.dump([list(row.topicDistribution) for row in rows.collect()], open("mixes.json", "w"))
"""


@pytest.fixture(scope="module")
def tokens(spark_session, articles):
    return Tokenizer(inputCol="text", outputCol="words").transform(
        spark_session.read.parquet(str(articles))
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


@pytest.mark.slow
def test_cross_validation_over_token_arrays_picks_the_planted_number(tokens, caplog):
    lda = LDA(featuresCol="words", maxIter=40, heldOutCol="heldOut", learningDecay=0.6)
    grid = ParamGridBuilder().addGrid(lda.k, [1, 5]).build()
    search = CrossValidator(
        estimator=lda, estimatorParamMaps=grid, evaluator=PerplexityEvaluator(), numFolds=2, seed=0
    )
    best = search.fit(tokens).bestModel
    assert best.getK() == 5
    assert type(best) is LocalLDAModel
    assert caplog.text.count("learningDecay") == caplog.text.count("maxIter=40 is too few") == 1
    for row in best.describeTopics(2).collect():
        assert row.terms == [best.vocabulary()[index] for index in row.termIndices]


@pytest.mark.oldest_spark
@pytest.mark.parametrize("name", ["LDA", "LDAModel", "LocalLDAModel", "DistributedLDAModel"])
def test_every_method_and_parameter_of_sparks_class_is_here(name):
    fitted = ml.fitted.Fitted({"model": {}}, {})
    ours, theirs = LDA() if name == "LDA" else getattr(ml, name)(fitted), getattr(clustering, name)
    for member in (member for member in dir(theirs) if not member.startswith("_")):
        assert hasattr(ours, member), member
        if inspect.isfunction(method := getattr(theirs, member)) and member != "setParams":
            arguments = list(inspect.signature(method).parameters)[1:]
            assert list(inspect.signature(getattr(ours, member)).parameters) == arguments, member


@pytest.mark.oldest_spark
def test_sparks_arguments_are_taken_and_those_with_defaults_have_values():
    arguments = list(inspect.signature(clustering.LDA).parameters.values())
    LDA(**{argument.name: argument.default for argument in arguments})._job_options()
    own = {"maxIter": 1000, "checkpointInterval": -1}
    for name, default in ((a.name, a.default) for a in arguments if a.default is not None):
        assert getattr(LDA(), f"get{name[0].upper()}{name[1:]}")() == own.get(name, default)


def test_the_optimisers_parameters_change_nothing_and_get_one_warning():
    lda = LDA(optimizer="EM", learningOffset=1, subsamplingRate=1).setKeepLastCheckpoint(False)
    assert lda._job_options() == LDA()._job_options()
    [caution] = lda._cautions()
    assert caution.endswith("optimizer, learningOffset, subsamplingRate, keepLastCheckpoint.")
    assert not LDA(maxIter=100)._cautions()


@pytest.mark.parametrize(
    ("alphas", "alpha", "learns"), [([-1], None, True), ([2, 2], 2, False), ([1, 2], 1.5, True)]
)
def test_each_form_of_sparks_alpha_is_taken(alphas, alpha, learns):
    lda = LDA(k=2, docConcentration=alphas)
    assert (lda._job_options()["alpha"], lda.getOptimizeDocConcentration()) == (alpha, learns)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"docConcentration": [1, 2, 3]}, "has 3 values"),
        ({"docConcentration": [1, 2], "optimizeDocConcentration": False}, "unequal"),
        ({"optimizer": "x" * 10**6}, "optimizer cannot be"),
        ({"x" * 10**6: 1}, "no parameter"),
    ],
    ids=["length", "unequal", "optimizer", "name"],
)
def test_parameters_that_cannot_be_honoured_are_refused(params, message):
    with pytest.raises(UsageError, match=message) as refusal:
        LDA(k=2, **params).fit(None)
    assert len(str(refusal.value)) < 400


@pytest.mark.oldest_spark
def test_code_for_sparks_em_runs_on_arrays_of_numbers(spark, tmp_path):
    counts = np.array([[5, 3, 0, 0], [0, 1, 4, 6], [4, 4, 0, 1], [0, 0, 0, 0]])
    frame = spark.createDataFrame([(row,) for row in counts.tolist()], "features array<int>")
    model = LDA(k=2, seed=1, optimizer="em", maxIter=10, topicConcentration=0.3).fit(frame)
    assert (model.isDistributed(), model.getCheckpointFiles(), model.vocabSize()) == (True, [], 4)

    def mixes(model, frame):
        return [list(row.topicDistribution) for row in model.transform(frame).collect()]

    found, topics = mixes(model, frame), model.topicsMatrix().toArray().T
    assert model.trainingLogLikelihood() == pytest.approx((counts * np.log(found @ topics)).sum())
    alpha = model.estimatedDocConcentration().toArray()
    prior = sum(dirichlet.logpdf(np.divide(mix, sum(mix)), alpha) for mix in found)
    prior += sum(dirichlet.logpdf(topic, [0.3] * 4) for topic in topics)
    assert model.logPrior() == pytest.approx(prior, abs=1e-4)

    local = model.toLocal()
    assert (type(local), local.isDistributed(), local.getSeed()) == (LocalLDAModel, False, 1)
    vectors = spark.createDataFrame([(Vectors.dense(row),) for row in counts], ["features"])
    assert mixes(local, vectors) == found
    assert local.setTopicDistributionCol("").transform(frame).columns == ["features"]

    model.save(path := str(tmp_path / "saved"))
    assert type(LDAModel.load(path)) is DistributedLDAModel
    assert DistributedLDAModel.load(path).logPrior() == model.logPrior()
    by_ids = TopicModel(f"{path}/model").infer([enumerate(row) for row in counts], seed=1)
    assert [row["distribution"] for row in by_ids] == found


@pytest.mark.oldest_spark
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([Vectors.dense([1, 2]), Vectors.sparse(2, {1: 1.5})], r"holds 1\.5.*before IDF"),
        ([[1.0, None]], "holds nan"),
        ([[4, 7], [9]], "cast it to array<string>"),
        (["a text"], "is string. Here it must hold counts"),
    ],
    ids=["weights", "null", "ids", "text"],
)
def test_features_that_are_not_counts_are_refused_with_the_fix(spark, rows, message):
    with pytest.raises(UsageError, match=message):
        LDA().fit(spark.createDataFrame([(row,) for row in rows], ["features"]))


@pytest.mark.oldest_spark
def test_an_output_of_topics_is_loaded_and_reads_text_as_it_did(spark, tmp_path):
    texts, saved = ["The BANK, mud and fish.", None], TopicModel(SAVED / "topics")
    LDAModel.load(SAVED / "topics").setFeaturesCol("text").save(str(tmp_path / "saved"))
    model = LocalLDAModel.load(str(tmp_path / "saved"))
    frame = spark.createDataFrame([(text,) for text in texts], ["text"])
    found = [list(row.topicDistribution) for row in model.transform(frame).collect()]
    assert found == [row["distribution"] for row in saved.infer(texts)]
    assert (model.getK(), model.vocabSize()) == (2, 18)
    with pytest.raises(UsageError, match="Run the infer job"):
        saved.infer(frame)


@pytest.mark.oldest_spark
def test_a_pipeline_that_names_the_base_class_is_loaded(spark, tmp_path):
    stage = json.loads(next((SAVED / "ml/metadata").glob("part-*")).read_text())
    assert stage["class"] == "spark_lda.ml.LDAModel"
    jobs.copy(SAVED / "ml", tmp_path / f"stages/0_{stage['uid']}")
    stages = {"stageUids": [stage["uid"]], "language": "Python"}
    metadata = stage | {"class": "pyspark.ml.pipeline.PipelineModel", "paramMap": stages}
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/part-00000").write_text(json.dumps(metadata))
    [model] = PipelineModel.load(str(tmp_path)).stages
    assert (model.uid, model.getK(), model.isDistributed()) == (stage["uid"], 2, False)


@pytest.mark.oldest_spark
def test_a_path_with_no_such_model_says_what_it_holds(spark, tmp_path):
    clustering.LDA().save(str(tmp_path / "sparks"))
    for kind, path, message in (
        (LDAModel, SAVED / "sense-topics", "over senses"),
        (LDAModel, SAVED.with_name("format-3") / "runs/topics-embedded", "has embeddings"),
        (LDAModel, SAVED.with_name("format-3") / "runs/topics-linked", "by language"),
        (LDAModel, SAVED.with_name("format-3") / "edited", "dropped topics"),
        (LDAModel, SAVED / "knowledge", "wrong kind"),
        (LDAModel, tmp_path / "missing", "does not exist"),
        (LDAModel, tmp_path / "sparks", "Spark's own"),
        (DistributedLDAModel, SAVED / "topics", "Use LocalLDAModel"),
    ):
        with pytest.raises(UsageError, match=message):
            kind.load(str(path))


def test_a_bad_value_is_refused_under_its_own_name(tokens):
    with pytest.raises(UsageError, match=r"^maxIter cannot be 0"):
        LDA(featuresCol="words", maxIter=0).fit(tokens)
