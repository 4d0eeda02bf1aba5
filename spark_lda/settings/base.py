"""What all settings share: their checks, the options of every job, and the names of columns."""

import codecs
import difflib
import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator, model_validator

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.option_names import flag
from spark_lda.printable import quoted, without_secrets


def _from_path(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def from_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def path_list(value: Any) -> Any:
    return [value] if isinstance(value, os.PathLike) else from_commas(value)


def _in_order(value: Any) -> Any:
    """A set's order differs between processes, and would change a run's identity."""
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("name a text encoding such as utf-8, utf-16 or cp1252") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_encoding)]
PathText = Annotated[str, BeforeValidator(_from_path), Field(min_length=1, max_length=4096)]
NUMBERED_FORMATS = ("libsvm", "ldac", "uci", "mm")  # whose terms are numbers
Format = Literal[
    "parquet", "csv", "tsv", "jsonl", "json", "conllu", "lines", "files", "table",
    "mallet", "libsvm", "ldac", "uci", "mm", "wide",
]  # fmt: skip
NO_COLUMN = "none"  # in place of a column's name: it is not to be read
Names = Annotated[tuple[str, ...], BeforeValidator(from_commas)]
Words = Annotated[tuple[str, ...], BeforeValidator(_in_order)]
Positive = Annotated[int, Field(ge=1, le=limits.COUNT)]
Prior = Annotated[float, Field(ge=limits.SMALLEST_PRIOR, le=limits.LARGEST_PRIOR)]
Share = Annotated[float, Field(ge=0, lt=1)]
TopicCount = Annotated[int, Field(ge=1, le=limits.TOPICS)]


def _topic_choice(value: Any, checked: Callable[[Any], Any]) -> Any:
    try:
        choice = checked(from_commas(value) if "," in str(value) else value)
    except pydantic.ValidationError:
        choice = ()
    if choice == ():
        raise ValueError(
            f"it should be a whole number from 1 to {limits.TOPICS:,}, several with commas "
            "between them, or auto"
        )
    numbers = tuple(sorted(set(choice))) if isinstance(choice, tuple) else (choice,)
    return numbers if len(numbers) > 1 else numbers[0]


TopicChoice = Annotated[
    TopicCount | Literal["auto"] | tuple[TopicCount, ...], WrapValidator(_topic_choice)
]


class Settings(pydantic.BaseModel):
    """Frozen and checked. A bad value raises ``UsageError``."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            raise UsageError("\n".join(map(self._explain, error.errors()[:10]))) from None

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> str:
        reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not error["loc"]:
            return str(reason)
        name = str(error["loc"][0])[:60]
        if error["type"] == "missing":
            return f"{flag(name)} is required."
        if error["type"] == "extra_forbidden":
            nearest = difflib.get_close_matches(name, cls.model_fields, n=1, cutoff=0)[0]
            return f"There is no setting {name!r}. The nearest is {nearest!r}."
        if name == "conf":  # It is not quoted, as it may hold a secret.
            return "conf must be a dictionary of Spark properties."
        return f"{flag(name)} cannot be {quoted(without_secrets(error['input']))}: {reason}."


class ReadingSettings(Settings):
    """Where to run, and how to read files."""

    engine: Literal["auto", "spark", "process"] = "auto"
    """Run on Spark, or on threads in this process. The result is the same. auto takes Spark if a
    session or cluster is at hand, or if the input is too large for memory."""
    master: str | None = None
    """The Spark master URL. By default that of spark-submit, or else local[*]."""
    remote: str | None = Field(default=None, repr=False)
    """A Spark Connect server to run on, as sc://HOST:PORT."""
    conf: dict[str, str] = Field(default={}, repr=False)
    """A Spark property. Repeat the flag for more. In Python, a dict of them."""
    status_file: PathText | None = None
    """A JSON file for a scheduler, with the exit status, a message, and whether to retry."""
    verbose: bool | None = None
    """Also log shards, tasks and how they exchange counts. On by default on a cluster."""
    format: Format | None = None
    """The input's format. By default it is told from the file names. lines has a document on each
    line, and files one in each file. table is a table in Spark's catalog. wide is a CSV with a
    column for each term."""
    columns: Names = ()
    """Comma-separated column names, for a file that has no header."""
    encoding: Encoding = "utf-8"
    """The encoding of text files."""
    skip_bad_rows: bool = False
    """Leave out malformed rows and count them in the manifest, instead of stopping."""

    @pydantic.field_validator("conf", mode="before")
    @classmethod
    def _as_properties(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in value.items()}
        return value

    @pydantic.model_validator(mode="after")
    def _runs_in_one_place(self) -> Self:
        if self.remote is None:
            return self
        if not self.remote.startswith("sc://"):  # It is not quoted, as it may hold a token.
            raise ValueError("--remote names a Spark Connect server: write sc://HOST:PORT.")
        if self.master or self.engine == "process":
            other = "--master" if self.master else "--engine process"
            raise ValueError(f"--remote cannot go with {other}. Drop one.")
        return self


class JobSettings(ReadingSettings):
    """What every job takes. None of it changes a result, given the same content."""

    input: PathText | None = None
    """A file, folder or glob, or a table in Spark's catalog."""
    output: PathText
    """The folder to write the result to."""
    overwrite: bool = False
    """Replace a result that was made from other input or settings."""

    def _incidental(self) -> set[str]:
        """Further settings of a subclass that leave its result as it is."""
        return set()


class Seeded(Settings):
    seed: int = 0
    """The random seed. The same seed gives the same result."""


class CountColumn(Settings):
    count_column: str = "count"
    """The column of counts. If it is missing, or set to none, each row counts once."""


class TextColumn(Settings):
    text_column: str = "text"
    """The column that holds the text."""


class PairColumns(Settings):
    relation_column: str = "relation"
    """The column of relations."""
    argument_column: str = "argument"
    """The column of arguments."""


class TripleColumns(Settings):
    subject_column: str = "subject"
    """The column of subjects, in triples."""
    predicate_column: str = "predicate"
    """The column of predicates, in triples."""
    object_column: str = "object"
    """The column of objects, in triples."""


class ObservationColumns(CountColumn, TripleColumns, PairColumns):
    pass


class DocumentColumns(TextColumn):
    id_column: str = "id"
    """The column of document ids. If it is missing, documents are numbered within their files."""
    tokens_column: str = "tokens"
    """The column of token arrays, for text that is already tokenised."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _reads_the_stated_one(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Stating the usual name of one of the two rules out the other, for a rerun too."""
        for stated, other in (("text", "tokens"), ("tokens", "text")):
            if values.get(f"{stated}_column") == stated:
                return {f"{other}_column": NO_COLUMN} | values
        return values


class LanguageColumn(Settings):
    language_column: str = "language"
    """The column with each document's language, such as de or German. If it is missing, or set to
    none, languages are detected."""


class Embeddings(Settings):
    embedding_model: PathText | None = None
    """Use each text's meaning as well as its words: a sentence-transformers model, by its name on
    the Hugging Face hub or as a folder."""
    embedding_column: str | None = None
    """The column with each document's embedding, for vectors that you already have."""

    @model_validator(mode="after")
    def _has_one_source_of_vectors(self) -> Self:
        if self.embedding_model and self.embedding_column:
            raise ValueError(
                f"Give {flag('embedding_model')} or {flag('embedding_column')}, not both."
            )
        return self


class KeptColumns(Settings):
    keep_columns: Names = ()
    """Comma-separated input columns to copy to the result, such as date,source."""


class Quoting(Settings):
    snippets: bool | None = True
    """Store a few short passages of the input as examples. Without them, the output holds none of
    your sentences."""


class BagColumns(CountColumn):
    term_column: str = "term"
    """The column of terms, for input with rows of id, term and count."""
    vocabulary: PathText | None = None
    """A file with one term on each line, for the formats that number their terms: libsvm, ldac, uci
    and mm."""


class InstanceColumns(Settings):
    target_column: str = "target"
    """The column of target words, with --instances."""
    start_column: str = "start"
    """The column with the offset at which the target starts, in code points, with --instances."""
    end_column: str = "end"
    """The column with the offset just after the target, in code points, with --instances."""


def _or_plain(value: Any, checked: Callable[[Any], Any]) -> Any:
    """Stored runs may name the tokeniser ``plain``, so it is accepted but never offered."""
    return value if value == "plain" else checked(value)


class TextSettings(Settings):
    stop_words: Words | PathText = "auto"
    """Words to leave out: auto, languages such as english,spanish, a file, or none."""
    keep_numbers: bool = False
    """Keep words that are all digits."""
    extra_stop_words: Words | PathText | None = None
    """More words to leave out: comma-separated words and phrases, a file, or a language."""
    tokenizer: Annotated[Literal["words", "whitespace"], WrapValidator(_or_plain)] = "words"
    """How to split text into words. whitespace keeps all punctuation."""
    token_pattern: Annotated[str | None, Field(min_length=1)] = None
    """A regular expression that matches a word. It ignores case."""
    keep_markup: bool = False
    """Keep the words inside URLs, email addresses, HTML and encoded data, which are otherwise
    dropped."""
    keep_boilerplate: bool = False
    """Keep passages that recur word for word across documents, such as copyright lines."""
    join_hyphens: bool = False
    """Rejoin words that are hyphenated at the end of a line."""
    lemmatize: Annotated[str | None, Field(min_length=1)] = None
    """Replace each word by its dictionary form in this language, such as english."""
    phrases: bool = False
    """Find phrases such as new_york, and treat each as one term."""

    @pydantic.field_validator("token_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        if pattern:
            import regex

            try:
                regex.compile(pattern)
            except (regex.error, RecursionError) as error:
                raise ValueError(f"it is no regular expression ({error})") from None
        return pattern

    @pydantic.model_validator(mode="after")
    def _splits_one_way(self) -> Self:
        if self.token_pattern and self.tokenizer != "words":
            raise ValueError(f"--token-pattern cannot go with --tokenizer {self.tokenizer}.")
        if self.join_hyphens and str(self.tokenizer) == "plain":
            raise ValueError("--join-hyphens cannot go with --tokenizer plain. Drop one.")
        return self


def column_names(settings: Settings) -> dict[str, str]:
    """The input's name for each of the product's columns."""
    values = settings.model_dump().items()
    return {n.removesuffix("_column"): v for n, v in values if n.endswith("_column") and v}
