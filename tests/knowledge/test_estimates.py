import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_lda import UsageError
from spark_lda.knowledge import sentences
from spark_lda.knowledge.estimates import Discounts, Seen, constrained

WHOLES = st.lists(st.integers(1, 4), min_size=5, max_size=5)


@given(WHOLES, WHOLES, st.integers(0, 5))
def test_the_constrained_mix_is_the_papers_definition_ties_included(mix, weights, k):
    theta, prior = np.array(mix) / sum(mix), np.array(weights) / sum(weights)
    top = [z for z in range(5) if sum(theta > theta[z]) <= k - 1]
    left, others = 1 - theta[top].sum(), sum(prior[z] for z in range(5) if z not in top)
    expected = [theta[z] if z in top else left * prior[z] / others for z in range(5)]
    np.testing.assert_allclose(constrained(theta, prior, k), expected, atol=1e-12)


def test_empty_classes_lose_no_mass_and_too_large_a_k_is_refused():
    assert constrained(np.array([0.7, 0.3]), np.array([1.0, 0.0]), 1).tolist() == [0.7, 0.3]
    with pytest.raises(UsageError, match="has 2 classes"):
        constrained(np.ones(2), np.ones(2), 3)


@given(st.lists(st.integers(0, 6), min_size=4, max_size=4), st.floats(0, 1))
def test_smoothed_probabilities_sum_to_one(counts, own):
    seen = Seen.of(np.array(counts), np.zeros(4, int))
    topics, continuations = np.array([0.1, 0.2, 0.3, 0.4]), np.array([0.7, 0.1, 0.1, 0.1])
    chances = Discounts(0.6, 1.1, 2.5, own).smooth(seen, topics, continuations)
    assert chances.sum() == pytest.approx(1)
    assert chances.min() > 0


def test_kneser_ney_by_hand():
    discounts = Discounts.kneser_ney(np.array([100, 50, 20, 10]))
    assert discounts[:3] == pytest.approx((0.5, 1.4, 2.0))
    seen = Seen.of(np.array([5, 1, 0]), np.zeros(3, int))
    chances = discounts.smooth(seen, np.zeros(3), np.array([0.2, 0.2, 0.6]))
    assert chances == pytest.approx([(3 + 0.5) / 6, (0.5 + 0.5) / 6, 1.5 / 6])


def test_the_fitted_weight_is_the_share_that_the_counts_explain():
    # Three observations that only the counts foresee, and one that only the topics do.
    seen = Seen.of(np.array([5, 0]), np.zeros(2, int)).take([0, 0, 0, 1])
    fitted = Discounts(0.5, 1, 1).fitted(seen, np.array([0, 0, 0, 0.1]), np.zeros(4))
    assert fitted == (0.5, 1, 1, 0.75)


def test_leaving_one_out_equals_counting_again():
    counts = np.array([1, 2, 3, 4, 0])
    for pair in range(4):
        fewer = Seen.of(counts - (np.arange(5) == pair), np.zeros(5, int)).take([pair])
        left = Seen.of(counts, np.zeros(5, int)).take([pair]).without_one()
        assert [part.tolist() for part in left] == [part.tolist() for part in fewer]


@pytest.mark.parametrize(
    ("relation", "opening"),
    [
        ("a person may eat X", "If a person eats something, it is"),
        ("X may have a coast", "If something has a coast, it is"),
        ("X may be cooked", "If something is cooked, it is"),
        ("a person may carry something to X", "If a person carries something to X, X is"),
        ("a cat may watch X", "If a cat watches something, it is"),
        ("X was born in paris", 'In "X was born in paris", X is'),
        ("eat:obj", 'The object of "eat" is'),
        ("r1", 'The argument of "r1" is'),
    ],
)
def test_a_generalisation_reads_as_a_sentence(relation, opening):
    typical = [["tea"], ["bread", "soup"], ["rock"], ["sand"]]
    found = sentences.generalization(relation, np.array([0.2, 0.7, 0.05, 0.05]), typical, 3)
    ending = 'probably like bread/soup (70%), "tea" (20%), or something else (10%).'
    assert found["sentence"] == f"{opening} {ending}"
