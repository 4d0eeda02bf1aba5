"""Doubt about the topics, from a sample of the documents' mixes in several states of the chain."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda.lda.model import document_topics, dropped
from spark_lda.storage.saved import Saved

TABLE = "mix_draws"
# A document's rows are together. ``weight`` is its tokens plus the sum of alpha.
SCHEMA = pa.schema(
    {
        "draw": pa.int32(),
        "weight": pa.float32(),
        "topic": pa.int32(),
        "distribution": pa.list_(pa.float32()),
    }
)
DRAWS, MOST_TOPICS = 10, 300
_DOCUMENTS_A_TOPIC = 2  # at least, in the sample
_RIDGE = 0.01  # of the mean variance of a topic's share


def table(draws: np.ndarray, weights: np.ndarray, topics: pa.Array) -> pa.Table:
    """From mixes as (documents, draws, topics), and each document's weight and main topic."""
    owners, numbers = np.indices(draws.shape[:2], np.int32).reshape(2, -1)
    mixes = document_topics.lists(draws.reshape(-1, draws.shape[2]).astype(np.float32))
    columns = [numbers, weights.astype(np.float32)[owners], topics.take(owners), mixes]
    return pa.table(columns, schema=SCHEMA)


class Doubt(NamedTuple):
    """Linear maps of a difference between two groups' mean mixes.

    Let C be the covariance of the documents' estimated mixes, and W the mean of their posterior
    covariances. An estimate is shrunk towards a prior that knows nothing of the groups, so a true
    difference d shows as C (C + W)^-1 d. ``unshrinking`` is the inverse of that.

    Each of the ``moves`` is the regression of one state's departures on the estimated mixes. It
    keeps what moves many documents together, which is the topics, and so does not average out.
    """

    unshrinking: np.ndarray  # (topics, topics)
    moves: np.ndarray  # (draws, topics, topics)

    @classmethod
    def read(cls, saved: Saved, topics: int) -> "Doubt | None":
        """None where the output has too few draws."""
        if not (saved.has(TABLE) and saved.row_count(TABLE)):
            return None
        rows = saved.table(TABLE)
        count = int(rows["draw"].to_numpy().max()) + 1
        has_topic = np.asarray(rows["topic"].is_valid()).reshape(-1, count).all(axis=1)
        rows = rows.filter(np.repeat(has_topic, count))
        if count < 2 or len(rows) < count * _DOCUMENTS_A_TOPIC * topics:
            return None
        mixes, weights = document_topics.normalized(rows["distribution"], topics), rows["weight"]
        left = 1 - rows[dropped.SHARE].to_numpy() if dropped.SHARE in rows.column_names else 1
        # Given its tokens' topics, a mix is still a draw from a Dirichlet.
        scaled = mixes / (weights.to_numpy() * left + 1)[:, None] / len(mixes)
        within = np.diag(scaled.sum(axis=0)) - scaled.T @ mixes
        draws = mixes.reshape(-1, count, topics).transpose(1, 0, 2)
        departures = (draws - (means := draws.mean(axis=0))) * np.sqrt(count / (count - 1))
        within += (flat := departures.reshape(-1, topics)).T @ flat / len(flat)
        between = (centred := means - means.mean(axis=0)).T @ centred / len(means)
        ridge = _RIDGE * np.trace(between) / topics + 1e-12
        inverse = np.linalg.inv(between + ridge * np.eye(topics))
        moves = departures.transpose(0, 2, 1) @ (centred @ inverse) / len(means)
        return cls(np.eye(topics) + within @ inverse, moves)

    def variances(self, difference: np.ndarray) -> np.ndarray:
        """What the topics add to the variance of each part of the unshrunk ``difference``."""
        return np.asarray(((self.moves @ difference @ self.unshrinking.T) ** 2).mean(axis=0))
