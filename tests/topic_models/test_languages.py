"""Topics across languages, from links or from multilingual vectors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score as nmi

import spark_lda
from spark_lda import InferSettings, QuerySettings, TopicModel, TopicsSettings, UsageError, limits
from spark_lda.cli import main
from tests import jobs

WORDS = {
    "en": ["owl wren lark crow", "oak elm fir birch", "cod eel carp trout", "gift card box bow"],
    "de": [
        "eule amsel lerche krähe",
        "eiche ulme tanne gift",  # Gift is poison.
        "dorsch aal karpfen forelle",
        "geschenk karte kiste schleife",
    ],
}
GLUE = {"en": " and the ", "de": " und die "}


def corpus(links, seed=0):
    random, rows = np.random.default_rng(seed), []
    for link in range(links):
        for code, themes in WORDS.items():
            text = GLUE[code].join(random.choice(themes[link % 4].split(), 8))
            rows.append({"pair": f"p{link}", "language": code, "text": text, "label": link % 4})
    return pd.DataFrame(rows).reset_index(names="id")


def aligned(model):
    """Whether each topic has one theme's words in both languages."""
    found = {
        tuple(frozenset(topic["terms_by_language"][code][:4]) for code in WORDS)
        for topic in model.topics()
    }
    return found == {
        tuple(frozenset(own.split()) for own in pair) for pair in zip(*WORDS.values(), strict=True)
    }


def trained(source, output, **changes):
    settings = {"topics": 4, "link_column": "pair"} | changes
    return spark_lda.topics(TopicsSettings(input=source, output=output, **settings))


@pytest.fixture(scope="module")
def frame():
    return corpus(160)


@pytest.fixture(scope="module")
def source(frame, tmp_path_factory):
    frame.to_parquet(path := tmp_path_factory.mktemp("links") / "in.parquet")
    return path


@pytest.fixture(scope="module")
def folder(source):
    trained(source, source.with_name("model"), keep_columns="language,label")
    return source.with_name("model")


def test_linked_documents_share_their_topics(folder, frame):
    model = TopicModel(folder)
    assert aligned(model)
    mixes = model.document_topic_matrix()
    assert (mixes[::2] == mixes[1::2]).all()
    assert nmi(frame["label"], mixes.argmax(axis=1)) == 1
    assert sorted(
        row["language"] for row in jobs.rows(folder, "vocabulary") if row["term"] == "gift"
    ) == ["de", "en"]
    top = model.top_terms(0, 4, language="de")
    assert sum(chance for _, chance in top) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"sweeps": 80},
        {"sampler": "frozen"},
        {"language_column": "none"},
        {"stop_words": "english,german", "language_column": "none"},
    ],
)
def test_a_few_links_are_enough(frame, changes):
    some = frame.assign(pair=frame["pair"].where(frame["id"] < 64))
    model = TopicModel.fit(some, 4, link_column="pair", **changes)
    assert aligned(model)
    assert model.manifest["input"]["linked_documents"] == 64


def test_tokens_take_their_languages_from_the_column(frame):
    tokens = frame["text"].str.replace("|".join(GLUE.values()), " ", regex=True).str.split()
    assert aligned(
        TopicModel.fit(frame.drop(columns="text").assign(tokens=tokens), 4, link_column="pair")
    )


def test_a_query_in_one_language_finds_the_other(folder):
    for text, label in (("Eule Amsel", 0), ("Gift Eiche", 1), ("gift card", 3)):
        found = spark_lda.query(QuerySettings(model=folder, text=text))["documents"]
        assert {(row["language"], row["label"]) for row in found} == {("en", label), ("de", label)}


@pytest.mark.parametrize("exchange", ["resident", "rounds"])
def test_the_counts_are_the_same_however_they_are_carried(
    engine, frame, source, tmp_path, exchange
):
    given = {"shards": 3, "sweeps": 4, "held_out": 0.1, "learn_priors": True}
    trained(source, tmp_path / "a", engine="process", **given)
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path / "mixed.parquet", row_group_size=50)
    trained(tmp_path / "mixed.parquet", tmp_path / "b", **given, exchange=exchange)
    assert jobs.model(tmp_path / "a") == jobs.model(tmp_path / "b")


def test_new_text_is_tagged_and_remembered(folder, frame, tmp_path):
    (night := corpus(40, seed=1)).to_parquet(file := tmp_path / "night.parquet")
    expected = [row["topic"] for row in jobs.rows(folder, "document_topics", "id")][: len(night)]
    manifest = spark_lda.infer(InferSettings(model=folder, input=file, output=tmp_path / "new"))
    assert [
        row["topic"] for row in jobs.rows(tmp_path / "new", "document_topics", "id")
    ] == expected
    assert 4 < manifest["metrics"]["perplexity"] < 9  # Eight words would be a theme's in both.
    model = TopicModel.fit(night[["text"]], init_model=folder, remember=0.9)
    assert aligned(model)
    assert list(model.document_topic_matrix().argmax(axis=1)) == expected


@pytest.mark.parametrize("changes", [{}, {"sweeps": 60}])
def test_multilingual_vectors_need_no_links(frame, changes):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(4, 16))[frame["label"]] + 0.5 * random.normal(size=(320, 16))
    vectors += 3 * random.normal(size=(2, 16))[frame["id"] % 2]  # The language weighs most.
    model = TopicModel.fit(frame[["text"]], 4, embeddings=vectors, **changes)
    assert aligned(model)
    assert nmi(frame["language"], model.document_topic_matrix().argmax(axis=1)) < 0.01


def test_the_summary_has_each_language(source, folder, capsys):
    main(["topics", f"--input={source}", f"--output={folder}"])
    main(["query", f"--model={folder}"])
    summary, listed = capsys.readouterr().out.split("Topics\n")
    assert summary.count(" de: ") + summary.count(" en: ") == 4
    assert "owl" in summary and "eule" in summary
    assert any("owl" in line and "eule" in line for line in listed.splitlines())


def test_bad_links_are_refused(frame, monkeypatch):
    with pytest.raises(UsageError, match="The id '0' is on more than one row"):
        TopicModel.fit(frame.assign(id=frame["id"] % 319), 4, link_column="pair")
    with pytest.raises(UsageError, match="has no column 'link'"):
        TopicModel.fit(frame, 4, link_column="link")
    monkeypatch.setattr(limits, "LINKED", 50)
    with pytest.raises(UsageError, match="80 documents have one value"):
        TopicModel.fit(frame, 4, link_column="label")
