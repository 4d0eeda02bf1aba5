"""Senses from a small real language model. ``make test-context`` runs these."""

import itertools
import logging
import sys

import pytest

import spark_lda
from spark_lda import InferSettings, SenseModel, SensesSettings, TopicModel, UsageError
from spark_lda.engines.checkpoints import CheckpointStore
from spark_lda.pretrained import passes
from spark_lda.word_senses import language_model
from tests import jobs

pytestmark = pytest.mark.context

MODEL = "distilbert/distilbert-base-uncased"
WHO = ("The boy", "My aunt", "A visitor", "The old farmer", "Her neighbour", "The teacher")
SPORT = ("swung the wooden bat at the ball", "gripped the bat and hit a home run")
ANIMAL = ("saw a bat flying out of the cave", "found a small furry bat asleep in the tree")
TEXTS = [
    f"{who} {did} {when}."
    for did, who, when in itertools.product(SPORT + ANIMAL, WHO, ("today", "again"))
]
OPTIONS = {"targets": "bat", "context_model": MODEL, "context": "none", "neighbours": 0}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    rows = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]
    return jobs.write(tmp_path_factory.mktemp("bats") / "in.parquet", rows)


@pytest.fixture(scope="module")
def induced(source):
    spark_lda.senses(SensesSettings(input=source, output=source.with_name("m"), **OPTIONS))
    return source.with_name("m")


def test_senses_are_named_by_words_that_could_replace_them(induced):
    senses = [use["sense"] for use in jobs.rows(induced, "occurrences", "id")]
    assert not set(senses[:24]) & set(senses[24:])
    model = SenseModel(induced)
    words = [set(model.senses("bat")[sense]["top_words"]) for sense in (senses[0], senses[-1])]
    assert words[0] & {"stick", "club", "racket", "game", "team"}
    assert words[1] & {"bird", "rat", "owl", "cat", "mouse"}
    assert len(model.manifest["model"]["context_model"][1]) == 40


def test_each_engine_and_infer_give_the_same_senses(engine, source, induced, tmp_path):
    expected = jobs.rows(induced, "occurrences", "id")
    spark_lda.senses(SensesSettings(input=source, output=tmp_path / "m", **OPTIONS))
    assert jobs.rows(tmp_path / "m", "occurrences", "id") == expected
    spark_lda.infer(InferSettings(input=source, output=tmp_path / "new", model=induced))
    tagged = jobs.rows(tmp_path / "new", "occurrences", "id")
    assert [use["sense"] for use in tagged] == [use["sense"] for use in expected]
    assert {"id": 30, **SenseModel(induced).tag(["No target.", TEXTS[30]])[1][0]} == tagged[30]


def test_a_model_loads_with_the_home_of_a_yarn_container(tmp_path):
    code = f"from spark_lda.word_senses.language_model import *; load(Reference({MODEL!r}))"
    # Not even root can make that folder.
    homeless = ["env", "-uHF_HOME", "-uHF_HUB_CACHE", "-uXDG_CACHE_HOME", "HOME=/proc/home"]
    own = {"TMPDIR": tmp_path, "SPARK_LDA_CACHE": ""}
    jobs.run(*homeless, sys.executable, "-c", code, log=tmp_path / "log", **own)
    assert list(tmp_path.glob("spark-lda-*/hub/*/snapshots/*/model.safetensors"))


def test_substitutes_survive_a_crash(source, induced, tmp_path, monkeypatch, caplog):
    write, written = CheckpointStore.save, []

    def crashing_once(store, rows, folder, progress):
        written.append(folder.name)
        if len(written) == 2:
            raise KeyboardInterrupt
        return write(store, rows, folder, progress)

    monkeypatch.setattr(passes, "CHECKPOINT_ROWS", 1)
    monkeypatch.setattr(CheckpointStore, "save", crashing_once)
    with pytest.raises(KeyboardInterrupt):
        spark_lda.senses(SensesSettings(input=source, output=tmp_path, **OPTIONS))
    monkeypatch.setattr(passes, "CHECKPOINT_ROWS", 1000)
    with caplog.at_level(logging.INFO, "spark_lda"):
        spark_lda.senses(SensesSettings(input=source, output=tmp_path))
    assert (written.count("0"), "will take about" in caplog.text) == (1, True)
    assert jobs.rows(tmp_path, "occurrences", "id") == jobs.rows(induced, "occurrences", "id")


@pytest.mark.parametrize("senses", ["standalone", "collaborative"])
def test_topics_over_such_senses(senses):
    settings = {"senses": senses, "sweeps": 40, "alternations": 1, "min_target_count": 40}
    model = TopicModel.fit(TEXTS, 2, context_model=MODEL, **settings)
    assert {"bat#0", "bat#1"} <= set(model.terms())
    assert model.infer(["A wooden bat."])[0]["tokens"] == 2


def test_a_folder_serves_and_is_checked(tmp_path):
    import transformers

    config = transformers.DistilBertConfig(dim=16, n_heads=2, n_layers=1, hidden_dim=16)
    for name in ("one", "other"):
        transformers.DistilBertForMaskedLM(config).save_pretrained(tmp_path / name)
        transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(tmp_path / name)
    SenseModel.fit(TEXTS, targets="bat", context_model=tmp_path / "one").save(tmp_path / "m")
    moved = str((tmp_path / "one").rename(tmp_path / "moved"))
    assert SenseModel(tmp_path / "m", context_model=moved).tag(["a bat"])[0][0]["target"] == "bat"
    with pytest.raises(UsageError, match="is not the masked language model"):
        SenseModel(tmp_path / "m", context_model=str(tmp_path / "other")).tag(["a bat"])
    with pytest.raises(UsageError, match="Name a masked language model"):
        language_model.load(language_model.Reference(str(tmp_path / "m")))
