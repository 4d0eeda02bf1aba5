"""Topics from a small real embedding model. ``make test-context`` runs these."""

import itertools
import logging

import pytest

import spark_lda
from spark_lda import InferSettings, QuerySettings, TopicModel, TopicsSettings, UsageError
from spark_lda.embeddings import encoder
from spark_lda.engines.checkpoints import CheckpointStore
from spark_lda.pretrained import passes
from spark_lda.pretrained.hub import Reference
from tests import jobs

pytestmark = pytest.mark.context

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PETS = ("dog", "cat", "puppy", "kitten", "rabbit", "hamster", "parrot", "pony")
MACHINES = ("laptop", "printer", "router", "server", "keyboard", "monitor", "modem", "scanner")
TEXTS = [
    form.format(word)
    for word, form in itertools.product(PETS + MACHINES, ("My {}.", "The {}", "A {}?"))
]


def trained(source, output, **changes):
    settings = {"topics": 2, "embedding_model": MODEL} | changes
    spark_lda.topics(TopicsSettings(input=source, output=output, **settings))
    return output


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    rows = [{"id": number, "text": text} for number, text in enumerate([*TEXTS, ""])]
    return jobs.write(tmp_path_factory.mktemp("pets") / "in.parquet", rows)


@pytest.fixture(scope="module")
def folder(source):
    return trained(source, source.with_name("m"))


def test_texts_that_share_no_word_share_a_topic(folder):
    topics = [row["topic"] for row in jobs.rows(folder, "document_topics", "id")]
    assert topics == [topics[0]] * 24 + [1 - topics[0]] * 24 + [None]
    rows = TopicModel(folder).infer(["A goldfish", "This smartphone"])
    assert [(row["tokens"], row["topic"]) for row in rows] == [(0, topics[0]), (0, topics[24])]
    [found] = spark_lda.query(QuerySettings(model=folder, text="bunny", top=1))["documents"]
    assert "rabbit" in TEXTS[found["id"]]


def test_each_engine_and_infer_give_the_same_topics(engine, source, folder, tmp_path):
    assert jobs.model(trained(source, tmp_path / "m")) == jobs.model(folder)
    spark_lda.infer(InferSettings(input=source, output=tmp_path / "new", model=folder))
    tagged = jobs.rows(tmp_path / "new", "document_topics", "id")
    expected = TopicModel(folder).infer([*TEXTS, ""])
    assert [row["distribution"] for row in tagged] == [row["distribution"] for row in expected]


def test_no_text_is_embedded_twice(source, folder, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "spark_lda")
    monkeypatch.setattr(passes, "CHECKPOINT_ROWS", 8)
    save, saved = CheckpointStore.save, []

    def dying(*arguments):
        saved.append(save(*arguments))
        if len(saved) == 1:
            raise KeyboardInterrupt
        return saved[-1]

    monkeypatch.setattr(CheckpointStore, "save", dying)
    with pytest.raises(KeyboardInterrupt):
        trained(source, tmp_path / "m")
    assert "Embeddings for 49 documents will take about" in caplog.text
    assert "first 256 word pieces" in caplog.text
    assert jobs.model(trained(source, tmp_path / "m")) == jobs.model(folder)
    trained(source, tmp_path / "m", topics=3, overwrite=True)
    assert len({checkpoint.folder for checkpoint in saved}) == len(saved)


def test_a_long_text_is_cut():
    start = "The owl sat in the oak. " * 60
    one, other = encoder.load(Reference(MODEL)).vectors([start, start + "laptop " * 10**5])
    assert (one == other).all()


def test_a_wrong_model_is_refused(source, tmp_path):
    with pytest.raises(UsageError, match="--embedding-model cannot be"):
        trained(source, tmp_path / "m", embedding_model=str(tmp_path))
