"""A short, free chain from the clusters, which shows how far its documents are mixes of topics."""

import contextlib
from dataclasses import replace

import numpy as np

from spark_lda.lda.exchange.resident import Resident
from spark_lda.lda.samplers import sampler_for
from spark_lda.lda.training.plan import Plan
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda.conditions import Conditions
from spark_lda.sampling.lda.counts import Counts
from spark_lda.sampling.lda.priors import Priors, learn_priors
from spark_lda.sampling.lda.shard import Shard

_UPDATES, _SWEEPS = 5, 4  # of the priors, and before each


def pilot(
    bags: Bags, conditions: Conditions | None, clusters: np.ndarray, plan: Plan, priors: Priors
) -> tuple[Counts, Priors]:
    """Its last counts, and the priors that it learned from these."""
    shard = Shard(
        0, bags, bags._replace(counts=np.zeros_like(bags.counts)), plan.topics, conditions
    )
    shard.tokens.topics[:] = np.repeat(clusters, np.diff(shard.tokens.offsets))
    plan = replace(plan, sampler="exact", slices=1, first_beta=0, chain=-1)
    with contextlib.closing(sampler_for([shard], plan, 1)) as sampler:
        chain = Resident(sampler, plan)
        for first in range(1, _UPDATES * _SWEEPS, _SWEEPS):
            chain.sweep(range(first, first + _SWEEPS), priors, lambda: False)
            statistics = chain.measure(priors)
            priors = learn_priors(statistics, chain.totals, priors, plan.language_sizes)
            priors = plan.redirected(priors, statistics)
    return chain.table.trimmed(), priors
