"""Two models' topics, matched. Nothing here starts Spark or compiles."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda import limits
from spark_lda.errors import UsageError
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.settings import CompareSettings
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import changes


def compare(settings: CompareSettings) -> dict[str, Any]:
    """Match the topics of two models, and say what became of each. This starts no Spark.

    Parameters
    ----------
    settings : CompareSettings
        The earlier model and the later one.

    Returns
    -------
    dict
        The ``changes`` from the first model to the second, and a ``summary`` that counts them.

    Examples
    --------
    >>> from spark_lda import CompareSettings, TopicsSettings, compare, topics
    >>> same = {"input": "examples/messages.csv", "topics": 5}
    >>> _ = topics(TopicsSettings(output="out/model", **same))
    >>> _ = topics(TopicsSettings(output="out/other", seed=1, **same))
    >>> compare(CompareSettings(model=["out/model", "out/other"]))["summary"]["held"]
    5
    """
    models = [Saved(path, ["topics", "generalize"]) for path in settings.model]
    if any(model.has("senses") for model in models):
        raise UsageError("Two models number a word's senses differently. Compare models of words.")
    topics = [model.table("topics").to_pylist() for model in models]
    if len(topics[0]) * len(topics[1]) > limits.COMPARED_PAIRS:
        raise UsageError(f"They have over {limits.COMPARED_PAIRS:,} pairs of topics, the limit.")
    # A word that is a term in two languages counts as one.
    vocabularies = [model.table("vocabulary", ["term"])[0] for model in models]
    terms = pa.concat_arrays([own.combine_chunks() for own in vocabularies]).unique()
    before, after = (_counts(*own, terms) for own in zip(models, vocabularies, strict=True))

    def row(change: changes.Change) -> dict[str, Any]:
        sides = (
            [{"topic": topic, "name": rows[topic]["name"]} for topic in own]
            for own, rows in zip((change.before, change.after), topics, strict=True)
        )
        moved = changes.moved_terms(before[change.before], after[change.after])
        gained, lost = ([terms[term].as_py() for term in own] for own in moved)
        named = dict(zip(("before", "after"), sides, strict=True))
        similarity = round(float(change.similarity), 3)
        return {
            "status": change.status,
            **named,
            "similarity": similarity,
            "gained": gained,
            "lost": lost,
        }

    rows = list(map(row, changes.changes(before, after)))
    counts = Counter(own["status"] for own in rows)
    return {"summary": {status: counts[status] for status in changes.STATUSES}, "changes": rows}


def _counts(model: Saved, vocabulary: pa.ChunkedArray, terms: pa.Array) -> sparse.csr_array:
    """As (topics, terms)."""
    cells, places = TopicTerms.read(model).counts.tocoo(), pc.index_in(vocabulary, terms).to_numpy()
    return sparse.csr_array(
        (cells.data, (cells.col, places[cells.row])), (cells.shape[1], len(terms))
    )
