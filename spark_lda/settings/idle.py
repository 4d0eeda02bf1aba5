"""Options that the user stated, and that can do nothing in this job."""

from collections.abc import Collection, Iterable, Iterator

from spark_lda.option_names import flag
from spark_lda.settings.base import (
    NO_COLUMN,
    NUMBERED_FORMATS,
    BagColumns,
    ReadingSettings,
    Settings,
    TextSettings,
)
from spark_lda.settings.senses import InductionSettings, SensesSettings, SenseTopicSettings
from spark_lda.settings.training import TopicsSettings

_COLLABORATIVE = ("alternations", "alternate_every", "alternation_sweeps", "rho", "rho_prior")


def idle(settings: Settings, names: Iterable[str], why: str) -> list[str]:
    """A warning for those of ``names`` that are stated, and not just as their defaults."""
    fields, names = type(settings).model_fields, set(names) & settings.model_fields_set
    flags = [flag(n) for n in sorted(names) if getattr(settings, n) != fields[n].default]
    return [f"{', '.join(flags)} {'does' if len(flags) == 1 else 'do'} nothing {why}."] * bool(
        flags
    )


def idle_options(settings: ReadingSettings, columns: Collection[str], kind: str) -> Iterator[str]:
    """The warnings for a job that read these ``columns`` from input in the format ``kind``."""
    if settings.engine == "process":
        yield from idle(settings, ["master", "conf"], "with --engine process")
    if kind == "table" and settings.format != "table":
        yield from idle(settings, ["format"], "with a frame")
    named = (
        name
        for name, value in settings
        if name.endswith("_column") and value not in (None, NO_COLUMN)
    )
    if kind in ("lines", "files", "conllu", "mallet", *NUMBERED_FORMATS):
        yield from idle(settings, named, f"in the format {kind}, which has no named columns")
    else:
        unread = (name for name in named if name.removesuffix("_column") not in columns)
        read = ", ".join(sorted(name for name in columns if not name.startswith("carried")))
        yield from idle(settings, unread, f"here, as the input was read as {read}")
    lists = {"stop_words", "extra_stop_words", "targets", "seed_words", "taxonomy"}
    if kind in ("parquet", "table", "xlsx") and not settings.model_fields_set & lists:
        yield from idle(settings, ["encoding"], "here, as no text file is read")
    if isinstance(settings, TextSettings) and "text" not in columns and kind != "conllu":
        why = "to tokens or terms, which are used as given"
        if "stop_words" in settings.model_fields_set and str(settings.stop_words).lower() != "none":
            yield f"--stop-words does nothing {why}. Name those words with --extra-stop-words."
        splitting = ["keep_numbers", "tokenizer", "token_pattern", "keep_markup", "join_hyphens"]
        splitting.append("keep_boilerplate")
        yield from idle(settings, splitting, why)
        if "term" in columns:
            yield from idle(settings, ["lemmatize", "phrases"], "to bags of terms")
    if isinstance(settings, BagColumns) and kind not in NUMBERED_FORMATS:
        yield from idle(settings, ["vocabulary"], f"in the format {kind}, which names its terms")
    if isinstance(settings, TopicsSettings) and not settings.seed_words:
        yield from idle(settings, ["seed_weight"], "without --seed-words")
    if isinstance(settings, InductionSettings):
        yield from _idle_for_senses(settings)


def _idle_for_senses(settings: InductionSettings) -> Iterator[str]:
    if isinstance(settings, TopicsSettings):
        every = SenseTopicSettings.model_fields.keys() - {"senses", "sense_model", "snippets"}
        if settings.senses == "none" or settings.sense_model:
            every -= {"context_model"} if settings.sense_model else set()
            why = "with --sense-model" if settings.sense_model else "without --senses"
            yield from idle(settings, every, why)
            return
        if settings.senses == "standalone":
            yield from idle(settings, _COLLABORATIVE, "without --senses collaborative")
    if settings.context != "window":
        yield from idle(settings, ["window"], f"with --context {settings.context}")
    if not settings.context_model:
        yield from idle(settings, ["substitutes", "context_model_uses"], "without --context-model")
    if isinstance(settings, SensesSettings) and (settings.instances or not settings.targets):
        yield from idle(settings, ["keep_case"], "but to --targets in running text")
    if isinstance(settings, SensesSettings) and (settings.targets or settings.instances):
        yield from idle(settings, ["min_target_count"], "with --targets or --instances")
