"""The sampler's states against the posterior, enumerated from the model's definition."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln

from spark_lda.sampling import gibbs
from spark_lda.sampling.counts import Counts
from spark_lda.sampling.random import stream_key
from spark_lda.sampling.rows import RowBuffer

DOCUMENTS = np.array([0, 0, 0, 0, 1, 2])
TERMS = np.array([0, 0, 0, 1, 1, 2])  # The first pair is there three times.
BETA = 0.4
ALWAYS_SPARSE, NEVER_SPARSE = 0, 10**6


def counted(rows, state, shape):
    counts = np.zeros(shape, np.int64)
    np.add.at(counts, (rows, list(state)), 1)
    return counts


def posterior(live, alpha, others):
    """P(state) over the ``live`` topics, given other shards' counts by term and topic."""
    states = list(itertools.product(live, repeat=len(TERMS)))
    logs = []
    for state in states:
        by_term = others + counted(TERMS, state, others.shape)
        logs.append(
            gammaln(counted(DOCUMENTS, state, (3, len(alpha))) + alpha).sum()
            + gammaln(by_term + BETA).sum()
            - gammaln(by_term.sum(axis=0) + len(others) * BETA).sum()
        )
    chances = np.exp(np.array(logs) - max(logs))
    return dict(zip(states, chances / chances.sum(), strict=True))


def visits(live, alpha, others, sparse_cost, slack, sweeps):
    topics = np.full(len(TERMS), live[0], np.uint16)
    terms = np.append(TERMS, [0] * gibbs.LOOK_AHEAD).astype(np.int32)
    tokens = gibbs.Tokens(np.array([0, 4, 5, 6]), terms, topics)
    cells = others + counted(TERMS, topics, others.shape)
    rows, columns = np.nonzero(cells)
    table = Counts(
        np.arange(len(cells), dtype=np.int32),
        np.searchsorted(rows, np.arange(len(cells) + 1)),
        columns.astype(np.uint16),
        cells[rows, columns].astype(np.int32),
    )
    working = RowBuffer(len(alpha), sparse_cost).load(table, np.arange(3), np.bincount(TERMS))
    totals, seen = cells.sum(axis=0), Counter()
    for sweep in range(sweeps):
        gibbs.sweep(tokens, working, totals, alpha, BETA, len(cells), stream_key(sweep), slack)
        seen[tuple(topics.tolist())] += 1 / sweeps
    return seen


def alone():
    return (0, 1), np.array([0.7, 0.3]), np.zeros((3, 2), np.int64)


def among_many(topics, live):
    """Rows of several blocks, and totals large enough to have floors above zero."""
    alpha = np.full(topics, 1e-6)
    alpha[list(live)] = 0.6, 0.9
    others = np.random.default_rng(0).integers(0, 3, (4, topics))
    others[1, live[0]] = others[2, live[1]] = 0
    others[3] = 20 + np.arange(topics) % 7
    return live, alpha, others


@pytest.mark.parametrize("sparse_cost", [NEVER_SPARSE, ALWAYS_SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("case", "slack"),
    [(alone(), 2**-8), (among_many(20, (3, 19)), 2**-8), (among_many(70, (5, 69)), 0.1)],
    ids=["2 topics", "20 topics", "70 topics"],
)
def test_states_follow_the_posterior(case, slack, sparse_cost):
    exact, seen = posterior(*case), visits(*case, sparse_cost, slack, sweeps=60_000)
    distance = sum(abs(exact.get(state, 0) - seen[state]) for state in {*exact, *seen}) / 2
    assert distance < 0.025  # Sampling noise alone gives about 0.013.
