"""What ``generalize`` adds to a trained model: two tables, the interpolation, and the baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, regroup
from spark_lda.engines.base import Dataset, Engine, Notes, Shared
from spark_lda.knowledge import sentences
from spark_lda.knowledge.estimates import Discounts, Seen, constrained, shares
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.storage.folder import OutputFolder
from spark_lda.topic_models.model import document_topics
from spark_lda.topic_models.model.mixtures import probabilities
from spark_lda.topic_models.model.topic_terms import TopicTerms
from spark_lda.topic_models.training.outputs import Trained
from spark_lda.topic_models.training.result import Block

TABLES = ("observations", "generalizations")
FITTING_CELLS = 2**25  # the split that fits the interpolation has this many / topics observations,
FITTING_TOKENS = 200_000  # and no more than this
CURVE = range(11)

_OBSERVATIONS = pa.schema(
    {
        "relation": pa.string(),
        "argument": pa.string(),
        "count": pa.int64(),
        "held_out": pa.int64(),
        "term_id": pa.int32(),
    }
)
_CLASS = {"topic": pa.int32(), "probability": pa.float64(), "arguments": pa.list_(pa.string())}
_GENERALIZATIONS = pa.schema(
    {
        "relation": pa.string(),
        "classes": pa.list_(pa.struct(_CLASS)),
        "other": pa.float64(),
        "sentence": pa.string(),
    }
)
# For an argument: how many relations have it at all, and how many exactly 1 to 4 times.
_TALLIES = ("relations", "once", "twice", "thrice", "four_times")


def complete(engine: Engine, output: OutputFolder, model: Trained) -> None:
    seen, chances, terms = _write_observations(engine, output, model)
    observations = engine.read([output.staged("observations")], _OBSERVATIONS)
    kneser_ney, relations = _tally(observations, len(model.terms.value))
    model.tables["vocabulary"] = model.tables["vocabulary"].append_column("relations", [relations])
    # Leaving out a pair's only observation also takes a relation from its argument.
    remaining = 1 - (seen.count == 0) / (relations[terms] + 0.5)
    interpolation = kneser_ney.fitted(seen, chances, shares(relations)[terms] * remaining)
    model.facts["interpolation"] = interpolation._asdict()
    notes, judge = engine.notes(), None
    if model.metrics["held_out_tokens"]:
        judge = _Judge(model.topic_terms, interpolation, shares(relations), notes)
    alpha, typical = model.result.progress.priors.alpha, model.tables["topics"]["typical_terms"]
    describe = partial(_generalizations, alpha, typical.to_pylist(), judge)
    rows = model.result.map_documents(describe, _GENERALIZATIONS)
    rows.write(output.staged("generalizations"))
    if judge:
        parts = [notes.value[name] for name in sorted(notes.value)]
        means = {
            name: sum(part[name] for part in parts) / model.metrics["held_out_tokens"]
            for name in parts[0]
        }
        curve = [{"k": k, "cross_entropy": means.pop(k)} for k in CURVE if k in means]
        model.metrics |= means | {"cross_entropy_by_k": curve}


def _write_observations(
    engine: Engine, output: OutputFolder, model: Trained
) -> tuple[Seen, np.ndarray, np.ndarray]:
    """Write the table. Returns the fitting split: its counts, topic probabilities and terms."""
    plan, notes = model.result.plan, engine.notes()
    size = min(FITTING_TOKENS, FITTING_CELLS // plan.topics)
    share = min(1, size / model.topic_terms.value.totals.sum())
    split = _Split(model.topic_terms, model.result.progress.priors.alpha, plan.seed, share, notes)
    rows = model.result.map_documents(partial(_observations, model.terms, split), _OBSERVATIONS)
    rows.write(output.staged("observations"), group_bytes=2**22)
    parts = [notes.value[name] for name in sorted(notes.value)]
    *seen, chances, terms = map(np.concatenate, zip(*parts, strict=True))
    return Seen(*seen), chances, terms


@dataclass(frozen=True)
class _Split:
    """A seeded share of the training observations, each predicted as if it had been held out."""

    topic_terms: Shared[TopicTerms]
    alpha: np.ndarray
    seed: int
    share: float
    notes: Notes

    def add(self, block: Block) -> None:
        model, bags = self.topic_terms.value, block.training
        chosen = bags.split(block.keys, self.share, stream_key(self.seed, "fit"))[1].counts
        entries = np.repeat(np.arange(len(chosen)), chosen)
        # The copies of a pair are interchangeable, so the first few stand for those chosen.
        copies = np.arange(len(entries)) - (np.cumsum(chosen) - chosen)[entries]
        tokens = (np.cumsum(bags.counts) - bags.counts)[entries] + copies
        own = np.zeros((len(tokens), len(self.alpha)))
        for topics in block.snapshots:
            own[np.arange(len(tokens)), topics[tokens]] += 1 / len(block.snapshots)

        relations = bags.documents()
        mixes = block.counts[relations[entries]] - own + self.alpha
        terms = model.by_term[bags.terms[entries]].toarray() - own + model.beta
        chances = (mixes * terms / (1 / model.scales - own)).sum(axis=1) / mixes.sum(axis=1)
        seen = Seen.of(bags.counts, relations).take(entries).without_one()
        self.notes.add({block.name: (*seen, chances, bags.terms[entries])})


def _observations(terms: Shared[pa.Array], split: _Split, block: Block) -> pa.Table:
    split.add(block)
    bags = block.training
    names = [block.ids.take(bags.documents()), terms.value.take(bags.terms)]
    return pa.table([*names, bags.counts, block.held_out.counts, bags.terms], _OBSERVATIONS.names)


def _tally(observations: Dataset, terms: int) -> tuple[Discounts, np.ndarray]:
    """Kneser-Ney's discounts, and for each argument the number of relations that it has."""
    schema = pa.schema(dict.fromkeys(("term_id", *_TALLIES), pa.int64()))
    table = (
        observations.select("term_id", "count").map(_tallies, schema).sum_by("term_id").collect()
    )
    numbers, relations, *pairs_seen = (column.to_numpy() for column in table.columns)
    return Discounts.kneser_ney(np.sum(pairs_seen, axis=1)), np.bincount(
        numbers, relations, terms
    ).astype(np.int64)


def _tallies(batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        (terms, places), counts = (
            np.unique(table["term_id"], return_inverse=True),
            table["count"].to_numpy(),
        )
        tests = [counts > 0, *(counts == times for times in (1, 2, 3, 4))]
        tallies = [np.bincount(places[test], minlength=len(terms)) for test in tests]
        yield pa.table([terms, *tallies], ["term_id", *_TALLIES])


@dataclass(frozen=True)
class _Judge:
    """Sums each estimate's cost in bits over the held-out observations."""

    topic_terms: Shared[TopicTerms]
    interpolation: Discounts
    continuations: np.ndarray
    notes: Notes

    def add(self, block: Block, mixes: np.ndarray) -> None:
        model, held = self.topic_terms.value, np.flatnonzero(block.held_out.counts)
        relations, times = block.training.documents(), block.held_out.counts[held]
        terms, seen = (
            block.training.terms[held],
            Seen.of(block.training.counts, relations).take(held),
        )

        def topics(k: int | None) -> np.ndarray:
            return probabilities(
                model, terms, constrained(mixes, model.weights, k), relations[held]
            )

        parts = (seen, topics(None), self.continuations[terms])
        estimates: dict[str | int, np.ndarray] = {
            "unigram_cross_entropy": shares(model.term_totals)[terms],
            "kneser_ney_cross_entropy": self.interpolation._replace(own=1).smooth(*parts),
            "interpolated_cross_entropy": self.interpolation.smooth(*parts),
        }
        estimates |= {k: topics(k) for k in CURVE if k <= mixes.shape[1]}
        sums = {name: float(-times @ np.log2(chances)) for name, chances in estimates.items()}
        sums["maximum_likelihood_zero_share"] = float(times @ (seen.count == 0))
        self.notes.add({block.name: sums})


def _generalizations(
    alpha: np.ndarray, typical: Sequence[Sequence[str]], judge: _Judge | None, block: Block
) -> pa.Table:
    mixes, k = document_topics.mixes(block.counts, alpha), min(sentences.DEFAULT_K, len(alpha))
    if judge:
        judge.add(block, mixes)
    rows = [
        sentences.generalization(relation, mix, typical, k)
        for relation, mix in zip(block.ids.to_pylist(), mixes, strict=True)
    ]
    return pa.Table.from_pylist(rows, _GENERALIZATIONS)
