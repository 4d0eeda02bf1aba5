"""Divide a topic in two, by a consensus on just that topic's tokens."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.batches import Batches, from_bytes, schema_of
from spark_lda.corpus import shards
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, surveyed
from spark_lda.corpus.term_counts import TermCounts
from spark_lda.engines.base import Dataset, Engine, Shared
from spark_lda.errors import UsageError
from spark_lda.lda.consensus import steering
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.inference.predictor import Predictor
from spark_lda.lda.model import document_topics
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training import sample
from spark_lda.lda.training.plan import Plan, Schedule, cut_vocabulary
from spark_lda.option_names import flag
from spark_lda.sampling.bags import Bags
from spark_lda.storage.saved import Saved

SECONDS = "second_halves"  # a column: for each split topic, its second half's share of a document
_SWEEPS = 20
_LEAST_SHARE = 0.2  # of a document, for it to have a say in how a topic divides
_ALPHA = 0.1  # of each half


class Halves(NamedTuple):
    """The first is the larger."""

    term_shares: np.ndarray  # the second's share of each term
    share: float  # and of the topic
    stability: np.ndarray
    fold_in: FoldIn


@contextlib.contextmanager
def divided(
    engine: Engine, saved: Saved, source: Source, topics: Sequence[int], seed: int
) -> Iterator[tuple[list[Halves], Dataset]]:
    """Each topic's halves, and the rows (id, SECONDS) of the ``source``, which is the corpus."""
    predictor = Predictor.read(saved, seed, _SWEEPS)
    rules = Rules("documents", predictor.counting, min_term_count=None)
    with surveyed(source, rules, engine.cores) as corpus, predictor.shared(engine) as shared:
        read, kept = corpus.report["read"]["documents"], saved.manifest["input"]["kept"]
        if read != kept["documents"]:
            raise UsageError(
                f"{flag('split')} needs the {kept['documents']:,} documents that the model was "
                f"trained on, and {source.name} has {read:,}."
            )
        model = predictor.fold_in.model
        shares = [
            sample.share_for(max(1, kept["documents"] * own), max(1, kept["tokens"] * own))
            for own in model.weights[list(topics)]
        ]
        drawing = partial(_drawn, shared, list(zip(topics, shares, strict=True)))
        drawn = corpus.term_counts.map(drawing, shards.SCHEMA).collect().to_pylist()
        threads = steering.threads_for(engine)
        halves = [
            _halves(
                model, topic, [row["data"] for row in drawn if row["shard"] == topic], seed, threads
            )
            for topic in topics
        ]
        schema = schema_of({"id": source.id_type, SECONDS: pa.list_(pa.float32())})
        with engine.share([own.fold_in for own in halves]) as fold_ins:
            yield (
                halves,
                corpus.term_counts.map(partial(_seconds, shared, topics, fold_ins), schema),
            )


def _tokens_in(
    predictor: Predictor, topics: Sequence[int], batches: Batches
) -> Iterator[tuple[TermCounts, np.ndarray, list[Bags]]]:
    """Some documents, their lengths, and their tokens in each of the topics."""
    for cell in (cell for batch in batches for cell in batch["data"]):
        counted = TermCounts.from_bytes(cell.as_buffer())
        size, entries = len(counted.ids), (counted.owners, counted.terms, counted.counts)
        bags, _ = predictor.bags(size, counted.dictionary, *entries)
        owners, terms = (np.repeat(own, bags.counts) for own in (bags.documents(), bags.terms))
        drawn, ones = predictor.fold_in.token_topics(bags), np.ones(len(terms), np.int64)
        parts = [Bags.collect(owners, np.where(drawn == k, terms, -1), ones, size) for k in topics]
        yield counted, np.diff(bags.token_offsets()), parts


def _drawn(
    predictor: Shared[Predictor], wanted: Sequence[tuple[int, float]], batches: Batches
) -> Batches:
    for counted, lengths, parts in _tokens_in(predictor.value, [k for k, _ in wanted], batches):
        for (topic, share), bags in zip(wanted, parts, strict=True):
            is_drawn = np.diff(bags.token_offsets()) >= np.maximum(1, _LEAST_SHARE * lengths)
            is_drawn &= counted.keys >> np.uint64(32) < share * 2**32
            if is_drawn.any():
                documents = shards.Documents(counted.ids, counted.keys, sample.thinned(bags))
                yield documents.take(np.flatnonzero(is_drawn)).row(topic)


def _halves(model: TopicTerms, topic: int, drawn: list[bytes], seed: int, threads: int) -> Halves:
    documents = shards.assemble(list(map(from_bytes, drawn))) if drawn else None
    edges = cut_vocabulary(model.term_totals, 2)
    plan = Plan(2, model.shape[0], 1, seed, 0, True, Schedule(_SWEEPS, 1, 1, 1), edges)
    if not (found := steering.Consensus.of(documents, plan, None, 1, threads)):
        raise UsageError(f"The topic {topic} has too few documents to {flag('split')}.")
    counts = (found.counts + found.pulls).toarray()
    order = np.argsort(-counts.sum(axis=0), kind="stable")
    counts, share = counts[:, order], counts[:, order[1]].sum() / counts.sum()
    term_shares = (counts[:, 1] + _ALPHA * share) / (counts.sum(axis=1) + _ALPHA)
    own = model.mixture(np.arange(model.shape[1]) == topic) / model.scales[topic] - model.beta
    both = own.clip(0)[:, None] * np.column_stack([1 - term_shares, term_shares])
    share = float(np.clip(both[:, 1].sum() / both.sum(), 1e-3, 1 - 1e-3))
    alpha = 2 * _ALPHA * np.array([1 - share, share])
    fold_in = FoldIn(TopicTerms(sparse.csr_array(both.round(6)), model.beta), alpha, seed, _SWEEPS)
    return Halves(term_shares, share, found.stability[order], fold_in)


def _seconds(
    predictor: Shared[Predictor],
    topics: Sequence[int],
    fold_ins: Shared[list[FoldIn]],
    batches: Batches,
) -> Iterator[pa.Table]:
    for counted, _, parts in _tokens_in(predictor.value, topics, batches):
        each = [own.mixes(bags)[:, 1] for own, bags in zip(fold_ins.value, parts, strict=True)]
        yield pa.table({"id": counted.ids, SECONDS: document_topics.lists(np.column_stack(each))})
