"""The resident exchange: tasks keep their shards in memory for a whole interval.

On one machine there is one task, and its threads share the counts. On a cluster the tasks run
together, and ``syncing`` keeps their copies equal. A model that is too large to copy is exchanged
by ``split``.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from spark_lda.batches import Batches, release_memory
from spark_lda.engines.base import Accumulator, AllToAll, Link
from spark_lda.lda.exchange.split import SplitResident
from spark_lda.lda.exchange.syncing import Syncer, merged
from spark_lda.lda.samplers import sampler_for
from spark_lda.lda.samplers.base import Change, Sampler
from spark_lda.lda.samplers.split import SplitSampler
from spark_lda.lda.samplers.threads import Threads
from spark_lda.lda.training import state
from spark_lda.lda.training.chain import Exchange, Interval, syncs
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.shard import Shard
from spark_lda.sampling.lda.statistics import Statistics


class Resident:
    """An ``Exchange`` inside a task. ``peers`` is None where that is the only task.

    ``table`` has the counts of the terms that this task's shards use, and of those that it owns.
    """

    def __init__(self, sampler: Sampler, plan: Plan, peers: AllToAll | None = None) -> None:
        self._sampler, self._peers, prior = sampler, peers, plan.prior.table
        if peers is None:
            self.table = sampler.counts(prior)
            self.totals = plan.totals(self.table)
            return
        self._syncer, own = Syncer(peers, sampler.threads, plan), sampler.counts()
        terms = np.union1d(own.terms, np.arange(*self._syncer.owned, dtype=np.int32))
        rows = prior.select(np.intersect1d(prior.terms, terms))
        self.table = sampler.threads.add([Counts.allocate(terms, 0), rows])
        self.totals = plan.totals(prior)
        self._sync(Change.by(own, plan.totals(own)), False)

    @property
    def owned(self) -> Counts:
        """The rows that this task answers for. Each term has one owner."""
        return self.table.between(*self._syncer.owned).trimmed() if self._peers else self.table

    def sweep(self, sweeps: range, priors: Priors, is_due: Callable[[], bool]) -> bool:
        state = (self.table, self.totals, priors, sweeps)
        if self._peers is not None:
            return self._sync(self._sampler.sweep(*state), is_due())
        self.table, self.totals = self._sampler.sweep_alone(*state)
        return is_due()

    def measure(self, priors: Priors) -> Statistics:
        own = self._sampler.measure(self.table, self.totals, priors).with_terms(self.owned.values)
        return own if self._peers is None else merged(self._peers, own)

    def _sync(self, change: Change, late: bool) -> bool:
        self.table, tally = self._syncer.sync(self.table, change, np.append(change.moved, late))
        self.totals = self.totals + tally[:-1]
        return bool(tally[-1])


def exchange_for(sampler: Sampler, plan: Plan, peers: AllToAll | None = None) -> Exchange:
    if isinstance(sampler, SplitSampler):
        return SplitResident(sampler, plan, peers)
    return Resident(sampler, plan, peers)


@dataclass(frozen=True)
class Task:
    """The step that runs one interval: state in, topics out. Its progress is accumulated.

    Snapshots leave as soon as they are read or taken, so that they take no memory.
    """

    plan: Plan
    interval: Interval
    threads: int
    link: Link
    accumulator: Accumulator

    def __call__(self, batches: Batches) -> Batches:
        shards: list[Shard] = []
        with self.link.peers() as peers:  # A task that is slow to load can then show that it lives.
            yield from self._load(batches, shards)
            release_memory()
            with contextlib.closing(sampler_for(shards, self.plan, self.threads)) as sampler:
                yield from self._sample(sampler, peers)
        del sampler, shards
        release_memory()

    def _load(self, batches: Batches, shards: list[Shard]) -> Batches:
        """Fill ``shards``, and pass on the earlier snapshots."""
        stored, start = state.read(batches, self.plan), self.interval.start.sweep
        with contextlib.closing(Threads(self.plan, self.threads)) as threads:
            while some := list(islice(stored, self.threads)):
                shards += threads.map(lambda own: own.shard(self.plan, start), some)
                for own in some:
                    yield from own.topic_rows()

    def _sample(self, sampler: Sampler, peers: AllToAll | None) -> Batches:
        leads = peers is None or peers.rank == 0
        report = self.link.reporter() if leads else lambda sweep: None
        wants_stop = self.link.stop_check() if leads else lambda: False
        progress, wanted = self.interval.start, self.plan.schedule.snapshot_sweeps()
        exchange = exchange_for(sampler, self.plan, peers)
        for progress in syncs(exchange, self.plan, self.interval, wants_stop):
            if progress.sweep in wanted:
                yield from state.present_topics(sampler.shards, progress.sweep)
            report(progress.sweep)
        if progress.sweep not in wanted:
            yield from state.present_topics(sampler.shards, progress.sweep)
        if leads:
            self.accumulator.add({"progress": progress})
        if peers is not None:
            self.accumulator.add({peers.rank: peers.bytes_sent})
