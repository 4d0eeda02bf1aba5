"""Run the ``topics`` job on a caller's documents, for ``fit`` here and in the stand-ins."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spark_lda.batches import with_columns
from spark_lda.corpus.reading import in_memory, shapes
from spark_lda.corpus.reading.frames import index_ids
from spark_lda.corpus.reading.source import as_set
from spark_lda.errors import UsageError
from spark_lda.models import inputs, order
from spark_lda.models.fitting import run, settings_for
from spark_lda.option_names import as_keywords
from spark_lda.settings import TopicsSettings
from spark_lda.storage.bundle import Bundle
from spark_lda.topic_models import job

_GIVEN = "embedding"  # the column that holds ``embeddings``
TOPICS_ALONE = ("vocabulary", "topic_terms", "topics", "trace")  # None grows with the documents.


@as_keywords()
def topics(
    documents: Any, terms: Any, options: Mapping[str, Any], embeddings: Any = None
) -> Bundle:
    if terms is not None:  # Whoever made the matrix has chosen its vocabulary.
        terms, options = in_memory.checked_terms(terms), {"min_term_count": 1, **options}
    if embeddings is not None:
        if options.get("embedding_model") or options.get("embedding_column"):
            raise UsageError("Give embeddings, embedding_model or embedding_column: only one.")
        options = {**options, "embedding_column": _GIVEN}
    settings = settings_for(TopicsSettings, options)
    takes_bags = settings.senses == "none" and not settings._has_conditions
    shape = shapes.DOCUMENTS_OR_BAGS if takes_bags else shapes.DOCUMENTS
    if settings._has_conditions:
        shape = replace(shape, optional=(*shape.optional, "link", "embedding"))
    shape = as_set(shape.with_language(), settings)
    data = inputs.documents(documents, shape, terms, spells_out=settings._has_conditions)
    if embeddings is not None:
        if not isinstance(data, pa.Table):
            raise UsageError("A Spark frame must hold its own vectors. Name embedding_column.")
        data = with_columns(data, **{_GIVEN: in_memory.as_vectors(embeddings, len(data))})
    has_own_ids = inputs.is_frame(documents) and terms is None
    bundle = run(job.topics, settings, data, shape if has_own_ids else None)
    if not has_own_ids and (ids := index_ids(documents, shape)) is not None:
        bundle.add(order.DOCUMENTS, pa.table({"id": ids}))
    if terms is not None:
        bundle.add(order.TERMS, pa.table({"term": terms}))
    return bundle


def topics_alone(data: Any, options: dict[str, Any]) -> Bundle:
    """Topics over all the terms of a job's ``data``, without the tables of its documents."""
    bare = {"min_term_count": 1, "stop_words": "none", "snippets": False}
    return run(job.topics, settings_for(TopicsSettings, bare | options), data, tables=TOPICS_ALONE)
