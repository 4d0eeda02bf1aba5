"""What ``infer`` and ``--remember`` do with dropped topics, names and new themes."""

import numpy as np
import pyarrow as pa
import pytest

import spark_lda
from spark_lda import TopicModel
from tests import jobs

THEMES = ("oak", "tin", "cod")


def words(theme, count=12):
    return [f"{theme}{letter}" for letter in "abcdefghijklmnopqrst"[:count]]


def documents(themes, each, seed, length=20):
    """A "mix" has a few of the rarer words of every known theme, and so no word that is new."""
    random, rows = np.random.default_rng(seed), []
    for theme in themes:
        own, chances = words(theme, 20), np.repeat([0.98 / 16, 0.02 / 4], [16, 4])
        if theme == "mix":
            own, chances = [word for known in THEMES for word in words(known, 20)[16:]], None
        for _ in range(each):
            text = " ".join(random.choice(own, length, p=chances))
            rows.append({"id": f"{theme}{len(rows)}", "text": text, "label": theme})
    return pa.Table.from_pylist(rows)


def train(output, data, **settings):
    return spark_lda.topics(spark_lda.TopicsSettings(output=output, **settings), data=data)


def infer(model, output, data, **settings):
    given = spark_lda.InferSettings(model=model, output=output, **settings)
    return spark_lda.infer(given, data=data), jobs.rows(output, "document_topics", "id")


def topic_of(model, theme):
    return TopicModel(model).infer([words(theme)])[0]["topic"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    train(path := tmp_path_factory.mktemp("nightly") / "m", documents(THEMES, 150, 0), topics=3)
    return path


@pytest.fixture(scope="module")
def edited(model):
    oak, tin = (topic_of(model, theme) for theme in ("oak", "tin"))
    TopicModel(model).edit(drop=oak, rename={tin: "Metal"}).save(path := model.parent / "edited")
    return path


def test_a_dropped_topics_documents_get_no_topic(edited, tmp_path):
    batch = documents(THEMES, 20, 1)
    manifest, rows = infer(edited, tmp_path / "o", batch)
    assert [row["topic"] is None for row in rows] == [row["id"][:3] == "oak" for row in rows]
    assert {row["name"] for row in rows if row["id"][:3] == "tin"} == {"Metal"}
    assert all((row["dropped_share"] > 0.9) == (row["name"] is None) for row in rows)
    assert (manifest["input"]["warnings"], manifest["metrics"]["has_drifted"]) == ([], False)
    found = TopicModel(edited).infer(batch.sort_by("id"))
    assert found == [{name: row[name] for name in found[0]} for row in rows]
    assert TopicModel(edited).perplexity(batch) < 20
    with pytest.raises(spark_lda.UsageError, match="dropped topic"):
        TopicModel(edited).similar_documents(text=" ".join(words("oak")))


@pytest.mark.parametrize(
    ("options", "topics"),
    [({}, 2), ({"remember": 1}, 3), ({"remember": 1, "topics": 3, "slices": 2}, 3)],
)
def test_an_update_carries_dropped_topics_and_names_on(edited, tmp_path, options, topics):
    batch = documents([*THEMES, *["elk"] * (topics - 2)], 30, 1)
    manifest = train(new := tmp_path / "m", batch, init_model=edited, sweeps=40, **options)
    assert manifest["settings"]["topics"] == topics == len(manifest["metrics"]["topic_shifts"])
    assert sum(row["weight"] for row in jobs.rows(new, "topics")) == pytest.approx(1)
    for row in jobs.rows(new, "document_topics"):
        assert (row["topic"] is None, len(row["distribution"])) == (row["id"][:3] == "oak", topics)
    found = TopicModel(new).infer([words("oak"), words("tin")])
    assert [row["name"] for row in found] == [None, "Metal"]
    assert topics == 2 or topic_of(new, "elk") == 2


def test_a_kept_name_stays_the_users(model, tmp_path):
    batch = documents(["tin"], 2, 1).append_column("name", [["Ann", "Bo"]])
    _, rows = infer(model, tmp_path / "o", batch, keep_columns=["name"])
    assert [(row["name"], row["topic_name"][:3]) for row in rows] == [("Ann", "tin"), ("Bo", "tin")]


def test_a_new_theme_of_known_words_is_novel_and_is_drift(model, tmp_path):
    manifest, rows = infer(model, tmp_path / "o", documents([*THEMES, "mix"], 60, 1))
    assert all(row["is_novel"] for row in rows if row["id"][:3] == "mix")
    assert np.mean([row["is_novel"] for row in rows if row["id"][:3] != "mix"]) < 0.08
    assert manifest["metrics"]["unknown_share"] < 0.02
    assert "fit no topic" in manifest["input"]["warnings"][-1]
    assert manifest["metrics"]["new_themes"] == 1
    assert [row["is_novel"] for row in TopicModel(model).infer(["", "zebra yak"])] == [False, True]


def test_trainings_figures_are_those_of_unseen_documents(tmp_path):
    random = np.random.default_rng(0)
    chances = 1 / np.arange(1, 3001) / (1 / np.arange(1, 3001)).sum()
    draws = random.choice(3000, (1000, 30), p=chances)
    tokens = [[f"t{n % 4}w{word}" for word in own] for n, own in enumerate(draws)]
    train(tmp_path / "m", pa.table({"tokens": tokens[:500]}), topics=4, min_term_count=2)
    metrics = infer(tmp_path / "m", tmp_path / "o", pa.table({"tokens": tokens[500:]}))[0][
        "metrics"
    ]
    for name in ("unknown_share", "perplexity"):
        assert metrics[name] == pytest.approx(metrics[f"training_{name}"], rel=0.08)
    assert metrics["novel_documents"] < 35 and not metrics["has_drifted"]


def test_a_merge_changes_no_documents_novelty(model):
    batch, whole = documents([*THEMES, "mix"], 30, 1), TopicModel(model)
    merged = whole.edit(merge=[0, 1]).edit(merge=[0, 1])
    before, after = ([row["is_novel"] for row in own.infer(batch)] for own in (whole, merged))
    assert before == after and 30 <= sum(after) < 40


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_a_model_with_no_baseline_goes_by_unknown_terms(tmp_path, version):
    old = jobs.ROOT / "tests/fixtures" / version / "topics"
    texts = [" ".join(TopicModel(old).topics()[0]["top_terms"][:3]), "zebra yak"]
    manifest, rows = infer(old, tmp_path / "o", pa.table({"text": texts}))
    assert [row["is_novel"] for row in rows] == [False, True]
    assert manifest["metrics"]["training_perplexity"] is None


@pytest.mark.parametrize("new", [[], ["mix"], ["elk", "ivy"]])
def test_each_new_theme_gets_a_topic(model, tmp_path, new):
    batch, update = documents(["tin", "tin", *new], 30, 1), {"init_model": model, "remember": 1}
    manifest = train(tmp_path / "m", batch, **update, sweeps=40)
    assert manifest["settings"]["topics"] == 3 + len(new)
    found = {(row["id"][:3], row["topic"]) for row in jobs.rows(tmp_path / "m", "document_topics")}
    assert sorted(topic for _, topic in found) == [topic_of(model, "tin"), *range(3, 3 + len(new))]
    changes = spark_lda.compare(spark_lda.CompareSettings(model=[model, tmp_path / "m"]))["summary"]
    assert (changes["held"], changes["appeared"]) == (3, len(new))
    assert train(tmp_path / "m", batch, **update, sweeps=40) == manifest
    longer = train(tmp_path / "m", batch, **update, sweeps=400)
    assert (longer["run"], longer["settings"]["topics"]) == (manifest["run"], 3 + len(new))


def test_a_word_that_was_too_common_in_one_language_is_no_theme(tmp_path):
    def signed(seed):
        rows = documents(THEMES, 50, seed).to_pylist()
        more = {"embedding": [1.0, 0.5], "language": "en"}
        return pa.Table.from_pylist([row | more | {"text": f"{row['text']} wrote"} for row in rows])

    options = {"embedding_column": "embedding", "max_document_share": 0.9, "sweeps": 40}
    assert train(tmp_path / "m", signed(0), topics=3, **options)["model"]["common_words"] == [
        "wrote"
    ]
    assert not infer(tmp_path / "m", tmp_path / "o", signed(1))[0]["metrics"]["has_drifted"]
    update = train(tmp_path / "new", signed(1), init_model=tmp_path / "m", remember=1, sweeps=20)
    assert update["settings"]["topics"] == 3


def test_a_stated_number_of_topics_holds(model, tmp_path):
    update = {"init_model": model, "remember": 1, "sweeps": 20, "topics": 3}
    assert (
        train(tmp_path / "m", documents(["elk", "tin"], 30, 1), **update)["settings"]["topics"] == 3
    )


def test_an_edited_model_with_embeddings_tags_and_grows(tmp_path):
    def embedded(themes, seed):
        rows = documents(themes, 50, seed)
        places = [[*THEMES, "fig", "elk"].index(theme) for theme in rows["label"].to_pylist()]
        vectors = np.eye(8)[places] + np.random.default_rng(seed).normal(0, 0.1, (len(rows), 8))
        return rows.append_column("embedding", [vectors.tolist()])

    whole = TopicModel.fit(embedded([*THEMES, "fig"], 0), 4, embedding_column="embedding")
    oak, *others = (row["topic"] for row in whole.infer([words(theme) for theme in THEMES]))
    whole.edit(drop=oak, merge=others).save(tmp_path / "edited")
    batch = embedded(["oak", "tin", "elk"], 1)
    found = TopicModel(tmp_path / "edited").infer(batch)
    assert [row["is_novel"] for row in found] == [row["is_novel"] for row in whole.infer(batch)]
    train(tmp_path / "m", batch, init_model=tmp_path / "edited", remember=1, sweeps=40)
    topics = [row["topic"] for row in TopicModel(tmp_path / "m").infer(batch)]
    assert topics == [None] * 50 + [found[50]["topic"]] * 50 + [2] * 50
