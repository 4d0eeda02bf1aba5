"""Contexts and one word's model, with no Spark."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.evaluation import clusters
from spark_lda.settings.senses import InductionSettings
from spark_lda.word_senses import word_model
from spark_lda.word_senses.contexts import ROLES, ContextRule, TokenizedTexts
from spark_lda.word_senses.induction.fitting import best_examples
from spark_lda.word_senses.word_model import Contexts, HdpParameters

PARAMETERS = HdpParameters.of(InductionSettings(), seed=0, sweeps=100)
TOKENIZER = Tokenizer(("the", "of"))


def planted(senses, uses=400, length=12):
    """Each sense has 30 words of its own, and a fifth of every context is common to all."""
    random, truth = np.random.default_rng(senses), np.arange(uses) % senses
    own = np.where(random.random((uses, length)) < 0.8, 1 + truth[:, None], 0)
    codes = (30 * own + random.integers(30, size=own.shape)).ravel()
    return Contexts(np.arange(uses + 1) * length, codes, np.full(uses, -1, np.int32)), truth


@pytest.mark.parametrize("senses", [1, 2, 5])
@pytest.mark.parametrize(("cap", "start"), [(8, 1), (15, 8), (40, 1), (127, 30)])
def test_planted_senses_are_recovered(senses, cap, start):
    contexts, truth = planted(senses)
    model = word_model.fit("w", contexts, replace(PARAMETERS, max_senses=cap, start_senses=start))
    assert (model.sense_count, model.capped) == (senses, False)
    assert metrics.adjusted_rand_score(truth, model.tag(contexts)[0]) > 0.98


def test_reaching_the_cap_is_reported():
    model = word_model.fit("w", planted(5)[0], replace(PARAMETERS, max_senses=3))
    assert (model.sense_count, model.capped) == (3, True)


def test_an_empty_or_unknown_context_gets_the_heaviest_sense():
    model = word_model.fit("w", planted(2)[0], PARAMETERS)
    found, chances, *_ = model.tag(
        Contexts(np.array([0, 0, 2]), np.array([-9, 999]), np.full(2, -1))
    )
    assert found.tolist() == [model.state.weights.argmax()] * 2
    weights = model.state.weights[: model.sense_count]
    assert chances == pytest.approx(weights.max() / weights.sum())


@pytest.mark.parametrize(
    "change",
    [
        {"gamma": 50},
        {"kappa": 5},
        {"epsilon": 0.01},
        {"base_vocabulary": 10**4},
        {"gamma_prior": "1,0.001", "kappa_prior": (0.01, 0.028)},
    ],
    ids=str,
)
def test_each_option_changes_the_model(change):
    contexts, _ = planted(3, uses=60)
    usual = word_model.fit("w", contexts, PARAMETERS).tag(contexts)[1]
    changed = word_model.fit(
        "w", contexts, HdpParameters.of(InductionSettings(**change), 0, 100)
    ).tag(contexts)[1]
    assert np.isfinite(changed).all()
    assert (usual != changed).any()


def contexts_of(table, target, *rule):
    tokenized = TokenizedTexts(pa.table(table), ContextRule(TOKENIZER, *rule))
    uses = tokenized.uses(pa.array([target]))
    offsets, codes, _ = tokenized.contexts(uses)
    names = [f"{tokenized.words.dictionary[c // ROLES]}{c % ROLES or ''}" for c in codes]
    return uses.positions.tolist(), [" ".join(own) for own in np.split(names, offsets[1:-1])]


def test_contexts_are_windows_or_sentences_within_one_text():
    texts = {"text": ["Émus  walk. Near the Bank of\nrivers, 12 fish swim", "bank loans"]}
    assert contexts_of(texts, "bank", "window", 2, 0) == (
        [21, 0],
        ["walk near rivers fish", "loans"],
    )
    assert contexts_of(texts, "bank", "sentence", 2, 1)[1] == [
        "near rivers fish swim the2 of3",
        "loans loans3",
    ]
    marked = {"target": ["t"], "text": ["the hot dogs bark"], "start": [4], "end": [11]}
    assert contexts_of(marked, "t", "window", 5, 1) == ([4], ["bark hot1 the2 bark3"])
    assert contexts_of({"tokens": [["the", "B", "b"]]}, "B", "window", 5, 0) == ([1], ["the b"])


@given(st.lists(st.text("ab É\u0301İ\n\t.,😀猫", max_size=20), min_size=1, max_size=4))
def test_positions_are_code_points_of_the_original_and_agree_with_splitting(texts):
    found, split = TOKENIZER.locate(pa.table({"text": texts})), TOKENIZER.split(pa.array(texts))
    places = zip(found.texts, found.positions, found.lengths, strict=True)
    originals = pa.array(
        [texts[text][at : at + length] for text, at, length in places], pa.string()
    )
    assert TOKENIZER.spelt(originals) == found.dictionary.take(found.terms)
    content = found.terms[found.is_content[found.terms]]
    assert found.dictionary.take(content) == split.dictionary.take(split.terms)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=30))
def test_scores_equal_scikit_learns(items):
    gold, found = np.array(items).T
    scores = clusters.sense_scores(metrics.cluster.contingency_matrix(gold, found)[None])
    systems = {"result": found, "one_sense": 0 * found, "sense_per_use": np.arange(len(gold))}
    for name, tags in systems.items():
        assert scores[name]["v_measure"] == pytest.approx(
            metrics.v_measure_score(gold, tags), abs=1e-9
        )
        assert scores[name]["adjusted_rand"] == pytest.approx(
            metrics.adjusted_rand_score(gold, tags)
        )
        (_, extra), (missed, both) = metrics.pair_confusion_matrix(gold, tags)
        expected = 2 * both / (2 * both + extra + missed) if both + extra + missed else 1
        assert scores[name]["paired_f"] == pytest.approx(expected)


def test_accuracy_maps_senses_by_the_other_folds():
    by_fold = np.array([[[3, 0, 0], [0, 2, 1]], [[2, 0, 0], [1, 1, 0]]])
    assert (
        clusters.accuracy(by_fold) == (5 + 3) / 10
    )  # The third sense is unseen, and gets class 0.


def test_document_scores_by_hand():
    scores = clusters.document_scores(np.array([[4, 2], [0, 2]]))
    assert scores["f_measure"] == pytest.approx(6 / 8 * 0.8 + 2 / 8 * 2 / 3)
    assert scores["f_measure_by_cluster"] == pytest.approx((0.8 + 2 / 3) / 2)
    assert scores["purity"] == 0.75


def test_with_three_levels_a_uses_topic_decides_where_its_context_does_not():
    contexts, truth = planted(2)
    contexts = contexts._replace(topics=(2 * truth).astype(np.int32))
    parameters = replace(PARAMETERS, topics=3, sweeps=40)
    first = word_model.fit("w", contexts, parameters)
    model = word_model.fit("w", contexts, replace(parameters, sweeps=2, alternation=1), first.state)
    found = model.tag(contexts)[0]
    assert metrics.adjusted_rand_score(truth, found) > 0.98
    empty = Contexts(np.zeros(3, np.int64), np.zeros(0, np.int64), np.array([0, 2]))
    assert model.tag(empty)[0].tolist() == found[:2].tolist()


def test_examples_come_from_different_documents_where_they_can():
    chances = np.array([0.6, 1.0, 0.9, 0.8, 0.7])
    assert best_examples(chances, np.array([5, 7, 7, 7, 9])).tolist() == [1, 4, 0, 2, 3]
    assert best_examples(chances, np.array([7, 7, 7, 7, 9])).tolist()[:3] == [1, 4, 2]
    assert best_examples(chances[:0], np.array([])).tolist() == []
