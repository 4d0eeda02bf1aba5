"""The settings of the commands that use a saved result: to tag, ask, show, compare or score."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from spark_lda.settings.base import (
    BagColumns,
    DocumentColumns,
    Embeddings,
    Encoding,
    InstanceColumns,
    JobSettings,
    KeptColumns,
    LanguageColumn,
    ObservationColumns,
    PathText,
    Positive,
    Quoting,
    ReadingSettings,
    Seeded,
    Settings,
    from_commas,
    path_list,
)
from spark_lda.settings.introspection import lists_its_options
from spark_lda.settings.knowledge import BackOff, EstimateSettings

SWEEPS = 50


@lists_its_options
class InferSettings(
    Seeded,
    Quoting,
    Embeddings,
    KeptColumns,
    InstanceColumns,
    ObservationColumns,
    BagColumns,
    LanguageColumn,
    DocumentColumns,
    JobSettings,
):
    """Tag new text with a saved model's topics or senses.

    Pass these settings to ``spark_lda.infer``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import InferSettings
    >>> settings = InferSettings(model="model", input="january.csv", output="tagged")
    """

    model: PathText
    """The output of topics, generalize or senses."""
    instances: bool = False
    """Each input row marks one occurrence of a word. Implied if the model was trained with
    --instances."""
    sweeps: Positive = SWEEPS
    """Passes of the sampler over each document, for topics."""
    perplexity: bool = True
    """Measure perplexity, by predicting half of each document from the other half. It adds about
    half to the time."""
    context_model: PathText | None = None
    """The new location of the senses' language model, if it has moved."""
    embedding_model: PathText | None = None
    """The new location of the topics' embedding model, if it has moved."""

    def _incidental(self) -> set[str]:
        return {"model", "vocabulary", "context_model", "embedding_model", "snippets"}


@lists_its_options
class ReportSettings(Settings):
    """Write an HTML page for exploring a result.

    Pass these settings to ``spark_lda.report``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import ReportSettings
    >>> settings = ReportSettings(model="model", output="report.html")
    """

    model: PathText
    """The output of any job."""
    output: PathText
    """The HTML file to write."""
    names: PathText | None = None
    """Your own names for topics: a table with the columns topic (its number) and name."""
    encoding: Encoding = "utf-8"
    """The encoding of --names."""
    overwrite: bool = False
    """Replace the file even if it is not an earlier report."""


Period = Literal["day", "week", "month", "quarter", "year"]


def _two_paths(value: Any) -> Any:
    if not isinstance(paths := path_list(value), list | tuple) or len(paths) != 2:
        raise ValueError("name two models, with a comma between them")
    return paths


@lists_its_options
class QuerySettings(Seeded, EstimateSettings):
    """Ask a saved model about its topics, documents, senses or relations.

    Pass these settings to ``spark_lda.query``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import QuerySettings
    >>> settings = QuerySettings(model="model", by="date", period="month")
    """

    model: PathText
    """The output of topics, generalize or senses."""
    relation: str | None = None
    """Show this relation's generalisation and its likeliest arguments."""
    argument: str | None = None
    """Show this argument's classes. With --relation, show its probability."""
    topic: int | None = None
    """Show the top terms of this topic or class."""
    word: str | None = None
    """Show this word's senses, or its topics."""
    similar: bool = False
    """Show the relations that are most like --relation."""
    sample: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """Draw this many random arguments of --relation."""
    back_off: BackOff = "none"
    """relations answers for an unknown relation from related ones. all does so for an unknown
    argument too."""
    tree: bool = False
    """Show the tree of themes, or of classes."""
    summary: bool | PathText = False
    """Show each topic's name, shares, stability, terms and examples. Name a .csv or .xlsx file to
    write them there."""
    overwrite: bool = False
    """Let --summary replace a file."""
    predicate: str | None = None
    """Show which subjects go with which objects of this predicate. The model needs --joint."""
    subject: str | None = None
    """With --predicate and --object, show the triple's probability."""
    object: str | None = None
    """With --predicate and --subject, show the triple's probability."""
    by: str | None = None
    """Show the topics' shares for each value of this column, one of --keep-columns. With --word,
    show its senses' shares."""
    period: Period | None = None
    """The period into which --by groups dates. By default the shortest that gives at most 40
    groups."""
    date_format: str | None = None
    """How the dates of --by are written, such as %d/%m/%Y. By default the year comes first."""
    between: Annotated[tuple[str, ...], BeforeValidator(from_commas)] = ()
    """Two comma-separated values of --by. Shows how far each topic's share differs between them,
    or the words whose senses differ most."""
    sense: int | None = None
    """With --word, show this sense's occurrences in context."""
    key: Literal["best", "graded"] | None = None
    """Print a SemEval key file, with each occurrence's best sense or all its senses, weighted."""
    similar_to: str | int | None = None
    """Show the documents most like the one with this id."""
    text: str | None = None
    """Show the documents most like this text."""
    top: Positive = 10
    """How many items to show in each list."""


@lists_its_options
class CompareSettings(Settings):
    """Match the topics of two models, and say what became of each.

    Pass these settings to ``spark_lda.compare``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import CompareSettings
    >>> settings = CompareSettings(model=["december", "january"])
    """

    model: Annotated[tuple[PathText, ...], BeforeValidator(_two_paths)]
    """The earlier model and the later one, with a comma between them."""


@lists_its_options
class EvaluateSettings(ReadingSettings):
    """Score a result against gold labels, and print JSON.

    Pass these settings to ``spark_lda.evaluate``. A bad value raises ``UsageError``.

    Examples
    --------
    >>> from spark_lda import EvaluateSettings
    >>> settings = EvaluateSettings(result="model", labels="labels.csv")
    """

    result: PathText
    """The output of topics, of senses with --instances, or of infer."""
    labels: PathText | None = None
    """The gold labels: a table with the columns id and label."""
    id_column: str = "id"
    """The column of ids in --labels."""
    label_column: str = "label"
    """The column of labels in --labels."""
