"""The steps that ``generalize`` and ``topics`` share: from input to a published model."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, cast

from scipy import sparse

from spark_lda.corpus import polylingual
from spark_lda.corpus.reading.problems import warn
from spark_lda.corpus.reading.rows import kept_columns
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, surveyed
from spark_lda.engines.base import Engine
from spark_lda.job.starting import Job
from spark_lda.lda import choosing
from spark_lda.lda.consensus import steering
from spark_lda.lda.inference.initial_model import InitialModel
from spark_lda.lda.model import dropped
from spark_lda.lda.samplers import SAMPLERS, default_sampler, default_slices
from spark_lda.lda.training import sample
from spark_lda.lda.training import seeds as seeding
from spark_lda.lda.training.outputs import Trained
from spark_lda.lda.training.prior_counts import PriorCounts
from spark_lda.lda.training.seeds import Seeds
from spark_lda.lda.training.setup import check_warm_up
from spark_lda.lda.training.starts import Start, folded_in
from spark_lda.lda.training_run import Complete, Run
from spark_lda.settings import TrainingSettings, identity_of, resolved
from spark_lda.settings.training import MOST_SWEEPS, default_classes
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.saved import Saved

log = logging.getLogger(__name__)

_LINKED_ALPHA = 50  # in all, at most, as in MALLET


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
        check_warm_up(settings.warm_up or 0, settings.sweeps or MOST_SWEEPS)
    with (
        output.claimed(source, *models),
        kept_columns(source) as columns,
        surveyed(source, rules) as corpus,
    ):
        kept = corpus.report["kept"]
        log.info("Kept %s.", ", ".join(f"{count:,} {name}" for name, count in kept.items()))
        if settings.topics is None:
            settings = settings.model_copy(update={"topics": default_classes(**kept)})
            log.info("Using %d classes, to suit the size of the input.", settings.topics)
        if isinstance(settings.topics, int) and resolved(settings).get("consensus"):
            settings = _with_chains(settings, settings.topics, kept["documents"], kept["tokens"])
        if getattr(settings, "link_column", None):
            settings = _for_matching(settings, kept["tokens"] / kept["documents"])
        is_whole = rules.is_keyed or getattr(settings, "_has_conditions", False)
        slices = (
            1
            if is_whole
            else settings.slices or default_slices(settings, corpus.vocabulary["count"].to_numpy())
        )
        sampler = settings.sampler or default_sampler(settings, kept["tokens"], kept[rules.unit])
        sampler = "frozen" if slices > 1 else sampler
        shard_count = settings.shards or SAMPLERS[sampler].default_shards(kept["tokens"])
        identity = identity_of(settings) | resolved(settings, kept["tokens"]) | columns.identity
        identity |= {"sampler": sampler, "shards": shard_count, "slices": slices}
        limits = corpus.limits._asdict() | {"min_term_count": corpus.min_term_count}
        identity |= {name: value for name, value in limits.items() if name in identity}
        yield Run(engine, settings, source, corpus, columns, output, identity)


def _for_matching(settings: TrainingSettings, length: float) -> TrainingSettings:
    """With the priors for linked documents of this mean length, unless the settings decide them.

    A learned alpha is small. A text and its translation then each pick their own few minor topics.
    """
    stated = (settings.alpha, settings.beta, settings.learn_priors, settings.init_model)
    if not isinstance(settings.topics, int) or stated != (None,) * len(stated):
        return settings
    return settings.model_copy(update={"alpha": min(_LINKED_ALPHA, length / 2) / settings.topics})


def _with_chains(
    settings: TrainingSettings, topics: int, documents: int, tokens: int
) -> TrainingSettings:
    """With the number of short chains that suits the corpus, or with no consensus if none does."""
    if not steering.is_possible(topics, documents * sample.share_for(documents, tokens)):
        log.info(
            "No consensus is sought. It takes 2 to %d topics, and %d sampled documents for each.",
            steering.MOST_TOPICS, steering.DOCUMENTS_A_TOPIC,
        )  # fmt: skip
        return settings.model_copy(update={"consensus": False})
    chains = settings.chains or steering.default_chains(tokens, topics)
    return settings.model_copy(update={"consensus": True, "chains": chains})


class Extension(Protocol):
    """Steps of a command's own, within ``run``. They may add to the run's identity and corpus."""

    def before_admission(self, run: Run, stack: contextlib.ExitStack) -> None: ...

    def before_training(
        self, run: Run, rules: Rules, earlier: InitialModel | None, stack: contextlib.ExitStack
    ) -> None: ...

    def complete(self, run: Run, model: Trained) -> None: ...

    def after_publishing(self, run: Run) -> None: ...


def _add_themes(run: Run, earlier: InitialModel) -> None:
    """Settle on the earlier model's topics, and one more for each new theme in a sample."""
    run.settle_on(topics := earlier.topics(None))
    if drawn := run.sample(run.training())[0]:
        added = earlier.find_themes(run.corpus.vocabulary, drawn, run.settings.seed)
        log.info("New themes, each of which gets a topic: %d.", added)
        run.settle_on(topics + added)


def run(
    job: Job[Any],
    source: Source,
    rules: Rules,
    output: OutputFolder,
    complete: Complete,
    seeds: Seeds | None = None,
    identity: Mapping[str, Any] = {},
    extension: Extension | None = None,
) -> dict[str, Any]:
    """Train on the input's own terms, or find the work done. ``identity`` adds to the run's."""
    engine, settings = job.engine, job.settings
    earlier, models, may_grow = None, [], False
    with contextlib.ExitStack() as stack:
        if settings.init_model:
            models = [job.saved(settings.init_model, output.command)]
            earlier = InitialModel(models[0], getattr(settings, "remember", None))
            is_stated = "topics" in {*settings.model_fields_set, *job.stored.settings}
            stated = settings.topics if is_stated else None
            may_grow = earlier.remembers and stated in (None, "auto")
            topics = earlier.topics(None if may_grow else stated)
            if earlier.dropped:
                output.add_table(dropped.TABLE)
            settings = settings.model_copy(update={"topics": topics})
            known = stack.enter_context(engine.share(earlier.remembered_terms))
            rules = replace(rules, known_terms=known)
        names, taken = (earlier.names, earlier.all_names) if earlier else ({}, [])
        seeded = seeds.numbers(settings.topics, taken) if seeds else {}
        this_run = stack.enter_context(opened(engine, settings, source, rules, output, models))
        this_run.identity["init_run"] = earlier and earlier.identity
        if earlier:  # A prior that is not given is the earlier model's, and not the default.
            this_run.identity |= settings.model_dump(include={"alpha", "beta"})
            this_run.identity |= {"topics": "auto"} if may_grow else {}
            this_run.dropped = earlier.dropped
        this_run.identity |= {**identity, "seeds": seeds.listed} if seeds else identity
        if extension:
            extension.before_admission(this_run, stack)
        if finished := this_run.admit():
            return finished
        if extension:
            extension.before_training(this_run, rules, earlier, stack)
        batch = this_run.corpus.vocabulary
        if earlier:
            this_run.corpus = replace(
                this_run.corpus, vocabulary=earlier.merged(batch, this_run.corpus.limits)
            )
        vocabulary, folder = this_run.corpus.vocabulary, output.checkpoints
        if seeds and (warning := seeds.check(polylingual.words_of(vocabulary))):
            warn(this_run.corpus.report, warning)
        if choosing.is_open(this_run.settings):
            this_run.choose_topics(least=len(seeded))
            folder /= f"chosen-{this_run.settings.topics}"
        if earlier and may_grow:
            _add_themes(this_run, earlier)
            folder /= f"chosen-{this_run.settings.topics}"

        visible = cast(int, this_run.settings.topics)
        counts = sparse.csr_array((len(vocabulary), visible + len(this_run.dropped)))
        first_topics: Start | None = None
        if seeds:
            counts = seeds.counts(batch, vocabulary, seeded, counts.shape[1])
            first_topics = partial(seeding.first_topics, counts, settings.seed)
        if earlier:
            counts = counts + earlier.remembered(vocabulary["term"], counts.shape[1])
        training = this_run.training(stack.enter_context(PriorCounts.shared(engine, counts)))
        start = training.start
        if earlier:
            priors = earlier.priors(settings.alpha, settings.beta, counts.shape[1])
            if training.plan.dimensions:
                priors, remembered = earlier.with_directions(priors)
                training.plan = replace(training.plan, remembered=remembered)
            fold_in = earlier.fold_in(vocabulary, batch, priors, settings.seed)
            start = replace(start, priors=priors)
            first_topics = folded_in(stack.enter_context(engine.share(fold_in)))
        chain = this_run.train(stack, training, folder, start, first_topics)

        def completed(finished: Run, model: Trained) -> None:
            if earlier:
                earlier.complete(model)
            if finished.dropped:
                shown, _ = dropped.parted(model.topic_terms.value, visible)
                model.hide(finished.dropped, stack.enter_context(engine.share(shown)))
            complete(finished, model)
            if extension:
                extension.complete(finished, model)

        manifest = this_run.publish(chain, completed, names | seeded)
        if extension:
            extension.after_publishing(this_run)
        return manifest
