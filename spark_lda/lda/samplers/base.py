"""What an exchange, and the checks before a run, may ask of a sampler."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from spark_lda import limits
from spark_lda.engines.base import Layout
from spark_lda.lda.samplers.threads import Threads
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.shard import Shard
from spark_lda.sampling.lda.statistics import Statistics

CELL = 6  # bytes in a table of counts
_TOKENS_LEFT_OUT = 2**15  # of the whole corpus, at most, for the leave-one-out cost


class Change(NamedTuple):
    """What a sweep did: n_wk gains ``new`` and loses ``old``, which have the same terms."""

    new: Counts
    old: Counts
    moved: np.ndarray  # what n_k gains

    @classmethod
    def by(cls, difference: Counts, moved: np.ndarray) -> "Change":
        return cls(difference, Counts.allocate(difference.terms, 0), moved)


class Sampler(ABC):
    """Samples the shards of one task, on its threads.

    ``table`` is always the global n_wk, and ``totals`` the global n_k. Every table that one sampler
    is given must have the same terms, and among them all the terms of its shards.
    """

    _ONE_SHARD: ClassVar[int]  # tokens; see ``default_shards``

    def __init__(self, shards: Sequence[Shard], plan: Plan, threads: int) -> None:
        self.shards, self._plan, self.threads = shards, plan, Threads(plan, threads)
        self._table_rows: dict[int, np.ndarray] = {}

    def close(self) -> None:
        self.threads.close()

    @classmethod
    def default_shards(cls, tokens: int) -> int:
        """A power of two that doubles for every four times the tokens."""
        doublings = max(0, math.floor(math.log(tokens / cls._ONE_SHARD, 4)))
        return int(min(limits.SHARDS, 2**doublings))

    @staticmethod
    @abstractmethod
    def working_bytes(plan: Plan, layout: Layout, term_counts: np.ndarray, tokens: int) -> int:
        """About what a task with so many ``tokens`` needs beside them. It may refuse the model."""

    @abstractmethod
    def counts(self, prior: Counts | None = None) -> Counts:
        """The shards' own n_wk. Before ``sweep_alone``, give the ``prior`` counts to add to it."""

    @abstractmethod
    def sweep(self, table: Counts, totals: np.ndarray, priors: Priors, sweeps: range) -> Change:
        """Resample every token once for each number in ``sweeps``."""

    @abstractmethod
    def sweep_alone(
        self, table: Counts, totals: np.ndarray, priors: Priors, sweeps: range
    ) -> tuple[Counts, np.ndarray]:
        """As ``sweep``, where this task has every shard. Returns the new table and totals."""

    def measure(self, table: Counts, totals: np.ndarray, priors: Priors) -> Statistics:
        """The statistics of these shards' documents."""
        return self.tallies(priors)._replace(costs=self._costs(table, totals, priors))

    def tallies(self, priors: Priors) -> Statistics:
        """Those statistics of the documents that need no table."""
        total, step = Statistics.none(), 4 * self.threads.count  # Each grows with the topics.
        for first in range(0, len(self.shards), step):
            shards = self.shards[first : first + step]
            some = self.threads.map(lambda shard: shard.tallies(priors), shards)
            total = Statistics.merge([total, *some])
        return total

    def _costs(self, table: Counts, totals: np.ndarray, priors: Priors) -> np.ndarray:
        def costs(shard: Shard) -> np.ndarray:
            return self._shard_costs(shard, table, self._rows(shard, table), totals, priors)

        return sum(self.threads.map(costs, self.shards), np.zeros((2, 2), np.int64))

    def _shard_costs(
        self, shard: Shard, table: Counts, rows: np.ndarray, totals: np.ndarray, priors: Priors
    ) -> np.ndarray:
        every = 1 + (int(totals.sum()) - self._plan.prior.tokens) // _TOKENS_LEFT_OUT
        return shard.costs(table, rows, totals, priors, self._plan.language_sizes, every)

    def _rows(self, shard: Shard, table: Counts) -> np.ndarray:
        if shard.number not in self._table_rows:
            self._table_rows[shard.number] = np.searchsorted(table.terms, shard.terms)
        return self._table_rows[shard.number]


def most_cells(plan: Plan, term_counts: np.ndarray) -> int:
    """Of n_wk that are not zero, which a random start comes near."""
    return int(np.minimum(term_counts, plan.topics).sum())
