"""The training loop, written once for every exchange."""

import base64
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from spark_lda.lda.training.plan import LEARN_FROM, Plan, Schedule, TraceRow
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.priors import Priors, learn_priors, log_likelihood
from spark_lda.sampling.lda.statistics import Statistics
from spark_lda.storage.formats.checkpoints import tested_from


@dataclass(frozen=True)
class Progress:
    """Where a chain stands: everything that a checkpoint holds except the tokens' topics."""

    sweep: int
    seconds: float
    priors: Priors
    trace: tuple[TraceRow, ...] = ()
    tested_from: int = 0  # the first sweep at which it may be found level, and end

    def cut(self, schedule: Schedule) -> Schedule:
        """The schedule to follow from here."""
        return schedule.cut(self.trace, self.tested_from)

    def to_json(self) -> dict[str, Any]:
        alpha, beta, own = self.priors
        saved = {
            "sweep": self.sweep,
            "seconds": self.seconds,
            "alpha": alpha.tolist(),
            "beta": beta,
            "tested_from": self.tested_from,
            "trace": [list(row) for row in self.trace],
        }
        if own is not None:
            vectors = base64.b64encode(own.vectors.astype("<i2").tobytes()).decode()
            saved["directions"] = [vectors, own.weights.tolist(), own.kappa]
        return saved

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Progress":
        priors = Priors(np.array(saved["alpha"], np.float64), float(saved["beta"]))
        if "directions" in saved:
            text, weights, kappa = saved["directions"]
            vectors = np.frombuffer(base64.b64decode(text), "<i2").reshape(len(weights), -1)
            own = Directions(vectors.astype(np.int16), np.array(weights, np.float32), kappa)
            priors = priors._replace(directions=own)
        trace = tuple(TraceRow(*row) for row in saved["trace"])
        return cls(saved["sweep"], saved["seconds"], priors, trace, tested_from(saved))


class Interval(NamedTuple):
    """The sweeps from one checkpoint to the next, which are what a failure repeats."""

    start: Progress
    last_sweep: int
    seconds: float  # end sooner, at the first sync after this long


class Exchange(Protocol):
    """Samples the shards, and keeps the counts that they share up to date."""

    totals: np.ndarray  # n_k

    def sweep(self, sweeps: range, priors: Priors, is_due: Callable[[], bool]) -> bool:
        """Run these sweeps on every shard, and then synchronise the counts.

        At the sync, ``is_due`` says if this task wants a checkpoint. Returns whether any does.
        """

    def measure(self, priors: Priors) -> Statistics:
        """The statistics of the whole corpus."""


def advance(
    exchange: Exchange,
    plan: Plan,
    interval: Interval,
    report: Callable[[int], None],
    wants_stop: Callable[[], bool] = lambda: False,
) -> Progress:
    """Run ``syncs`` to their end. ``report`` gets the sweep's number after each."""
    progress = interval.start
    for progress in syncs(exchange, plan, interval, wants_stop):
        report(progress.sweep)
    return progress


def syncs(
    exchange: Exchange, plan: Plan, interval: Interval, wants_stop: Callable[[], bool]
) -> Iterator[Progress]:
    """Run one interval, and yield where the chain stands after each sync.

    ``wants_stop`` can end the interval at one. On a cluster every task runs this, in step with the
    others.
    """
    progress, schedule, late = interval.start, plan.schedule, False
    began = time.perf_counter()

    def is_due() -> bool:
        return time.perf_counter() - began > interval.seconds or wants_stop()

    while progress.sweep < interval.last_sweep and not late:
        sweep, priors, trace = schedule.next_sync(progress.sweep), progress.priors, progress.trace
        late = exchange.sweep(range(progress.sweep + 1, sweep + 1), priors, is_due)
        seconds = interval.start.seconds + time.perf_counter() - began
        if schedule.measures(sweep) or sweep == schedule.sweeps:
            statistics = exchange.measure(priors)
            state = (statistics, exchange.totals, priors, plan.language_sizes)
            fit = log_likelihood(*state, plan.prior.histogram, plan.totals(plan.prior.table))
            trace += (TraceRow(sweep, seconds, fit, *statistics.cross_entropies),)
            if plan.learn_priors and schedule.measures(sweep) and sweep >= LEARN_FROM:
                learned = learn_priors(*state)
                # An alpha learned under the warm-up's beta would starve the smaller topics.
                priors = learned if sweep > schedule.warm_up else priors._replace(beta=learned.beta)
            if schedule.measures(sweep) or priors.directions is None:
                priors = plan.redirected(priors, statistics)
            late = late or schedule.cut(trace, sweep) != schedule  # Earlier rows were tested.
        progress = replace(progress, sweep=sweep, seconds=seconds, priors=priors, trace=trace)
        yield progress
