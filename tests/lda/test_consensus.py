"""The job with no --sweeps: a consensus of short chains, and a last chain that stops by itself."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

import spark_lda
from spark_lda import TopicModel, TopicsSettings, UsageError
from spark_lda.corpus.shards import Documents
from spark_lda.lda.consensus import ensemble, steering
from spark_lda.lda.model import labels
from spark_lda.lda.training import sample
from spark_lda.lda.training.chain import Progress
from spark_lda.sampling import k_means
from spark_lda.storage.location import Location
from tests import jobs, stored_runs
from tests.corpora import bags_of, match, plan_for, planted

TOPICS = 6
RUNS = jobs.ROOT / "tests/fixtures/format-2/runs"


def corpus(folder, alpha=0.02, documents=300, length=12):
    """Returns the file and the true topics. The terms are their numbers."""
    counts, topics = planted(documents, length, alpha=(alpha,) * TOPICS)
    terms = np.arange(counts.shape[1]).astype(str)
    tokens = [np.repeat(terms, row).tolist() for row in counts]
    return jobs.write(
        folder / "in.parquet", pa.table({"id": range(documents), "tokens": tokens})
    ), topics


def default(source, output, **changes):
    settings = {"topics": TOPICS, "min_term_count": 1} | changes
    return spark_lda.topics(TopicsSettings(input=source, output=output, **settings))


def distances(output, true):
    found = np.zeros(true.shape)
    for row in jobs.rows(output, "topic_terms"):
        found[row["topic"], int(row["term"])] = row["count"]
    return match(found / found.sum(axis=1, keepdims=True), true)[1]


def stability(output):
    return [row["stability"] for row in jobs.rows(output, "topics", "topic")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return corpus(tmp_path_factory.mktemp("consensus"))[0]


@pytest.fixture(scope="module")
def agreed(source):
    default(source, output := source.with_name("model"), engine="process", held_out=0.1, chains=4)
    return output


@pytest.mark.parametrize(("alpha", "length"), [(0.02, 12), (0.5, 80)])
def test_it_finds_planted_topics_in_pure_and_in_mixed_documents(tmp_path, alpha, length):
    source, true = corpus(tmp_path, alpha, length=length)
    manifest = default(source, tmp_path / "m")
    settings, metrics = manifest["settings"], manifest["metrics"]
    assert distances(tmp_path / "m", true).max() < 0.2
    assert (settings["consensus"], settings["chains"]) == (True, 32)
    assert metrics["level_from_sweep"] < settings["sweeps"] == metrics["sweeps"] < 300
    assert min(stability(tmp_path / "m")) > labels.UNSTABLE
    # The pulls steer the chain, and are no part of the model.
    counted = sum(row["count"] for row in jobs.rows(tmp_path / "m", "topic_terms"))
    assert counted == pytest.approx(300 * length)


def test_topics_that_the_data_does_not_hold_are_unstable(tmp_path):
    noise = np.random.default_rng(0).integers(100, size=(300, 30)).astype(str)
    default(
        jobs.write(tmp_path / "in.parquet", pa.table({"tokens": noise.tolist()})), tmp_path / "m"
    )
    assert all("unstable" in row["flags"] for row in jobs.rows(tmp_path / "m", "topics"))


def test_any_engine_exchange_or_order_of_rows_gives_the_same(engine, source, agreed, tmp_path):
    rows = jobs.rows(source.parent, source.name)[::-1]
    turned = jobs.write(tmp_path / "in.parquet", rows, row_group_size=70)
    default(turned, tmp_path / "m", engine=engine.name, held_out=0.1, chains=4)
    assert jobs.model(tmp_path / "m") == jobs.model(agreed)


def test_the_number_of_threads_changes_nothing():
    counts = planted(200, 30)[0]
    documents = Documents(pa.array(range(200)), np.arange(200), bags_of(counts))
    one, three = (ensemble.agreement(documents, plan_for(counts, 5), 4, n) for n in (1, 3))
    np.testing.assert_equal(one, three)


@pytest.mark.parametrize("damaged", [False, True])
def test_it_resumes_with_the_consensus_that_it_kept(source, agreed, tmp_path, damaged, caplog):
    with stored_runs.interrupted_at("Saved a checkpoint at sweep 30"):
        default(source, tmp_path / "m", held_out=0.1, chains=4, checkpoint_every=30)
    [file] = (tmp_path / "m").rglob("consensus.parquet")
    if damaged:
        content = file.read_bytes()
        file.write_bytes(content[:300] + bytes(200) + content[500:])
    caplog.clear()
    caplog.set_level("INFO", "spark_lda")
    default(source, tmp_path / "m")
    assert ("Finding the consensus" in caplog.text) == damaged
    assert "Going on from the checkpoint at sweep 30" in caplog.text
    assert jobs.model(tmp_path / "m") == jobs.model(agreed)


def test_a_rerun_finds_it_done_and_more_sweeps_extend_it(source, tmp_path):
    first = default(source, output := tmp_path / "m")
    reached = first["metrics"]["sweeps"]
    for again in ({}, {"overwrite": True}, {"sweeps": reached}):
        assert default(source, output, **again) == first
    default(source, tmp_path / "stated", sweeps=reached, consensus=True, snapshot_every=2)
    assert jobs.model(output) == jobs.model(tmp_path / "stated")

    longer = default(source, output, sweeps=400)
    default(source, tmp_path / "once", sweeps=400, consensus=True)
    assert jobs.model(output) == jobs.model(tmp_path / "once")
    assert default(source, output) == longer


def test_a_released_consensus_is_extended_and_not_found_again(tmp_path, monkeypatch):
    monkeypatch.delattr(ensemble, "agreement")
    output = jobs.copy(RUNS / "topics-consensus", tmp_path / "m")
    before = jobs.rows(output, "document_topics", "id")
    settings = TopicsSettings(input=RUNS / "inputs/texts.jsonl", output=output, sweeps=300)
    assert spark_lda.topics(settings)["settings"]["chains"] == 32
    after = jobs.rows(output, "document_topics", "id")
    assert [row["topic"] for row in after] == [row["topic"] for row in before]


def test_its_model_infers_what_it_learned(source, agreed):
    rows = jobs.rows(agreed, "document_topics", "id")
    inferred = TopicModel(agreed).infer(
        [row["tokens"] for row in jobs.rows(source.parent, source.name)]
    )
    assert np.mean([a["topic"] == b["topic"] for a, b in zip(rows, inferred, strict=True)]) > 0.95


@pytest.mark.parametrize(
    "stated",
    [
        {"sweeps": 30},
        {"chains": 1},
        {"consensus": False},
        {"topics": 61},
        {"seed_words": {"a": ["1"]}},
    ],
)
def test_one_chain_runs_where_it_is_asked_for_or_must_do(source, tmp_path, stated):
    settings = default(source, tmp_path / "m", **stated)["settings"]
    assert (settings["consensus"], settings["chains"]) == (False, 1)
    assert set(stability(tmp_path / "m")) == {None}


def test_stated_sweeps_and_chains_give_a_stability_too(source, tmp_path):
    default(source, tmp_path / "formed", sweeps=100, chains=3)
    default(source, tmp_path / "raw", sweeps=1, chains=3)
    formed, raw = (np.mean(stability(tmp_path / name)) for name in ("formed", "raw"))
    assert 0 < raw < formed - 0.1 and 0.9 < formed <= 1


def test_a_consensus_is_refused_where_the_topics_have_another_start():
    with pytest.raises(UsageError, match="cannot go with"):
        TopicsSettings(input="a", output="b", consensus=True, init_model="c")


def test_a_large_corpus_is_sampled(tmp_path, monkeypatch):
    source, true = corpus(tmp_path, documents=1500)
    monkeypatch.setattr(sample, "DOCUMENTS", 300)
    sizes, real = [], ensemble.agreement

    def agreement(documents, *others):
        sizes.append(len(documents.ids))
        return real(documents, *others)

    monkeypatch.setattr(ensemble, "agreement", agreement)
    default(source, tmp_path / "m", engine="process")
    assert sizes == [pytest.approx(300, abs=60)]
    assert distances(tmp_path / "m", true).max() < 0.1


def test_no_held_out_token_reaches_the_consensus(source, agreed):
    plan = plan_for(np.ones((1, jobs.manifest(agreed)["model"]["terms"]), int), TOPICS)
    [file] = agreed.rglob("consensus.parquet")
    kept = steering.kept(Location.of(str(file)), plan, lambda: None)
    counted = sum(row["count"] for row in jobs.rows(agreed, "topic_terms"))
    assert kept.counts.sum() == pytest.approx(counted) != 300 * 12


def test_a_long_document_is_thinned_evenly():
    bags = sample.thinned(bags_of(np.array([[3000, 1000, 96], [5, 0, 1]])))
    assert bags.counts.tolist() == [750, 250, 24, 5, 1]


@pytest.mark.parametrize("count", [1, 3, 33, 70])
def test_lloyd_agrees_with_a_plain_one(count):
    random = np.random.default_rng(count)
    rows = random.random((400, 30)) * (random.random((400, 30)) < 0.3)
    weights, centres = random.integers(1, 9, 400), rows[:count].copy()
    fit = k_means.lloyd(k_means.Points.of(sparse.csr_array(rows), weights), centres.T.copy(), 3)
    for _ in range(3):
        nearest = ((rows[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        for cluster in set(nearest):
            own = nearest == cluster
            centres[cluster] = np.average(rows[own], axis=0, weights=weights[own])
    assert fit.nearest.tolist() == nearest.tolist()
    np.testing.assert_allclose(fit.centres.T, centres, atol=1e-6)


def test_a_checkpoint_from_before_this_test_of_levelling_goes_on(source, tmp_path, caplog):
    """Its trace is level by today's test, at a sweep whose snapshots it does not have."""
    settings = {"sweeps": 1000, "stop_when_level": True, "checkpoint_every": 230}
    with pytest.MonkeyPatch.context() as patch, stored_runs.interrupted_at("Saved a checkpoint"):
        patch.setattr("spark_lda.lda.training.plan.LEVEL_GAIN", 0)
        written = Progress.to_json
        patch.setattr(
            Progress,
            "to_json",
            lambda self: {n: v for n, v in written(self).items() if n != "tested_from"},
        )
        default(source, tmp_path / "m", **settings)
    caplog.set_level("INFO", "spark_lda")
    metrics = default(source, tmp_path / "m")["metrics"]
    assert "Going on from the checkpoint at sweep 230" in caplog.text
    assert metrics["level_from_sweep"] < 230 < metrics["sweeps"] < 1000


def test_sweeps_of_none_take_a_stored_run_as_it_is(source, tmp_path):
    first = default(source, tmp_path / "m", sweeps=30)
    assert default(source, tmp_path / "m", sweeps=None) == first


def test_generalize_stops_each_of_its_chains_by_itself(pairs, tmp_path):
    settings = spark_lda.GeneralizeSettings(input=pairs, output=tmp_path / "m", topics=5, chains=2)
    assert spark_lda.generalize(settings)["metrics"]["sweeps"] < 1000
    assert min(stability(tmp_path / "m")) > 0.9
