"""Turn a finished chain into an output's tables, metrics and manifest entries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda.batches import with_columns
from spark_lda.corpus import polylingual
from spark_lda.engines.base import Compute, Shared
from spark_lda.lda.model import baseline, diagnostics, document_topics, doubt, dropped, labels
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.documents import DocumentTable, Judge, described
from spark_lda.lda.training.plan import TraceRow
from spark_lda.lda.training.probes import LeftOut, Probes
from spark_lda.lda.training.result import Result

TABLES = ("vocabulary", "topic_terms", "topics", "trace", "document_topics")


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
    typical: np.ndarray  # from ``diagnostics.typical_numbers``
    mean_mix: np.ndarray = field(init=False)  # P(topic), once the documents are written
    examples: list[list[str]] = field(init=False)  # from ``Tally.examples``, likewise
    probes: Sequence[Probes] = ()  # likewise

    @classmethod
    def of(
        cls,
        result: Result,
        vocabulary: pa.Table,
        topic_terms: Shared[TopicTerms],
        terms: Shared[pa.Array],
        ranked: TopicTerms,
        names: Mapping[int, str],
        stability: np.ndarray | None = None,
    ) -> "Trained":
        """Make the small tables that need only the topics, which ``ranked`` has too.

        ``names`` has those that the user gave.
        """
        plan, progress = result.plan, result.progress
        kinds = (pa.int32(), *[pa.float64()] * 4)
        trace = pa.table(
            [list(column) for column in zip(*progress.trace, strict=True)],
            schema=pa.schema(zip(TraceRow._fields, kinds, strict=True)),
        )
        numbers = pa.array(np.arange(len(vocabulary), dtype=np.int32))
        words, by_language = polylingual.words_of(vocabulary), {}
        if ranked.languages:
            by_language["terms_by_language"], ranked = (
                ranked.terms_by_language(words),
                ranked.for_reading(),
            )
        tables = {"topics": ranked.topics(words, progress.priors.alpha, names)}
        agreed = pa.nulls(plan.topics, pa.float64()) if stability is None else stability
        tables["topics"] = with_columns(
            tables["topics"], **diagnostics.of_topics(ranked), stability=agreed, **by_language
        )
        tables |= {
            "vocabulary": with_columns(vocabulary, term=words, term_id=numbers),
            "trace": trace,
        }
        metrics = {
            "log_likelihood": progress.trace[-1].log_likelihood,
            "sampling_seconds": progress.seconds,
            "sweeps": progress.sweep,
            "level_from_sweep": plan.schedule.level_sweep(progress.trace),
            "doubling_gain": plan.schedule.doubling_gain(progress.trace),
        }
        facts = {
            "terms": len(vocabulary),
            "beta": progress.priors.beta,
            "snapshot_sweeps": sorted(plan.schedule.snapshot_sweeps()),
            "named_topics": sorted(names),
        }
        top, typical = diagnostics.top_numbers(ranked), diagnostics.typical_numbers(ranked)
        return cls(result, topic_terms, terms, tables, metrics, facts, top, typical)

    def describe_documents(
        self, engine: Compute, to: DocumentTable | None, probed: float = 0
    ) -> None:
        """Cost the held-out tokens and judge the topics. On the way, write ``document_topics``.

        ``probed`` is the share of the documents that become ``probes``.
        """
        topic_terms = self.topic_terms if self.result.plan.held_out else None
        tallied, weights = np.stack([self.top, self.typical]), self.tables["topics"]["weight"]
        preference = document_topics.preference(weights.to_numpy(), to.rule if to else "likeliest")
        sums = described(engine, self.result, Judge(topic_terms, tallied, preference, probed), to)
        tally, (tokens, bits) = sums.tally, sums.held_out
        self.mean_mix, self.examples = tally.mean_mix, tally.examples()
        self.probes = sums.probes
        documents, reach = tally.spread()
        flags = labels.flags(self.tables["topics"], documents, reach, tally.cohesion())
        topics = with_columns(self.tables["topics"], **tally.columns(self.top), flags=flags)
        self.tables["topics"] = with_columns(topics, document_share=sums.main / tally.documents)
        self.facts["largest_topics"] = labels.largest(self.tables["topics"])
        self.metrics |= {
            "held_out_tokens": int(tokens),
            "cross_entropy": bits / tokens if tokens else None,
            **diagnostics.in_all(topics),
        }

    def probe(self, rule: str, spare_uses: np.ndarray | None) -> None:
        """Add the tables of ``doubt`` and ``baseline``. The second needs ``Survey.spare_uses``."""
        self.tables |= {own.TABLE: own.SCHEMA.empty_table() for own in (doubt, baseline)}
        if not self.probes:
            return
        probes, model = Probes.joined(self.probes), self.topic_terms.value
        alpha_sum = self.result.progress.priors.alpha.sum()
        preference = document_topics.preference(model.weights, rule)
        self.tables[doubt.TABLE] = probes.draws(alpha_sum, preference)
        if spare_uses is not None:
            self.tables[baseline.TABLE] = LeftOut(self.result, model, spare_uses).baseline(probes)

    def hide(self, names: Sequence[str], shown: Shared[TopicTerms]) -> None:
        """Leave only the ``shown`` topics in sight. The dropped ones have these ``names``."""
        whole, kept = self.tables["topics"], shown.value.shape[1]
        self.examples = self.examples[:kept]
        self.facts["dropped_topics"] = [
            {"name": name, "alpha": alpha}
            for name, alpha in zip(names, whole["alpha"][kept:].to_pylist(), strict=True)
        ]
        own = diagnostics.of_topics(shown.value.ranked().for_reading())["duplicate_of"]
        flags = [
            [flag for flag in row if flag != "duplicate" or other.is_valid]
            for row, other in zip(whole["flags"][:kept].to_pylist(), own, strict=True)
        ]
        self.tables["topics"] = topics = with_columns(
            whole[:kept],
            weight=shown.value.weights,
            duplicate_of=own,
            flags=pa.array(flags, whole["flags"].type),
        )
        self.tables[doubt.TABLE] = dropped.hidden(self.tables[doubt.TABLE], len(whole), kept)
        self.topic_terms, self.mean_mix = shown, self.mean_mix[:kept] / self.mean_mix[:kept].sum()
        self.facts["largest_topics"] = labels.largest(topics)
        self.metrics |= diagnostics.in_all(topics)
        self.metrics["topic_shifts"] = self.metrics["topic_shifts"][:kept]
