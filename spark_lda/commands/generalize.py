"""Classes of arguments, from (relation, argument) observations."""

from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from spark_lda.commands import training as lda
from spark_lda.commands.starting import started
from spark_lda.corpus import term_counts
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules
from spark_lda.knowledge import outputs
from spark_lda.settings import GeneralizeSettings
from spark_lda.storage.folder import OutputFolder
from spark_lda.topic_models.training import outputs as trained


def generalize(
    settings: GeneralizeSettings, *, spark: SparkSession | None = None
) -> dict[str, Any]:
    """Train LDA with relations as documents and arguments as terms. Returns the manifest."""
    with started("generalize", settings, spark) as (spark, settings, _):
        source = Source.open(spark, settings.input, settings, shapes.PAIRS)
        rules = Rules("relations", term_counts.from_pairs, min_length=settings.min_relation_count)
        output = OutputFolder(spark, "generalize", settings, trained.TABLES + outputs.TABLES)
        return lda.run(
            spark, settings, source, rules, output, partial(outputs.complete, spark, output)
        )
