"""Seconds on one core to the log-likelihood that MALLET has after 200 sweeps."""

import contextlib
import math
import time
from typing import Any

import matplotlib.pyplot as plt
import topica

from benchmarks import corpora
from benchmarks.reporting import Options, show
from benchmarks.samplers import ALPHA_SUM, BETA, Mallet, Ours, Sampler, Tomotopy, compile_kernels

CASES = (("newsgroups", 20), ("newsgroups", 200), ("bbc", 1000))
SWEEPS, TURN = 200, 5

Trace = list[tuple[int, float, float]]  # sweeps, seconds, log-likelihood


class Race:
    """MALLET sets the target. Each later peer gets as long as the quickest before it took."""

    def __init__(self, mallet: Mallet) -> None:
        self.traces: dict[str, Trace] = {"MALLET": []}
        while mallet.sweeps < SWEEPS:
            mallet.advance(2 * TURN)
            self.traces["MALLET"].append((mallet.sweeps, mallet.seconds, mallet.log_likelihood()))
        mallet.close()
        _, self.quickest, self.target = self.traces["MALLET"][-1]

    def run(self, name: str, sampler: Sampler) -> None:
        trace = self.traces[name] = []
        while not trace or not self._is_over(name, is_exact=True):
            sampler.advance(TURN)
            trace.append((sampler.sweeps, sampler.seconds, sampler.log_likelihood()))

    def run_topica(self, kind: str, corpus: corpora.Corpus, topics: int) -> None:
        """Its clock starts after its first turn, as nothing marks the end of its loading."""
        name, began = f"topica {kind}", 0.0
        trace = self.traces[name] = []

        def progress(sweeps: int, _: int, values: dict[str, float]) -> None:
            nonlocal began
            began = began or time.perf_counter()
            trace.append((sweeps, time.perf_counter() - began, values["ll"]))
            if self._is_over(name, is_exact=kind == "sparse"):
                raise KeyboardInterrupt  # topica ignores every other exception.

        model = topica.LDA(
            topics, alpha_sum=ALPHA_SUM, beta=BETA, optimize_interval=0, sampler=kind
        )
        quiet: dict[str, Any] = {"keep_theta_draws": False, "check_every": 0}
        with contextlib.suppress(KeyboardInterrupt):
            model.fit(
                corpus.words(), iters=10**5, progress=progress, progress_interval=TURN, **quiet
            )

    def _is_over(self, name: str, is_exact: bool) -> bool:
        sweeps, seconds, reached = self.traces[name][-1]
        if reached >= self.target:
            self.quickest = min(self.quickest, seconds)
            return True
        # Exact samplers gain alike in a sweep, so one at half the leader's pace cannot catch it.
        is_lapped = (
            is_exact and sweeps >= 4 * TURN and seconds / sweeps > 2 * self.quickest / SWEEPS
        )
        return is_lapped or seconds > self.quickest

    def seconds(self, name: str) -> float:
        _, seconds, reached = self.traces[name][-1]
        return seconds if reached >= self.target else math.inf


def run(options: Options) -> None:
    compile_kernels(corpora.load(options, "bbc"))
    figure, panels = plt.subplots(1, len(CASES), figsize=(11, 3.4), layout="constrained")
    rows = []
    for (name, topics), panel in zip(CASES, panels, strict=True):
        corpus = corpora.load(options, name)
        race = Race(Mallet(corpus, topics, options))
        race.run("tomotopy", Tomotopy(corpus, topics))
        for kind in ("sparse", "warp", "lightlda"):
            race.run_topica(kind, corpus, topics)
        quickest = race.quickest
        race.run("spark-lda", Ours(corpus, topics))
        row: dict[str, Any] = {"corpus": name, "topics": topics, "target": race.target}
        row |= {sampler: race.seconds(sampler) for sampler in race.traces}
        row["its sweeps"] = race.traces["spark-lda"][-1][0]
        rows.append(row | {"times sooner": quickest / race.seconds("spark-lda")})
        _plot(panel, race, f"{name}, {topics:,} topics")
    show("Seconds to the target (inf: stopped behind a quicker peer)", rows)
    panels[0].set_ylabel("log-likelihood per token")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(options.work / "convergence.png", dpi=90)


def _plot(panel: Any, race: Race, title: str) -> None:
    for name, trace in race.traces.items():
        style = {"color": "black", "linewidth": 2.5} if name == "spark-lda" else {}
        panel.plot(*list(zip(*trace, strict=True))[1:], label=name, **style)
    panel.axhline(race.target, color="grey", linestyle=":")
    panel.set(title=title, xlabel="seconds", ylim=(race.target - 0.8, race.target + 0.05))
