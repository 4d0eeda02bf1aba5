"""The Dirichlet priors: the joint likelihood under them, and their fixed-point updates."""

from typing import NamedTuple

import numpy as np

from spark_lda.limits import LARGEST_PRIOR, SMALLEST_PRIOR
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.statistics import Histogram, Statistics

ITERATIONS = 10


class Priors(NamedTuple):
    alpha: np.ndarray  # float64 (topics,); from ``Shard.priors``, as ``document_priors`` says
    beta: float
    directions: Directions | None = None  # where the documents have embeddings


def log_likelihood(
    statistics: Statistics,
    totals: np.ndarray,
    priors: Priors,
    vocabulary_size: int | np.ndarray,
    given: Histogram | None = None,
    given_totals: np.ndarray | int = 0,
) -> float:
    """log P(terms, topics | alpha, beta) per token, in nats.

    ``given`` and ``given_totals`` describe any part of n_wk and n_k that is a prior, and no tokens.
    With several languages, ``vocabulary_size`` has each one's, and the totals are end to end.
    """
    from scipy.special import gammaln  # Slow to import, and only training needs it.

    alpha, beta, _ = priors
    # log P(topics | alpha)
    lengths, documents = statistics.document_lengths
    keys, cells = statistics.document_counts
    cell_alpha = alpha[keys >> 32]
    total = (cells * (gammaln((keys & 0xFFFFFFFF) + cell_alpha) - gammaln(cell_alpha))).sum()
    total -= (documents * (gammaln(lengths + alpha.sum()) - gammaln(alpha.sum()))).sum()
    # log P(terms | topics, beta)
    counts, cells = statistics.term_counts
    total += (cells * (gammaln(counts + beta) - gammaln(beta))).sum()
    if given is not None:
        total -= (given.frequencies * (gammaln(given.values + beta) - gammaln(beta))).sum()
    smoothing = np.repeat(vocabulary_size, len(alpha)) * beta
    total -= (gammaln(totals + smoothing) - gammaln(given_totals + smoothing)).sum()
    return float(total / (totals - given_totals).sum())


def learn_priors(
    statistics: Statistics, totals: np.ndarray, priors: Priors, vocabulary_size: int | np.ndarray
) -> Priors:
    """Priors under which the present counts are likelier, by Minka's fixed-point iteration."""
    from scipy.special import digamma

    alpha, beta, _ = priors
    lengths, documents = statistics.document_lengths
    keys, document_cells = statistics.document_counts
    topics, document_counts = keys >> 32, keys & 0xFFFFFFFF
    term_counts, term_cells = statistics.term_counts
    for _ in range(ITERATIONS):
        gains = document_cells * (digamma(document_counts + alpha[topics]) - digamma(alpha)[topics])
        alpha_sum = alpha.sum()
        cost = (documents * (digamma(lengths + alpha_sum) - digamma(alpha_sum))).sum()
        alpha = _clip_and_round(alpha * np.bincount(topics, gains, len(alpha)) / cost)

        gain = (term_cells * (digamma(term_counts + beta) - digamma(beta))).sum()
        smoothing = np.reshape(vocabulary_size, (-1, 1)) * beta
        costs = digamma(totals.reshape(-1, len(alpha)) + smoothing) - digamma(smoothing)
        cost = (vocabulary_size * costs.sum(axis=1)).sum()
        beta = float(_clip_and_round(beta * gain / cost))
    return priors._replace(alpha=alpha, beta=beta)


def _clip_and_round(prior: np.ndarray) -> np.ndarray:
    # Rounding to float32 hides last-digit differences between maths libraries from the chain.
    return prior.clip(SMALLEST_PRIOR, LARGEST_PRIOR).astype(np.float32).astype(np.float64)
