"""One shard of a corpus: its tokens, their topics, and what can be counted from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import held_out, interleaved, leave_one_out, rows, sequential
from spark_lda.sampling.lda.conditions import Conditions, Versions
from spark_lda.sampling.lda.counts import Counts, add_to_row, flush_row, scratch_row
from spark_lda.sampling.lda.priors import Priors
from spark_lda.sampling.lda.statistics import BITS_UNIT, SMALL, Histogram, Statistics
from spark_lda.sampling.lda.tokens import LOOK_AHEAD, Tokens
from spark_lda.sampling.primitives.jit import kernel
from spark_lda.sampling.primitives.random import stream_key, uniform
from spark_lda.sampling.primitives.simd import as_int64, raw

_STRAYS_EVERY = 5


class Part(NamedTuple):
    """Some documents in one language, which a kernel takes at once. Its tokens are a view."""

    tokens: Tokens
    held_out: Bags
    language: int
    versions: slice
    long: int  # the first document that is for the interleaved sweep
    long_pairs: int  # before that


class Shard:
    """Tokens in a fixed order, each with a topic.

    ``training`` and ``hidden`` are the two halves of ``Bags.split``. Methods that take a table
    also take ``table_rows``, the row in it of each of ``self.terms``.

    With several languages, ``totals`` has each one's n_k end to end, and ``smoothing`` and
    ``vocabulary_size`` have a value for each.
    """

    def __init__(
        self,
        number: int,
        training: Bags,
        hidden: Bags,
        topic_count: int,
        conditions: Conditions | None = None,
    ) -> None:
        self.number = number
        self.topic_count = topic_count
        present = np.bincount(training.terms) > 0
        self.terms = np.flatnonzero(present).astype(np.int32)
        local = (np.cumsum(present, dtype=np.int32) - 1)[training.terms]
        self.uses = np.bincount(local, training.counts, len(self.terms)).astype(np.int64)
        held = hidden._replace(terms=local).without_zeros()
        bags = training._replace(terms=local).without_zeros()
        self.tokens, self.first_pairs = Tokens.of(bags), bags.offsets[:-1]
        self._versions = Versions(self.tokens, conditions, topic_count) if conditions else None
        if self._versions is None:
            self.parts = [self._part(self.tokens, bags.offsets, held, 0, slice(None))]
            return
        self.parts = []
        for language, run in self._versions.runs():
            firsts = self._versions.firsts[run.start : run.stop + 1]
            pairs, hides = bags.offsets[firsts], held._replace(offsets=held.offsets[firsts])
            own = (self.tokens.part(firsts, pairs[0]), pairs, hides.slice(0, len(firsts) - 1))
            self.parts.append(self._part(*own, language, run))

    def _part(
        self, tokens: Tokens, pairs: np.ndarray, held: Bags, language: int, versions: slice
    ) -> Part:
        long = interleaved.first_document(tokens, len(self.terms), self.topic_count)
        return Part(tokens, held, language, versions, long, pairs[long] - pairs[0])

    def priors(self, model: Priors, part: Part) -> Priors:
        """The priors as the kernels take them: with one row of alpha, or one for each document."""
        alpha = self._versions.alpha(model, part.versions) if self._versions else model.alpha[None]
        return Priors(alpha, model.beta)

    def totals_of(self, part: Part, totals: np.ndarray) -> np.ndarray:
        """A view of those of its language."""
        return totals[part.language * self.topic_count :][: self.topic_count]

    def start(self, seed: int) -> None:
        """Give every token a topic uniformly at random."""
        _assign_randomly(
            self.tokens.topics, self.topic_count, stream_key(seed, "start", self.number)
        )

    def deal(self, seed: int) -> None:
        """Give most of a term's tokens one topic, which is the same in every shard.

        Terms are dealt out like cards, commonest first, so each topic gets its own common terms.
        Topics then form sooner than from ``start``, but only a large beta lets the terms move on.
        No beta would free a very common term, so some tokens start at random all the same.
        """
        self.start(seed)
        strays = self.tokens.topics[::_STRAYS_EVERY].copy()
        last = int(self.terms.max(initial=0)) // self.topic_count
        random = np.random.default_rng(int(stream_key(seed, "deal")))
        hands = np.argsort(random.random((last + 1, self.topic_count)), axis=1, kind="stable")
        by_term = hands.ravel().astype(np.uint16)[self.terms]
        terms, copies = self.tokens.terms[:-LOOK_AHEAD], self.tokens.copies[:-LOOK_AHEAD]
        self.tokens.topics[:] = np.repeat(by_term[terms], copies)
        self.tokens.topics[::_STRAYS_EVERY] = strays

    def counts(self, snapshots: Sequence[np.ndarray] = ()) -> Counts:
        """The shard's term-by-topic counts: now, or summed over earlier copies of its topics."""
        topics = np.stack(snapshots, axis=1) if snapshots else self.tokens.topics[:, None]
        sizes = self.uses * topics.shape[1]
        table = Counts.allocate(self.terms, int(np.minimum(sizes, self.topic_count).sum()))
        scratch = (np.empty(topics.size, np.uint16), *scratch_row(self.topic_count))
        tokens = self.tokens._replace(topics=topics.ravel())
        _count_terms(tokens, topics.shape[1], np.cumsum(sizes) - sizes, *scratch, table)
        return table.trimmed()

    def sweep(
        self,
        table: Counts,
        table_rows: np.ndarray,
        totals: np.ndarray,
        priors: Priors,
        smoothing: float | np.ndarray,
        seed: int,
        sweeps: Iterable[int],
        buffer: rows.RowBuffer,
    ) -> tuple[Counts, np.ndarray]:
        """Resample every token once for each number in ``sweeps``, which seeds that sweep.

        ``table`` is the global n_wk and ``totals`` the global n_k, int64 (topics,). Neither is
        altered: the result is this shard's change to each. ``smoothing`` is V beta.
        """
        working, own_totals = buffer.load(table, table_rows, self.uses), totals.copy()
        for sweep in sweeps:
            stream = 0
            for part in self.parts:
                (alpha, beta, _), own = self.priors(priors, part), self.totals_of(part, own_totals)
                long, short = part.tokens.split(part.long, part.long_pairs)
                for sampler, tokens, documents in (
                    (sequential.sweep, long, slice(part.long)),
                    (interleaved.sweep, short, slice(part.long, None)),
                ):
                    if len(tokens.offsets) > 1:
                        key = stream_key(seed, "sweep", self.number, sweep, stream)
                        model = (working, own, alpha[documents] if len(alpha) > 1 else alpha, beta)
                        sampler(tokens, *model, float(np.ravel(smoothing)[part.language]), key)
                        stream += 1
        changes = rows.changes(working, table, table_rows, len(self.tokens.topics))
        return changes, own_totals - totals

    def tallies(self, priors: Priors) -> Statistics:
        """The statistics that need no table: of the lengths, of n_dk and of the vectors."""
        tokens = self._versions.by_link() if self._versions else self.tokens
        small = np.zeros((self.topic_count, SMALL), np.int64)
        large = np.empty(len(tokens.topics) // SMALL, np.int64)
        filled = _tally(tokens, np.zeros(self.topic_count, np.int64), small, large)
        topics, values = np.nonzero(small)
        tallied = Histogram(topics << 32 | values, small[topics, values])
        found = Statistics.none()._replace(
            document_lengths=Histogram.of(np.diff(tokens.offsets)),
            document_counts=Histogram.merge([tallied, Histogram.of(large[:filled])]),
        )
        return found._replace(vector_sums=self._versions.tally(priors)) if self._versions else found

    def costs(
        self,
        table: Counts,
        table_rows: np.ndarray,
        totals: np.ndarray,
        priors: Priors,
        vocabulary_size: int | np.ndarray,
        every: int,
    ) -> np.ndarray:
        """``Statistics.costs``, over the terms whose row is not -1.

        ``table`` and ``totals`` are as in ``sweep``. One training token in ``every`` is predicted
        from all the others.
        """
        smoothed = totals + np.repeat(vocabulary_size, self.topic_count) * priors.beta
        sums = np.zeros((2, 2), np.int64)
        for part in self.parts:
            own = self.priors(priors, part)
            own = own._replace(alpha=own.alpha.astype(np.float64))
            model = (table, table_rows, self.totals_of(part, smoothed), own)
            costs = (
                held_out.cost(part.tokens, part.held_out, *model),
                leave_one_out.cost(part.tokens, *model, every),
            )
            sums += [(tokens, round(cost * BITS_UNIT)) for tokens, cost in costs]
        return sums


def document_counts(offsets: np.ndarray, snapshots: list[np.ndarray], topics: int) -> np.ndarray:
    """n_dk averaged over ``snapshots``, float64 (documents, topics).

    Each snapshot is a copy of ``Tokens.topics``, and ``offsets`` a run of ``Tokens.offsets``.
    """
    counts = np.zeros((len(offsets) - 1, topics))
    for snapshot in snapshots:
        _count_documents(offsets, snapshot, counts)
    return counts / len(snapshots)


@kernel
def _assign_randomly(topics: np.ndarray, topic_count: int, key: np.uint64) -> None:
    """Fill ``topics``, uint16 (tokens,), with uniform draws below ``topic_count``."""
    for token in range(len(topics)):
        topics[token] = int(uniform(key, token) * topic_count)


@kernel
def _count_terms(
    tokens: Tokens,
    snapshots: int,
    cursors: np.ndarray,
    by_term: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
    table: Counts,
) -> None:
    """Write the tokens' n_wk to ``table``, by a counting sort of their topics into ``by_term``.

    Each token has a topic for each of the ``snapshots``, side by side. ``cursors``, int64 (terms,),
    comes in with the start of each term's topics in ``by_term``.
    """
    token = 0
    for pair, copies in enumerate(tokens.copies):
        cursor, end = cursors[tokens.terms[pair]], token + copies * snapshots
        while token < end:
            raw(by_term)[cursor] = raw(tokens.topics)[token]
            cursor, token = cursor + 1, token + 1
        cursors[tokens.terms[pair]] = cursor
    start = 0
    for term, end in enumerate(cursors):
        for token in range(start, end):
            add_to_row(sums, touched, as_int64(by_term[token]), 1)
        table.offsets[term + 1] = flush_row(sums, touched, table, table.offsets[term])
        start = end


@kernel
def _count_documents(offsets: np.ndarray, topics: np.ndarray, counts: np.ndarray) -> None:
    """Add n_dk to ``counts``, float64 (documents, topics)."""
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            counts[document, topics[token]] += 1


@kernel
def _tally(tokens: Tokens, counts: np.ndarray, small: np.ndarray, large: np.ndarray) -> int:
    """Make the histogram of n_dk. ``counts`` is zeros, by topic.

    ``small``, (topics, SMALL), counts the documents with each low n_dk. Higher ones are listed in
    ``large`` as topic << 32 | n_dk. Returns the length of that list.
    """
    topics, filled = raw(tokens.topics), 0
    for document in range(len(tokens.offsets) - 1):
        start, end = tokens.offsets[document], tokens.offsets[document + 1]
        for token in range(start, end):
            counts[topics[token]] += 1
        for token in range(start, end):
            count = counts[topics[token]]
            counts[topics[token]] = 0
            if count < SMALL:
                small[topics[token], count] += count > 0
            else:
                large[filled] = as_int64(topics[token]) << 32 | count
                filled += 1
    return filled
