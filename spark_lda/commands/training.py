"""The steps that ``generalize`` and ``topics`` share: from input to a published model."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spark_lda.batches import release_memory
from spark_lda.commands import choosing
from spark_lda.commands.starting import Job
from spark_lda.corpus import sharding, shards
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, Survey, surveyed
from spark_lda.engines.base import Engine, Shared
from spark_lda.sampling.bags import Bags
from spark_lda.settings import TrainingSettings, identity_of, resolved
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.inference.folding import FoldIn
from spark_lda.topic_models.inference.initial_model import InitialModel
from spark_lda.topic_models.training.outputs import DocumentTable, Trained, averaged
from spark_lda.topic_models.training.setup import Finished, Training, check_warm_up

log = logging.getLogger(__name__)

Complete = Callable[[Trained], None]  # adds a command's own parts to the model

FROZEN_TOKENS = 200_000  # A smaller corpus is sampled exactly in a few seconds.
FROZEN_LENGTH = 24  # On shorter documents, on average, the exact sampler is quicker and better.


@dataclass
class Run:
    """A training job whose input has been surveyed, and whose output is claimed."""

    engine: Engine
    settings: TrainingSettings
    source: Source
    corpus: Survey
    output: OutputFolder
    identity: dict[str, Any]

    def admit(self) -> dict[str, Any] | None:
        """The manifest, if the work is already done."""
        return self.output.admit(self.identity, self.corpus.report["hash"], extent="sweeps")

    def choose_topics(self) -> None:
        """Settle on a number of topics, where the settings leave it open."""
        given = (self.engine, self.settings, self.identity, self.corpus, self.output)
        topics = choosing.Trials(*given).choose()
        self.settings = self.settings.model_copy(update={"topics": topics})
        self.output.decided = {"topics": topics, "alpha": resolved(self.settings)["alpha"]}
        self.identity = self.identity | self.output.decided

    def training(self) -> Training:
        chosen = self.settings.model_dump() | self.identity | resolved(self.settings)
        return Training(self.engine, chosen, self.corpus, self.output)

    def publish(self, finished: Finished, complete: Complete) -> dict[str, Any]:
        """Make a finished chain's tables the output's result. Returns the manifest."""
        log.info("Writing %s", self.output.root)
        result, vocabulary, terms, trainer = finished
        with self.engine.share(averaged(result)) as topic_terms:
            ranked = topic_terms.value.ranked()
            self.output.staged("topic_terms").write_table(ranked.cells(terms.value))
            model = Trained.of(result, vocabulary, topic_terms, terms, ranked)
            del ranked
            release_memory()
            if level := model.metrics["level_from_sweep"]:
                log.info("More sweeps stopped improving the predictions by sweep %d.", level)
            if self.corpus.common_terms:
                model.facts["common_terms"] = self.corpus.common_terms
            model.metrics["exchange"] = trainer.layout.exchange
            model.metrics["exchanged_bytes"] = trainer.exchanged_bytes
            rule = self.identity.get("document_topic", "likeliest")
            to = DocumentTable(self.output.staged("document_topics"), self.source.id_type, rule)
            model.describe_documents(self.engine, to)
            complete(model)
        for name, table in model.tables.items():
            self.output.staged(name).write_table([table])
        manifest = self.output.publish(self.corpus.report, model.metrics, model=model.facts)
        trainer.checkpoints.finish()
        return manifest


@contextlib.contextmanager
def opened(
    engine: Engine,
    settings: TrainingSettings,
    source: Source,
    rules: Rules,
    output: OutputFolder,
    models: Sequence[Saved] = (),
) -> Iterator[Run]:
    """Claim the output and survey the input. ``models`` are further folders that the job reads."""
    engine.check_exchange(settings.exchange)
    if "warm_up" in settings.model_fields_set:  # A stored run's is checked once it is admitted.
        check_warm_up(settings.warm_up or 0, settings.sweeps)
    with output.claimed(source.files.roots, models), surveyed(source, rules) as corpus:
        kept = corpus.report["kept"]
        log.info("Kept %s.", ", ".join(f"{count:,} {name}" for name, count in kept.items()))
        sampler = settings.sampler or _default_sampler(settings, kept["tokens"], kept[rules.unit])
        shard_count = settings.shards or sharding.default_shards(kept["tokens"], sampler)
        identity = identity_of(settings) | resolved(settings)
        identity |= {"sampler": sampler, "shards": shard_count}
        identity |= {n: value for n, value in corpus.limits._asdict().items() if n in identity}
        yield Run(engine, settings, source, corpus, output, identity)


def _default_sampler(settings: TrainingSettings, tokens: int, documents: int) -> str:
    """Frozen, unless the corpus would gain nothing by it or a setting asks for the exact chain."""
    suits = tokens >= max(FROZEN_TOKENS, FROZEN_LENGTH * documents)
    is_plain = settings.warm_up == 0 or settings.shards == 1 or settings.sync_every > 1
    return "frozen" if suits and not is_plain else "exact"


def run(
    job: Job[Any],
    source: Source,
    rules: Rules,
    output: OutputFolder,
    complete: Complete,
) -> dict[str, Any]:
    """Train on the input's own terms, or find the work done."""
    engine, settings = job.engine, job.settings
    earlier, models = None, []
    if settings.init_model:
        stored = job.saved(settings.init_model, output.command)
        earlier, models = InitialModel(stored), [stored]
        stated = settings.topics if "topics" in settings.model_fields_set else None
        settings = settings.model_copy(update={"topics": earlier.topics(stated)})
    with contextlib.ExitStack() as stack:
        own = stack.enter_context(opened(engine, settings, source, rules, output, models))
        own.identity["init_run"] = earlier and earlier.identity
        if earlier:  # A prior that is not given is the earlier model's, and not the default.
            own.identity |= settings.model_dump(include={"alpha", "beta"})
        if finished := own.admit():
            return finished
        folder = output.checkpoints
        if choosing.tables(settings):
            own.choose_topics()
            folder /= f"chosen-{own.settings.topics}"
        training, vocabulary = own.training(), own.corpus.vocabulary
        start, first_topics = training.start, None
        if earlier:
            start = replace(start, priors=earlier.priors(settings.alpha, settings.beta))
            fold_in = earlier.fold_in(vocabulary["term"], settings.seed)
            first_topics = partial(_first_topics, stack.enter_context(engine.share(fold_in)))
        encode = partial(shards.encode, own.corpus.term_counts, first_topics)
        chain = stack.enter_context(training.chain(vocabulary, encode, folder, start))

        def completed(model: Trained) -> None:
            if earlier:
                model.metrics |= earlier.shifts(model.topic_terms.value, model.terms.value)
            complete(model)

        return own.publish(chain, completed)


def _first_topics(fold_in: Shared[FoldIn], bags: Bags) -> np.ndarray:
    return fold_in.value.token_topics(bags)
