"""The probability of terms under mixes of topics, and of topics given terms.

It stands apart from ``TopicTerms`` so that reading a model loads no compiler.
"""

import numpy as np

from spark_lda.arrays import largest, within
from spark_lda.errors import RunError
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.sampling.lda.mixtures import add_counts, add_likeliest

AVGPR_RANKS = 20


def probabilities(
    model: TopicTerms, terms: np.ndarray, mixes: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each i, the sum over k of P(``terms[i]`` | k) * ``mixes[rows[i], k]``."""
    if not (within(terms, model.shape[0]) and within(rows, len(mixes))):
        raise RunError("A table names a term that the model lacks. Run the model's job again.")
    if model.languages:
        result, own = np.zeros(len(terms)), model.languages.numbers[terms]
        for language in np.unique(own).tolist():
            some = own == language
            result[some] = probabilities(
                model.in_language(language), terms[some], mixes, rows[some]
            )
        return result
    scaled, entries = mixes * model.scales, (terms.astype(np.int64), rows.astype(np.int64))
    result = model.beta * scaled.sum(axis=1)[rows]
    for topics, table in model.parts(by_term=True):
        cells = (table.indptr.astype(np.int64), table.indices, table.data)
        add_counts(*cells, *entries, np.ascontiguousarray(scaled[:, topics]), result)
    return np.asarray(result)


def avgpr(model: TopicTerms, mean_mix: np.ndarray) -> list[float]:
    """For N from 1: a term's mean P(topic | term) over its N likeliest topics, averaged over terms.

    P(topic | term) is in proportion to P(term | topic) times ``mean_mix``, P(topic).
    """
    terms, topics = model.shape
    weights, sums = model.scales * mean_mix, np.zeros(min(topics, AVGPR_RANKS))
    heaviest, scratch = largest(weights, len(sums)), (np.full(topics, -1), np.empty(len(sums)))
    for table in model.row_blocks():
        cells = (table.indptr.astype(np.int64), table.indices, table.data)
        scratch[0][:] = -1
        add_likeliest(*cells, model.beta, weights, weights.sum(), heaviest, *scratch, sums)
    return list((np.cumsum(sums) / np.arange(1, len(sums) + 1) / terms).tolist())
