"""The resident exchange for a split model, of which each task keeps only its own share.

Every slice of the vocabulary has a range of terms for each task, which *owns* their rows. For each
slice in turn, a task fetches the rows from their owners, samples its tokens, and sends each owner
their new counts. The owner sums those into the rows for the next sweep.

The next slice's rows travel while this one is sampled, and its counts while the next one is. So a
task seldom waits, unless it is a whole slice ahead of another.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from spark_lda.batches import release_memory
from spark_lda.engines.base import AllToAll, swap
from spark_lda.lda.exchange.syncing import bundle, merged, unbundle
from spark_lda.lda.samplers.split import Slice, SplitSampler
from spark_lda.lda.training.plan import Edges, Plan
from spark_lda.sampling.lda import changes, packed_rows
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.packed_rows import Packed
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.rows import Rows
from spark_lda.sampling.lda.statistics import Histogram, Statistics

_LARGE_SLICE = 2**22  # bytes


class _Alone:
    """The ``AllToAll`` of a task that is the only one."""

    rank, size, bytes_sent = 0, 1, 0

    def __init__(self) -> None:
        self._messages: deque[np.ndarray] = deque()

    def send(self, peer: int, message: np.ndarray) -> None:
        self._messages.append(message)

    def receive(self, peer: int) -> np.ndarray:
        return self._messages.popleft()


class SplitResident:
    """An ``Exchange`` inside a task. ``peers`` is None where that is the only task."""

    def __init__(self, sampler: SplitSampler, plan: Plan, peers: AllToAll | None = None) -> None:
        self._sampler, self._plan, self._peers = sampler, plan, peers or _Alone()
        # A task's range has a piece for each thread. These are by slice, and then by task.
        threads, tasks = sampler.threads.count, self._peers.size
        pieces = iter(plan.term_ranges(plan.slices * tasks * threads))
        self._pieces = [
            [list(islice(pieces, threads)) for _ in range(tasks)] for _ in range(plan.slices)
        ]
        # Each task starts with another owner, so that they do not all call the same one at once.
        self._owners = [(self._peers.rank + step + 1) % tasks for step in range(tasks)]
        # Its rows, as the messages that it sends
        self.owned = [np.empty(0, np.uint8)] * plan.slices
        self._recount(sampler.slices(), lambda: False)

    def sweep(self, sweeps: range, priors: Priors, is_due: Callable[[], bool]) -> bool:
        [sweep] = sweeps

        def sampled() -> Iterator[Slice]:
            for number, tokens in enumerate(self._sampler.slices()):
                self._sampler.sweep_slice(tokens, self._fetch(number), self.totals, priors, sweep)
                yield tokens

        return self._recount(sampled(), is_due)

    def measure(self, priors: Priors) -> Statistics:
        costs, histograms = np.zeros((2, 2), np.int64), []
        for number, tokens in enumerate(self._sampler.slices()):
            table = packed_rows.counts_of(self._fetch(number), tokens.edges[0])
            costs += self._sampler.slice_costs(tokens, table, self.totals, priors)
            own = self._pieces[number][self._peers.rank]
            histograms.append(Histogram.of(table.between(own[0][0], own[-1][1]).trimmed().values))
        tallies = self._sampler.tallies(priors)
        return merged(
            self._peers, tallies._replace(term_counts=Histogram.merge(histograms), costs=costs)
        )

    def _fetch(self, number: int) -> Rows:
        """The rows of a slice. Call it for each in order, as it also sends for the next."""
        for ahead in range(number + 1 if number else 0, min(number + 2, self._plan.slices)):
            for peer in self._owners:
                self._peers.send(peer, self.owned[ahead])
        if len(self.owned[number]) * self._peers.size > _LARGE_SLICE:
            release_memory()  # The threads that carry messages would each keep a slice's worth.
        parts = []
        for owner in range(self._peers.size):
            arrays = unbundle(self._peers.receive(owner), np.int32)
            pairs = zip(arrays[::2], arrays[1::2], strict=True)
            parts += [Packed(places.view(np.int64), cells) for places, cells in pairs]
        return packed_rows.joined(parts, self._plan.topics)

    def _recount(self, slices: Iterator[Slice], is_due: Callable[[], bool]) -> bool:
        """Count each slice as it comes, for its owners. Returns if any task wants a checkpoint."""
        own = np.zeros(self._plan.topics, np.int64)
        for number, tokens in enumerate(slices):
            own += self._send_counts(tokens, self._pieces[number])
            if number:
                self._sum_counts(number - 1)
        self._sum_counts(self._plan.slices - 1)
        tallies = swap(self._peers, np.append(own, is_due()).view(np.uint8))
        tally = np.sum([message.view(np.int64) for message in tallies], axis=0)
        self.totals = tally[:-1] + self._plan.prior.totals
        return bool(tally[-1])

    def _send_counts(self, tokens: Slice, pieces: Sequence[Sequence[Edges]]) -> np.ndarray:
        """Returns their sums by topic."""
        topics, threads = self._plan.topics, self._sampler.threads

        def encode(work: tuple[Edges, Counts]) -> tuple[np.ndarray, np.ndarray]:
            (low, _), table = work
            stream = changes.encode(table, Counts.allocate(table.terms, 0), low, topics)
            return stream, table.totals(topics)

        in_order = [piece for owner in self._owners for piece in pieces[owner]]
        tables = zip(in_order, self._sampler.slice_counts(tokens, in_order), strict=True)
        totals = np.zeros(topics, np.int64)
        for owner in self._owners:
            streams, sums = zip(*threads.map(encode, islice(tables, threads.count)), strict=True)
            self._peers.send(owner, bundle(streams))
            totals += sum(sums)
        return totals

    def _sum_counts(self, number: int) -> None:
        """Make this task's rows of a slice afresh, from every task's counts and the prior's."""
        peers, topics, prior = self._peers, self._plan.topics, self._plan.prior.table
        received = [unbundle(peers.receive(peer), np.uint16) for peer in range(peers.size)]

        def summed(work: tuple[Edges, Sequence[np.ndarray]]) -> Packed:
            (low, high), streams = work
            table = changes.apply(prior.over(low, high), streams, low, topics)
            return packed_rows.pack(table, topics)

        work = zip(self._pieces[number][peers.rank], zip(*received, strict=True), strict=True)
        parts = self._sampler.threads.map(summed, work)
        self.owned[number] = bundle([array for part in parts for array in part])
