"""Substitutes from the corpus itself tell a second sense from a second subject."""

import itertools
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import spark_lda
from spark_lda import SenseModel, SensesSettings, TopicModel
from spark_lda.cli import main
from spark_lda.engines.process.engine import ProcessEngine
from spark_lda.storage.location import Location
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import slot_counts
from spark_lda.word_senses.induction.inducer import FinishedWords
from spark_lda.word_senses.word_space import WordSpace
from tests import jobs
from tests.word_senses.test_words import TOKENIZER

# Words of a kind have the same neighbours, whatever the subject.
KINDS = {
    "gas": ("oxygen helium argon neon", "pure liquid inhaled", "leaks burns expands"),
    "edge": ("bank shore coast ridge", "steep muddy grassy", "erodes slopes floods"),
    "firm": ("bank lender insurer broker", "solvent private greedy", "lends merges fails"),
}
SUBJECTS = {
    "medicine": "nurse blood lungs clinic patient fever ward doctor",
    "space": "rocket orbit launch capsule moon booster crew comet",
}


def documents():
    chance, rows = random.Random(0), []
    for (kind, slots), subject, _ in itertools.product(KINDS.items(), SUBJECTS, range(200)):
        noun, before, after = (chance.choice(words.split()) for words in slots)
        # Each meaning of "bank" keeps to one subject, and "oxygen" has both.
        if noun != "bank" or (kind == "edge") == (subject == "space"):
            left, right = (" ".join(chance.choices(SUBJECTS[subject].split(), k=7)) for _ in "lr")
            text = f"{left} the {before} {noun} {after} and {right}"
            rows.append({"id": len(rows), "text": text, "label": kind})
    return rows


def senses(source, output, **changes):
    settings = SensesSettings(input=source, output=output, targets="bank,oxygen", **changes)
    spark_lda.senses(settings)
    return jobs.rows(output, "senses", "target", "sense")


@pytest.fixture(autouse=True)
def small_corpora_suffice(monkeypatch):
    monkeypatch.setattr(slot_counts, "LEAST_TOKENS", 1000)


@pytest.fixture
def source(tmp_path):
    return jobs.write(tmp_path / "in.parquet", documents())


def test_a_homonym_has_two_senses_and_a_word_of_two_subjects_has_one(source, tmp_path, capsys):
    *banks, oxygen = senses(source, tmp_path / "m")
    assert sorted(sorted(row["substitutes"][:3]) for row in banks) == [
        ["broker", "insurer", "lender"],
        ["coast", "ridge", "shore"],
    ]
    assert [row["subjects"] for row in banks] == [[], []]
    assert set(oxygen["substitutes"][:3]) == {"helium", "argon", "neon"}
    for subject in SUBJECTS.values():
        assert sum(set(words) < set(subject.split()) for words in oxygen["subjects"]) == 1

    uses, rows = jobs.rows(tmp_path / "m", "occurrences", "id"), documents()
    assert len({(rows[use["id"]]["label"], use["target"], use["sense"]) for use in uses}) == 3
    tagged = SenseModel(tmp_path / "m").tag([row["text"] for row in rows])
    assert [use["sense"] for found in tagged for use in found] == [use["sense"] for use in uses]

    assert main(["query", *jobs.flags(model=tmp_path / "m", word="oxygen")]) == 0
    printed = capsys.readouterr().out
    assert (printed.count("  used like: "), printed.count("  subject: ")) == (1, 2)


def test_a_small_corpus_goes_by_contexts_alone(source, tmp_path, monkeypatch):
    monkeypatch.setattr(slot_counts, "LEAST_TOKENS", 10**6)
    found = senses(source, tmp_path / "m")
    assert Counter(row["target"] for row in found) == {"bank": 2, "oxygen": 2}
    assert not any(row["substitutes"] or row["subjects"] for row in found)


def test_neither_engine_nor_row_order_matters(engine, source, tmp_path):
    shuffled = random.Random(1).sample(documents(), len(documents()))
    for part in range(3):
        jobs.write(tmp_path / "parts" / f"{part}.parquet", shuffled[part::3])
    expected = senses(source, tmp_path / "one", engine="process")
    assert senses(tmp_path / "parts", tmp_path / "other") == expected


def crash(source, output, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(FinishedWords, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        senses(source, output)


def test_a_resumed_run_reads_its_space(source, tmp_path, monkeypatch):
    expected = senses(source, tmp_path / "whole")
    with monkeypatch.context() as patch:
        crash(source, tmp_path / "m", patch)
    monkeypatch.delattr(WordSpace, "of")
    assert senses(source, tmp_path / "m") == expected


def test_a_run_of_an_earlier_release_resumes_by_its_own_rule(source, tmp_path, monkeypatch):
    facts = ContextRule.facts
    with monkeypatch.context() as patch:
        patch.setattr(
            ContextRule,
            "facts",
            lambda rule: {n: v for n, v in facts(rule).items() if n != "learns_substitutes"},
        )
        crash(source, tmp_path / "m", patch)
    assert [row["target"] for row in senses(source, tmp_path / "m")].count("oxygen") == 2


@pytest.mark.parametrize("kind", ["standalone", "collaborative"])
def test_topics_split_only_the_homonym(kind):
    texts = [row["text"] for row in documents()]
    model = TopicModel.fit(texts, 2, senses=kind, sweeps=40, alternations=2, sense_sweeps=40)
    assert {"bank#0", "bank#1", "oxygen"} <= set(model.terms())


def test_a_large_corpus_is_sampled_and_its_vocabulary_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(slot_counts, "MOST_TOKENS", 5000)
    monkeypatch.setattr(slot_counts, "WORDS", 18)
    slots, counted = slot_counts._slots, []
    monkeypatch.setattr(slot_counts, "_slots", lambda *a: counted.append(slots(*a)) or counted[0])
    engine = ProcessEngine()
    rows = engine.of_tables([pa.Table.from_pylist(documents()).select(["id", "text"])])
    space = slot_counts.learned(engine, rows, TOKENIZER, Location.of(str(tmp_path / "space")))
    assert set(space.words.to_pylist()) == {"the", "and", *" ".join(SUBJECTS.values()).split()}
    # A text has 16 of those words, in two runs of eight: 26 pairs, which each fill two slots.
    assert counted[0].sum() == pytest.approx(5000 / 16 * 52, rel=0.15)
    assert np.array_equal(WordSpace.read(space.table()[::-1]).slot_vectors, space.slot_vectors)
