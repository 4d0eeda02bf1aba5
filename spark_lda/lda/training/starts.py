"""Tokens' first topics, where they do not start at random."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spark_lda.batches import Batches, from_bytes
from spark_lda.corpus import shards
from spark_lda.engines.base import Dataset, Shared
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags

# The first topic of each token, given some documents and any vectors of theirs.
Start = Callable[[Bags, np.ndarray | None], np.ndarray]


def folded_in(fold_in: Shared[FoldIn]) -> Start:
    return lambda bags, vectors: fold_in.value.token_topics(bags, vectors)


def started(rows: Dataset, plan: Plan, start: Start) -> Dataset:
    """Rows of ``shards.SCHEMA`` with their ``starts``, in which no held-out token has a say."""
    return rows.map(partial(_started, plan, start), shards.SCHEMA)


def _started(plan: Plan, start: Start, batches: Batches) -> Batches:
    for batch in batches:
        for shard, cell in zip(batch["shard"].to_pylist(), batch["data"], strict=True):
            documents = shards.assemble([from_bytes(cell.as_buffer())])
            training, _ = plan.split(documents.bags, documents.keys)
            topics = np.zeros(documents.bags.counts.sum(), np.uint16)
            topics[documents.bags.tokens_of(training)] = start(
                training.without_zeros(), documents.vectors
            )
            yield documents._replace(starts=topics).row(shard)
