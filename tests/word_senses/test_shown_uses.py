"""A language model sees a sample of a word's uses. A stand-in for one counts what it is shown."""

import contextlib

import pytest

import spark_lda
from spark_lda import InferSettings, SenseModel, SensesSettings, TopicModel
from spark_lda.pretrained.hub import Reference
from spark_lda.word_senses import language_model
from spark_lda.word_senses.language_model import Proposal
from tests import jobs
from tests.word_senses.test_job import FIELDS, documents

ROWS = list(documents(900))
PROPOSED = {"river": ["coast", "ridge", "slope"], "money": ["lender", "broker", "insurer"]}
OPTIONS = {"context_model": "stand-in", "context_model_uses": 90, "engine": "process"}


class StandIn:
    reference = Reference("stand-in", "1")

    def __init__(self):
        self.seen = set()

    def substitutes(self, passages):
        self.seen.update(passages)
        is_river = (passage.after.split()[1] in FIELDS["river"] for passage in passages)
        return [Proposal(PROPOSED["river" if own else "money"], True) for own in is_river]


@pytest.fixture
def model(monkeypatch):
    model = StandIn()
    monkeypatch.setattr(language_model, "load", lambda _: model)
    monkeypatch.setattr("spark_lda.pretrained.running.on_one_core", contextlib.nullcontext)
    return model


def fit(tmp_path, rows=ROWS, **changes):
    source, output = jobs.write(tmp_path / "in.parquet", rows), tmp_path / "m"
    spark_lda.senses(
        SensesSettings(input=source, output=output, targets="bank", **OPTIONS | changes)
    )
    return jobs.rows(output, "occurrences", "id")


@pytest.mark.parametrize("max_contexts", [5000, 100])
def test_the_senses_of_a_sample_reach_every_use(model, tmp_path, max_contexts):
    uses = fit(tmp_path, max_contexts=max_contexts)
    assert 65 < len(model.seen) < 115
    assert [use["sense"] for use in uses] == [row["label"] == "money" for row in ROWS]
    found = [set(sense["top_words"]) for sense in SenseModel(tmp_path / "m").senses("bank")]
    assert found == list(map(set, PROPOSED.values()))


def test_later_tagging_shows_the_model_the_same_uses(model, tmp_path):
    uses, seen = fit(tmp_path), set(model.seen)
    few = jobs.write(tmp_path / "few.parquet", ROWS[:60])
    spark_lda.infer(InferSettings(input=few, output=tmp_path / "new", model=tmp_path / "m"))
    assert jobs.rows(tmp_path / "new", "occurrences", "id") == uses[:60]
    tagged = SenseModel(tmp_path / "m").tag([row["text"] for row in ROWS[:60]])
    assert [{"id": n, **use} for n, [use] in enumerate(tagged)] == uses[:60]
    assert model.seen == seen


@pytest.mark.parametrize(
    "changes", [{"context_model_uses": 0}, {"context": "none", "neighbours": 0}]
)
def test_it_sees_all_if_asked_or_if_there_is_no_context(model, tmp_path, changes):
    fit(tmp_path, **changes)
    assert len(model.seen) == len(ROWS)


def test_a_word_whose_uses_were_all_passed_over_goes_by_its_contexts(model, tmp_path):
    rows = [ROWS[number % 2] | {"id": number} for number in range(400)]
    uses = fit(tmp_path, rows, context_model_uses=1)
    assert not model.seen
    assert uses[0]["sense"] != uses[1]["sense"]
    assert all(sense["top_words"] for sense in SenseModel(tmp_path / "m").senses("bank"))


def test_a_collaborative_chain_goes_on_from_its_sample(model):
    settings = {"senses": "collaborative", "sweeps": 40, "alternations": 2, "min_target_count": 900}
    topics = TopicModel.fit([row["text"] for row in ROWS], 2, **settings, **OPTIONS)
    assert {"bank#0", "bank#1"} <= set(topics.terms())
    assert len(model.seen) < 115
