"""The settings of the commands that answer questions about an output."""

from typing import Annotated

from pydantic import Field

from spark_lda.settings.base import PathText, Positive, ReadingSettings, Seeded
from spark_lda.settings.knowledge import EstimateSettings


class QuerySettings(Seeded, EstimateSettings):
    """Ask a saved model. Starts no Spark."""

    model: PathText
    """The output of a job."""
    relation: str | None = None
    """Show this relation's generalisation and its likeliest arguments."""
    argument: str | None = None
    """Show this argument's classes; with --relation, its probability."""
    topic: int | None = None
    """Show this topic's or class's top terms, and a class's top relations."""
    word: str | None = None
    """Show this word's senses, or its topics."""
    similar: bool = False
    """Show the relations that are most like --relation."""
    sample: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """Draw this many arguments of --relation."""
    top: Positive = 10
    """The length of each list."""


class EvaluateSettings(ReadingSettings):
    """Score a result against gold labels, and print JSON."""

    result: PathText
    """The output of topics, of senses with --instances, or of infer."""
    labels: PathText | None = None
    """A table of id and label. Required, but for data= in Python."""
    id_column: str = "id"
    """The labels' column of ids."""
    label_column: str = "label"
    """The column of labels."""
