"""The columns that each kind of input has, and how they are found among a file's own."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from spark_lda.errors import UsageError
from spark_lda.option_names import flag
from spark_lda.settings.base import NO_COLUMN

NUMBERS = ("count", "start", "end")  # The other columns hold text.


class Problem(NamedTuple):
    message: str
    rows: int = 1  # how many rows it stands for; 0 where a whole file is wrong


class Notice(NamedTuple):
    """A warning about input that was read, but perhaps not as the user meant it."""

    message: str


class Columns(NamedTuple):
    """The job's columns that one file gives, for comparing the files of an input."""

    file: str
    names: Sequence[str]


def carried(number: int) -> str:
    """The name under which an input's own column passes through, whatever it holds."""
    return f"carried_{number}"


@lru_cache(4096)
def plain(name: str) -> str:
    """The form in which names are compared."""
    return re.sub(r"[\s._-]+", "_", name.strip().casefold())


def _positions(name: str, found: Sequence[str]) -> list[int]:
    exact = [place for place, other in enumerate(found) if other == name]
    return exact or [place for place, other in enumerate(found) if plain(other) == plain(name)]


def distinct(names: Sequence[str], where: str) -> tuple[str, ...]:
    """Names to carry into an output, where Spark compares them in any case."""
    if len({name.lower() for name in names}) < len(names):
        raise UsageError(f"Two columns of {where} share a name. Rename one.")
    return tuple(names)


def _listed(found: Sequence[str]) -> str:
    return f"Its columns are {', '.join(repr(name[:40]) for name in found[:30]) or 'none'}."


_NO_COUNT = r"(^|_)(id|index|year|level)(_|$)|^unnamed"
_LIKE_AN_ID = re.compile(
    r"(?i:(.*[\W_])?(ids?|uuid|guid|identifier)|id[\W_].*|doc(id|no)|pmid|uid)|.*[a-z](Id|ID)"
)
# What people call a column of counts, and what pandas, Polars, R and SQL do: 0, size, len, n.
_LIKE_A_COUNT = re.compile(
    r".*(?<!ac)(?<!dis)counts?"
    r"|(.*_)?(count|cnt|freq|fréq|frec|occurr?ence|tally|total|weight|tf)(s|u\w+)?(_.*)?"
    r"|(n|nb|num|number|no_of)(_.*)?|(.*_)?(n|sum|times|hits|obs|observations)"
    r"|[0f#]|size|len|val|value|amount|quantity|qty|anzahl|häufigkeit|частота|(count|sum)\(.*"
)


def _is_like_a_count(name: str) -> bool:
    return bool(_LIKE_A_COUNT.fullmatch(plain(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:200]))))


@dataclass(frozen=True)
class Shape:
    """Any one of ``choices`` is enough; the first that fits is taken."""

    choices: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    trained: tuple[tuple[str, str], ...] = ()  # a model's names, for where the input has them
    unread: tuple[str, ...] = ()  # the columns that the user has ruled out
    carries: tuple[str, ...] = ()  # the input's own names of columns to pass through
    keeps: tuple[str, ...] = ()  # those that the user asked for, as written
    header: tuple[str, ...] = ()  # for files that have none
    vocabulary: tuple[str, ...] = ()  # for files whose terms are numbers
    takes_parses: bool = False  # as documents
    dimensions: int | None = None  # of the column ``embedding``, once they are known
    advice: str = ""  # for a missing column, where no option can name another

    def named(self, names: Mapping[str, str]) -> "Shape":
        """The shape in an input that calls columns by these names.

        A column that the user has named is required: a misspelt --count-column must not pass for
        an input without counts.
        """
        unread = {c for c in ("count", "text", "tokens", "language") if names.get(c) == NO_COLUMN}
        renamed = {c: name for c, name in names.items() if name != c and c not in unread}
        optional = tuple(column for column in self.optional if column not in unread)
        wanted = tuple(column for column in optional if column in renamed)
        left = [choice for choice in self.choices if unread.isdisjoint(choice)]
        choices = [choice + wanted for choice in left or self.choices]
        best = max(len(renamed.keys() & choice) for choice in choices)
        return replace(
            self,
            choices=tuple(choice for choice in choices if len(renamed.keys() & choice) == best),
            optional=optional,
            renamed=tuple(renamed.items()),
            unread=tuple(sorted(unread)),
        )

    def as_trained(self, settings: Mapping[str, Any], stated: Collection[str] = ()) -> "Shape":
        """The shape for new input to a model with these ``settings``.

        It prefers the columns that the model was trained on, but for the ``stated`` settings.
        """
        own = {n: v for n, v in settings.items() if n.endswith("_column") and n not in stated}
        names = {setting.removesuffix("_column"): name for setting, name in own.items() if name}
        trained = {column: name for column, name in names.items() if name != column}
        for column, other in (("text", "tokens"), ("tokens", "text")):
            if trained.get(other) == NO_COLUMN and column in names:
                trained[column] = names[column]
        return replace(self, trained=tuple(i for i in trained.items() if i[1] != NO_COLUMN))

    def with_language(self) -> "Shape":
        """The shape that also reads each document's language, if a column gives it."""
        return replace(self, optional=(*self.optional, "language"))

    def requiring(self, column: str) -> "Shape":
        return replace(self, choices=tuple((*choice, column) for choice in self.choices))

    def without_stray_language(self) -> "Shape":
        """For an input whose column ``language`` holds lists or records. A stated one stays."""
        unstated = {"language"} - dict(self.renamed).keys()
        return replace(self, optional=tuple(c for c in self.optional if c not in unstated))

    def without(self, column: str) -> "Shape":
        """The shape for an input whose column of that name holds something else."""
        return replace(self, choices=tuple(one for one in self.choices if column not in one))

    @property
    def takes_plain_text(self) -> bool:
        return any(choice in (("text",), ("text", "id")) for choice in self.choices)

    @property
    def takes_bags(self) -> bool:
        return any("term" in choice for choice in self.choices)

    def lacks_ids(self, columns: Collection[str]) -> bool:
        return "id" in self.optional and "id" not in columns

    def unused_id(self, found: Sequence[str]) -> Notice | None:
        """A warning where rows are about to be numbered, though a column looks like their ids."""
        if "id" not in self.optional or self.positions("id", found):
            return None
        read = {plain(name) for _, name in self.renamed}
        names = [n for n in found if _LIKE_AN_ID.fullmatch(n.strip()) and plain(n) not in read]
        if not names:
            return None
        return Notice(
            "No column is called 'id', so the rows were numbered. To take their ids from "
            f"{' or '.join(repr(name[:40]) for name in names[:3])}, name it with --id-column."
        )

    def unused_count(self, found: Sequence[str], integers: Iterable[str]) -> list[Notice]:
        """A warning where rows are about to count once each, beside columns of ``integers``."""
        if "count" not in self.optional or "count" in self.unread or self.positions("count", found):
            return []
        spare = (name for name in integers if name.strip() and not self.uses(name))
        if not (names := [repr(n[:40]) for n in spare if not re.search(_NO_COUNT, plain(n))]):
            return []
        return [
            Notice(
                "No column is called 'count', so each row counted once. If "
                f"{' or '.join(names[:3])} holds counts, name it with --count-column."
            )
        ]

    def name_of(self, column: str) -> str:
        return dict(self.renamed).get(column, column)

    def positions(self, column: str, found: Sequence[str]) -> list[int]:
        return self._trained_positions(column, found) or _positions(self.name_of(column), found)

    def _trained_positions(self, column: str, found: Sequence[str]) -> list[int]:
        name = dict(self.trained).get(column)
        return _positions(name, found) if name and self.name_of(column) == column else []

    def preferred(self, found: Sequence[str]) -> list[tuple[str, ...]]:
        """The choices, from the one that suits these columns best."""

        def rank(choice: tuple[str, ...]) -> tuple[int, bool]:
            missing = sum(not self.positions(column, found) for column in choice)
            return missing, not any(self._trained_positions(column, found) for column in choice)

        return sorted(self.choices, key=rank)

    @property
    def insists_on_tokens(self) -> bool:
        """Whether the user chose the tokens, and not just the order of the choices."""
        return "text" in self.unread or "tokens" in dict(self.renamed + self.trained)

    def fits(self, found: Sequence[str]) -> bool:
        return any(all(self.positions(c, found) for c in choice) for choice in self.choices)

    def matches(self, found: Sequence[str]) -> int:
        """How many of its columns are there."""
        columns = {column for choice in self.choices for column in choice + self.optional}
        return sum(bool(self.positions(column, found)) for column in columns)

    def uses(self, name: str) -> bool:
        """Whether a column of this name is read or kept."""
        return bool(self.matches([name])) or plain(name) in map(plain, self.keeps)

    def kept(self, found: Sequence[str], where: str) -> list[str]:
        """The input's own name for each of ``keeps``."""
        matches = [[found[place] for place in _positions(name, found)] for name in self.keeps]
        for name, own in zip(self.keeps, matches, strict=True):
            if len(own) != 1:
                raise UsageError(
                    f"--keep-columns names {name[:60]!r}, and {where} has "
                    f"{len(own) or 'no'} such columns. {_listed(found)}"
                )
        return [own[0] for own in matches]

    def locate(self, found: Sequence[str], where: str, fix: str = "") -> dict[str, int]:
        """The position in ``found`` of each column to read. ``fix`` adds to a refusal."""
        choice = self.preferred(found)[0]
        if not self.fits(found) and self.takes_plain_text:
            choice = next(choice for choice in self.choices if "text" in choice)
        places = {column: self.positions(column, found) for column in choice + self.optional}
        for column in choice:
            if not places[column]:
                raise UsageError(
                    f"{where} has no column {self.name_of(column)[:60]!r}. {_listed(found)} "
                    + (self.advice or f"Name the right one with {flag(column + '_column')}{fix}.")
                )
        for column, positions in places.items():
            if len(positions) > 1:
                raise UsageError(
                    f"{where} has {len(positions)} columns called {self.name_of(column)[:60]!r}. "
                    "Rename all but one."
                )
        located = {column: positions[0] for column, positions in places.items() if positions}
        if "count" in self.optional or "term" in choice:
            self._require_counts(found, located, where)
        own = {
            carried(n): found.index(name) for n, name in enumerate(self.carries) if name in found
        }
        return located | own

    def _require_counts(self, found: Sequence[str], located: dict[str, int], where: str) -> None:
        """Refuse to count each row once beside a column that looks like its count."""
        if "count" in located or "count" in self.unread:
            return
        spare = (name for place, name in enumerate(found) if place not in located.values())
        if names := [repr(name[:40]) for name in spare if _is_like_a_count(name)]:
            raise UsageError(
                f"{where} has no column 'count', but {' or '.join(names[:3])} may hold counts. "
                f"Name it with {flag('count_column')}, or pass {flag('count_column', 'none')} if "
                "each row counts once."
            )


PAIRS = Shape((("relation", "argument"), ("subject", "predicate", "object")), optional=("count",))
TRIPLES = Shape((("subject", "predicate", "object"),), optional=("count",))
SCORED_EITHER = Shape(PAIRS.choices)
SCORED_PAIRS = Shape((("relation", "argument"),))
TEXTS = Shape((("text",),))
PARSES = Shape((("words",),))
DOCUMENTS = Shape((("tokens",), ("text",)), optional=("id",))
DOCUMENTS_OR_PARSES = replace(DOCUMENTS, takes_parses=True)
DOCUMENTS_OR_BAGS = Shape((*DOCUMENTS.choices, ("id", "term", "count"), ("id", "term")), ("id",))
INSTANCES = Shape((("id", "target", "text", "start", "end"),))
LABELS = Shape((("id", "label"),))
