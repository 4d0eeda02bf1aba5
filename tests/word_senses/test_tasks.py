"""Sense jobs on tasks with several cores, and on a cluster that grows. No result may change."""

import contextlib
import logging
import threading
from types import SimpleNamespace

import pytest

from spark_lda.engines.checkpoints import CheckpointStore
from spark_lda.engines.process.dataset import ProcessDataset
from spark_lda.engines.process.engine import ProcessEngine
from spark_lda.job import starting
from spark_lda.pretrained import passes, running
from spark_lda.pretrained.hub import Reference
from spark_lda.word_senses import language_model, substitutes, word_model
from spark_lda.word_senses.induction import inducer
from spark_lda.word_senses.language_model import Proposal
from tests import jobs
from tests.word_senses.test_job import FIELDS, documents, senses

WORDS = [*FIELDS["river"], *FIELDS["money"]]
OPTIONS = {"targets": ",".join(WORDS), "context_model": "made-up", "sweeps": 10}


@pytest.fixture(scope="module")
def model():
    """A language model that proposes the words around a use."""

    def around(passages):
        return [Proposal((own.before + own.after).split(), True) for own in passages]

    made_up = SimpleNamespace(reference=Reference("made-up", "1"), substitutes=around)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language_model, "load", lambda reference: made_up)
        patch.setattr(running, "on_one_core", contextlib.nullcontext)
        yield made_up


@pytest.fixture(scope="module")
def check(model, tmp_path_factory):
    """A function that runs the job, and compares it with one that ran before any patch."""
    source = jobs.write(tmp_path_factory.mktemp("words") / "in.parquet", list(documents()))

    def run():
        senses(source, output := tmp_path_factory.mktemp("senses"), **OPTIONS)
        uses = jobs.rows(output, "occurrences", "id", "position")
        return uses, jobs.rows(output, "sense_models", "target")

    def check():
        assert run() == expected

    expected = run()
    return check


@pytest.fixture
def engine(monkeypatch):
    """That of the test's jobs, with one core."""
    engine = ProcessEngine()
    engine.cores = 1
    monkeypatch.setattr(starting, "ProcessEngine", lambda reason: engine)
    return engine


def only_in_fours(function):
    """Its first four calls in the threads of tasks end only if they are made at once."""
    together, turns = threading.Barrier(4, timeout=60), threading.Semaphore(4)

    def waiting(*arguments):
        if threading.current_thread() is not threading.main_thread() and turns.acquire(False):
            together.wait()
            waiting.has_met = True
        return function(*arguments)

    return waiting


def test_a_task_with_four_cores_runs_four_threads(check, model, engine, monkeypatch):
    engine.task_cores = 4
    monkeypatch.setattr(model, "substitutes", only_in_fours(model.substitutes))
    monkeypatch.setattr(word_model, "fit", only_in_fours(word_model.fit))
    check()
    assert model.substitutes.has_met
    assert word_model.fit.has_met


@pytest.fixture
def tasks(engine, monkeypatch):
    """The tasks of each checkpoint. The cluster grows to a core for each, up to 8."""
    place, save, placed, found = ProcessDataset.place, CheckpointStore.save, [], []

    def counted(rows, column, tasks, order_by=None):
        placed.append((column, tasks))
        return place(rows, column, tasks, order_by)

    def growing(*arguments):
        found.append(placed[-1])
        engine.cores = min(8, max(engine.cores, placed[-1][1]))
        return save(*arguments)

    monkeypatch.setattr(ProcessDataset, "place", counted)
    monkeypatch.setattr(CheckpointStore, "save", growing)
    return lambda wanted: [count for column, count in found if column == wanted]


def test_substitutes_keep_ahead_of_a_growing_cluster(check, engine, tasks, monkeypatch, caplog):
    monkeypatch.setattr(passes, "CHECKPOINT_ROWS", 100)
    monkeypatch.setattr(substitutes, "USE_SECONDS", 0.025)
    engine.cores_for = lambda seconds: max(2, round(seconds * 0.8))
    with caplog.at_level(logging.INFO, "spark_lda"):
        check()
    assert tasks("bucket") == [2, 4, 8, 16]  # for 100, 200, 400 and 800 of the 1,500 uses
    assert "on 1 cores, or less as the cluster grows" in caplog.text


def test_fitting_keeps_ahead_of_a_growing_cluster(check, tasks, monkeypatch):
    monkeypatch.setattr(inducer, "GROUP_USES", 60)  # one word
    monkeypatch.setattr(inducer, "CHECKPOINT_GROUPS", 2)
    check()
    assert tasks("word_group") == [1, 2, 4, 9]  # of the 16 words
