"""A run's consensus: found once, kept beside its checkpoints, and given to its chain."""

import contextlib
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from spark_lda import limits
from spark_lda.batches import pack, unpack
from spark_lda.corpus.shards import Documents
from spark_lda.engines.base import Engine
from spark_lda.engines.machine import machine_cores, machine_memory
from spark_lda.lda.consensus import ensemble, pilot
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.priors import Priors
from spark_lda.storage.location import Location

log = logging.getLogger(__name__)

MOST_TOPICS = 1_000  # The search for clusters has tables of topics by topics.
DOCUMENTS_A_TOPIC = 5  # at least; clusters of fewer say nothing of topics
_PULL = 32  # tokens of the prior for each document, at most
_LEAST_PULL = 0.1  # for each token; a weaker one is dropped
_SOFTENING = 1.5  # Alpha grows by this times the pull.
_THREAD_BYTES = 2**28  # A short chain takes about a third of this.
_ON_THE_DRIVER = ("driver", "all tasks")


@dataclass(frozen=True)
class Consensus:
    """What some short chains agree on. Both tables are (terms, topics), of whole numbers."""

    chains: int
    counts: sparse.csr_array  # the pilot's, from which the run's chain starts
    pulls: sparse.csr_array  # which join that chain's prior, to keep it near the clusters
    priors: Priors  # the pilot's
    stability: np.ndarray  # by topic

    @classmethod
    def of(
        cls, sample: Documents | None, plan: Plan, chains: int | None, share: float, threads: int
    ) -> "Consensus | None":
        """From a sample with this ``share`` of the documents. None if one chain must do."""
        if sample is None or chains == 1 or not is_possible(plan.topics, len(sample.ids)):
            return None
        documents, tokens = len(sample.ids), int(sample.bags.counts.sum())
        chains = chains or default_chains(tokens, plan.topics)
        log.info("Finding the consensus of %d short chains.", chains)
        clusters, stability, bags, table, priors = ensemble.agreement(sample, plan, chains, threads)
        shape = (plan.vocabulary_size, plan.topics)
        counts = sparse.csr_array((table.values, table.coordinates()), shape)
        pulls = sparse.csr_array((bags.counts, (bags.terms, clusters[bags.documents()])), shape)
        # A sample's counts stand for the corpus's, less their standard error.
        likely = (pulls - pulls.sqrt() * math.sqrt(1 - share)) / share
        pull = strength(priors.alpha.sum(), tokens / documents)
        pulls = (likely * pull).rint()
        # The pulls repeat each document's own tokens, which makes its mix surer than it should be.
        priors = priors._replace(alpha=priors.alpha * (1 + _SOFTENING * pull))
        return cls(chains, counts, pulls, priors, stability)

    def fold_in(self, plan: Plan) -> FoldIn:
        """A sampler of every document's first topics."""
        return pilot.fold_in(self.counts, plan, self.priors)


def is_possible(topics: int, documents: float) -> bool:
    """Whether a sample of so many documents can have a consensus."""
    return 1 < topics <= min(MOST_TOPICS, documents // DOCUMENTS_A_TOPIC)


def strength(alpha_sum: float, length: float) -> float:
    """The share of the clusters' counts that joins the prior, given the documents' mean length.

    A cluster is a topic only as far as each document is about one thing, which is where the sum of
    alpha is well under 1. Long documents need no pull, as a chain hardly drifts from their start.
    """
    pull = min(1 - alpha_sum**2, _PULL / length)
    return pull if pull >= _LEAST_PULL else 0


def default_chains(tokens: int, topics: int) -> int:
    """24 for 20 topics, fewer where topics make a sweep dear, and more where a corpus is small."""
    cost = max(1, (25 + topics) / 45)  # of a draw
    return min(max(2 * round(max(24, 2**22 / tokens) / cost / 2), 4), limits.CHAINS)


def threads_for(engine: Engine) -> int:
    """How many short chains the driver runs at once."""
    sizes = (own.size for own in engine.memory_limits() if own.applies_to in _ON_THE_DRIVER)
    room = min(sizes, default=machine_memory()) // _THREAD_BYTES
    return max(1, min(machine_cores(), engine.cores, room))


def kept(file: Location, plan: Plan, find: Callable[[], Consensus | None]) -> Consensus | None:
    """The consensus in ``file``. If that is missing or damaged, it is found and written there."""
    shape = (plan.vocabulary_size, plan.topics)
    with contextlib.suppress(OSError, ValueError):
        table = pq.ParquetFile(pa.BufferReader(file.read()), page_checksum_verification=True).read()
        [chains], alpha, [beta], stability, *cells = unpack(table)
        counts, pulls = (sparse.csr_array(tuple(cells[n : n + 3]), shape) for n in (0, 3))
        for matrix in (counts, pulls):
            matrix.check_format()  # The kernels trust their indices.
        own = None
        if plan.dimensions:
            vectors, weights, [kappa] = cells[6:]
            own = Directions(vectors.reshape(plan.topics, plan.dimensions), weights, float(kappa))
        return Consensus(int(chains), counts, pulls, Priors(alpha, float(beta), own), stability)
    if found := find():
        cells = [
            part for m in (found.counts, found.pulls) for part in (m.data, m.indices, m.indptr)
        ]
        sink = pa.BufferOutputStream()
        numbers = (found.chains, *found.priors[:2], found.stability)
        arrays = (*numbers, *cells, *(found.priors.directions or ()))
        table = pack(np.array(own).ravel() for own in arrays)
        pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
        file.write(bytes(sink.getvalue()))
    return found
