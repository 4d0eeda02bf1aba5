"""The settings of the two topic models."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from spark_lda import limits
from spark_lda.option_names import flag
from spark_lda.settings.base import (
    BagColumns,
    DocumentColumns,
    Embeddings,
    JobSettings,
    KeptColumns,
    LanguageColumn,
    ObservationColumns,
    PathText,
    Positive,
    Prior,
    Quoting,
    Seeded,
    Share,
    TextSettings,
    TopicChoice,
)
from spark_lda.settings.introspection import lists_its_options
from spark_lda.settings.senses import SenseTopicSettings

MOST_SWEEPS = 1000  # where none are stated
_WARM_UP = 100  # sweeps, by default, in a run that is long enough
_SNAPSHOTS, _SNAPSHOT_EVERY = 10, 10
# After a consensus the topics are formed already. Many snapshots settle a short document's topic.
_STEERED_WARM_UP, _STEERED_WINDOW = 20, 80  # sweeps; the snapshots are spread over the second
_SNAPSHOT_TOKENS = 2**24  # in all the snapshots, within which there are more than _SNAPSHOTS
_FEWEST_CLASSES, _MOST_CLASSES = 10, 200  # by default


class TrainingSettings(Seeded, JobSettings):
    """What both topic models take."""

    topics: TopicChoice | None
    held_out: Share
    sweeps: Positive | None = None
    """Passes of the sampler over the data. By default, until more would gain little. Raise it to
    extend a finished run."""
    warm_up: Annotated[int | None, Field(ge=0, le=limits.COUNT)] = None
    """The number of first sweeps in which beta starts high and falls to its value. By default 100,
    or 4/5 of a short run, or 20 after a consensus."""
    sampler: Literal["exact", "frozen"] | None = None
    """exact updates the counts after each token. frozen updates them after each sweep, which is
    quicker. By default frozen for a large corpus on several shards."""
    alpha: Prior | None = None
    """The Dirichlet prior on each topic in a document. By default 5/topics, or 50/topics for
    generalize."""
    beta: Prior | None = None
    """The Dirichlet prior on each term in a topic. By default 0.01."""
    learn_priors: bool | None = None
    """Learn beta, and an alpha for each topic. On by default, unless --alpha or --beta is given."""
    shards: Annotated[int, Field(ge=1, le=limits.SHARDS)] | None = None
    """How many parts of the data are sampled in parallel. By default it follows from the number of
    tokens."""
    slices: Annotated[int, Field(ge=1, le=limits.SLICES)] | None = None
    """Above 1, the tasks share the model out, and sample this many parts of the vocabulary in turn.
    By default 1, or 16 or more for a very large model."""
    sync_every: Positive = 1
    """Sweeps between exchanges of counts among the shards."""
    snapshots: Positive | None = None
    """How many of the chain's last states are averaged into the model. By default 10, or more
    after a consensus on a small corpus."""
    snapshot_every: Positive | None = None
    """Sweeps between snapshots. By default 10, or fewer in a short run."""
    stop_when_level: bool = False
    """Stop before --sweeps, once more would gain little."""
    chains: Annotated[int, Field(ge=1, le=limits.CHAINS)] | None = None
    """Independent chains to run. Without a consensus the default is 1, and the best one is written
    out. generalize also averages its probabilities over all of them."""
    init_model: PathText | None = None
    """Start from this earlier model, and keep its topic numbers."""
    exchange: Literal["auto", "resident", "rounds"] = "auto"
    """How shards share their counts on Spark. resident keeps tasks running, and they talk to each
    other. rounds starts a Spark job for each exchange."""
    checkpoint_every: Positive | None = None
    """Sweeps between checkpoints. By default about every ten minutes."""

    _alpha_sum: ClassVar[float]

    @model_validator(mode="after")
    def _fits_the_sampler(self) -> Self:
        if self.sampler == "frozen" and self.sync_every > 1:
            raise ValueError(
                f"{flag('sampler', 'frozen')} syncs after every sweep. "
                f"Drop it, or {flag('sync_every')}."
            )
        if (self.slices or 1) > 1 and (self.sampler == "exact" or self.sync_every > 1):
            other = flag("sync_every") if self.sync_every > 1 else flag("sampler", "exact")
            raise ValueError(f"{flag('slices')} needs the frozen sampler. Drop it, or {other}.")
        return self

    def _incidental(self) -> set[str]:
        return {"exchange", "checkpoint_every", "init_model"}


@lists_its_options
class GeneralizeSettings(Quoting, ObservationColumns, TrainingSettings):
    """Learn classes of arguments from (relation, argument) observations.

    Pass these settings to ``spark_lda.generalize``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import GeneralizeSettings
    >>> settings = GeneralizeSettings(input="pairs.tsv", output="classes", topics=8)
    """

    topics: TopicChoice | None = None
    """The number of classes. By default it follows from the size of the input, up to 200. auto
    chooses it by trial runs, and 50,100,200 takes the best of those."""
    held_out: Share = 0.05
    """The share of observations to hold out, to measure cross entropy."""
    min_relation_count: Positive = 10
    """Leave out relations with fewer observations than this."""
    taxonomy: PathText | None = None
    """Name the classes from a taxonomy: WordNet's database folder, or a table with the columns
    child and parent."""
    joint: bool = False
    """Learn from triples which classes of subjects go with which classes of objects."""

    _alpha_sum = 50.0

    @model_validator(mode="after")
    def _has_few_classes_to_pair(self) -> Self:
        most = max(self.topics) if isinstance(self.topics, tuple) else self.topics
        if self.joint and (most == "auto" or (most or 0) > limits.JOINT_TOPICS):
            raise ValueError(f"--joint needs --topics of at most {limits.JOINT_TOPICS:,}.")
        return self

    def _incidental(self) -> set[str]:
        return {*super()._incidental(), "taxonomy"}  # What it holds counts instead.


@lists_its_options
class TopicsSettings(
    Embeddings,
    KeptColumns,
    BagColumns,
    LanguageColumn,
    DocumentColumns,
    SenseTopicSettings,
    TextSettings,
    TrainingSettings,
):
    """Find the topics in a set of documents.

    Pass these settings to ``spark_lda.topics``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import TopicsSettings
    >>> settings = TopicsSettings(input="messages.csv", output="model", topics=5)
    """

    topics: TopicChoice = 20
    """The number of topics. auto chooses it, and 10,20,50 takes the best of those."""
    held_out: Share = 0
    """The share of tokens to hold out, to measure cross entropy."""
    min_term_count: Positive | None = None
    """Leave out terms that occur fewer times than this. By default 2 to 5, to suit the text."""
    min_document_count: Positive | None = None
    """Leave out terms that are in fewer documents than this. For text, the default grows with the
    corpus from 1 to --min-term-count."""
    max_document_share: Annotated[float | None, Field(gt=0, le=1)] = None
    """Leave out terms that are in more than this share of the documents. For text the default is
    0.5, unless the corpus is tiny."""
    max_terms: Annotated[int | None, Field(ge=0, le=limits.COUNT)] = None
    """Keep only this many of the commonest terms; 0 keeps all. For text the default is 200,000."""
    consensus: bool | None = None
    """Start from the topics that several short chains agree on, and keep near them. On by default,
    unless --sweeps, --seed-words, --init-model or --senses is given."""
    document_topic: Literal["distinctive", "likeliest"] = "distinctive"
    """How to pick each document's main topic. likeliest takes its largest topic. distinctive
    favours a topic that is larger in the document than in the corpus."""
    seed_words: PathText | dict[str, tuple[str, ...]] | None = None
    """Steer topics towards your own words: a table with the columns topic (a name) and term."""
    seed_weight: Annotated[float, Field(gt=0, le=100)] = 1.0
    """How strongly seed words pull. At 1, a word starts with as many counts in its topic as it has
    in the corpus."""
    remember: Annotated[float | None, Field(ge=0, le=1)] = None
    """How much of --init-model to keep, from 0 to 1. Its counts become a prior. Without --topics,
    each new theme gets a topic."""
    link_column: str | None = None
    """Documents with one value in this column are translations of each other, or are on one
    subject. They share their topics, which then span their languages."""

    _alpha_sum = 5.0

    @property
    def _has_conditions(self) -> bool:
        """Whether the documents have links or embeddings."""
        return bool(self.link_column or self.embedding_model or self.embedding_column)

    @model_validator(mode="after")
    def _allows_conditions(self) -> Self:
        names = ("embedding_model", "embedding_column", "link_column")
        given = next((flag(name) for name in names if getattr(self, name)), None)
        if given and (self.slices or 1) > 1:
            raise ValueError(f"{given} needs a model that is not split. Drop {flag('slices')}.")
        if given and self.senses != "none":
            raise ValueError(f"{given} cannot go with {flag('senses', self.senses)}. Drop one.")
        return self

    @model_validator(mode="after")
    def _has_what_to_remember(self) -> Self:
        if self.remember is not None and not self.init_model:
            raise ValueError(
                f"{flag('remember')} needs {flag('init_model')}, the model to remember."
            )
        return self

    @model_validator(mode="after")
    def _allows_a_consensus(self) -> Self:
        if self.consensus and (given := self._against_consensus()):
            raise ValueError(f"{flag('consensus')} cannot go with {given}. Drop one.")
        return self

    def _against_consensus(self) -> str | None:
        """An option that gives the topics another start."""
        found = [flag(name) for name in ("init_model", "seed_words") if getattr(self, name)]
        found += [flag("senses", self.senses)] * (self.senses != "none")
        return next(iter(found), None)

    @model_validator(mode="after")
    def _fits_senses(self) -> Self:
        if self.sense_model and self.senses != "standalone":
            raise ValueError(f"{flag('sense_model')} needs {flag('senses', 'standalone')}.")
        if self.senses != "none" and not isinstance(self.topics, int):
            raise ValueError("--senses needs one number of --topics. Choose it without them first.")
        apart = {"held_out", "init_model", "seed_words"} if self.senses != "none" else set()
        apart |= {"chains"} if self.senses != "none" and (self.chains or 1) > 1 else set()
        apart |= {"stop_when_level"} if self.senses == "collaborative" else set()
        if given := sorted(name for name in apart if getattr(self, name)):
            raise ValueError(
                f"{flag(given[0])} cannot go with {flag('senses', self.senses)}. Drop one."
            )
        return self

    def _incidental(self) -> set[str]:
        for_senses = SenseTopicSettings.model_fields.keys() - {"senses", "snippets"}
        files = (
            "sense_model",
            "context_model",
            "embedding_model",
            "vocabulary",
            "seed_words",
        )  # What they hold counts instead.
        return {*super()._incidental(), *files, *(for_senses if self.senses == "none" else ())}


def default_classes(relations: int, tokens: int, terms: int) -> int:
    """The number of classes for a corpus of these sizes, where none is stated.

    Past half the root of the tokens, more classes hardly predict better and begin to stay empty.
    A class also needs about two relations and two arguments to generalize over.
    """
    rank = min(relations, terms)  # This many classes can reproduce the counts exactly.
    supported = min(math.isqrt(tokens), rank) // 2
    return min(max(supported, _FEWEST_CLASSES), rank, _MOST_CLASSES)


def resolved(settings: TrainingSettings, tokens: int = 0) -> dict[str, Any]:
    """The values of the settings whose defaults depend on others, or on the corpus's size.

    ``sweeps`` and ``chains`` stay None where the job decides them as it runs.
    """
    learns = settings.alpha is None and settings.beta is None
    alpha = settings._alpha_sum / settings.topics if isinstance(settings.topics, int) else None
    values: dict[str, Any] = {
        "alpha": settings.alpha or alpha,
        "beta": settings.beta or 0.01,
        "learn_priors": learns if settings.learn_priors is None else settings.learn_priors,
    }
    sweeps, consensus = settings.sweeps or MOST_SWEEPS, False
    if isinstance(settings, TopicsSettings):
        suits = not (settings.sweeps or settings.chains == 1 or settings._against_consensus())
        consensus = suits if settings.consensus is None else settings.consensus
        values["consensus"] = consensus
        if settings.senses == "collaborative":
            every = settings.alternate_every or min(100, sweeps // 2 // settings.alternations)
            every = max(settings.sync_every, every - every % settings.sync_every)
            values |= {"sweeps": sweeps, "alternate_every": every}
    warm_up, snapshots, widest = min(_WARM_UP, sweeps * 4 // 5), _SNAPSHOTS, _SNAPSHOT_EVERY
    if consensus:
        widest = next((n for n in (2, 4) if tokens * _STEERED_WINDOW <= n * _SNAPSHOT_TOKENS), 8)
        warm_up, snapshots = min(_STEERED_WARM_UP, warm_up), _STEERED_WINDOW // widest
    if settings.warm_up is not None or settings.init_model:
        warm_up = settings.warm_up or 0
    snapshots = settings.snapshots or snapshots
    spacing = min(widest, max(1, (sweeps - max(warm_up, sweeps // 2)) // snapshots))
    return values | {
        "chains": settings.chains or (None if consensus else 1),
        "warm_up": warm_up,
        "snapshots": snapshots,
        "snapshot_every": settings.snapshot_every or spacing,
    }
