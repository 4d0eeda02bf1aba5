"""The settings of ``edit``."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from spark_lda.option_names import flag
from spark_lda.settings.base import (
    BagColumns,
    DocumentColumns,
    JobSettings,
    LanguageColumn,
    PathText,
    Seeded,
    TopicCount,
    from_commas,
)
from spark_lda.settings.introspection import lists_its_options

REPEATED = ("merge", "drop", "rename", "split")  # flags that may be given more than once


def _items(value: Any) -> list[Any]:
    is_several = not isinstance(value, str) and hasattr(value, "__iter__")
    return list(value) if is_several else [value]


def _numbers(value: Any) -> list[Any]:
    return [number for item in _items(value) for number in _items(from_commas(item))]


def _groups(value: Any) -> list[Any]:
    """A list of plain numbers is one group."""
    groups = list(map(_numbers, _items(value)))
    is_flat = groups and all(len(group) == 1 for group in groups)
    return [_numbers(groups)] if is_flat and not isinstance(_items(value)[0], str) else groups


def _names(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    names: dict[str, str] = {}
    for number, equals, name in (str(item).partition("=") for item in _items(value)):
        if not equals:
            raise ValueError("write a topic's number, = and its name, as in 2=Sport")
        if names.setdefault(number.strip(), name) != name:
            raise ValueError(f"it gives the topic {number} two names")
    return names


Topic = Annotated[int, Field(ge=0)]
Topics = Annotated[tuple[Topic, ...], BeforeValidator(_numbers)]
Group = Annotated[tuple[Topic, ...], Field(min_length=2)]
Name = Annotated[
    str,
    BeforeValidator(lambda name: " ".join(str(name).split())),
    Field(min_length=1, max_length=200),
]


@lists_its_options
class EditSettings(Seeded, BagColumns, LanguageColumn, DocumentColumns, JobSettings):
    """Merge, drop, rename, split or reduce the topics of a model.

    Pass these settings to ``spark_lda.edit``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import EditSettings
    >>> settings = EditSettings(model="model", output="edited", merge=[(2, 5)], rename={2: "Sport"})
    """

    model: PathText
    """The output of topics, or of an earlier edit. All topic numbers are this model's."""
    input: PathText | None = None
    """The model's documents, which only --split reads. By default where training read them."""
    merge: Annotated[tuple[Group, ...], BeforeValidator(_groups)] = ()
    """Make these topics one. Repeat the flag for each group."""
    drop: Topics = ()
    """Remove this topic. Its documents then have no topic. May be repeated."""
    rename: Annotated[dict[Topic, Name], BeforeValidator(_names)] = {}
    """Give a topic your own name, as in 2=Sport. May be repeated."""
    split: Topics = ()
    """Divide this topic in two. May be repeated."""
    reduce: TopicCount | None = None
    """Merge the topics that are most alike, until this many are left."""
    naming_model: PathText | None = None
    """Have a language model on this machine name the topics that you have not named: its name on
    the Hugging Face hub, or a folder."""

    @model_validator(mode="after")
    def _do_not_conflict(self) -> Self:
        merged = {topic for group in self.merge for topic in group}
        edits = {"merge": merged, "rename": self.rename, "split": self.split, "drop": self.drop}
        for one, other in (
            ("drop", "merge"),
            ("drop", "rename"),
            ("drop", "split"),
            ("split", "merge"),
        ):
            if both := set(edits[one]) & set(edits[other]):
                raise ValueError(
                    f"{flag(one)} and {flag(other)} both name the topic {min(both)}. Choose one, "
                    "or edit twice."
                )
        if self.split and self.reduce:
            raise ValueError(f"{flag('reduce')} could undo {flag('split')}. Edit twice.")
        return self
