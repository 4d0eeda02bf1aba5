"""Outputs saved in each format version must open, whole, for ever. Never rewrite a released one."""

import hashlib
import json
import logging
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_lda
from spark_lda.cli import main
from spark_lda.ml import LDAModel
from tests import jobs, stored_runs

VERSIONS = sorted((jobs.ROOT / "tests/fixtures").glob("format-*"))
each_version = pytest.mark.parametrize("saved", VERSIONS, ids=lambda folder: folder.name)

RUNS = sorted(run for saved in VERSIONS for run in saved.glob("runs/*") if run.name != "inputs")
FINISHED = [run for run in RUNS if not run.suffix]
UNFINISHED = [run for run in RUNS if run.suffix]


def each(runs):
    return pytest.mark.parametrize("run", runs, ids=lambda run: f"{run.parents[1].name}-{run.name}")


def chains(runs):
    return [run for run in runs if (run.with_suffix("") / "trace").exists()]


def again(stored, **changes):
    """Run a stored run's job, with each setting in its manifest stated."""
    manifest = jobs.manifest(stored)
    settings = {
        name: value
        for name, value in manifest["settings"].items()
        if value not in (None, []) and name != "master" and not name.endswith("_column")
    }
    return stored_runs.run(manifest["command"], settings | changes)


@pytest.fixture
def output(run, tmp_path, monkeypatch, caplog):
    """A copy of the run, with the folder around it as the working one."""
    folder = jobs.copy(run.parent, tmp_path / "runs")
    monkeypatch.chdir(folder)
    caplog.set_level(logging.INFO, "spark_lda")
    return folder / run.name


def test_the_present_format_has_a_fixture(reference):
    assert VERSIONS[-1].name == f"format-{jobs.manifest(reference)['format_version']}"


@each_version
def test_saved_models_give_their_answers(saved):
    knowledge = spark_lda.KnowledgeModel(saved / "knowledge")
    found = knowledge.arguments("a person may drink X", 1, smoothing="interpolated")
    chance = {"format-1": 0.238154, "format-2": 0.271839, "format-3": 0.271809}[saved.name]
    assert found == [("water", pytest.approx(chance, abs=1e-6))]
    [[river], [money]] = spark_lda.SenseModel(saved / "senses").tag(["bank mud", "bank loan"])
    assert (river["sense"], money["sense"]) == (0, 1)
    both = spark_lda.TopicModel(saved / "sense-topics").infer(["bank mud", "bank loan"])
    assert [(row["tokens"], row["topic"]) for row in both] in ([(2, 0), (2, 1)], [(2, 1), (2, 0)])


@each_version
@pytest.mark.parametrize(
    ("name", "source", "sweeps"),
    [
        ("knowledge", "examples/pairs.tsv", 200),
        ("topics", "tests/fixtures/documents.jsonl", 50),
        ("sense-topics", "tests/fixtures/documents.jsonl", 60),
    ],
)
def test_a_saved_model_is_extended_from_an_input_that_has_moved(
    saved, name, source, sweeps, tmp_path, caplog
):
    output, before = jobs.copy(saved / name, tmp_path / "model"), trace(saved / name)
    with caplog.at_level(logging.INFO, "spark_lda"):
        again(output, input=jobs.ROOT / source, output=output, sweeps=sweeps)
    assert f"Going on from the checkpoint at sweep {before[-1]['sweep']}" in caplog.text
    assert ("Going on from 3 finished words" in caplog.text) == (name == "sense-topics")
    now, then = (jobs.manifest(model)["model"] for model in (output, saved / name))
    assert bool(now.get("hides_numbers")) == bool(then.get("hides_numbers"))
    assert trace(output)[: len(before)] == before


def test_a_saved_edit_keeps_its_names_and_its_dropped_topic():
    model = spark_lda.TopicModel(VERSIONS[2] / "edited")
    names = [row["name"] for row in model.infer(list(stored_runs.texts(6, seed=1)))]
    assert (names.count("First"), names.count(None), len(set(names))) == (1, 1, 5)


def test_a_saved_joint_model_gives_its_answers():
    model = spark_lda.KnowledgeModel(VERSIONS[1] / "joint")
    assert model.triple_probability("goat", "eat", "hay") == pytest.approx(0.273678, abs=1e-6)
    assert model.probability("eat:obj", "hay") == pytest.approx(0.384525, abs=1e-6)


@each_version
def test_a_saved_ml_model_is_loaded(spark, saved):
    topics = LDAModel.load(str(saved / "ml")).describeTopics(2).collect()
    assert sorted(sorted(row.terms) for row in topics) == [["cash", "loan"], ["fish", "mud"]]


@each_version
def test_a_version_has_finished_and_unfinished_runs(saved):
    assert {run.suffix for run in RUNS if saved in run.parents} == {"", ".unfinished"}


@each(FINISHED)
def test_a_finished_run_opens(run, tmp_path):
    page = spark_lda.report(spark_lda.ReportSettings(model=run, output=tmp_path / "report.html"))
    assert page["bytes"]
    if (run / "topics").exists():
        model, rows = spark_lda.TopicModel(run), jobs.rows(run, "topic_terms")
        for topic in range(len(model.topics())):
            stored = {row["term"]: row["probability"] for row in rows if row["topic"] == topic}
            assert dict(model.top_terms(topic, len(stored))) == pytest.approx(stored)
    if (run / "senses").exists():
        stored = [row for row in jobs.rows(run, "senses", "sense") if row["target"] == "pool"]
        assert spark_lda.SenseModel(run).senses("pool") == stored


@each(FINISHED)
def test_a_rerun_finds_its_work_done(run, output, caplog):
    def times():
        return {name: (output / name).stat().st_mtime_ns for name in jobs.files(output)}

    before = times()
    assert again(run) == jobs.manifest(run)
    assert (jobs.files(output), times()) == (jobs.files(run), before)
    assert "already holds this result" in caplog.text


@each(FINISHED)
def test_a_rerun_need_state_only_its_paths(run, output):
    manifest = jobs.manifest(run)
    paths = {name: manifest["settings"].get(name) for name in ("input", "output", "model")}
    stated = {name: path for name, path in paths.items() if path}
    assert stored_runs.run(manifest["command"], stated) == manifest


@each([VERSIONS[0] / "runs/topics", VERSIONS[0] / "runs/pairs", VERSIONS[1] / "runs/topics-frozen"])
def test_the_command_sums_up_a_stored_result(run, output, capsys):
    manifest = jobs.manifest(run)
    paths = jobs.flags(input=manifest["settings"]["input"], output=output)
    assert main([manifest["command"], *paths]) == 0
    assert ", ".join(manifest["model"]["largest_topics"][0]["top_terms"]) in capsys.readouterr().out


def trace(output):
    """Each row's values, less those that were not measured."""
    rows = jobs.rows(output, "trace", "sweep")
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def progress(run):
    """What each checkpoint had done. Format 1 kept some of that in ``done.json``."""
    states = [json.loads(path.read_text())["progress"] for path in run.rglob("state.json")]
    return states + [json.loads(path.read_text()) for path in run.rglob("done.json")]


def stored_trace(run):
    """That of the furthest checkpoint. Its times show that no sweep was done again."""
    states = [state for state in progress(run) if "trace" in state]
    names = ("sweep", "seconds", "log_likelihood", "cross_entropy", "leave_one_out")
    rows = max(states, key=lambda state: state["sweep"])["trace"]
    return [{n: v for n, v in zip(names, row, strict=False) if v is not None} for row in rows]


def fit_lost(run, output):
    """How far the first new log-likelihood is below the last stored one, in nats a token.

    It is measured within two sweeps of the checkpoint, so a fresh start is still far behind.
    """
    before, after = stored_trace(run), trace(output)
    assert after[: len(before)] == before
    return before[-1]["log_likelihood"] - after[len(before)]["log_likelihood"]


def documents_moved(run, output):
    """The share whose likeliest topic is not the one that the stored, finished run gave them."""
    tables = (
        jobs.rows(folder, "document_topics", "id") for folder in (run.with_suffix(""), output)
    )
    return np.mean([old["topic"] != new["topic"] for old, new in zip(*tables, strict=True)])


def assert_carried_on(run, output):
    assert fit_lost(run, output) < 0.1
    assert documents_moved(run, output) < 0.15


@each(chains(FINISHED))
def test_a_finished_run_is_extended_from_where_it_stood(run, output):
    sweeps = jobs.manifest(run)["settings"]["sweeps"] + 2
    assert again(run, sweeps=sweeps)["metrics"]["sweeps"] == sweeps
    assert_carried_on(run, output)


@each(chains(UNFINISHED))
def test_an_unfinished_run_is_resumed_from_where_it_stood(run, output):
    with pytest.raises(spark_lda.UsageError, match="unfinished"):
        spark_lda.TopicModel(output)
    again(run.with_suffix(""), output=output)
    assert_carried_on(run, output)


@each([run for run in UNFINISHED if run.stem == "senses"])
def test_an_unfinished_run_of_senses_keeps_its_finished_words(run, output, caplog):
    [done] = [state["targets"] for state in progress(run) if "targets" in state]
    assert again(run.with_suffix(""), output=output)["metrics"]["targets"] > len(done)
    assert f"Going on from {len(done)} finished words" in caplog.text
    old, new = (
        [row for row in jobs.rows(folder, "occurrences", "id", "position") if row["target"] in done]
        for folder in (run.with_suffix(""), output)
    )
    assert [{name: row[name] for name in old[0]} for row in new] == old


def scramble(output):
    """Shuffle each format-1 checkpoint's topics among its tokens, and make the checksums agree."""
    random = np.random.default_rng(0)
    for path in output.rglob("state.json"):
        saved = json.loads(path.read_text())
        for sweep, sizes in saved["files"].items():
            for name in sizes:
                table = pq.read_table(file := path.parent / f"topics/sweep={sweep}" / name)
                rows = table.select(["shard", "part", "data", "crc"])
                changed = rows.to_pylist()
                for row in changed:
                    row["data"] = random.permutation(np.frombuffer(row["data"], "<u2")).tobytes()
                    row["crc"] = zlib.crc32(row["data"])
                pq.write_table(pa.Table.from_pylist(changed, rows.schema), file)
                sizes[name] = file.stat().st_size
        state = json.dumps({name: saved[name] for name in ("progress", "files")}, sort_keys=True)
        path.write_text(json.dumps(saved | {"sha256": hashlib.sha256(state.encode()).hexdigest()}))


@each([VERSIONS[0] / "runs/pairs-sharded.unfinished"])
def test_scrambled_topics_would_be_noticed(run, output):
    scramble(output)
    again(run.with_suffix(""), output=output)
    assert fit_lost(run, output) > 0.4
    assert documents_moved(run, output) > 0.4
