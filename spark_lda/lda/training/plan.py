"""What a chain does at each sweep. Nothing here depends on the cluster or the clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_lda.corpus.shards import Documents
from spark_lda.lda.model.languages import TermLanguages
from spark_lda.lda.training.prior_counts import NO_COUNTS, PriorCounts
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import directions
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.statistics import Statistics
from spark_lda.sampling.primitives.random import stream_key

MEASURE_EVERY = 10  # sweeps between rows of the trace, and between updates of the priors
LEARN_FROM = 20  # priors fitted to the nearly random first sweeps would be far too large
LEVEL_ROWS = 4  # of the trace, at least, from which a gain is predicted
LEVEL_GAIN = 0.02  # bits a token; a chain has levelled off if twice the sweeps would gain less
_SLOWING = 0.7  # what a doubling of the sweeps gains, as a share of the mean of the last two
WARMEST = 3.0  # a larger first beta only delays the forming of topics
_EDGES = 2**13  # in the vocabulary, from which tasks' ranges are made

Edges = tuple[int, int]  # of a range of terms


class TraceRow(NamedTuple):
    sweep: int
    seconds: float
    log_likelihood: float
    cross_entropy: float | None
    leave_one_out: float | None = None  # Stored traces may lack it.


@dataclass(frozen=True)
class Schedule:
    """At which sweeps a chain synchronises, measures its likelihood and takes snapshots."""

    sweeps: int
    sync_every: int
    snapshots: int
    snapshot_every: int
    stops_when_level: bool = False
    warm_up: int = 0

    def next_sync(self, sweep: int) -> int:
        """The first sweep after this one at which the shards swap counts."""
        return min(self.sweeps, (sweep // self.sync_every + 1) * self.sync_every)

    def sync_before(self, sweep: int) -> int:
        """The last sync at or before ``sweep`` that every longer run shares."""
        return sweep - sweep % self.sync_every

    def measures(self, sweep: int) -> bool:
        """Whether every run that reaches this sync measures there."""
        first_of_ten = sweep % MEASURE_EVERY < self.sync_every
        return sweep % self.sync_every == 0 and (first_of_ten or sweep == self.sync_every)

    def snapshot_sweeps(self) -> frozenset[int]:
        """The last sweep, and syncs counted back from it: in the run's second half, once warm."""
        after = max(self.sweeps // 2, self.warm_up)
        earlier = range(self.sweeps - self.snapshot_every, after, -self.snapshot_every)
        syncs = map(self.sync_before, earlier[: self.snapshots - 1])
        return frozenset({self.sweeps, *(sweep for sweep in syncs if sweep > after)})

    def doubling_gain(self, trace: Sequence[TraceRow]) -> float | None:
        """The bits a token that twice the sweeps are expected to gain, if the trace can tell.

        The leave-one-out cost falls about in a line with the logarithm of the sweep, a little more
        slowly as time goes on. The line is fitted to the last two doublings. It leaves out the
        warm-up and half as long again, in which the priors settle.
        """
        after = max(trace[-1].sweep // 4, self.warm_up * 3 // 2, LEARN_FROM) if trace else 0
        rows = [row for row in trace if row.sweep > after and row.leave_one_out is not None]
        if len(rows) < LEVEL_ROWS:
            return None
        doublings = np.log2([row.sweep for row in rows])
        doublings -= doublings.mean()
        slope = (doublings * [row.leave_one_out for row in rows]).sum() / (doublings**2).sum()
        return round(max(0.0, -_SLOWING * float(slope)), 6)

    def level_sweep(self, trace: Sequence[TraceRow], first: int = 0) -> int | None:
        """The earliest sweep from ``first`` on with a ``doubling_gain`` under LEVEL_GAIN."""
        rows = [row for row in trace if self.measures(row.sweep)]
        for end, row in enumerate(rows, 1):
            gain = self.doubling_gain(rows[:end]) if row.sweep >= first else None
            if gain is not None and gain < LEVEL_GAIN:
                return row.sweep
        return None

    def cut(self, trace: Sequence[TraceRow], first: int) -> "Schedule":
        """The schedule to follow given the ``trace`` so far.

        With ``stops_when_level`` and a trace that is level at sweep ``first`` or later, that is a
        shorter one, which ends after its snapshots.
        """
        if self.stops_when_level and (level := self.level_sweep(trace, first)):
            end = level + self.snapshots * self.snapshot_every
            if (end := end + -end % self.sync_every) < self.sweeps:
                return replace(self, sweeps=end, stops_when_level=False)
        return self


@dataclass(frozen=True)
class Plan:
    """All that the tasks need to know of a run: its sizes, its seed and its schedule."""

    topics: int
    vocabulary_size: int
    shards: int
    seed: int
    held_out: float
    learn_priors: bool
    schedule: Schedule
    term_edges: np.ndarray  # from ``cut_vocabulary``
    first_sweep: int = 0  # after which the corpus's own start stands
    sampler: str = "exact"  # its name in ``samplers.SAMPLERS``
    first_beta: float = 0.0  # of the warm-up
    prior: PriorCounts = NO_COUNTS
    chain: int = 0  # among several, which hold out the same tokens
    slices: int = 1  # of the vocabulary, which are ``term_ranges``
    languages: TermLanguages | None = None  # where each has terms of its own
    has_links: bool = False  # Documents with one key are then linked.
    dimensions: int = 0  # of the documents' embeddings
    remembered: np.ndarray | float = 0  # what an earlier model adds to ``Directions.sums``

    @property
    def language_sizes(self) -> int | np.ndarray:
        """V, or each language's."""
        return self.languages.sizes if self.languages else self.vocabulary_size

    @property
    def is_multilingual(self) -> bool:
        return np.size(self.language_sizes) > 1

    def totals(self, table: Counts) -> np.ndarray:
        """A table's n_k, or each language's end to end."""
        if self.languages is None:
            return table.totals(self.topics)
        shape = (len(self.languages.codes), self.topics)
        return table.totals_by(self.languages.numbers, shape).ravel()

    def redirected(self, priors: Priors, statistics: Statistics) -> Priors:
        """With the directions that suit the documents' present topics, if they have vectors."""
        if not self.dimensions:
            return priors
        given = (statistics.vector_sums, self.topics, priors.directions, self.remembered)
        return priors._replace(directions=directions.learned(*given))

    def arranged(self, documents: Documents) -> tuple[Documents, Conditions | None]:
        """A shard's documents in the order that ``Conditions`` asks for, and those."""
        if not (self.languages or self.has_links or self.dimensions):
            return documents, None
        languages = np.zeros(len(documents.keys), np.int16)
        languages = self.languages.of_documents(documents.bags) if self.languages else languages
        order, links = np.argsort(languages, kind="stable"), None
        if self.has_links:
            links = np.unique(documents.keys, return_inverse=True)[1]
            lengths = np.bincount(links, np.diff(documents.bags.token_offsets()))
            order = np.lexsort((links, -lengths[links], languages))
            links = links[order]
        documents = documents.take(order) if (np.diff(order) < 0).any() else documents
        return documents, Conditions(languages[order], links, documents.vectors)

    @property
    def is_split(self) -> bool:
        return self.slices > 1

    @property
    def chain_seed(self) -> int:
        return int(stream_key(self.seed, "chain", self.chain)) if self.chain else self.seed

    def split(self, bags: Bags, keys: np.ndarray) -> tuple[Bags, Bags]:
        """The training tokens and the held-out tokens of the documents with these keys."""
        return bags.split(keys, self.held_out, stream_key(self.seed, "held out"))

    def warmed(self, sweep: int, priors: Priors) -> tuple[Priors, float | np.ndarray]:
        """The priors to sample with, where the model's are ``priors``; and V beta.

        In the warm-up, beta's logarithm falls as a square root: slowly at first, while topics form.
        V beta keeps its value. A larger one would hide n_k, and big topics would starve small ones.
        """
        beta, smoothing = priors.beta, self.language_sizes * priors.beta
        if sweep <= self.schedule.warm_up and beta < self.first_beta:
            left = math.sqrt(1 - (sweep - 1) / self.schedule.warm_up)
            # Rounding hides last-digit differences between maths libraries from the chain.
            beta = float(np.float32(beta * (self.first_beta / beta) ** left))
        return priors._replace(beta=beta), smoothing

    def term_ranges(self, parts: int) -> list[Edges]:
        """The vocabulary as ``parts`` ranges of about equal work. A multiple subdivides them."""
        edges = self.term_edges[np.arange(parts + 1) * (len(self.term_edges) - 1) // parts]
        return list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))


def first_beta(term_counts: np.ndarray, topics: int, beta: float) -> float:
    """Where a warm-up starts: above the mean n_wk, so that the start binds no term."""
    return max(2 * beta, min(WARMEST, 8 * int(term_counts.sum()) / len(term_counts) / topics))


def row_cells(term_counts: np.ndarray, topics: int) -> np.ndarray:
    """About the most cells of four bytes that each term's row takes, sparse or dense."""
    return np.where(7 * term_counts < topics, term_counts, topics) + 16


def cut_vocabulary(term_counts: np.ndarray, topics: int, slices: int = 1) -> np.ndarray:
    """Term numbers from 0 to V, between which the table of counts has about equally many cells.

    A split model's draws depend on them, so a change here changes how stored runs go on.
    """
    if slices > 1:  # Memory matters most there, and enough edges for each slice and thread.
        cells = np.cumsum(row_cells(term_counts, topics))
        wanted = np.arange(8 * _EDGES + 1) * cells[-1] // (8 * _EDGES)
    else:  # A term's topics grow about as the square root of its count.
        cells = np.cumsum(np.minimum(np.sqrt(term_counts), topics) + 1)
        wanted = np.linspace(0, cells[-1], _EDGES + 1)
    edges = np.searchsorted(cells, wanted, side="right").astype(np.int32)
    edges[-1] = len(term_counts)
    return edges
