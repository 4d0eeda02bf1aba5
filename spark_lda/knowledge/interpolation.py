"""Fit the interpolation of Kneser-Ney with the topic model, which is one weight."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, regroup
from spark_lda.engines.base import Accumulator, Dataset, Shared
from spark_lda.knowledge.estimates import Discounts, Seen, shares
from spark_lda.lda.model.mixtures import probabilities
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.result import Block
from spark_lda.sampling.primitives.random import stream_key

FITTING_CELLS = 2**25  # the sample for the interpolation has this many / topics observations,
FITTING_TOKENS = 20_000  # and no more than this
ENOUGH_HELD_OUT = 5_000
# For an argument: how many relations have it at all, and how many exactly 1 to 4 times.
_TALLIES = ("relations", "once", "twice", "thrice", "four_times")


@dataclass(frozen=True)
class Sample:
    """A seeded share of the observations, each predicted by a model that has not seen it.

    They are held-out ones, if there are enough. Otherwise each is left out of the counts in turn,
    which flatters the topic model. Tasks call ``add``, and the driver then calls ``fitted``.
    """

    topic_terms: Shared[TopicTerms]
    alpha: np.ndarray
    seed: int
    share: float
    is_held_out: bool
    accumulator: Accumulator

    def add(self, block: Block) -> None:
        """Note the sampled observations of one block of relations."""
        self.accumulator.add(
            {block.name: (self._held_out if self.is_held_out else self._left_out)(block)}
        )

    def _held_out(self, block: Block) -> tuple[np.ndarray, ...]:
        bags, relations = block.held_out, block.held_out.documents()
        chosen = bags.split(block.keys, self.share, stream_key(self.seed, "fit"))[1].counts
        entries, mixes = (
            np.repeat(np.arange(len(chosen)), chosen),
            block.mixes,
        )
        chances = probabilities(
            self.topic_terms.value, bags.terms[entries], mixes, relations[entries]
        )
        seen = Seen.of(block.training.counts, relations).take(entries)
        return *seen, chances, bags.terms[entries], np.zeros(len(entries), bool)

    def _left_out(self, block: Block) -> tuple[np.ndarray, ...]:
        model, bags = self.topic_terms.value, block.training
        chosen = bags.split(block.keys, self.share, stream_key(self.seed, "fit"))[1].counts
        entries = np.repeat(np.arange(len(chosen)), chosen)
        # The copies of a pair are interchangeable, so the first few stand for those chosen.
        copies = np.arange(len(entries)) - (np.cumsum(chosen) - chosen)[entries]
        tokens = (np.cumsum(bags.counts) - bags.counts)[entries] + copies
        left_out = np.zeros((len(tokens), len(self.alpha)))
        for topics in block.snapshots:
            left_out[np.arange(len(tokens)), topics[tokens]] += 1 / len(block.snapshots)

        relations = bags.documents()
        mixes = block.counts[relations[entries]] - left_out + self.alpha
        terms = model.rows(bags.terms[entries]).toarray() - left_out + model.beta
        chances = (mixes * terms / (1 / model.scales - left_out)).sum(axis=1) / mixes.sum(axis=1)
        seen = Seen.of(bags.counts, relations).take(entries).without_one()
        return *seen, chances, bags.terms[entries], seen.count == 0

    def fitted(self, kneser_ney: Discounts, relations: np.ndarray) -> Discounts:
        """On the driver: the discounts with their weight, given ``kneser_ney_counts``."""
        parts = [self.accumulator.value[name] for name in sorted(self.accumulator.value)]
        *seen, chances, terms, was_only = map(np.concatenate, zip(*parts, strict=True))
        # Leaving out a pair's only observation also takes a relation from its argument.
        remaining = 1 - was_only / (relations[terms] + 0.5)
        return kneser_ney.fitted(Seen(*seen), chances, shares(relations)[terms] * remaining)


def kneser_ney_counts(observations: Dataset, terms: int) -> tuple[Discounts, np.ndarray]:
    """Kneser-Ney's discounts, and for each of ``terms`` arguments its number of relations."""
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
