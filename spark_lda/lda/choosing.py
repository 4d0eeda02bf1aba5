"""``--topics auto`` and ``--topics 10,20,50``: short trial runs on the corpus that was surveyed."""

import itertools
import json
import logging
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda import limits, plots
from spark_lda.corpus.survey import Survey
from spark_lda.engines.base import Engine
from spark_lda.errors import UsageError
from spark_lda.lda.model import diagnostics
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.outputs import Trained
from spark_lda.lda.training.setup import Training
from spark_lda.lda.training.topic_table import averaged
from spark_lda.settings import TrainingSettings, resolved
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.location import Location
from spark_lda.storage.manifest import json_object

ALIKE_BITS = 0.01  # Models that are this close in held-out cost predict equally well.
FIRST = 16  # topics, from which a search doubles
WORTH_DOUBLING = 0.15  # held-out bits
_LIVE_SHARE = 0.15  # of the share of a typical token's topic
_SAME_COSINE = 0.7  # The halves of a topic that was split in two are nearer than this.
_ROOM = 0.85  # A model that uses less of its topics had enough of them.


class Trial(NamedTuple):
    """What is kept of one short run."""

    topics: int
    seed: int
    cross_entropy: float
    npmi: float | None
    distinct: int
    top: list[list[int]]  # from ``diagnostics.top_numbers``
    names: list[str]


def distinct_topics(ranked: TopicTerms) -> int:
    """The topics that a model really uses: those that are alike count once, and tiny ones never."""
    from scipy.sparse.csgraph import connected_components

    vectors = diagnostics.unit_vectors(ranked)
    _, groups = connected_components(vectors @ vectors.T >= _SAME_COSINE, directed=False)
    shares = np.sort(np.bincount(groups, ranked.weights))
    typical = shares[np.searchsorted(np.cumsum(shares), 0.5)]
    return int(np.sum(shares >= _LIVE_SHARE * min(typical, 2 / len(shares))))


def searched(run: Callable[[int], Trial], most: int) -> int:
    """Double the topics until a model has some to spare, or predicts hardly better than the last.

    Learned alphas let the topics that are not needed fade, much as in a hierarchical Dirichlet
    process. Real text has use for any number, so there it is the gain that ends the search.
    """
    trial = run(min(FIRST, most))
    while trial.distinct >= _ROOM * trial.topics and trial.topics < most:
        larger = run(min(2 * trial.topics, most))
        gains = trial.cross_entropy - larger.cross_entropy >= WORTH_DOUBLING
        has_room = larger.distinct < _ROOM * larger.topics
        if not (gains or (has_room and larger.cross_entropy < trial.cross_entropy)):
            break
        trial = larger
    return trial.distinct


def best(trials: Sequence[Trial]) -> int:
    """The fewest topics that predict about as well as any."""
    rows = table(trials, 0).to_pylist()
    least = min(row["cross_entropy"] for row in rows)
    return int(next(row["topics"] for row in rows if row["cross_entropy"] <= least + ALIKE_BITS))


def table(trials: Sequence[Trial], chosen: int) -> pa.Table:
    """The output's ``topic_choices``: a row for each number of topics, with means over seeds."""
    rows = []
    for topics, group in itertools.groupby(sorted(trials), lambda trial: trial.topics):
        own = list(group)
        coherences = [trial.npmi for trial in own if trial.npmi is not None]
        pairs = [_shared(*pair) for pair in itertools.combinations(own, 2)]
        bits = statistics.fmean(trial.cross_entropy for trial in own)
        rows.append(
            {
                "topics": topics,
                "seeds": len(own),
                "cross_entropy": bits,
                "perplexity": 2**bits,
                "npmi": statistics.fmean(coherences) if coherences else None,
                "stability": statistics.fmean(pairs) if pairs else None,
                "distinct_topics": statistics.fmean(trial.distinct for trial in own),
                "is_chosen": topics == chosen,
                "names": own[0].names,
            }
        )
    kinds = [pa.int32()] * 2 + [pa.float64()] * 5 + [pa.bool_(), pa.list_(pa.string())]
    return pa.Table.from_pylist(rows, pa.schema(zip(rows[0], kinds, strict=True)))


def _shared(one: Trial, other: Trial) -> float:
    """The share of their top terms that two models' topics have in common, once paired off."""
    from scipy.optimize import linear_sum_assignment

    tops = np.array([one.top, other.top])

    def has(top: np.ndarray) -> sparse.csr_array:
        cells = (np.nonzero(top >= 0)[0], top[top >= 0])
        return sparse.csr_array((np.ones(len(cells[0])), cells), (len(top), tops.max() + 1))

    common = (has(tops[0]) @ has(tops[1]).T).toarray()
    return float(2 * common[linear_sum_assignment(common, maximize=True)].sum() / np.sum(tops >= 0))


log = logging.getLogger(__name__)

TABLE, PLOTS = "topic_choices", "plots"
SWEEPS = 200  # of a trial, at most
SEEDS = 3  # for each number in a list
HELD_OUT = 0.1  # unless the run holds out a share of its own
_DOCUMENTS_A_TOPIC = 3  # at least, in a search


def is_open(settings: TrainingSettings) -> bool:
    """Whether trials are to choose the number of topics."""
    return not (isinstance(settings.topics, int | None) or settings.init_model)


def tables(settings: TrainingSettings) -> tuple[str, ...]:
    """What the output has beside a model's own tables."""
    return (TABLE, PLOTS) if is_open(settings) else ()


class Trials:
    """Each finished trial is recorded beside the checkpoints, so a rerun does none again."""

    def __init__(
        self,
        engine: Engine,
        settings: TrainingSettings,
        identity: dict[str, Any],
        corpus: Survey,
        output: OutputFolder,
    ) -> None:
        self._engine, self._corpus, self._output = engine, corpus, output
        self._settings, self._identity = settings, identity
        self._record = output.checkpoints / "trials.json"
        stored = json_object(self._record.read_if_there()) or {}
        self._sweeps = stored.get("sweeps", min(SWEEPS, settings.sweeps or SWEEPS))
        self._trials = [Trial(*values) for values in stored.get("trials", [])]

    def choose(self, least: int) -> int:
        """The number of topics, of ``least`` or more. Stages the table and plot that explain it."""
        asked, seed = self._settings.topics, self._settings.seed
        if isinstance(asked, tuple):
            trials = [self._trial(topics, seed + own) for topics in asked for own in range(SEEDS)]
            chosen = best(trials)
        else:
            kept = self._corpus.report["kept"]
            most = kept.get("documents", kept.get("relations")) // _DOCUMENTS_A_TOPIC
            most = min(max(most, 4), limits.TOPICS)
            chosen = max(least, searched(partial(self._trial, seed=seed), most))
            if chosen >= most:
                log.warning("--topics auto tries at most %d here. For more, give a number.", most)
        log.info("Chose %d topics.", chosen)
        self._stage(table(self._trials, chosen), chosen)
        return chosen

    def _stage(self, table: pa.Table, chosen: int) -> None:
        self._output.staged(TABLE).write_table([table])
        (self._output.staged(PLOTS) / f"{TABLE}.svg").write(plots.choices(table, chosen))

    def _trial(self, topics: int, seed: int) -> Trial:
        for trial in self._trials:
            if (trial.topics, trial.seed) == (topics, seed):
                return trial
        log.info("Trying %d topics, with seed %d.", topics, seed)
        folder = self._output.checkpoints / f"trial-{topics}-{seed}"
        self._trials.append(trial := self._run(self._training(topics, seed), folder))
        self._record.write(json.dumps({"sweeps": self._sweeps, "trials": self._trials}).encode())
        folder.delete()
        return trial

    def _training(self, topics: int, seed: int) -> Training:
        is_search = self._settings.topics == "auto"
        changes = {
            "topics": topics,
            "seed": seed,
            "sweeps": self._sweeps,
            "held_out": self._settings.held_out or HELD_OUT,
            "warm_up": self._sweeps // 2 if self._identity["warm_up"] else 0,
            "learn_priors": is_search or self._identity["learn_priors"],
            "snapshots": 5,
            "snapshot_every": 2,
            "stop_when_level": False,
            "consensus": False,
        }
        own = self._settings.model_copy(update=changes)
        chosen = own.model_dump() | self._identity | changes | resolved(own) | {"is_trial": True}
        if is_search:  # From a large alpha, the spare topics would take long to fade.
            chosen["alpha"] = 5 / topics
        return Training(self._engine, chosen, self._corpus, self._output)

    def _run(self, training: Training, folder: Location) -> Trial:
        corpus, engine, plan = self._corpus, self._engine, training.plan
        with (
            training.chain(
                corpus.vocabulary, corpus.encode, folder, training.start, is_trial=True
            ) as finished,
            engine.share(averaged(finished.result)) as topic_terms,
        ):
            ranked = topic_terms.value.ranked()
            model = Trained.of(
                finished.result, corpus.vocabulary, topic_terms, finished.terms, ranked, {}
            )
            model.describe_documents(engine, None)
        if model.metrics["cross_entropy"] is None:
            raise UsageError("The input is too small to compare models. Give --topics a number.")
        return Trial(
            plan.topics,
            plan.seed,
            float(model.metrics["cross_entropy"]),
            model.metrics["npmi"],
            distinct_topics(ranked),
            model.top.tolist(),
            model.tables["topics"]["name"].to_pylist(),
        )
