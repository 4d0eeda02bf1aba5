"""A short, free chain from the clusters, which shows how far its documents are mixes of topics."""

import contextlib
from dataclasses import replace

import numpy as np
from scipy import sparse

from spark_lda.corpus.shards import Documents
from spark_lda.lda.exchange.resident import Resident
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.samplers import sampler_for
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import directions
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors, learn_priors
from spark_lda.sampling.lda.shard import Shard
from spark_lda.sampling.primitives.random import stream_key

_UPDATES, _SWEEPS = 5, 4  # of the priors, and before each
_FOLD_IN_SWEEPS = 2


def pilot(
    bags: Bags,
    conditions: Conditions | None,
    clusters: np.ndarray | None,
    plan: Plan,
    priors: Priors,
) -> tuple[Counts, Priors]:
    """Its last counts, and the priors that it learned. With no ``clusters`` it starts at random."""
    shard = Shard(
        0, bags, bags._replace(counts=np.zeros_like(bags.counts)), plan.topics, conditions
    )
    if clusters is None:
        shard.start(plan.seed)
    else:
        shard.tokens.topics[:] = np.repeat(clusters, np.diff(shard.tokens.offsets))
    every = _SWEEPS if clusters is not None else 4 * _SWEEPS
    plan = replace(plan, sampler="exact", slices=1, first_beta=0, chain=-1)
    with contextlib.closing(sampler_for([shard], plan, 1)) as sampler:
        chain = Resident(sampler, plan)
        for first in range(1, _UPDATES * every, every):
            chain.sweep(range(first, first + every), priors, lambda: False)
            statistics = chain.measure(priors)
            priors = learn_priors(statistics, chain.totals, priors, plan.language_sizes)
            priors = plan.redirected(priors, statistics)
    return chain.table.trimmed(), priors


def aligned(documents: Documents, plan: Plan, priors: Priors) -> FoldIn:
    """A start for a chain that has no consensus: from k-means on the vectors, or from the links."""
    documents, conditions = plan.arranged(documents)
    clusters, vectors = None, conditions.prior_vectors() if conditions else None
    if vectors is not None:
        own = directions.k_means(vectors, plan.topics, stream_key(plan.seed, "k-means"))
        clusters, priors = directions.nearest(own, vectors), priors._replace(directions=own)
    table, priors = pilot(documents.bags, conditions, clusters, plan, priors)
    return fold_in(
        sparse.csr_array((table.values, table.coordinates()), (plan.vocabulary_size, plan.topics)),
        plan,
        priors,
    )


def fold_in(counts: sparse.csr_array, plan: Plan, priors: Priors) -> FoldIn:
    """A sampler of every document's first topics, from a pilot's result."""
    topics = TopicTerms(counts.astype(np.float64), priors.beta, plan.languages)
    return FoldIn(topics, priors.alpha, plan.seed, _FOLD_IN_SWEEPS, priors.directions)
