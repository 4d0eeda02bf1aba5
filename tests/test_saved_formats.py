"""Outputs saved in each format version must open, whole, for ever. Never rewrite a released one."""

import logging

import pytest

import spark_lda
from spark_lda.ml import LDAModel
from tests import jobs

VERSIONS = sorted((jobs.ROOT / "tests/fixtures").glob("format-*"))
each_version = pytest.mark.parametrize("saved", VERSIONS, ids=lambda folder: folder.name)


def test_the_present_format_has_a_fixture(reference):
    assert VERSIONS[-1].name == f"format-{jobs.manifest(reference)['format_version']}"


@each_version
def test_saved_models_give_their_answers(saved):
    knowledge = spark_lda.KnowledgeModel(saved / "knowledge")
    found = knowledge.arguments("a person may drink X", 1, smoothing="interpolated")
    assert found == [("water", pytest.approx(0.238154, abs=1e-6))]
    [[river], [money]] = spark_lda.SenseModel(saved / "senses").tag(["bank mud", "bank loan"])
    assert (river["sense"], money["sense"]) == (0, 1)
    both = spark_lda.TopicModel(saved / "sense-topics").infer(["bank mud", "bank loan"])
    assert [(row["tokens"], row["topic"]) for row in both] in ([(2, 0), (2, 1)], [(2, 1), (2, 0)])


@each_version
def test_a_saved_checkpoint_is_extended(spark, saved, tmp_path, caplog):
    output = jobs.copy(saved / "knowledge", tmp_path / "model")
    source = jobs.ROOT / "examples/pairs.tsv"
    settings = spark_lda.GeneralizeSettings(input=source, output=output, topics=8, sweeps=200)
    with caplog.at_level(logging.INFO, "spark_lda"):
        spark_lda.generalize(settings)
    assert "Going on from the checkpoint at sweep 60" in caplog.text
    before = jobs.rows(saved / "knowledge", "trace", "sweep")
    assert jobs.rows(output, "trace", "sweep")[: len(before)] == before


@each_version
def test_a_saved_checkpoint_of_senses_and_topics_is_extended(spark, saved, tmp_path, caplog):
    output = jobs.copy(saved / "sense-topics", tmp_path / "model")
    settings = jobs.manifest(output)["settings"]
    kept = ("senses", "alternations", "alternate_every", "min_target_count", "snapshots", "alpha")
    with caplog.at_level(logging.INFO, "spark_lda"):
        jobs.topics(
            saved.parent / "documents.jsonl", output, **{n: settings[n] for n in kept}, sweeps=60
        )
    assert "Going on from 3 finished words" in caplog.text
    assert "Going on from the checkpoint at sweep 40" in caplog.text


@each_version
def test_a_saved_run_of_plain_topics_is_known_and_extended(spark, saved, tmp_path, caplog):
    output = jobs.copy(saved / "topics", tmp_path / "model")
    with caplog.at_level(logging.INFO, "spark_lda"):
        jobs.topics(saved.parent / "documents.jsonl", output, sweeps=50, snapshots=1)
    assert "Going on from the checkpoint at sweep 40" in caplog.text


@each_version
def test_a_saved_ml_model_is_loaded(spark, saved):
    topics = LDAModel.load(str(saved / "ml")).describeTopics(2).collect()
    assert sorted(sorted(row.terms) for row in topics) == [["cash", "loan"], ["fish", "mud"]]
