"""Turn a finished chain into an output's tables, metrics and manifest entries."""

from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.batches import with_columns
from spark_lda.engines.base import Engine, Notes, Shared
from spark_lda.storage.folder import OutputFolder
from spark_lda.storage.location import Location
from spark_lda.topic_models.model import diagnostics, document_topics
from spark_lda.topic_models.model.mixtures import probabilities
from spark_lda.topic_models.model.topic_terms import TopicTerms
from spark_lda.topic_models.training.plan import TraceRow
from spark_lda.topic_models.training.result import Block, Result

TABLES = ("vocabulary", "topic_terms", "topics", "trace", "document_topics")
TYPICAL_TOKENS = 100  # added to a document's length, so that a few words do not make it typical


def averaged(result: Result) -> TopicTerms:
    """The topics, as their counts averaged over the snapshots."""
    plan, sums = result.plan, result.term_counts()
    values = sums.values / len(plan.schedule.snapshot_sweeps())
    offsets = sums.offsets.astype(np.int32 if sums.size < 2**31 else np.int64)
    shape = (plan.vocabulary_size, plan.topics)
    counts = sparse.csr_array((values, sums.topics.astype(np.int32), offsets), shape)
    return TopicTerms(counts, result.progress.priors.beta)


@dataclass
class Trained:
    """A model that is being written. A command may add tables, metrics and facts to it."""

    result: Result
    topic_terms: Shared[TopicTerms]
    terms: Shared[pa.Array]
    tables: dict[str, pa.Table]  # those that the driver writes
    metrics: dict[str, Any]
    facts: dict[str, Any]  # the manifest's ``model``
    top: np.ndarray  # from ``diagnostics.top_numbers``
    mean_mix: np.ndarray = field(init=False)  # P(topic), once the documents are written

    @classmethod
    def of(
        cls,
        result: Result,
        vocabulary: pa.Table,
        topic_terms: Shared[TopicTerms],
        terms: Shared[pa.Array],
        output: OutputFolder,
    ) -> "Trained":
        """Make the tables that need only the topics. ``topic_terms`` is staged at once, being
        large.
        """
        ranked = topic_terms.value.ranked()
        output.staged("topic_terms").write_table(ranked.cells(terms.value))
        plan, progress = result.plan, result.progress
        kinds = (pa.int32(), *[pa.float64()] * 4)
        trace = pa.table(
            [list(column) for column in zip(*progress.trace, strict=True)],
            schema=pa.schema(zip(TraceRow._fields, kinds, strict=True)),
        )
        numbers = pa.array(np.arange(len(vocabulary), dtype=np.int32))
        tables = {"topics": ranked.topics(terms.value, progress.priors.alpha)}
        tables["topics"] = with_columns(tables["topics"], **diagnostics.of_topics(ranked))
        tables |= {"vocabulary": vocabulary.append_column("term_id", numbers), "trace": trace}
        metrics = {
            "log_likelihood": progress.trace[-1].log_likelihood,
            "sampling_seconds": progress.seconds,
            "sweeps": progress.sweep,
            "level_from_sweep": plan.schedule.level_sweep(progress.trace, plan.first_sweep),
        }
        largest = tables["topics"].sort_by([("weight", "descending")])[:20]
        facts = {
            "terms": len(vocabulary),
            "beta": progress.priors.beta,
            "snapshot_sweeps": sorted(plan.schedule.snapshot_sweeps()),
            "largest_topics": [
                topic | {"top_terms": topic["top_terms"][:8]}
                for topic in largest.select(["topic", "weight", "top_terms"]).to_pylist()
            ],
        }
        top = diagnostics.top_numbers(ranked)
        return cls(result, topic_terms, terms, tables, metrics, facts, top)

    def write_documents(self, engine: Engine, id_type: pa.DataType, to: Location) -> None:
        """Write ``document_topics``. On the way, cost the held-out tokens and judge the topics."""
        notes, alpha = engine.notes(), self.result.progress.priors.alpha
        topic_terms = self.topic_terms if self.result.plan.held_out else None
        describe = _Describer(alpha, topic_terms, self.top, notes)
        rows = self.result.map_documents(describe, document_topics.schema(id_type))
        # Small row groups let a query read one document without the rest.
        rows.write(to, group_bytes=2**23)
        by_shard = [notes.value[shard] for shard in sorted(notes.value)]
        tally, (tokens, bits) = (reduce(add, parts) for parts in zip(*by_shard, strict=True))
        self.mean_mix = tally.mass / tally.mass.sum()
        topics = self.tables["topics"] = with_columns(
            self.tables["topics"], **tally.columns(self.top)
        )
        self.metrics |= {
            "held_out_tokens": int(tokens),
            "cross_entropy": bits / tokens if tokens else None,
            **{name: pc.mean(topics[name]).as_py() for name in ("npmi", "umass", "exclusivity")},
            "duplicate_topics": len(topics["duplicate_of"].drop_null()),
            "empty_topics": pc.sum(topics["is_empty"]).as_py(),
        }


@dataclass
class _Describer:
    """Makes the rows of a task's blocks, and notes the sums so far of each shard."""

    alpha: np.ndarray
    topic_terms: Shared[TopicTerms] | None
    top: np.ndarray
    notes: Notes
    sums: dict[int, tuple[diagnostics.Tally, np.ndarray]] = field(default_factory=dict)

    def __call__(self, block: Block) -> pa.Table:
        mixes, cost = document_topics.mixes(block.counts, self.alpha), np.zeros(2)
        if self.topic_terms is not None:
            held = block.held_out.without_zeros()
            chances = probabilities(self.topic_terms.value, held.terms, mixes, held.documents())
            cost[:] = held.counts.sum(), -held.counts @ np.log2(chances)
        lengths = np.diff(block.training.token_offsets())
        scores = block.counts / (lengths[:, None] + TYPICAL_TOKENS)
        mass = (lengths[:, None] * mixes).sum(axis=0)
        tally = diagnostics.Tally.of(self.top, block.ids, block.training, scores, mass)
        shard, first = block.name
        if first:
            tally, cost = self.sums[shard][0] + tally, self.sums[shard][1] + cost
        self.sums[shard] = (tally, cost)
        self.notes.add({shard: (tally, cost)})
        return document_topics.table(block.ids, lengths, mixes)
