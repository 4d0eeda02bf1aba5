"""Kinds of targets, examples, key files, groups, novel uses, and senses that earn their place."""

import random

import numpy as np
import pyarrow as pa
import pytest

import spark_lda
from spark_lda import QuerySettings, SenseModel, SensesSettings, TopicModel
from spark_lda.cli import main
from spark_lda.evaluation.clusters import b_cubed
from spark_lda.word_senses.induction import quotes
from tests import jobs
from tests.knowledge.test_extraction import conllu
from tests.word_senses.test_job import FIELDS, documents

TEXTS = [
    "Apple sells phones. She ate an apple pie, and APPLE shares fell.",
    "He ran home. Running water runs cold. They went north.",
    "A hot dog stand. The soup was hot. Dog owners send e-mail.",
]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"targets": "Apple"}, {"apple": ["Apple", "apple", "APPLE"]}),
        ({"targets": "Apple,apple", "keep_case": True}, {"Apple": ["Apple"], "apple": ["apple"]}),
        (
            {"targets": "run,go", "lemmatize": "english"},
            {"run": ["ran", "Running", "runs"], "go": ["went"]},
        ),
        (
            {"targets": "Hot dog,hot,e-mail,was"},
            {"hot dog": ["hot dog"], "hot": ["hot", "hot"], "e-mail": ["e-mail"], "was": ["was"]},
        ),
    ],
)
def test_targets_by_case_lemma_and_phrase(settings, expected):
    model, found = SenseModel.fit(TEXTS, sweeps=2, **settings), {}
    for text, uses in zip(TEXTS, model.tag(TEXTS), strict=True):
        for use in uses:
            found.setdefault(use["target"], []).append(text[use["position"] :][: use["length"]])
    assert found == expected
    assert {t: sum(s["count"] for s in model.senses(t)) for t in model.targets()} == {
        target: len(own) for target, own in expected.items()
    }


def test_targets_by_part_of_speech(tmp_path):
    verb = conllu("goat/NOUN/2/nsubj run/VERB/0/root").replace("\trun\trun", "\tran\trun")
    noun = conllu("long/ADJ/2/amod run/NOUN/0/root")
    source = jobs.put(tmp_path / "in.conllu", f"{verb}\n{noun}\n{noun}\n")
    stated = {"targets": "run_VERB,run.n,run", "stop_words": "en"}
    manifest = spark_lda.senses(SensesSettings(input=source, output=tmp_path / "m", **stated))
    assert not [own for own in manifest["input"]["warnings"] if "does nothing" in own]
    found = [
        (r["target"], r["id"]) for r in jobs.rows(tmp_path / "m", "occurrences", "target", "id")
    ]
    assert found == [("run", n) for n in "123"] + [("run.n", "2"), ("run.n", "3"), ("run.v", "1")]
    assert SenseModel(tmp_path / "m").senses("run.n")[0]["examples"] == ["long run"]


def test_a_quote_is_the_whole_sentence():
    text = "It rained.\nDr. Lee saw  the bank burst, e.g. at noon! Then more."
    parts = quotes.around({"text": text}, text.index("bank"), 4)
    assert parts == ("Dr. Lee saw the ", "bank", " burst, e.g. at noon!")
    cut = quotes.around({"text": "word " * 200}, 500, 4)
    assert (cut[0][0], cut[2][-1], quotes.is_whole("".join(cut))) == ("…", "…", False)


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    output, data = tmp_path_factory.mktemp("grouped"), pa.Table.from_pylist(list(documents(300)))
    data = data.set_column(
        1, "text", [[f"{t}. Once more, again." for t in data["text"].to_pylist()]]
    )
    spark_lda.senses(
        SensesSettings(output=output, targets="bank,again", keep_columns="label"), data=data
    )
    return output


def test_examples_are_marked_and_a_concordance_lines_up(grouped, capsys):
    for sense in SenseModel(grouped).senses("bank"):
        spans = zip(sense["examples"], sense["example_spans"], strict=True)
        assert [text[start:end] for text, (start, end) in spans] == ["Bank"] * 3
        assert not any("Once" in text for text in sense["examples"])
    assert main(["query", *jobs.flags(model=grouped, word="bank", sense=1, top=7)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(set(lines)) == 7
    assert all(set(line.split()) & set(FIELDS["money"]) for line in lines)
    assert len(SenseModel(grouped).concordance("again", 0)) == 1


def test_distributions_and_key_files(grouped):
    uses = [use for use in jobs.rows(grouped, "occurrences", "id") if use["target"] == "bank"]
    for use in uses:
        assert sum(use["distribution"]) == pytest.approx(1)
        assert use["distribution"][use["sense"]] == pytest.approx(use["probability"])
    name = f"bank 0.{uses[0]['position']} bank.1"
    assert name in spark_lda.query(QuerySettings(model=grouped, key="best"))["key"]
    graded = f"{name}/{uses[0]['probability']:.4f} bank.0/{uses[0]['distribution'][0]:.4f}"
    assert graded in SenseModel(grouped).key(graded=True)


def test_senses_by_group(grouped):
    model = SenseModel(grouped)
    shares = {(row["sense"], row["group"]): row["share"] for row in model.shares("bank", "label")}
    assert shares == {(0, "money"): 0, (0, "river"): 1, (1, "money"): 1, (1, "river"): 0}
    question = QuerySettings(model=grouped, by="label", between="river,money", top=9)
    rows = {row["target"]: row for row in spark_lda.query(question)["differences"]}
    assert rows["bank"]["difference"] == pytest.approx(1, abs=0.01)
    assert [rows["bank"][name] for name in ("uses", "rising_sense", "shares")] == [
        [200, 100],
        1,
        [0, 1],
    ]


def test_a_use_that_fits_no_sense_is_flagged(grouped):
    model = SenseModel(grouped)
    usual = [f"{row['text']}. Once more, again." for row in documents(200, seed=5)]
    assert np.mean([uses[0]["is_novel"] for uses in model.tag(usual)]) < 0.12
    assert model.tag(["Pilots bank steeply over the runway."])[0][0]["is_novel"]


def subjects(shared):
    """Two subjects. Of each text's twelve words, ``shared`` are common to both."""
    chance, common = random.Random(0), [f"both{n}" for n in range(20)]
    return [
        " ".join(["zorb", *chance.sample(common, shared), *chance.sample(field, 12 - shared)])
        for field in [[f"{name}{n}" for n in range(20)] for name in ("ore", "sea")] * 150
    ]


@pytest.mark.parametrize(("shared", "senses"), [(0, [2, 2]), (9, [2, 1])])
def test_a_split_must_earn_its_place(shared, senses):
    settings = {"targets": "zorb", "window": 12, "neighbours": 0, "epsilon": 0.7}
    models = (
        SenseModel.fit(subjects(shared), granularity=g, **settings) for g in ("none", "coarse")
    )
    assert [len(model.senses("zorb")) for model in models] == senses


def test_only_a_word_with_several_senses_is_split_in_topics():
    texts = [row["text"] for row in documents()]
    model = TopicModel.fit(texts, 2, senses="standalone", sweeps=20, min_target_count=30)
    terms = set(model.terms())
    assert {"bank#0", "bank#1", "loan", "mud"} <= terms
    assert model.infer(["mud bank loan"])[0]["unknown_tokens"] == 0


def test_b_cubed():
    # Precision is (2 * 2/3 + 1/3 + 1) / 4, and recall (2 + 2 * 1/2) / 4.
    assert b_cubed(np.array([[2, 0], [1, 1]])) == pytest.approx(2 / (3 / 2 + 4 / 3))
