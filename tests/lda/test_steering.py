"""Seed words, remembered counts, and comparing two models."""

import json

import numpy as np
import pytest
from scipy import sparse

from spark_lda import TopicModel, UsageError
from spark_lda.cli import main
from spark_lda.topic_models.changes import changes, moved_terms
from tests import jobs
from tests.corpora import planted

SOURCE = jobs.ROOT / "examples/messages.csv"


def counts_of(output):
    return {(r["topic"], r["term"]): r["count"] for r in jobs.rows(output, "topic_terms")}


@pytest.mark.parametrize("sampler", ["exact", "frozen"])
@pytest.mark.parametrize("order", [[3, 0], [1, 4, 3]])
def test_seeded_topics_come_first_and_are_those_asked_for(order, sampler):
    counts, true = planted()
    own = true - (true.sum(axis=0) - true)
    seeds = {f"theme {k}": [f"t{term}" for term in np.argsort(-own[k])[:2]] for k in order}
    terms = [f"t{term}" for term in range(counts.shape[1])]
    model = TopicModel.fit(counts, 5, terms=terms, sweeps=80, seed_words=seeds, sampler=sampler)
    assert [topic["name"] for topic in model.topics()[: len(order)]] == list(seeds)
    nearest = (np.sqrt(model.topic_term_matrix()) @ np.sqrt(true).T).argmax(axis=1)
    assert nearest[: len(order)].tolist() == order


def test_a_theme_that_fills_one_batch_is_no_background(messages, tmp_path):
    batch, update = jobs.ROOT / "examples/january.csv", {"topics": 6, "sweeps": 200}
    manifest = jobs.topics(batch, tmp_path / "m", init_model=messages, remember=0.9, **update)
    assert [row["flags"] for row in jobs.rows(tmp_path / "m", "topics")] == [[]] * 6
    assert [row["flags"] for row in manifest["model"]["largest_topics"]] == [[]] * 6


def test_the_summary_shows_the_names_that_a_model_inherited(messages, tmp_path, capsys):
    batch = {"input": jobs.ROOT / "examples/january.csv", "output": tmp_path / "m", "sweeps": 20}
    assert main(["topics", *jobs.flags(init_model=messages, remember=0.9, **batch)]) == 0
    assert "Roads: " in capsys.readouterr().out


def test_seeds_are_spelt_reported_and_kept_for_a_rerun(tmp_path):
    file = jobs.put(tmp_path / "seeds.tsv", "Term\tTopic\nBUS\tTravel\nzeppelin\tTravel\n")
    manifest = jobs.topics(SOURCE, tmp_path / "m", seed_words=file)
    assert "not in the vocabulary: 'zeppelin'." in manifest["input"]["warnings"][0]
    uses = {row["term"]: row["count"] for row in jobs.rows(tmp_path / "m", "vocabulary")}
    assert sum(counts_of(tmp_path / "m").values()) == pytest.approx(
        sum(uses.values()) + uses["bus"]
    )
    jobs.put(file, "topic\tterm\nTravel\tticket\n")
    with pytest.raises(UsageError, match="its seeds changed"):
        jobs.topics(SOURCE, tmp_path / "m", seed_words=file)
    file.unlink()
    assert jobs.topics(SOURCE, tmp_path / "m", sweeps=60)["model"]["seeds"][0] == ["Travel", "BUS"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed_words": {"a": ["zeppelin"]}}, "No seed word of 'a'"),
        ({"seed_words": dict.fromkeys("abc", ("bus",))}, "Raise --topics to 3"),
        ({"seed_words": "nowhere.csv"}, "no such file"),
        ({"remember": 0.5}, "needs --init-model"),
    ],
)
def test_steering_that_cannot_work_is_refused(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        jobs.topics(SOURCE, tmp_path / "m", **settings)


@pytest.mark.parametrize(
    ("share", "options"), [(1, {"sampler": "frozen"}), (0.3, {"exchange": "rounds"})]
)
def test_a_small_batch_adds_to_what_is_remembered(messages, tmp_path, share, options):
    rows = [{"text": "Zeppelins! " * 5 + "A pothole."}]
    batch, before = jobs.write(tmp_path / "in.parquet", rows), counts_of(messages)
    options |= {"init_model": messages, "remember": share, "min_term_count": 5, "topics": 5}
    manifest = jobs.topics(batch, tmp_path / "m", **options)
    after = counts_of(tmp_path / "m")
    assert manifest["input"]["kept"]["tokens"] == 6
    assert sum(after.values()) == pytest.approx(share * sum(before.values()) + 6, abs=0.51)
    assert all(abs(after.get(cell, 0) - share * count) <= 2 for cell, count in before.items())
    old, new = (jobs.rows(own, "topics") for own in (messages, tmp_path / "m"))
    seeded = len(dict(jobs.manifest(messages)["model"]["seeds"]))
    assert [topic["name"] for topic in new[:seeded]] == [topic["name"] for topic in old[:seeded]]
    assert [t["alpha"] for t in new] == pytest.approx([t["alpha"] for t in old], rel=0.5)
    assert -10 < manifest["metrics"]["log_likelihood"] < 0
    assert TopicModel(tmp_path / "m").infer(["zeppelins timetable"])[0]["unknown_tokens"] == 0
    with pytest.raises(UsageError, match="has 5 topics"):
        jobs.topics(batch, tmp_path / "fewer", **options | {"topics": 4})


def next_generation(model, folder, old_words, stem, **options):
    """A batch that swamps every topic with new terms. Returns the new model's names."""
    texts = [
        f"{word} " + f"{stem}{word}a, {stem}{word}b, {stem}{word}c. " * 30 for word in old_words
    ]
    source = jobs.write(folder.with_suffix(".parquet"), [{"text": text} for text in texts * 5])
    topics = len(jobs.rows(model, "topics"))
    jobs.topics(source, folder, init_model=model, topics=topics, **options)
    return [topic["name"] for topic in jobs.rows(folder, "topics", "topic")]


@pytest.mark.parametrize(("remember", "is_recorded"), [(0.05, True), (None, True), (0.05, False)])
def test_only_a_users_names_hold_over_generations(tmp_path, remember, is_recorded):
    texts = ["oak elm ash fir", "tin zinc lead iron"] * 20
    source, model = (
        jobs.write(tmp_path / "in.parquet", [{"text": t} for t in texts]),
        tmp_path / "m",
    )
    jobs.topics(source, model, seed_words={"oak": ["oak", "elm"]})
    for stem in ("qu", "zy"):
        if not is_recorded:  # as in models that were stored before manifests had it
            manifest = jobs.manifest(model)
            del manifest["model"]["named_topics"]
            jobs.put(model / "manifest.json", json.dumps(manifest))
        names = next_generation(model, tmp_path / stem, ["oak", "tin"], stem, remember=remember)
        model = tmp_path / stem
        assert names[0] == "oak"
        assert set(names[1].split(", ")) == {f"{stem}tin{end}" for end in "abc"}


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_a_stored_models_automatic_names_follow_the_terms(tmp_path, version):
    model = jobs.ROOT / "tests/fixtures" / version / "topics"
    words = [topic["typical_terms"][0] for topic in jobs.rows(model, "topics")]
    names = next_generation(model, tmp_path / "m", words, "qu", remember=0.1)
    assert any(name.startswith("qu") for name in names)
    for name, topic in zip(names, jobs.rows(tmp_path / "m", "topics", "topic"), strict=True):
        assert name.split(", ")[0] == topic["typical_terms"][0]


def test_each_kind_of_change_is_told():
    def topics(*spans):
        terms = np.arange(200)
        return sparse.csr_array([10.0 * ((low <= terms) & (terms < high)) for low, high in spans])

    before = topics((0, 20), (20, 40), (60, 80), (80, 90), (90, 100), (100, 120))
    after = topics((140, 160), (80, 100), (70, 80), (60, 70), (28, 48), (0, 19))
    found = changes(before, after)
    assert [change[:3] for change in found] == [
        ("held", [0], [5]),
        ("drifted", [1], [4]),
        ("split", [2], [2, 3]),
        ("merged", [3, 4], [1]),
        ("appeared", [], [0]),
        ("went", [5], []),
    ]
    assert moved_terms(before[[0]], after[[5]]) == [[], [19]]
    assert {change.status for change in changes(before, before)} == {"held"}
