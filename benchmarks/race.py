"""Seconds on two cores to the held-out cost that the faster peer has after 1,000 sweeps."""

import bisect
import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tomotopy
import topica
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks import corpora
from benchmarks.held_out import Split
from benchmarks.processes import job
from benchmarks.reporting import Options, show, spread
from benchmarks.samplers import ALPHA_SUM, BETA, Mallet, Tomotopy

CORPORA = ("newsgroups", "wikipedia", "subtitles")  # The first is plotted.
TOPICS, SWEEPS, SEEDS = 200, 1000, 3
ALPHA = ALPHA_SUM / TOPICS
OUR_SWEEPS = (20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 100, 120, 150, 200, 250, 300, 400, 600)
HEAT = (20, 40, 80, 100)  # The peer with the best pace in the last of these turns goes on.
SNAPSHOTS = range(SWEEPS - 90, SWEEPS + 1, 10)
PLOTTED_SECONDS = 100  # that each other system gets, at least


class Point(NamedTuple):
    sweeps: int
    seconds: float
    bits: float


class Peer:
    """A Gibbs sampler. Its clock runs while it takes in the tokens, and while it samples."""

    def __init__(self, name: str, split: Split, make: Callable[[], Tomotopy | Mallet]) -> None:
        began = time.perf_counter()
        self.name, self._split, self.sampler = name, split, make()
        self.sampler.seconds = time.perf_counter() - began
        self.points: list[Point] = []
        self._snapshots: list[np.ndarray] = []

    def advance_to(self, *stops: int) -> None:
        for stop in stops:
            self.sampler.advance(stop - self.sampler.sweeps)
            state = self.sampler.assignments()
            self._snapshots += [state] * (stop in SNAPSHOTS)
            self.points.append(Point(stop, self.sampler.seconds, self._bits([state])))
            print(self.name, self.points[-1], file=sys.stderr)

    @property
    def pace(self) -> float:
        """Seconds a sweep, in the last turn."""
        before, last = self.points[-2:]
        return (last.seconds - before.seconds) / (last.sweeps - before.sweeps)

    @property
    def averaged_bits(self) -> float:
        return self._bits(self._snapshots)

    def _bits(self, states: list[np.ndarray]) -> float:
        return self._split.bits_of_states(states, TOPICS, ALPHA, BETA)


class OurRuns:
    """Whole processes, from a Parquet file of the tokens. All else but the priors is by default."""

    def __init__(self, options: Options, split: Split) -> None:
        self._split, self._output = split, options.work / "race"
        self._source = split.write(options.work / "tokens.parquet")
        self.point = functools.cache(self._point)
        self._point(2, 1, 0)  # compiles

    def _point(self, sweeps: int, snapshots: int, seed: int, engine: str = "process") -> Point:
        settings: dict[str, Any] = {"topics": TOPICS, "alpha": ALPHA, "beta": BETA, "seed": seed}
        settings |= {"sweeps": sweeps, "snapshots": snapshots, "engine": engine}
        done = job("topics", self._output, input=self._source, min_term_count=1, **settings)
        point = Point(sweeps, done.usage.seconds, self._split.bits_of_output(self._output))
        print(settings, point, file=sys.stderr)
        return point

    def reaching(self, target: float, snapshots: int, seeds: int) -> list[Point]:
        """For each seed, the shortest run at which their mean cost is no more than ``target``."""
        first = bisect.bisect(
            OUR_SWEEPS, False, key=lambda n: self.point(n, snapshots, 0).bits <= target
        )
        for sweeps in OUR_SWEEPS[first:]:
            points = [self.point(sweeps, snapshots, seed) for seed in range(seeds)]
            if statistics.fmean(point.bits for point in points) <= target:
                return points
        return []


def run(options: Options) -> None:
    options.mallet_classpath()  # Fails now, if it is going to.
    for name in CORPORA:
        split = Split.of(corpora.load(options, name))
        peers = _heat(options, split)
        leader = min(peers, key=lambda peer: peer.pace)
        paces = ", ".join(f"{peer.name} {peer.pace:.3f}" for peer in peers)
        print(f"\n{name}: seconds a sweep by sweep {HEAT[-1]}: {paces}")
        leader.advance_to(200, 400, *SNAPSHOTS)
        ours, end = OurRuns(options, split), leader.points[-1]
        rows = [
            _row("default against last state", ours.reaching(end.bits, 10, SEEDS), end),
            _row("last state against last state", ours.reaching(end.bits, 1, 2), end),
        ]
        averaged = end._replace(bits=leader.averaged_bits)
        rows.append(_row("both averaged", ours.reaching(averaged.bits, 10, 1), averaged))
        if name == "wikipedia":
            rows.append(_row("whole job", [ours.point(SWEEPS, 10, 0)], end))
            rows.append(_row("whole job on Spark", [ours.point(SWEEPS, 10, 0, "spark")], end))
        show(f"{name}, beside {leader.name}: {end.seconds:.0f} s for {SWEEPS} sweeps", rows)
        if name == CORPORA[0]:
            _plot(options, split, ours, peers, end.bits)
        for peer in peers:
            peer.sampler.close()


def _heat(options: Options, split: Split) -> list[Peer]:
    """MALLET and tomotopy after 100 sweeps. tomotopy has the quicker of its two schemes."""
    corpus = split.training
    schemes = [
        Peer("tomotopy", split, functools.partial(Tomotopy, corpus, TOPICS, 2, scheme))
        for scheme in (tomotopy.ParallelScheme.PARTITION, tomotopy.ParallelScheme.COPY_MERGE)
    ]
    for peer in schemes:
        peer.advance_to(5, 10)
    peers = [min(schemes, key=lambda peer: peer.pace)]
    peers.append(Peer("MALLET", split, lambda: Mallet(corpus, TOPICS, options, 2)))
    for stop in HEAT:
        for peer in peers:
            peer.advance_to(stop)
    return peers


def _row(race: str, points: list[Point], theirs: Point) -> dict[str, Any]:
    own = [
        {"bits": point.bits, "seconds": point.seconds, "sooner": theirs.seconds / point.seconds}
        for point in points
    ]
    row = {"race": race, "its bits": f"{theirs.bits:.3f}"}
    return row | ({"sweeps": points[0].sweeps} | spread(own) if own else {"sweeps": "not reached"})


def _topica(split: Split) -> list[Point]:
    """Fits of its default sampler that double in length, each scored by its last state."""
    words, points = split.training.words(), list[Point]()
    while not points or points[-1].seconds < PLOTTED_SECONDS / 2:
        sweeps, began = 20 << len(points), time.perf_counter()
        model = topica.LDA(TOPICS, alpha_sum=ALPHA_SUM, beta=BETA, optimize_interval=0)
        once: dict[str, Any] = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False}
        model.fit(words, iters=sweeps, num_threads=2, check_every=0, progress=False, **once)
        seconds, terms = time.perf_counter() - began, [term[1:] for term in model.vocabulary]
        points.append(
            Point(sweeps, seconds, split.bits(model.doc_topic, model.topic_word.T, terms))
        )
    return points


def _online(split: Split) -> list[Point]:
    """scikit-learn's online LDA after each pass. Finding the documents' mixes is not timed."""
    bags, points, seconds = split.training.bags, list[Point](), 0.0
    counts = sparse.csr_array((bags.counts, bags.terms, bags.offsets))
    priors = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA, "total_samples": counts.shape[0]}
    model = LatentDirichletAllocation(TOPICS, batch_size=2048, n_jobs=2, random_state=0, **priors)
    while seconds < PLOTTED_SECONDS:
        began = time.perf_counter()
        model.partial_fit(counts[np.random.default_rng(len(points)).permutation(counts.shape[0])])
        seconds += time.perf_counter() - began
        bits = split.bits(model.transform(counts), model.components_.T)
        points.append(Point(len(points) + 1, seconds, bits))
    return points


def _plot(options: Options, split: Split, ours: OurRuns, peers: list[Peer], target: float) -> None:
    for peer in peers:
        while peer.sampler.seconds < PLOTTED_SECONDS:
            peer.advance_to(peer.sampler.sweeps + 100)
    curves = {
        name: [ours.point(sweeps, snapshots, 0) for sweeps in (20, 30, 45, 80, 150, 300)]
        for name, snapshots in (("spark-lda", 10), ("spark-lda, last state", 1))
    }
    curves |= {peer.name: peer.points for peer in peers}
    curves |= {"topica": _topica(split), "scikit-learn, online": _online(split)}
    ends = [{"system": name, **points[-1]._asdict()} for name, points in curves.items()]
    show("Where each curve ends", ends)

    figure = Figure(figsize=(8, 4), layout="constrained")
    panel = figure.subplots()
    for name, points in curves.items():
        style: dict[str, Any] = {"color": "black"} if name.startswith("spark-lda") else {}
        style["linestyle"] = "--" if name.endswith("last state") else "-"
        panel.plot(*list(zip(*points, strict=True))[1:], marker=".", label=name, **style)
    panel.axhline(target, color="grey", linestyle=":")
    panel.set(title=f"{split.training.name}, {TOPICS} topics, two cores", xscale="log")
    panel.set(xlabel="seconds", ylabel="held-out bits a token (lower is better)")
    panel.set_xticks(ticks := [5, 10, 20, 50, 100, 200], map(str, ticks))
    panel.set_ylim(top=max(points[-1].bits for points in curves.values()) + 0.3)
    figure.legend(loc="outside right center")
    figure.savefig(options.work / "race.png", dpi=100)
