"""Links, languages and vectors in a shard."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln

from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import conditions, directions
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.directions import Affinities, Directions
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.rows import RowBuffer
from spark_lda.sampling.lda.shard import Shard

# Terms 0 and 1 are of one language, and 2 to 4 of another. The first link has two documents in one.
DOCUMENTS, LINKS = [[0], [1], [0], [2, 3], [4]], np.array([0, 0, 1, 0, 2])
TERM_LANGUAGES, SIZES = np.array([0, 0, 1, 1, 1], np.int16), np.array([2, 3])
ALPHA, BETA = np.array([0.3, 0.8]), 0.4


def units(rows):
    return directions.quantized(np.array(rows, float)).astype(np.int8)


def posterior(alphas):
    """Of the polylingual topic model, by listing every state. Each link has a row of alphas."""
    terms, owners = np.concatenate(DOCUMENTS), np.repeat(LINKS, list(map(len, DOCUMENTS)))
    logs = {}
    for state in itertools.product(range(2), repeat=len(terms)):
        by_link, by_term, totals = np.zeros((3, 2)), np.zeros((5, 2)), np.zeros((2, 2))
        for counts, rows in ((by_link, owners), (by_term, terms), (totals, TERM_LANGUAGES[terms])):
            np.add.at(counts, (rows, state), 1)
        logs[state] = gammaln(by_link + alphas).sum() + gammaln(by_term + BETA).sum()
        logs[state] -= gammaln(totals + SIZES[:, None] * BETA).sum()
    total = np.logaddexp.reduce(list(logs.values()))
    return {state: np.exp(value - total) for state, value in logs.items()}


@pytest.mark.parametrize("has_vectors", [False, True])
def test_the_chain_has_the_polylingual_posterior(has_vectors, monkeypatch):
    if has_vectors:  # Each document then has a part to itself.
        monkeypatch.setattr(conditions, "_CELLS_AT_ONCE", 2)
    terms = np.concatenate(DOCUMENTS).astype(np.int32)
    bags = Bags(np.cumsum([0, *map(len, DOCUMENTS)]), terms, np.ones_like(terms))
    by_link, own = units([[1, 0], [1, 1], [0, 1]]), Directions.of(np.eye(2), kappa=1.5)
    given = Conditions(np.array([0, 0, 0, 1, 1]), LINKS, by_link[LINKS] if has_vectors else None)
    shard, seen = Shard(0, bags, bags._replace(counts=0 * terms), 2, given), Counter()

    def sweeps():
        for sweep in range(12_000):
            yield sweep
            seen[tuple(shard.tokens.topics)] += 1

    table, priors = shard.counts(), Priors(ALPHA, BETA, own if has_vectors else None)
    totals = table.totals_by(TERM_LANGUAGES, (2, 2)).ravel()
    shard.sweep(table, np.arange(5), totals, priors, SIZES * BETA, 0, sweeps(), RowBuffer(2))
    exact = posterior(directions.document_priors(priors.directions, by_link, ALPHA))
    assert sum(abs(seen[state] / seen.total() - p) for state, p in exact.items()) / 2 < 0.04


def test_a_prior_follows_the_cosines_and_keeps_the_sum_of_alpha():
    random = np.random.default_rng(0)
    vectors, alpha = units(random.normal(size=(50, 12))), random.uniform(0.01, 0.1, 30)
    vectors[0] = 0
    own = Directions.of(random.normal(size=(30, 12)), kappa=20)
    rows = Affinities.of(own, vectors, alpha).rows()
    expected = alpha * np.exp(20.0 * vectors / directions.DOCUMENT_NORM @ own.units.T)
    expected *= alpha.sum() / expected.sum(axis=1, keepdims=True)
    assert rows.sum(axis=1) == pytest.approx(alpha.sum(), rel=1e-5)
    assert rows == pytest.approx(expected, abs=0.04 * alpha.sum())
    assert rows[0] == pytest.approx(alpha)


@pytest.mark.parametrize("kappa", [3, 12])
def test_kappa_is_learned(kappa):
    random = np.random.default_rng(0)
    vectors, alpha = units(random.normal(size=(20_000, 24))), np.ones(6)
    truth = Directions.of(np.eye(6, 24))
    scores = kappa * truth.cosines(vectors) + random.gumbel(size=(len(vectors), 6))
    tokens = (np.arange(len(vectors) + 1), scores.argmax(axis=1).astype(np.uint16))
    own = truth
    for _ in range(8):
        tally = directions.tally(vectors, *tokens, 6, Affinities.of(own, vectors, alpha))
        own = truth._replace(kappa=directions.learned(tally, 6, own).kappa)
    assert own.kappa == pytest.approx(kappa, rel=0.1)


def test_reducing_keeps_the_leading_components():
    random = np.random.default_rng(0)
    plain = random.normal(size=(500, 4)) @ random.normal(size=(4, 100))
    vectors = units(plain + 0.1 * random.normal(size=plain.shape))
    found, whole = directions.reduced(vectors, 8), vectors / directions.DOCUMENT_NORM
    assert found.shape == (500, 8)
    assert found @ found.T == pytest.approx(whole @ whole.T, abs=0.08)
