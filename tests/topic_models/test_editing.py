"""Editing a model, its themes, its names and its summary."""

import csv
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest

import spark_lda
from spark_lda import EditSettings, QuerySettings, TopicModel, TopicsSettings, UsageError
from spark_lda.cli import main
from tests import jobs

# The first two share a word or two with each other, and so do the next two.
THEMES = {
    "owl": "owl hoot talon dusk feather wing",
    "wren": "wren chirp hedge moss feather wing",
    "oak": "oak acorn gall beam bark root",
    "fir": "fir cone needle resin bark root",
    "spam": "unsubscribe offer winner prize click bonus",
}


def corpus(count=300):
    random, labels = np.random.default_rng(0), [list(THEMES)[n % 5] for n in range(count)]
    texts = [" ".join([own, *random.choice(THEMES[own].split(), 11)]) for own in labels]
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels})


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    corpus().to_parquet(path := tmp_path_factory.mktemp("edits") / "in.parquet")
    return path


@pytest.fixture(scope="module")
def folder(source):
    output = source.with_name("model")
    spark_lda.topics(TopicsSettings(input=source, output=output, topics=5, keep_columns="label"))
    return output


@pytest.fixture(scope="module")
def model(folder):
    return TopicModel(folder)


@pytest.fixture(scope="module")
def number(model):
    return {name: model.topics_of(words.split()[0])[0][0] for name, words in THEMES.items()}


def labels_by_topic(model):
    rows = model._saved.table("document_topics").to_pandas().fillna({"topic": -1})
    return {int(topic): set(own) for topic, own in rows.groupby("topic")["label"]}


def test_a_merge_adds_up_its_topics(model, number):
    pair = sorted([number["owl"], number["wren"]])
    edited = model.edit(merge=pair, rename={pair[1]: "Birds"})
    sources = [topic["from_topics"] for topic in edited.topics()]
    assert sources == sorted([pair, *([k] for k in range(5) if k not in pair)])
    old, new = model.document_topic_matrix(), edited.document_topic_matrix()
    for topic, own in zip(edited.topics(), sources, strict=True):
        for name in ("weight", "alpha", "document_share"):
            assert topic[name] == pytest.approx(sum(model.topics()[k][name] for k in own))
        assert new[:, topic["topic"]] == pytest.approx(old[:, own].sum(axis=1), abs=1e-6)
        assert topic["name"] == ("Birds" if own == pair else model.topics()[own[0]]["name"])
    birds = sources.index(pair)
    assert labels_by_topic(edited)[birds] == {"owl", "wren"}
    assert [row["topic"] for row in edited.infer(["owl hoot", "wren chirp"])] == [birds] * 2
    examples = " ".join(edited.summary().loc[birds, ["example_1", "example_2"]])
    assert "owl" in examples and "wren" in examples


def test_a_dropped_topics_documents_have_no_topic(model, number):
    edited = pickle.loads(pickle.dumps(model.edit(drop=number["spam"])))
    assert labels_by_topic(edited)[-1] == {"spam"}
    assert edited.summary()["share_of_documents"].tolist() == pytest.approx([0.2] * 4)
    assert edited.summary()["share_of_tokens"].sum() == pytest.approx(1)
    assert edited.document_topic_matrix().shape == (300, 4)
    again = edited.edit(drop=edited.topics_of("owl")[0][0]).edit(rename={0: "First"})
    assert labels_by_topic(again)[-1] == {"spam", "owl"}
    rows = again._saved.table("document_topics").to_pandas()
    assert ((rows["dropped_share"] > 0.5) == rows["label"].isin(["spam", "owl"])).all()
    assert len(again.manifest["model"]["dropped_topics"]) == 2


def test_a_split_finds_the_two_subjects(engine, folder, number, tmp_path):
    pair = (number["oak"], number["fir"])
    spark_lda.edit(EditSettings(model=folder, output=tmp_path / "merged", merge=[pair]))
    given = {"model": tmp_path / "merged", "split": min(pair)}
    spark_lda.edit(EditSettings(output=tmp_path / "split", **given))
    edited = TopicModel(tmp_path / "split")
    assert sorted(map(sorted, labels_by_topic(edited).values())) == sorted([n] for n in THEMES)
    assert [t["topic"] for t in edited.topics() if t["from_topics"] == [min(pair)]] == [
        min(pair),
        4,
    ]
    assert {row["topic"] for row in edited.infer(["oak acorn", "fir cone"])} == {min(pair), 4}
    assert edited.summary()["example_3"].notna().all()
    in_memory = TopicModel(tmp_path / "merged").edit(split=min(pair), documents=corpus()[::-1])
    assert in_memory.topics() == edited.topics()


def test_a_split_needs_the_models_own_documents(model):
    fitted = TopicModel.fit(corpus()["text"], 2, sweeps=20)
    with pytest.raises(UsageError, match="needs the documents that the model was trained on"):
        fitted.edit(split=0)
    assert len(fitted.edit(split=0, documents=corpus()["text"]).topics()) == 3
    with pytest.raises(UsageError, match="needs the 300 documents"):
        model.edit(split=0, documents=corpus(100))


def test_reducing_follows_the_tree(model, folder, capsys):
    groups = sorted(map(sorted, labels_by_topic(model.edit(reduce=3)).values()))
    assert groups == [["fir", "oak"], ["owl", "wren"], ["spam"]]
    nodes = spark_lda.query(QuerySettings(model=folder, tree=True))["tree"]
    assert nodes == jobs.rows(folder, "topic_tree")
    assert [node["name"] for node in nodes[:5]] == [topic["name"] for topic in model.topics()]
    assert (nodes[-1]["parent"], nodes[-1]["weight"]) == (None, pytest.approx(1))
    for node in nodes[5:]:
        below = [own["weight"] for own in nodes if own["parent"] == node["node"]]
        assert len(below) > 1 and sum(below) == pytest.approx(node["weight"])
    assert len(model.edit(reduce=1).topics()) == 1


def test_the_command_takes_flags_or_a_file(folder, tmp_path, capsys):
    flags = ["--merge=0,1", "--merge=1,2", "--drop=4", "--rename=3=A = B, or C"]
    assert main(["edit", f"--model={folder}", f"--output={tmp_path / 'a'}", *flags]) == 0
    assert "A = B, or C: " in capsys.readouterr().out
    file = jobs.put(
        tmp_path / "e.toml", 'merge = [[0, 1], [1, 2]]\ndrop = [4]\n[rename]\n3 = "A = B, or C"'
    )
    line = ["edit", f"--model={folder}", f"--config={file}"]
    assert main([*line, f"--output={tmp_path / 'b'}"]) == 0
    assert jobs.model(tmp_path / "a") == jobs.model(tmp_path / "b")
    assert [row["from_topics"] for row in jobs.rows(tmp_path / "a", "topics")] == [[0, 1, 2], [3]]
    assert main([*line, f"--output={tmp_path / 'a'}"]) == 0
    assert main([*line, f"--output={tmp_path / 'a'}", "--drop=3"]) == 2
    assert main([*line, f"--output={tmp_path / 'a'}", "--rename=3=D"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main([*line, f"--output={folder}", "--overwrite"]) == 2
    assert main(["report", f"--model={tmp_path / 'a'}", f"--output={tmp_path / 'a.html'}"]) == 0
    assert main(["compare", f"--model={folder},{tmp_path / 'a'}"]) == 0


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"drop": 5}, "5"),
        ({"drop": range(5)}, "no topic"),
        ({"merge": [[1]]}, "at least 2"),
        ({"merge": [1, 2], "drop": 2}, "both name the topic 2"),
        ({"merge": [1, 2], "rename": {1: "A", 2: "B"}}, "two names"),
        ({"rename": {1: "A", 2: "A"}}, "two topics one name"),
        ({"rename": {1: " "}}, "at least 1"),
        ({"reduce": 6}, "This one has 5"),
    ],
)
def test_bad_edits_are_refused(model, edits, message):
    with pytest.raises(UsageError, match=message):
        model.edit(**edits)


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_a_stored_model_can_be_edited(version):
    old = TopicModel(jobs.ROOT / "tests/fixtures" / version / "topics")
    edited = old.edit(merge=[0, 1], rename={0: "Both"})
    assert edited.summary().loc[0, "share_of_documents"] == pytest.approx(
        old.summary()["share_of_documents"][:2].sum()
    )
    assert edited.infer([old.terms()[:5]])[0]["topic"] is not None


def test_an_edit_keeps_the_directions_of_embeddings():
    frame = corpus(100)
    vectors = np.eye(5)[frame["id"] % 5] + 0.1 * np.random.default_rng(0).normal(size=(100, 5))
    model = TopicModel.fit(frame, 5, embeddings=vectors)
    owl, wren, oak = (row["topic"] for row in model.infer([""] * 3, embeddings=np.eye(5)[:3]))
    edited = model.edit(merge=[owl, wren])
    found = edited.infer([""] * 3, embeddings=np.eye(5)[:3])
    assert [edited.topics()[row["topic"]]["from_topics"] for row in found] == [
        sorted([owl, wren])
    ] * 2 + [[oak]]


def test_a_function_may_name_the_topics(model, number):
    def namer(topic):
        return None if "prize" in topic["terms"] else topic["example_1"].split()[0].title()

    edited = model.edit(rename={number["oak"]: "Mine"}).edit(naming_model=namer)
    names = {name: edited.topics()[topic]["name"] for name, topic in number.items()}
    automatic = model.topics()[number["spam"]]["name"]
    assert names == {"owl": "Owl", "wren": "Wren", "oak": "Mine", "fir": "Fir", "spam": automatic}
    assert len(edited.manifest["model"]["named_topics"]) == 4


@pytest.mark.context
def test_a_language_model_may_name_them():
    model = TopicModel.fit(pd.read_csv(jobs.ROOT / "examples/messages.csv"), 5)
    names = model.edit(naming_model="HuggingFaceTB/SmolLM2-135M-Instruct").summary()["name"]
    assert names.is_unique
    assert (names != model.summary()["name"]).sum() >= 3


def test_names_are_phrases_as_they_are_written():
    subjects = ["the Wi-Fi on my router", "a space shuttle from NASA", "rats. Rats in New York"]
    model = TopicModel.fit(
        [f"We saw {own}" for own in subjects] * 30,
        3,
        extra_stop_words="saw,",
        keep_boilerplate=True,
    )
    names = {frozenset(topic["name"].split(", ")) for topic in model.topics()}
    expected = ({"Wi-Fi", "router"}, {"space shuttle", "NASA"}, {"rats", "New York"})
    assert names == set(map(frozenset, expected))


def test_a_summary_keeps_text_as_text(model, tmp_path):
    model.edit(rename={0: "=1+1", 1: "Café"}).save(tmp_path / "m")
    for name in ("s.csv", "s.xlsx"):
        spark_lda.query(QuerySettings(model=tmp_path / "m", summary=tmp_path / name))
        with pytest.raises(UsageError, match="--overwrite"):
            spark_lda.query(QuerySettings(model=tmp_path / "m", summary=tmp_path / name))
    with open(tmp_path / "s.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows[:2]] == ["'=1+1", "Café"]
    assert float(rows[0]["share_of_documents"]) == 0.2
    assert len({rows[0][f"example_{n}"] for n in (1, 2, 3)}) == 3
    cell = openpyxl.load_workbook(tmp_path / "s.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
