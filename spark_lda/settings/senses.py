"""The settings of sense induction."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from spark_lda import limits
from spark_lda.option_names import flag
from spark_lda.settings.base import (
    DocumentColumns,
    InstanceColumns,
    JobSettings,
    KeptColumns,
    LanguageColumn,
    PathText,
    Positive,
    Prior,
    Quoting,
    Seeded,
    Share,
    TextSettings,
    from_commas,
)
from spark_lda.settings.introspection import lists_its_options

SenseCount = Annotated[int, Field(ge=1, le=limits.SENSES)]
GammaPrior = Annotated[tuple[Prior, Prior], BeforeValidator(from_commas)]


class InductionSettings(Quoting):
    """What ``senses`` and the sense-aware topic models share."""

    min_target_count: Positive = 50
    """Find the senses of every word that occurs at least this often."""
    context: Literal["window", "sentence", "none"] = "window"
    """Which words around an occurrence are its context: --window words on each side, its sentence,
    or none."""
    window: Annotated[int, Field(ge=1, le=limits.WINDOW)] = 10
    """How many content words on each side are context."""
    neighbours: Annotated[int, Field(ge=0, le=3)] = 2
    """How many adjacent words on each side also count with their position. Stop words are
    included."""
    context_model: PathText | None = None
    """A masked language model: its Hugging Face name, or a folder. The substitutes that it suggests
    for a word are added to the context."""
    substitutes: Annotated[int, Field(ge=1, le=100)] = 30
    """How many substitutes --context-model suggests for each occurrence."""
    context_model_uses: Annotated[int, Field(ge=0, le=limits.CONTEXTS)] = 400
    """About how many occurrences of each word --context-model sees; 0 is all. The rest are tagged
    by the words around them."""
    granularity: Literal["coarse", "fine", "none"] | None = None
    """How readily similar senses are merged; none merges nothing. By default coarse, or fine with
    --instances."""
    max_contexts: Annotated[int, Field(ge=50, le=limits.CONTEXTS)] = 5000
    """Train on a sample of about this many occurrences of a word. All of them are still tagged."""
    max_senses: SenseCount = 15
    """The most senses that a word may have. The manifest lists the words that reach it."""
    start_senses: SenseCount = 8
    """How many senses the sampler starts with for each word."""
    min_sense_share: Share = 0.02
    """Drop a sense with less than this share of a word's occurrences. They go to their next best
    sense."""
    gamma: Prior = 1.0
    """The concentration parameter of a word's senses. A higher value gives more senses."""
    gamma_prior: GammaPrior | None = None
    """Resample gamma from a Gamma prior with this shape and rate. By default it is fixed."""
    kappa: Prior = 0.3
    """The concentration parameter within a context. A lower value keeps a context to one sense.
    With --granularity fine and no --context-model the default is 0.03."""
    kappa_prior: GammaPrior | None = None
    """Resample kappa from a Gamma prior with this shape and rate. By default it is fixed."""
    epsilon: Prior = 0.7
    """The Dirichlet prior on each context word in a sense. Unless --granularity is none, the
    default is 1."""
    base_vocabulary: Annotated[int, Field(ge=0, le=limits.COUNT)] = 0
    """The vocabulary size that a new sense assumes. It counts only if it exceeds the number of
    distinct words in the target's contexts."""


class SenseTopicSettings(InductionSettings):
    """How ``topics`` uses senses."""

    senses: Literal["none", "standalone", "collaborative"] = "none"
    """Learn topics over word senses. standalone finds the senses first (SA-SLDA). collaborative
    alternates between senses and topics (CO-SLDA)."""
    sense_model: PathText | None = None
    """With --senses standalone, take the senses from this output of the senses command."""
    sense_sweeps: Positive = 100
    """Passes over each word's contexts when its senses are first induced."""
    alternations: Annotated[int, Field(ge=1, le=limits.ALTERNATIONS)] = 4
    """How many times --senses collaborative resamples the senses, given the topics."""
    alternate_every: Positive | None = None
    """Topic sweeps before each alternation. By default 100, or less to fit half of --sweeps."""
    alternation_sweeps: Positive = 20
    """Passes over each word's contexts in each alternation after the first."""
    rho: Prior = 1.0
    """The concentration parameter of a word's senses within a topic. A lower value ties senses to
    topics."""
    rho_prior: GammaPrior | None = None
    """Resample rho from a Gamma prior with this shape and rate. By default it is fixed."""


@lists_its_options
class SensesSettings(
    Seeded,
    KeptColumns,
    LanguageColumn,
    InstanceColumns,
    DocumentColumns,
    InductionSettings,
    TextSettings,
    JobSettings,
):
    """Find the senses of words, from the contexts that they occur in.

    Pass these settings to ``spark_lda.senses``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import SensesSettings
    >>> settings = SensesSettings(input="articles.csv", output="senses", targets=["bank"])
    """

    targets: tuple[str, ...] | PathText | None = None
    """The words to study: comma-separated, or a file with one on each line. By default all common
    words."""
    keep_case: bool = False
    """Match --targets by case, so that Apple and apple are different words."""
    instances: bool = False
    """Each input row marks one occurrence, with the columns id, target, text, start and end."""
    sweeps: Positive = 100
    """Passes of the sampler over each word's contexts."""
    checkpoint_every: Positive | None = None
    """Words between checkpoints. By default a minute or two of work."""
    link_column: str | None = None
    """Documents with one value in this column are translations of each other. Each sense then gets
    its likeliest translations."""

    @model_validator(mode="after")
    def _links_whole_documents(self) -> Self:
        if self.link_column and self.instances:
            raise ValueError(f"{flag('link_column')} cannot go with {flag('instances')}. Drop one.")
        return self

    def _incidental(self) -> set[str]:
        return {"checkpoint_every", "context_model"}  # Its revision counts instead.


def dependent_defaults(settings: InductionSettings) -> dict[str, Any]:
    """For a new run, the defaults that follow from other settings.

    Marked instances are of words that someone takes to be ambiguous, and most other words are not.
    """
    granularity = settings.granularity or (
        "fine" if getattr(settings, "instances", False) else "coarse"
    )
    found: dict[str, Any] = {"granularity": granularity}
    if granularity != "none":
        found["epsilon"] = 1.0
    if granularity == "fine" and not settings.context_model:
        found["kappa"] = 0.03
    return found
