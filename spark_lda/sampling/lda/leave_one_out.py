"""How well a state predicts a training token from all the others.

It rises and falls with the cost of held-out tokens, and needs none to be held out. It is lower
than that cost, because each token has had a say in the topics of the others.
"""

import numpy as np

from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.tokens import Tokens
from spark_lda.sampling.primitives.jit import kernel


def cost(
    tokens: Tokens,
    table: Counts,
    table_rows: np.ndarray,
    smoothed_totals: np.ndarray,
    priors: Priors,
    every: int,
) -> tuple[int, float]:
    """The number of tokens tried, which is one in ``every``, and the sum of their -log2 P(w | d).

    ``smoothed_totals`` is n_k + V beta. ``table`` and ``table_rows`` are as in ``Shard``.
    """
    chosen = np.arange(0, len(tokens.topics), every)
    documents = np.searchsorted(tokens.offsets, chosen, "right") - 1
    pairs = np.searchsorted(np.cumsum(tokens.copies, dtype=np.int32), chosen, "right")
    masses, scratch = np.empty(len(chosen)), np.empty((2, len(priors.alpha)))
    rows = table_rows[tokens.terms[pairs]]
    _weigh(tokens, table, priors, smoothed_totals, chosen, documents, rows, *scratch, masses)
    others = tokens.offsets[documents + 1] - tokens.offsets[documents] - 1
    return len(chosen), float(-np.log2(masses / (others + priors.alpha.sum())).sum())


@kernel
def _weigh(
    tokens: Tokens,
    table: Counts,
    priors: Priors,
    smoothed_totals: np.ndarray,
    chosen: np.ndarray,
    documents: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
) -> None:
    """For each chosen token, the sum over topics of the masses that the sampler would draw from.

    ``documents`` and ``rows`` are each one's, and ``counts`` and ``weights`` are scratch by topic.
    """
    for number, token in enumerate(chosen):
        document, own = documents[number], tokens.topics[token]
        if number == 0 or document != documents[number - 1]:
            for topic in range(len(counts)):
                counts[topic] = 0
            for other in range(tokens.offsets[document], tokens.offsets[document + 1]):
                counts[tokens.topics[other]] += 1
        mass = 0.0
        for topic in range(len(counts)):
            less = topic == own
            weight = (counts[topic] - less + priors.alpha[topic]) / (smoothed_totals[topic] - less)
            weights[topic] = weight
            mass += weight * priors.beta
        for cell in range(table.offsets[rows[number]], table.offsets[rows[number] + 1]):
            mass += (table.values[cell] - (table.topics[cell] == own)) * weights[table.topics[cell]]
        masses[number] = mass
