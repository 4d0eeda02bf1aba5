"""A few documents of a finished chain, from which the model's baseline and its doubt are made.

They come to the driver with the sums of the last pass, so they need no pass of their own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.arrays import cuts, ranges, some_of
from spark_lda.lda.inference import novelty
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model import baseline, document_topics, doubt
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.result import Block, Result
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.shard import document_counts

_TOKENS, _LEAST_DOCUMENTS = 2**18, 100
_MANY_TOPICS = 1_000  # from which a sample is of the least size
_SWEEPS = 16
_CELLS_AT_ONCE = 2**23


def share_for(documents: int, tokens: int, topics: int) -> float:
    """The share of the documents that are probes, in a corpus of these sizes."""
    wanted = min(baseline.MOST_DOCUMENTS, _TOKENS * documents / tokens) * (topics < _MANY_TOPICS)
    if topics <= doubt.MOST_TOPICS:
        wanted = max(wanted, 4 * topics)
    return min(1, max(wanted, _LEAST_DOCUMENTS) / documents)


class Probes(NamedTuple):
    keys: np.ndarray
    bags: Bags
    unknown: np.ndarray  # tokens that the vocabulary left out
    own: sparse.csr_array  # (entries, topics): what each adds to the model's counts
    vectors: np.ndarray | None
    mixes: np.ndarray | None  # (documents, topics); None with too many topics
    departures: np.ndarray | None  # (documents, draws, topics): of n_dk from its mean

    @classmethod
    def of(cls, block: Block, share: float) -> tuple["Probes", ...]:
        """Those of a block, if it has any."""
        offsets, topics = block.training.token_offsets(), block.mixes.shape[1]
        lengths = np.diff(offsets)
        unknown = block.unknown if len(block.unknown) else np.zeros_like(lengths)
        is_drawn = (block.keys >> np.uint64(32) < share * 2**32) & (lengths + unknown > 0)
        if not len(rows := np.flatnonzero(is_drawn)):
            return ()
        bags = block.training.take(rows).without_zeros()
        tokens = ranges(offsets[rows], lengths[rows])
        snapshots = [state[tokens] for state in block.snapshots]
        entries = np.repeat(np.arange(len(bags.terms), dtype=np.int32), bags.counts)
        own = sparse.csr_array((len(bags.terms), topics))
        for state in snapshots:
            own += sparse.csr_array((np.ones(len(state)), (entries, state)), own.shape)
        mixes = departures = None
        if topics <= doubt.MOST_TOPICS:
            spread = snapshots[:: math.ceil(len(snapshots) / doubt.DRAWS)]
            counts = [document_counts(bags.token_offsets(), [state], topics) for state in spread]
            mixes = block.mixes[rows]
            departures = (np.stack(counts, 1) - block.counts[rows, None]).astype(np.float32)
        given = (own / len(snapshots), some_of(block.vectors, rows), mixes, departures)
        return (cls(block.keys[rows], bags, unknown[rows], *given),)

    @classmethod
    def joined(cls, parts: Sequence["Probes"]) -> "Probes":
        keys, bags, unknown, own, *others = zip(*parts, strict=True)
        offsets, terms, counts = zip(*bags, strict=True)
        ends = np.cumsum(np.concatenate([[0], *map(np.diff, offsets)]))
        return cls(
            np.concatenate(keys),
            Bags(ends, np.concatenate(terms), np.concatenate(counts)),
            np.concatenate(unknown),
            sparse.vstack(own, "csr"),
            *(None if values[0] is None else np.concatenate(values) for values in others),
        )

    def take(self, rows: np.ndarray) -> "Probes":
        entries = ranges(self.bags.offsets[rows], np.diff(self.bags.offsets)[rows])
        own = (self.keys[rows], self.bags.take(rows), self.unknown[rows], self.own[entries])
        return Probes(*own, *(some_of(values, rows) for values in self[4:]))

    def draws(self, alpha_sum: float, preference: np.ndarray) -> pa.Table:
        """The table of ``doubt``."""
        if self.mixes is None or self.departures is None:
            return doubt.SCHEMA.empty_table()
        lengths = np.diff(self.bags.token_offsets())
        weights = lengths + alpha_sum
        draws = (self.mixes[:, None] + self.departures / weights[:, None, None]).clip(1e-9)
        main = document_topics.table(pa.nulls(len(lengths)), lengths, self.mixes, preference)
        return doubt.table(draws, weights, main["topic"].combine_chunks())


@dataclass(frozen=True)
class LeftOut:
    """Folds each probe into the model that the other documents would have made.

    Its own counts are taken from the topics, and a term that only it kept in the vocabulary is
    unknown. A model would otherwise score its own documents too well.
    """

    result: Result
    model: TopicTerms
    spare_uses: np.ndarray  # of each term: how many it could lose, and stay in the vocabulary

    def baseline(self, probes: Probes) -> pa.Table:
        """Its rows are in the order of their keys, which is random."""
        languages, numbers = self.model.languages, np.zeros(len(probes.keys), int)
        numbers = languages.of_documents(probes.bags) if languages else numbers
        tables, keys = [baseline.SCHEMA.empty_table()], []
        for language in np.unique(numbers).tolist():
            model = self.model.in_language(language) if languages else self.model
            for some in self._parts(probes.take(np.flatnonzero(numbers == language))):
                tables.append(self._measured(some, model.scales))
                keys.append(some.keys)
        return pa.concat_tables(tables).take(np.argsort(np.concatenate(keys), kind="stable"))

    def _parts(self, probes: Probes) -> Iterator[Probes]:
        cells = np.diff(probes.bags.offsets) * min(self.model.shape[1], _MANY_TOPICS) + 1
        for first, last in pairwise(cuts(cells, _CELLS_AT_ONCE)):
            yield probes.take(np.arange(first, last))

    def _measured(self, probes: Probes, scales: np.ndarray) -> pa.Table:
        plan, priors, bags = self.result.plan, self.result.progress.priors, probes.bags
        owners, entries = bags.documents(), np.arange(len(bags.terms), dtype=np.int32)
        by_document = sparse.csr_array(
            (np.ones(len(owners)), (owners, entries)), shape=(len(probes.keys), len(owners))
        )
        counts = (by_document @ probes.own).toarray()
        # Each entry becomes a term of its own, with the counts that the other documents gave it.
        rows = sparse.csr_array(self.model.rows(bags.terms) - probes.own)
        holders = np.repeat(owners, np.diff(rows.indptr))
        left = 1 - counts[holders, rows.indices] * scales[rows.indices]
        rows.data = rows.data.clip(0) / left.clip(1e-9)
        model = TopicTerms(rows, self.model.beta)
        model.scales = scales
        totals = self.model.term_totals[bags.terms] + model.beta
        shares = novelty.term_shares(self.model)[bags.terms]
        others = 1 - np.bincount(owners, bags.counts * shares / totals)[owners]
        shares *= (totals - bags.counts).clip(model.beta) / totals / others.clip(1e-9)
        is_kept = bags.counts <= self.spare_uses[bags.terms]
        known = Bags(bags.offsets, entries, bags.counts * is_kept).without_zeros()
        tokens, lengths = (np.diff(own.token_offsets()) for own in (known, bags))
        unknown = np.rint(probes.unknown * (1 - plan.held_out)).astype(int) + lengths - tokens
        fold_in = FoldIn(model, priors.alpha, plan.seed, _SWEEPS, priors.directions)
        gains = novelty.gains(model, shares, known, fold_in.mixes(known, probes.vectors))
        cosines = _cosines(priors.directions, probes.vectors, counts / lengths.clip(1)[:, None])
        columns = [tokens, unknown, gains, cosines, *fold_in.completion(known, probes.vectors)]
        return pa.table(columns, schema=baseline.SCHEMA)


def _cosines(
    directions: Directions | None, vectors: np.ndarray | None, shares: np.ndarray
) -> np.ndarray:
    """``Fit.cosine``, once each document's ``shares`` of its vector are taken from the topics."""
    if directions is None or vectors is None:
        return np.full(len(shares), np.nan)
    products = directions.cosines(vectors) * directions.weights
    squares = directions.weights**2 - 2 * shares * products + shares**2
    return novelty.nearest((products - shares) / np.sqrt(squares.clip(0.25)), vectors)
