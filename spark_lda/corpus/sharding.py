"""Which shard each document goes to: a rule of the data alone."""

import heapq
import math

import numpy as np

from spark_lda import limits

BUCKETS = 4 * limits.SHARDS  # a document's bucket is the low bits of its id's hash


def buckets(keys: np.ndarray) -> np.ndarray:
    """The bucket of each hash of an id."""
    return (keys & np.uint64(BUCKETS - 1)).astype(np.int32)


def default_shards(tokens: int, sampler: str) -> int:
    """A power of two that doubles for every four times the tokens.

    Under the exact sampler every shard pays for the rows of its terms in each sweep, so there are
    few: 2 from 0.8M tokens, 4 from 3.2M, 128 from 3.3 billion. Frozen shards share their rows, so
    there are enough for many cores: 16 from 0.5M tokens, 32 from 2M, 128 from 33M.
    """
    unit = 2_000 if sampler == "frozen" else 200_000
    return int(min(limits.SHARDS, 2 ** max(0, math.floor(math.log(tokens / unit, 4)))))


def balance(weights: np.ndarray, bins: int) -> np.ndarray:
    """A bin for each item: the heaviest first, each to the lightest bin so far."""
    chosen = np.zeros(len(weights), np.int32)
    loads = [(0, number) for number in range(bins)]
    for item in np.argsort(-weights, kind="stable"):
        load, chosen[item] = loads[0]
        heapq.heapreplace(loads, (load + int(weights[item]), int(chosen[item])))
    return chosen
