"""A trained model on its way out: its tables, its metrics and the rest of its manifest."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import Broadcast
from pyspark.accumulators import Accumulator
from pyspark.sql import SparkSession, types
from scipy import sparse

from spark_lda.cluster import frames
from spark_lda.cluster.storage import Location
from spark_lda.model import document_topics
from spark_lda.model.topic_terms import TopicTerms
from spark_lda.output.folder import OutputFolder
from spark_lda.sampling.mixtures import probabilities
from spark_lda.training.chain import TraceRow
from spark_lda.training.result import Block, Result

TABLES = ("vocabulary", "topic_terms", "topics", "trace", "document_topics")


def averaged(result: Result) -> TopicTerms:
    plan, sums = result.plan, result.term_counts()
    values = sums.values / len(plan.schedule.snapshot_sweeps())
    offsets = sums.offsets.astype(np.int32 if sums.size < 2**31 else np.int64)
    shape = (plan.vocabulary_size, plan.topics)
    counts = sparse.csr_array((values, sums.topics.astype(np.int32), offsets), shape)
    return TopicTerms(counts, result.progress.priors.beta)


def document_schema(id_type: types.DataType) -> types.StructType:
    return (
        types.StructType()
        .add("id", id_type)
        .add("tokens", "long")
        .add("topic", "integer")
        .add("distribution", types.ArrayType(types.FloatType()))
    )


@dataclass
class Trained:
    """A command may add tables, metrics and facts."""

    result: Result
    topic_terms: Broadcast[TopicTerms]
    terms: Broadcast[pa.Array]
    tables: dict[str, pa.Table]  # those that the driver writes
    metrics: dict[str, Any]
    facts: dict[str, Any]  # the manifest's ``model``

    @classmethod
    def of(
        cls,
        result: Result,
        vocabulary: pa.Table,
        topic_terms: Broadcast[TopicTerms],
        terms: Broadcast[pa.Array],
        output: OutputFolder,
    ) -> "Trained":
        """Stages ``topic_terms`` at once, as it is too large to keep."""
        ranked = topic_terms.value.ranked()
        output.staged("topic_terms").write_table(ranked.cells(terms.value))
        progress = result.progress
        kinds = (pa.int32(), pa.float64(), pa.float64(), pa.float64())
        trace = pa.table(
            [list(column) for column in zip(*progress.trace, strict=True)],
            schema=pa.schema(zip(TraceRow._fields, kinds, strict=True)),
        )
        numbers = pa.array(np.arange(len(vocabulary), dtype=np.int32))
        tables = {"topics": ranked.topics(terms.value, progress.priors.alpha)}
        tables |= {"vocabulary": vocabulary.append_column("term_id", numbers), "trace": trace}
        metrics = {
            "log_likelihood": progress.trace[-1].log_likelihood,
            "sampling_seconds": progress.seconds,
        }
        largest = tables["topics"].sort_by([("weight", "descending")])[:20]
        facts = {
            "terms": len(vocabulary),
            "beta": progress.priors.beta,
            "snapshot_sweeps": sorted(result.plan.schedule.snapshot_sweeps()),
            "largest_topics": [
                topic | {"top_terms": topic["top_terms"][:8]}
                for topic in largest.select(["topic", "weight", "top_terms"]).to_pylist()
            ],
        }
        return cls(result, topic_terms, terms, tables, metrics, facts)

    def write_documents(self, spark: SparkSession, id_type: types.DataType, to: Location) -> None:
        """Write ``document_topics``, and cost the held-out tokens on the way."""
        notes = frames.notes(spark)
        topic_terms = self.topic_terms if self.result.plan.held_out else None
        describe = partial(_documents, self.result.progress.priors.alpha, topic_terms, notes)
        rows = self.result.map_documents(describe, document_schema(id_type))
        # Small row groups let a query read one document without the rest.
        rows.write.option("parquet.block.size", 2**23).parquet(to.uri)
        tokens, bits = sum((notes.value[name] for name in sorted(notes.value)), np.zeros(2))
        self.metrics |= {
            "held_out_tokens": int(tokens),
            "cross_entropy": bits / tokens if tokens else None,
        }


def _documents(
    alpha: np.ndarray,
    topic_terms: Broadcast[TopicTerms] | None,
    notes: Accumulator[dict[Any, Any]],
    block: Block,
) -> pa.Table:
    mixes = document_topics.mixes(block.counts, alpha)
    if topic_terms is not None:
        held = block.held_out.without_zeros()
        chances = probabilities(topic_terms.value, held.terms, mixes, held.documents())
        notes.add({block.name: np.array([held.counts.sum(), -held.counts @ np.log2(chances)])})
    return document_topics.table(block.ids, np.diff(block.training.token_offsets()), mixes)
