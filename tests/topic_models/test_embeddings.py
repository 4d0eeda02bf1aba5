"""Topics from words and a user's own vectors."""

import json
import logging
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score as nmi

import spark_lda
from spark_lda import InferSettings, QuerySettings, TopicModel, TopicsSettings, UsageError
from spark_lda.lda.training.checkpoints import Checkpoints
from tests import jobs

THEMES = ("owl wren lark", "oak elm fir", "cod eel ray", "ant bee fly")
VAGUE = ("thing", "stuff", "item", "matter", "piece", "object")
CENTRES = np.random.default_rng(1).normal(size=(len(THEMES), 16))


def corpus(count, seed=0, themes=4):
    """Half of the texts have no word of their theme, and every vector shares a large offset."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % themes
    words = [
        [*random.choice(VAGUE, 2), *random.choice(THEMES[label].split(), 3 * random.integers(2))]
        for label in labels
    ]
    vectors = 3 + CENTRES[labels] + 0.4 * random.normal(size=(count, 16))
    columns = {"text": map(" ".join, words), "label": labels, "vector": list(vectors)}
    return pd.DataFrame({"id": range(count)} | columns)


def trained(source, output, **changes):
    settings = {"topics": 4, "embedding_column": "vector"} | changes
    return spark_lda.topics(TopicsSettings(input=source, output=output, **settings))


def main_topics(output):
    return [row["topic"] for row in jobs.rows(output, "document_topics", "id")]


@pytest.fixture(scope="module")
def frame():
    frame = corpus(400)
    frame.loc[0, "text"] = "zzyzx"
    return frame


@pytest.fixture(scope="module")
def source(frame, tmp_path_factory):
    frame.to_parquet(path := tmp_path_factory.mktemp("vectors") / "in.parquet")
    return path


@pytest.fixture(scope="module")
def folder(source):
    trained(source, source.with_name("model"))
    return source.with_name("model")


@pytest.mark.parametrize("changes", [{}, {"sweeps": 60}, {"sweeps": 60, "sampler": "frozen"}])
def test_vectors_place_the_texts_that_words_cannot(frame, changes):
    vectors = np.stack(frame["vector"])
    model = TopicModel.fit(frame["text"], 4, embeddings=vectors, **changes)
    assert nmi(frame["label"], model.document_topic_matrix().argmax(axis=1)) > 0.95
    words = TopicModel.fit(frame["text"], 4, **changes)
    assert nmi(frame["label"], words.document_topic_matrix().argmax(axis=1)) < 0.6
    tops = {frozenset(set(topic["typical_terms"]) - set(VAGUE)) for topic in model.topics()}
    assert tops == {frozenset(theme.split()) for theme in THEMES}


def test_vectors_that_say_nothing_do_little_harm():
    frame = corpus(800).query("text.str.count(' ') > 1")
    noise = np.random.default_rng(0).normal(size=(len(frame), 64))
    model = TopicModel.fit(frame["text"], 4, embeddings=noise)
    assert nmi(frame["label"], model.document_topic_matrix().argmax(axis=1)) > 0.95


def test_a_document_with_no_known_word_gets_a_topic(folder, frame):
    rows = jobs.rows(folder, "document_topics", "id")
    assert (rows[0]["tokens"], rows[0]["topic"]) == (0, rows[4]["topic"])
    [row] = TopicModel(folder).infer(["qwfp arst"], embeddings=[frame["vector"][1]])
    assert row["topic"] == rows[1]["topic"]


def test_the_counts_are_the_same_however_they_are_carried(engine, frame, source, tmp_path):
    given = {"shards": 3, "sweeps": 21, "consensus": True, "chains": 4, "held_out": 0.1}
    trained(source, tmp_path / "a", engine="process", **given)
    frame[::-1].to_parquet(tmp_path / "turned.parquet", row_group_size=70)
    trained(tmp_path / "turned.parquet", tmp_path / "b", **given, checkpoint_every=12)
    assert jobs.model(tmp_path / "a") == jobs.model(tmp_path / "b")
    assert jobs.rows(tmp_path / "a", "topic_directions") == jobs.rows(
        tmp_path / "b", "topic_directions"
    )
    tagging = {"model": tmp_path / "b", "input": source, "output": tmp_path / "new"}
    spark_lda.infer(InferSettings(**tagging))
    expected = TopicModel(tmp_path / "a").infer(frame)
    assert [
        row["distribution"] for row in jobs.rows(tmp_path / "new", "document_topics", "id")
    ] == [row["distribution"] for row in expected]


def test_a_run_resumes(source, folder, tmp_path, monkeypatch):
    commit = Checkpoints.commit

    def dying(*arguments):
        commit(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "commit", dying)
        trained(source, tmp_path / "m", checkpoint_every=25)
    spark_lda.topics(TopicsSettings(input=source, output=tmp_path / "m"))
    assert jobs.model(tmp_path / "m") == jobs.model(folder)


def test_other_vectors_are_another_run(frame, folder, tmp_path):
    frame.assign(vector=list(frame["vector"][::-1])).to_parquet(tmp_path / "in.parquet")
    with pytest.raises(UsageError, match="the content of the input differs"):
        trained(tmp_path / "in.parquet", jobs.copy(folder, tmp_path / "m"))


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("a.csv", lambda vector: str(vector.tolist())),
        ("b.csv", lambda vector: np.array2string(vector, precision=17)),
        ("c.jsonl", lambda vector: vector.tolist()),
        ("d.json", lambda vector: vector.tolist()),
    ],
)
def test_text_files_give_what_parquet_does(frame, folder, tmp_path, name, spell):
    rows = frame.assign(vector=frame["vector"].map(spell))
    records = list(map(json.dumps, rows.to_dict("records")))
    content = {"csv": rows.to_csv(index=False), "jsonl": "\n".join(records)}
    file = jobs.put(tmp_path / name, content.get(name[2:], f"[{', '.join(records)}]"))
    trained(file, tmp_path / "m")
    assert jobs.rows(tmp_path / "m", "topic_terms") == jobs.rows(folder, "topic_terms")


@pytest.mark.parametrize(
    ("vector", "reason"),
    [
        (None, "is empty"),
        ([], "is empty"),
        ([1.0] * 15, "does not have 16 numbers"),
        ([np.nan] + [1.0] * 15, "a NaN"),
        ([np.inf] + [1.0] * 15, "no number"),
        ([None] + [1.0] * 15, "a null"),
    ],
)
def test_a_bad_vector_is_a_bad_row(frame, folder, tmp_path, vector, reason):
    rows = frame.assign(vector=frame["vector"].map(list)).to_dict("records")
    file = jobs.write(tmp_path / "in.parquet", [{**rows[0], "id": -1, "vector": vector}, *rows])
    with pytest.raises(UsageError, match=f"row 1: vector .*{reason}.*--skip-bad-rows"):
        trained(file, tmp_path / "m")
    with pytest.raises(UsageError, match=f"row 1: vector .*{reason}"):
        spark_lda.infer(InferSettings(model=folder, input=file, output=tmp_path / "new"))
    with pytest.raises(UsageError, match=f"document 0 .*{reason}"):
        TopicModel(folder).infer(["owl"], embeddings=[vector])
    assert trained(file, tmp_path / "m", skip_bad_rows=True)["input"]["skipped_rows"]["count"] == 1
    assert main_topics(tmp_path / "m") == main_topics(folder)


def test_vectors_that_do_not_fit_are_refused(frame, source, folder, tmp_path):
    with pytest.raises(UsageError, match="3 rows, for 400 documents"):
        TopicModel.fit(frame, 4, embeddings=np.ones((3, 16)))
    with pytest.raises(UsageError, match="has no column 'vectors'"):
        trained(source, tmp_path / "m", embedding_column="vectors")
    with pytest.raises(UsageError, match="must be an array of numbers"):
        trained(source, tmp_path / "m", embedding_column="label")
    with pytest.raises(UsageError, match="has no column"):
        words = jobs.write(tmp_path / "words.parquet", [{"text": "owl"}])
        spark_lda.infer(InferSettings(model=folder, input=words, output=tmp_path / "new"))
    with pytest.raises(UsageError, match="trained without embeddings"):
        TopicModel.fit(frame, 2, sweeps=2).infer(["owl"], embeddings=np.ones((1, 16)))


def test_a_search_uses_the_meaning(frame, folder):
    model, label = pickle.loads(pickle.dumps(TopicModel(folder))), frame["label"]
    found = model.similar_documents(text="thing stuff", embedding=frame["vector"][7], top=20)
    assert found[0]["id"] == 7
    assert {label[row["id"]] for row in found} == {label[7]}
    answer = spark_lda.query(QuerySettings(model=folder, similar_to=0))
    assert {label[row["id"]] for row in answer["documents"]} == {label[0]}
    answer = spark_lda.query(QuerySettings(model=folder, text="cod eel"))
    assert {label[row["id"]] for row in answer["documents"]} == {2}


def test_no_vector_is_stored_without_snippets(source, tmp_path):
    trained(source, tmp_path / "m", snippets=False, sweeps=5)
    spark_lda.infer(InferSettings(model=tmp_path / "m", input=source, output=tmp_path / "new"))
    for output in ("m", "new"):
        assert "centred_embedding" not in jobs.rows(tmp_path / output, "document_topics")[0]


def test_a_remembered_topic_keeps_its_direction(frame, folder, tmp_path):
    corpus(200, seed=5, themes=2).to_parquet(tmp_path / "night.parquet")
    given = {"input": tmp_path / "night.parquet", "init_model": folder, "remember": 1}
    spark_lda.topics(TopicsSettings(output=tmp_path / "m", **given))
    vague = frame.assign(text="thing")
    found = [row["topic"] for row in TopicModel(tmp_path / "m").infer(vague)]
    assert np.mean(np.equal(found, main_topics(folder))) > 0.97


def test_a_matrix_of_counts_takes_vectors(frame):
    terms = [*VAGUE, *" ".join(THEMES).split()]
    counts = np.array([[text.split().count(term) for term in terms] for text in frame["text"]])
    model = TopicModel.fit(counts, 4, terms=terms, embeddings=np.stack(frame["vector"]))
    assert nmi(frame["label"], model.document_topic_matrix().argmax(axis=1)) > 0.95


def test_short_texts_without_vectors_get_one_line_of_advice(source, tmp_path, caplog):
    caplog.set_level(logging.INFO, "spark_lda")
    trained(source, tmp_path / "with", sweeps=2)
    assert "--embedding-model" not in caplog.text
    trained(source, tmp_path / "without", sweeps=2, embedding_column=None)
    assert caplog.text.count("--embedding-model") == 1
