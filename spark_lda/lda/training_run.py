"""A training job from its survey on: it runs the chains, and publishes the best."""

import contextlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from spark_lda.batches import release_memory
from spark_lda.corpus import polylingual
from spark_lda.corpus.reading.rows import Kept
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.shards import Documents
from spark_lda.corpus.survey import Survey
from spark_lda.engines.base import Engine
from spark_lda.lda import choosing
from spark_lda.lda.consensus import pilot, steering
from spark_lda.lda.consensus.steering import Consensus
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model import diagnostics, dropped, split_topics
from spark_lda.lda.training import probes, sample
from spark_lda.lda.training.chain import Progress
from spark_lda.lda.training.documents import DocumentTable
from spark_lda.lda.training.outputs import Trained
from spark_lda.lda.training.plan import Plan
from spark_lda.lda.training.prior_counts import NO_COUNTS, PriorCounts
from spark_lda.lda.training.setup import Finished, Training
from spark_lda.lda.training.starts import Start, folded_in
from spark_lda.lda.training.topic_table import averaged, written, written_apart
from spark_lda.settings import TrainingSettings, resolved
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.location import Location

log = logging.getLogger(__name__)

Complete = Callable[["Run", Trained], None]  # adds a command's own parts to the model


@dataclass
class Run:
    """A training job whose input has been surveyed, and whose output is claimed."""

    engine: Engine
    settings: TrainingSettings
    source: Source
    corpus: Survey
    kept: Kept
    output: OutputFolder
    identity: dict[str, Any]
    chains: Sequence[Finished] = ()  # once they are run, if the job ran them itself
    stability: np.ndarray | None = None  # of each topic, where there were several chains
    rows: dict[str, int] = field(default_factory=dict)  # that the command's own tables must have
    dropped: Sequence[str] = ()  # the names of topics that are sampled last, and then hidden

    def admit(self) -> dict[str, Any] | None:
        """The manifest, if the work is already done."""
        return self.output.admit(self.identity, self.corpus.report, extent="sweeps")

    def choose_topics(self, least: int) -> None:
        """Settle on a number of topics, where the settings leave it open."""
        given = (self.engine, self.settings, self.identity, self.corpus, self.output)
        self.settle_on(choosing.Trials(*given).choose(least))
        self.output.decided["alpha"] = self.identity["alpha"] = resolved(self.settings)["alpha"]

    def settle_on(self, topics: int) -> None:
        self.settings = self.settings.model_copy(update={"topics": topics})
        self.output.decided = {"topics": topics}
        self.identity = self.identity | self.output.decided

    def training(self, prior: PriorCounts = NO_COUNTS) -> Training:
        chosen = self.settings.model_dump() | self.identity
        chosen |= resolved(self.settings, self.corpus.report["kept"]["tokens"])
        if chosen.get("joint"):  # Triples were held out before the survey.
            chosen["held_out"] = 0
        chosen["topics"] += len(self.dropped)
        return Training(self.engine, chosen, self.corpus, self.output, prior)

    def train(
        self,
        stack: contextlib.ExitStack,
        training: Training,
        folder: Location,
        start: Progress,
        first_topics: Start | None,
    ) -> Finished:
        """Run the job's chains, which stay open on the ``stack``. Returns the best."""
        encode, pulls = self.corpus.encode, None
        folders = [folder / f"chain-{number}" for number in range(self.identity["chains"] or 1)]
        if self.identity.get("consensus"):
            folders = [folder / "steered"]
            if consensus := self._consensus(training, folder / "consensus.parquet"):
                fold_in, self.stability = consensus.fold_in(training.plan), consensus.stability
                first_topics = folded_in(stack.enter_context(self.engine.share(fold_in)))
                pulls = stack.enter_context(PriorCounts.shared(self.engine, consensus.pulls, False))
                priors = consensus.priors if training.plan.learn_priors else start.priors
                start = replace(
                    start, priors=priors._replace(directions=consensus.priors.directions)
                )
        elif len(folders) == 1:
            folders = [folder]
        if first_topics is None and (aligned := self._aligned(training)):
            start = replace(start, priors=start.priors._replace(directions=aligned.directions))
            first_topics = folded_in(stack.enter_context(self.engine.share(aligned)))
        chain = partial(training.chain, first_topics=first_topics, pulls=pulls)
        self.chains = [
            stack.enter_context(chain(self.corpus.vocabulary, encode, place, start, number=number))
            for number, place in enumerate(folders)
        ]
        return min(self.chains, key=lambda own: own.result.progress.trace[-1].leave_one_out or 0)

    def _needs_links(self, plan: Plan) -> bool:
        """Whether the linked documents must form the topics, and the others then join those.

        From a start that they all share, the others would form topics in one language each.
        """
        linked, documents = self.corpus.linked, self.corpus.report["kept"]["documents"]
        return plan.topics <= linked < documents and plan.is_multilingual and not plan.dimensions

    def sample(self, training: Training) -> tuple[Documents | None, float]:
        """Some documents on the driver, and about what share of the corpus they are."""
        kept, are_linked = self.corpus.report["kept"], self._needs_links(training.plan)
        part = self.corpus.linked / kept["documents"] if are_linked else 1
        share = sample.share_for(kept["documents"] * part, kept["tokens"] * part)
        drawn = training.sample(self.corpus.vocabulary, self.corpus.encode, share, are_linked)
        return drawn, share * part

    def _aligned(self, training: Training) -> FoldIn | None:
        """The start of a chain that has vectors or only some links, and no other start."""
        plan, priors = training.plan, training.start.priors
        if not (plan.dimensions or (plan.has_links and self._needs_links(plan))):
            return None
        drawn, _ = self.sample(training)
        return drawn and pilot.aligned(drawn, plan, priors)

    def _consensus(self, training: Training, file: Location) -> Consensus | None:
        """That of some short chains, if the corpus allows one. It is kept in ``file``."""
        plan, chains = training.plan, self.identity["chains"]

        def find() -> Consensus | None:
            drawn, share = self.sample(training)
            return Consensus.of(drawn, plan, chains, share, steering.threads_for(self.engine))

        self.output.begin()
        found = steering.kept(file, plan, find)
        if chains is None or found is None:
            self.output.decided["chains"] = found.chains if found else 1
        return found

    def publish(
        self, finished: Finished, complete: Complete, names: Mapping[int, str]
    ) -> dict[str, Any]:
        """Make a finished chain's tables the output's result. Returns the manifest."""
        log.info("Writing %s", self.output.root)
        result, vocabulary, terms, trainer = finished
        words = polylingual.words_of(vocabulary)
        folder, shown = self.output.staged("topic_terms"), result.plan.topics - len(self.dropped)
        if self.dropped:
            folders = (folder, self.output.staged(dropped.TABLE))
            topics, ranked = written_apart(result, words, shown, folders)
        else:
            topics, ranked = written(result, terms, words, folder)
        kept = self.corpus.report["kept"]
        with split_topics.shared(self.engine, topics, lambda own: own) as topic_terms:
            if others := [chain.result for chain in self.chains if chain is not finished]:
                self.stability = diagnostics.found_in(
                    ranked, (averaged(o).ranked() for o in others)
                )
            model = Trained.of(
                result, vocabulary, topic_terms, terms, ranked, names, self.stability
            )
            del topics, ranked
            release_memory()
            if self.corpus.common_terms:
                model.facts["common_terms"] = self.corpus.common_terms
            if self.corpus.common_words:
                model.facts["common_words"] = self.corpus.common_words
            model.metrics["exchange"] = trainer.layout.exchange
            model.metrics["exchanged_bytes"] = trainer.exchanged_bytes
            rule = self.identity.get("document_topic", "likeliest")
            to = DocumentTable(
                self.output.staged("document_topics"),
                self.source.id_type,
                rule,
                self.kept,
                has_vectors=bool(result.plan.dimensions and self.identity.get("snippets")),
                hidden=len(self.dropped),
            )
            if self.output.command == "topics":
                share = probes.share_for(kept["documents"], kept["tokens"], result.plan.topics)
                model.describe_documents(self.engine, to, share)
                # A document's senses depend on the model too, so it cannot be left out of that.
                has_senses = self.identity["senses"] != "none"
                model.probe(rule, None if has_senses else self.corpus.spare_uses)
            else:
                model.describe_documents(self.engine, to)
            complete(self, model)
        for name, table in model.tables.items():
            self.output.staged(name).write_table([table])
        rows = {"document_topics": kept.get("documents", kept.get("relations"))} | self.rows
        if self.identity["sweeps"] is None:
            self.output.decided["sweeps"] = result.progress.sweep
        manifest = self.output.publish(self.corpus.report, model.metrics, rows, model=model.facts)
        for chain in self.chains or [finished]:
            chain.trainer.checkpoints.finish()
        return manifest
