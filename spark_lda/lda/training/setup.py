"""From a job's settings and a vocabulary to a finished chain."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda import limits
from spark_lda.corpus import shards
from spark_lda.corpus.survey import Survey
from spark_lda.engines.base import Dataset, Engine, Shared
from spark_lda.errors import UsageError
from spark_lda.lda.model.languages import TermLanguages
from spark_lda.lda.training import memory
from spark_lda.lda.training.chain import Progress
from spark_lda.lda.training.checkpoints import Checkpoints
from spark_lda.lda.training.placement import Placement
from spark_lda.lda.training.plan import Plan, Schedule, cut_vocabulary, first_beta
from spark_lda.lda.training.prior_counts import NO_COUNTS, PriorCounts
from spark_lda.lda.training.result import Result
from spark_lda.lda.training.sample import sample
from spark_lda.lda.training.starts import Start, started
from spark_lda.lda.training.trainer import Trainer
from spark_lda.progress import Meter, detail
from spark_lda.sampling.lda.priors import Priors
from spark_lda.settings.training import MOST_SWEEPS
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.location import Location

log = logging.getLogger(__name__)

# Rows of ``corpus.shards.SCHEMA``, given the terms and each bucket's shard.
Encoder = Callable[[Shared[pa.Array], np.ndarray], Dataset]


class Finished(NamedTuple):
    """A chain that has reached its last sweep, with its vocabulary."""

    result: Result
    vocabulary: pa.Table
    terms: Shared[pa.Array]
    trainer: Trainer


def check_warm_up(warm_up: int, sweeps: int) -> None:
    if warm_up >= sweeps:
        raise UsageError(
            f"--warm-up {warm_up} leaves none of the {sweeps} sweeps for a snapshot. Raise "
            "--sweeps, or lower --warm-up."
        )


class Training:
    """Trains chains on one corpus. Making it refuses a job that is past a limit or cannot fit.

    ``chosen`` holds the training settings, with every default filled in.
    """

    def __init__(
        self,
        engine: Engine,
        chosen: dict[str, Any],
        corpus: Survey,
        output: OutputFolder,
        prior: PriorCounts = NO_COUNTS,
    ) -> None:
        self.engine, self.output, self._checkpoint_every = (
            engine,
            output,
            chosen["checkpoint_every"],
        )
        counts, topics = corpus.vocabulary["count"].to_numpy(), chosen["topics"]
        if chosen["sweeps"] is None:
            chosen = chosen | {"sweeps": MOST_SWEEPS, "stop_when_level": True}
        check_warm_up(chosen["warm_up"], chosen["sweeps"])
        if topics * (chosen["chains"] or 1) > limits.TOPICS:
            raise UsageError(f"--chains times --topics is past the limit of {limits.TOPICS:,}.")
        times = "sweeps", "sync_every", "snapshots", "snapshot_every", "stop_when_level", "warm_up"
        self.plan = plan = Plan(
            topics=topics,
            vocabulary_size=len(counts),
            shards=chosen["shards"],
            seed=chosen["seed"],
            held_out=chosen["held_out"],
            learn_priors=chosen["learn_priors"],
            schedule=Schedule(*(chosen[name] for name in times)),
            term_edges=cut_vocabulary(counts, topics, chosen["slices"]),
            sampler=chosen["sampler"],
            first_beta=first_beta(counts, topics, chosen["beta"]),
            prior=prior,
            slices=chosen["slices"],
            languages=TermLanguages.of(corpus.vocabulary),
            has_links=corpus.linked > 0,
            dimensions=corpus.means.dimensions if corpus.means else 0,
        )
        priors = Priors(np.full(topics, chosen["alpha"], np.float64), float(chosen["beta"]))
        self.start = Progress(0, 0.0, priors)
        self._bucket_shards = shards.balance(corpus.bucket_tokens, plan.shards)
        sizes = np.bincount(self._bucket_shards, corpus.bucket_tokens, plan.shards).astype(np.int64)
        memory.check_limits(plan, counts, sizes)
        tokens = corpus.report["kept"]["tokens"]
        if tokens * (1 - plan.held_out) < 1 or plan.held_out**tokens > 1e-9:
            raise UsageError("--held-out could leave nothing to train on. Lower it, or add data.")

        draws = tokens * plan.schedule.sweeps
        self._placement = Placement(engine, chosen["exchange"], plan.shards, draws)
        layout = self._placement.layout
        has_several = (chosen["chains"] or 1) > 1 and not chosen.get("consensus")
        is_gathered = bool(has_several or chosen["init_model"] or chosen.get("is_trial"))
        documents = corpus.report["kept"].get("documents", 0)
        sized = (plan, layout, counts, sizes, is_gathered, documents)
        memory.check_memory(engine.memory_limits(), *sized)
        detail(
            "Exchange: %s (%s). Shards: %d; tasks: %d; threads in each: %d.",
            layout.exchange, layout.reason, plan.shards, layout.tasks, layout.threads,
        )  # fmt: skip
        detail("Sampler: %s, with a warm-up of %d sweeps.", chosen["sampler"], chosen["warm_up"])
        if plan.is_split:
            log.info("The model is split among the tasks, and sampled in %d slices.", plan.slices)
        cores = engine.cores
        if plan.shards < cores and tokens >= 100_000 * plan.shards:
            detail("Some cores are idle. --shards %d would use all, but changes the result.", cores)
        self._tokens = round(tokens * (1 - plan.held_out))

    def sample(
        self, vocabulary: pa.Table, encode: Encoder, share: float, are_linked: bool
    ) -> shards.Documents | None:
        """The training tokens of a ``share`` of the documents, or of the linked ones."""
        with self.engine.share(vocabulary["term"].combine_chunks()) as terms:
            return sample(encode(terms, self._bucket_shards), self.plan, share, are_linked)

    @contextlib.contextmanager
    def chain(
        self,
        vocabulary: pa.Table,
        encode: Encoder,
        folder: Location,
        start: Progress,
        until: int | None = None,
        number: int = 0,
        is_trial: bool = False,
        first_topics: Start | None = None,
        pulls: PriorCounts | None = None,
    ) -> Iterator[Finished]:
        """Sample from ``start``, or from a checkpoint in ``folder``, to the end or ``until``.

        ``pulls`` are a consensus's, which take the place of the plan's prior counts.
        """
        counts, schedule = vocabulary["count"].to_numpy(), self.plan.schedule
        plan = replace(
            self.plan,
            vocabulary_size=len(counts),
            term_edges=cut_vocabulary(counts, self.plan.topics, self.plan.slices),
            schedule=schedule if until is None else replace(schedule, sweeps=until, snapshots=1),
            first_sweep=start.sweep,
            chain=number,
        )
        if pulls and pulls.tokens:  # They repeat the tokens, which would mislead the learning.
            plan = replace(plan, prior=pulls, learn_priors=False)
        checkpoints = Checkpoints(self.engine, self.output, folder, plan.schedule)
        if resumed := checkpoints.resume():
            log.info("Going on from the checkpoint at sweep %d.", resumed.progress.sweep)
        self.output.begin()
        with contextlib.ExitStack() as stack:
            terms = stack.enter_context(self.engine.share(vocabulary["term"].combine_chunks()))
            rows = encode(terms, self._bucket_shards)
            if first_topics and not resumed:
                rows = started(rows, plan, first_topics)
            rows = stack.enter_context(rows.cached())
            meter = Meter(schedule.sweeps, self._tokens, is_trial)
            placement, every = self._placement, self._checkpoint_every
            trainer = Trainer(
                self.engine, rows, plan, placement, checkpoints, every, meter, self._tokens
            )
            last = trainer.run(start, resumed)
            # A task holds all of its shards' snapshots at once, so large shards go one to a task.
            tasks = max(self.engine.cores, self._tokens // memory.SUMMED_TOKENS)
            tasks = min(plan.shards, tasks)
            result = Result(trainer.plan, last.progress, tasks, trainer.state(last, tasks))
            yield Finished(result, vocabulary, terms, trainer)
