"""Topics, from documents."""

from dataclasses import asdict
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from spark_lda.cluster.session import session
from spark_lda.commands import lda
from spark_lda.corpus import pieces
from spark_lda.corpus.survey import Rules
from spark_lda.model import trained
from spark_lda.output.folder import OutputFolder
from spark_lda.reading import shapes, word_lists
from spark_lda.reading.source import Source
from spark_lda.settings import TopicsSettings


def topics(settings: TopicsSettings, spark: SparkSession | None = None) -> dict[str, Any]:
    """Train LDA on documents. Returns the manifest."""
    with session("spark-lda topics", settings.master, settings.conf, spark) as spark:
        source = Source.open(spark, settings.input, settings, shapes.DOCUMENTS)
        tokenizer = word_lists.tokenizer(spark, settings)
        to_pieces = partial(pieces.from_documents, tokenizer)
        rules = Rules("documents", to_pieces, min_term_count=settings.min_term_count)

        def complete(model: trained.Trained) -> None:
            model.facts["tokenizer"] = asdict(tokenizer)

        output = OutputFolder(spark, "topics", settings, trained.TABLES)
        return lda.run(spark, settings, source, rules, output, complete)
