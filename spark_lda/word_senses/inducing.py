"""What the jobs with senses share: defaults that depend on the run, and the rule for contexts."""

from dataclasses import replace
from typing import Any, TypeVar

from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.job.starting import Job
from spark_lda.pretrained.hub import Reference
from spark_lda.settings import SensesSettings, TopicsSettings
from spark_lda.settings.senses import dependent_defaults
from spark_lda.storage import formats
from spark_lda.word_senses import language_model
from spark_lda.word_senses.contexts import ContextRule

Inducing = TypeVar("Inducing", SensesSettings, TopicsSettings)


def with_defaults(job: Job[Inducing]) -> Job[Inducing]:
    settled = {*job.settings.model_fields_set, *job.stored.settings}
    defaults = dependent_defaults(job.settings)
    changes = {
        n: v for n, v in defaults.items() if n not in settled or getattr(job.settings, n) is None
    }
    return replace(job, settings=job.settings.model_copy(update=changes))


def context_rule(job: Job[Any], tokenizer: Tokenizer) -> ContextRule:
    """A rerun has the stored run's revision of its language model, whatever the hub has by now."""
    rule, name = ContextRule.of(tokenizer, job.settings), job.settings.context_model
    if "context" in job.stored.settings:  # Its finished words were fitted by its own rule.
        rule = rule.as_released(formats.FORMER_CONTEXTS | job.stored.model)
    if name is None:
        return rule
    stored = (
        job.stored.model.get("context_model") if "context_model" in job.stored.settings else None
    )
    wanted = Reference(name, stored[1] if stored and stored[0] == name else None)
    return replace(rule, context_model=language_model.load(wanted).reference)
