"""How far each topic's mean share differs between two groups of documents, with an interval."""

from typing import NamedTuple

import numpy as np

from spark_lda.lda.model.doubt import Doubt
from spark_lda.lda.model.groups import Grouping
from spark_lda.lda.model.shares import LEAST_DOCUMENTS, Parts


class Differences(NamedTuple):
    """The second group's mean less the first's, by topic. NaN stands for too few documents."""

    documents: np.ndarray  # (2,)
    means: np.ndarray  # (2, topics)
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, parts: Parts, pair: Grouping, topics: int, doubt: Doubt | None) -> "Differences":
        """The interval is Welch's, at 95%.

        With ``doubt`` it also spans that of the unshrunk difference, to which the topics' own
        variance is added.
        """
        from scipy.special import stdtrit

        documents, sums = np.zeros(2, np.int64), np.zeros((2, 2, 2 if doubt else 1, topics))
        for rows, stored in parts:
            numbers = pair.numbers(rows).fill_null(-1).to_numpy()
            for group in range(2):
                mixes = stored[numbers == group].astype(np.float64)
                views = np.stack([mixes, mixes @ doubt.unshrinking.T] if doubt else [mixes])
                documents[group] += len(mixes)
                sums[:, group] += views.sum(axis=1), (views**2).sum(axis=1)
        sizes = np.where(documents > 0, documents, np.nan)[:, None, None]
        means, squares = sums / sizes  # (groups, views, topics)
        if documents.min() < LEAST_DOCUMENTS:
            return cls(documents, means[:, 0], *np.full((2, topics), np.nan))
        errors, centres = (squares - means**2).clip(1e-18) / (sizes - 1), means[1] - means[0]
        variances = errors.sum(axis=0)
        freedom = variances**2 / (errors**2 / (sizes - 1)).sum(axis=0)
        if doubt:
            variances[1] += doubt.variances(centres[0])
        reach = stdtrit(freedom, 0.975) * np.sqrt(variances)
        bounds = (centres - reach).min(axis=0), (centres + reach).max(axis=0)
        return cls(documents, means[:, 0], *np.clip(bounds, -1, 1))
