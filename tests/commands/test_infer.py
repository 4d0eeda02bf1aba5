"""New input under a saved model, and training that starts from one."""

import numpy as np
import pytest

import spark_lda
from spark_lda import InferSettings, KnowledgeModel, TopicModel, UsageError
from tests import jobs
from tests.texts import documents


def infer(model, rows, folder, **changes):
    source = jobs.write(folder / "in.parquet", rows)
    manifest = spark_lda.infer(
        InferSettings(input=source, output=folder / "o", model=model, **changes)
    )
    names = ("tokens", "topic", "distribution", "unknown_tokens", "name", "is_novel")
    written = jobs.rows(folder / "o", "document_topics", "id")
    return [{name: row[name] for name in names} for row in written], manifest["metrics"]


@pytest.mark.oldest_spark
def test_spark_and_python_agree_and_every_document_keeps_its_row(model, tmp_path):
    new = [*documents(300, 340), {"id": 400, "text": ""}, {"id": 401, "text": "Never seen"}]
    written, metrics = infer(model, new[::-1], tmp_path, seed=3)
    saved, texts = TopicModel(model), [row["text"] for row in new]
    assert written == saved.infer(texts, seed=3) != saved.infer(texts)
    assert written[:1] == saved.infer([texts[0].split()[::-1]], seed=3)
    assert [(r["topic"], r["unknown_tokens"]) for r in written[-2:]] == [(None, 0), (None, 2)]
    assert metrics["documents_without_topic"] == 2
    assert metrics["perplexity"] == pytest.approx(saved.perplexity(texts, seed=3))
    assert saved.infer([]) == []


def test_a_document_of_mostly_unknown_terms_gets_no_topic(model, tmp_path, caplog):
    texts = ["w1", "w1 xa xb", "w1 xa xb xc", "w1 w2 " + "xa " * 48, "w1 w2 w3 xa xb xc xd"]
    rows = [{"id": number, "text": text, "kind": "all"} for number, text in enumerate(texts)]
    written, metrics = infer(model, rows, tmp_path, keep_columns="kind")
    assert [row["topic"] is not None for row in written] == [True, True, False, False, True]
    assert metrics["documents_without_topic"] == 2
    warning, _ = jobs.manifest(tmp_path / "o")["input"]["warnings"]
    assert warning.startswith("2 of 5 documents got no topic") and "57 are unknown" in warning
    caplog.clear()
    assert TopicModel(model).infer(texts) == written
    assert warning in caplog.text

    def ask(**question):
        return spark_lda.query(spark_lda.QuerySettings(model=tmp_path / "o", **question))

    assert {row["documents"] for row in ask(by="kind")["shares"]} == {3}
    assert {row["id"] for row in ask(text="w1")["documents"]} == {0, 1, 4}
    for question in ({"text": texts[3]}, {"similar_to": "3"}):
        with pytest.raises(UsageError, match="too few of"):
            ask(**question)


def test_a_model_that_knew_few_of_its_own_tokens_asks_less_of_new_documents():
    texts = [f"oak elm rare{n}a rare{n}b rare{n}c rare{n}d" for n in range(20)]
    model = TopicModel.fit(texts, 2, sweeps=5, min_term_count=5)
    found = model.infer(["oak elm xa xb xc xd xe xf", "oak " + "xa " * 12])
    assert [row["topic"] is not None for row in found] == [True, False]


def test_training_documents_get_their_topics_back(model):
    found = [row["distribution"] for row in TopicModel(model).infer(r["text"] for r in documents())]
    trained = [row["distribution"] for row in jobs.rows(model, "document_topics", "id")]
    assert np.abs(np.subtract(found, trained)).mean() < 0.015


def test_a_new_relation_gets_classes_from_its_arguments(reference, tmp_path):
    rows = [row | {"relation": "new"} for row in jobs.planted_pairs() if row["relation"] == "r0"]
    written, metrics = infer(reference, rows * 2, tmp_path, perplexity=False)
    counts = {row["argument"]: 2 * row["count"] for row in rows}
    assert written == KnowledgeModel(reference).infer([counts])
    assert written[0]["topic"] == jobs.rows(reference, "document_topics", "id")[0]["topic"]
    assert metrics["perplexity"] is None
    with pytest.raises(UsageError, match="as its arguments"):
        KnowledgeModel(reference).infer(["a1 a2"])


def test_a_few_sweeps_from_an_earlier_model_keep_its_topics_and_place_new_terms(model, tmp_path):
    new, saved = documents(300, 600), TopicModel(model)
    for row, found in zip(new, saved.infer(row["text"] for row in new), strict=True):
        row["text"] += " novel" * (found["distribution"][3] > 0.8)
    source = jobs.write(tmp_path / "in.parquet", new)
    options = {"input": source, "output": tmp_path / "m", "init_model": model, "sweeps": 4}
    settings = spark_lda.TopicsSettings(**options, held_out=0.1, stop_words="none", seed=9)
    metrics = spark_lda.topics(settings)["metrics"]
    assert len(metrics["topic_shifts"]) == 5
    assert 0 < min(metrics["topic_shifts"]) <= max(metrics["topic_shifts"]) < 0.15
    assert metrics["new_terms"] == 1
    assert TopicModel(tmp_path / "m").topics_of("novel")[0][0] == 3
    with pytest.raises(UsageError, match=r"--beta was None, not 0\.01"):
        spark_lda.topics(settings.model_copy(update={"beta": 0.01, "learn_priors": True}))
    with pytest.raises(UsageError, match="has 5 topics"):
        spark_lda.topics(spark_lda.TopicsSettings(**options, topics=7))


def test_a_run_that_stops_when_level_equals_one_of_that_length(articles, tmp_path):
    options = {"topics": 5, "snapshots": 2, "sync_every": 2}
    manifest = jobs.topics(articles, tmp_path / "a", **options, sweeps=5000, stop_when_level=True)
    metrics = manifest["metrics"]
    assert metrics["sweeps"] == metrics["level_from_sweep"] + 20 < 500
    jobs.topics(articles, tmp_path / "b", **options, sweeps=metrics["sweeps"])
    assert jobs.model(tmp_path / "a") == jobs.model(tmp_path / "b")
