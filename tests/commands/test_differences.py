"""``query --between`` on topics."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import spark_lda
from spark_lda import TopicModel, UsageError
from spark_lda.cli import main

EFFECT = 0.3


@pytest.fixture(scope="module")
def frame():
    """Documents of so few words that their estimated mixes understate the effect."""
    random, groups = np.random.default_rng(0), np.arange(3000) % 2
    means = np.array([[0.2, 0.5, 0.3], [0.2 + EFFECT, 0.5 - EFFECT, 0.3]])
    topics = [random.choice(3, 6, p=random.dirichlet(1.5 * means[group])) for group in groups]
    tokens = [[f"t{topic}w{random.integers(9)}" for topic in own] for own in topics]
    return pa.table(
        {"tokens": tokens, "treated": groups.astype(bool), "few": [0, 0, *[1.0] * 2998]}
    )


@pytest.fixture(scope="module")
def model(frame):
    return TopicModel.fit(frame, 3, keep_columns=["treated", "few"], sweeps=200)


def planted(rows):
    return sorted(rows, key=lambda row: row["name"])


def test_the_interval_covers_what_welchs_misses(model):
    rows = planted(model.differences("treated", [False, True]))
    for row, true in zip(rows, (EFFECT, -EFFECT, 0), strict=True):
        assert row["low"] < true < row["high"] < row["low"] + 0.2
        shares = [own["share"] for own in model.shares("treated", topic=row["topic"])]
        assert row["shares"] == pytest.approx(shares, abs=2e-6)
    mixes = model.document_topic_matrix()[:, rows[0]["topic"]]
    assert stats.ttest_ind(mixes[1::2], mixes[::2]).confidence_interval().high < EFFECT


def test_a_model_with_one_snapshot_says_that_it_has_welchs_alone(frame, caplog):
    model = TopicModel.fit(frame, 3, keep_columns=["treated"], sweeps=30, snapshots=1)
    [row], mixes = (
        model.differences("treated", ["false", "true"], topic=1),
        model.document_topic_matrix(),
    )
    welch = stats.ttest_ind(mixes[1::2, 1], mixes[::2, 1], equal_var=False).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(welch, abs=1e-5)
    assert not row["has_topic_doubt"] and "leave out doubt" in caplog.text


def test_edits_keep_the_doubt_but_for_a_split(model, frame):
    up, down, level = (row["topic"] for row in planted(model.differences("treated", [0, 1])))
    for row in model.edit(merge=[up, down]).differences("treated", [0, 1]):
        assert row["has_topic_doubt"] and row["low"] < 0 < row["high"]
    [row, _] = planted(model.edit(drop=level).differences("treated", [0, 1]))
    assert row["has_topic_doubt"] and row["low"] > 0.2
    assert model.edit(drop=level, reduce=1).differences("treated", [0, 1])[0]["has_topic_doubt"]
    halved = model.edit(split=up, documents=frame)
    assert not halved.differences("treated", [0, 1])[0]["has_topic_doubt"]


def test_an_output_of_infer_needs_no_model(model, frame, tmp_path, capsys):
    model.save(tmp_path / "m")
    paths = {"model": tmp_path / "m", "output": tmp_path / "o"}
    spark_lda.infer(spark_lda.InferSettings(**paths, keep_columns=["treated"]), data=frame)
    (tmp_path / "m").rename(tmp_path / "gone")
    assert main(["query", f"--model={tmp_path / 'o'}", "--by=treated", "--between=False,True"]) == 0
    printed = capsys.readouterr().out
    assert "True minus False" in printed and "about the documents and the topics" in printed


def test_groups_are_checked(model):
    [row] = model.differences("few", [0, 1], topic=0)
    assert (row["documents"], row["low"], row["high"]) == ([2, 2998], None, None)
    for between in ([0, 0], [0, 2], [0], [0, 1, 1]):
        with pytest.raises(UsageError, match="needs two groups"):
            model.differences("few", between)
