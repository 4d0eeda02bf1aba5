"""One word's HDP: fit it to contexts, and tag contexts with it.

A context token is a code from ``contexts``. All that a result takes from the codes is their order,
which is that of the words' spellings, so it does not depend on which words are fitted together.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_lda.sampling.hdp import chain as senses
from spark_lda.sampling.hdp import gibbs as hdp
from spark_lda.sampling.hdp.chain import State
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.sampling.primitives.simd import LANES
from spark_lda.settings.senses import InductionSettings


class Contexts(NamedTuple):
    """The contexts of some uses. That of use ``j`` is ``codes[offsets[j]:offsets[j + 1]]``."""

    offsets: np.ndarray  # int64 (uses + 1,), from 0
    codes: np.ndarray  # negative for a word that no model has
    topics: np.ndarray  # int32 (uses,); -1 where there is none

    def slice(self, first: int, last: int) -> "Contexts":
        """The contexts from ``first`` up to, but without, ``last``."""
        offsets = self.offsets[first : last + 1]
        codes = self.codes[offsets[0] : offsets[-1]]
        return Contexts(offsets - offsets[0], codes, self.topics[first:last])


@dataclass(frozen=True)
class HdpParameters:
    """The priors and the sampler's settings with which every word is fitted."""

    seed: int
    sweeps: int
    max_senses: int
    start_senses: int
    min_sense_share: float
    epsilon: float
    base_vocabulary: int
    concentrations: tuple[float, float, float]  # gamma, rho and kappa: fixed, or where they start
    priors: tuple[tuple[float, float], ...]  # the (shape, rate) of each; (0, 0) where it is fixed
    topics: int = 0  # above 0 for three levels
    alternation: int = 0  # names the random stream, where a chain goes on

    @classmethod
    def of(cls, settings: InductionSettings, seed: int, sweeps: int) -> "HdpParameters":
        """The parameters of the two-level model, which knows no topics."""
        return cls(
            seed,
            sweeps,
            settings.max_senses,
            settings.start_senses,
            settings.min_sense_share,
            settings.epsilon,
            settings.base_vocabulary,
            (settings.gamma, 1.0, settings.kappa),
            (settings.gamma_prior or (0, 0), (0, 0), settings.kappa_prior or (0, 0)),
        )


@dataclass(frozen=True)
class WordModel:
    """A word's fitted HDP.

    The first ``sense_count`` components are senses. The rest explain context words but win no use.
    """

    codes: np.ndarray  # ascending
    counts: np.ndarray  # float32 (codes, components): n_kv
    sense_count: int
    epsilon: float
    smoothing: float
    state: State  # ``group_weights`` has a row for each topic, or none
    capped: bool = False

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """P(code | component), and kappa p for each topic with kappa b last."""
        fits = (self.counts + self.epsilon) / (self.counts.sum(axis=0) + self.smoothing)
        weights = np.vstack([self.state.group_weights, self.state.weights])
        priors = np.maximum(self.state.concentrations[hdp.KAPPA] * weights, 1e-20)
        components = self.counts.shape[1]
        both = np.zeros((len(fits) + len(priors), components + -components % LANES), np.float32)
        both[: len(fits), :components], both[len(fits) :, :components] = fits, priors
        return both[: len(fits)], both[len(fits) :]

    def tag(self, contexts: Contexts) -> tuple[np.ndarray, np.ndarray]:
        """Each context's sense, and that sense's share of the context."""
        places = np.searchsorted(self.codes, contexts.codes).astype(np.int32)
        places[np.append(self.codes, -2)[places] != contexts.codes] = -1
        return self.tag_rows(contexts._replace(codes=places))

    def tag_rows(self, contexts: Contexts) -> tuple[np.ndarray, np.ndarray]:
        """As ``tag``, for contexts whose tokens are row numbers in ``counts``, or -1."""
        fits, priors = self._tables
        groups = np.where(contexts.topics < len(priors) - 1, contexts.topics, -1) % len(priors)
        scores = senses.tag(contexts.offsets, contexts.codes, groups.astype(np.int32), fits, priors)
        scores = scores[:, : self.sense_count]
        return scores.argmax(axis=1).astype(np.int32), scores.max(axis=1) / scores.sum(axis=1)

    def reordered(self, order: np.ndarray) -> "WordModel":
        """The same model, with component ``order[k]`` as component k."""
        components, weights, by_topic, concentrations = self.state
        components = np.argsort(order).astype(np.uint8)[components]
        state = State(components, weights[order], by_topic[:, order], concentrations)
        return replace(self, counts=self.counts[:, order], state=state)


def fit(
    target: str, contexts: Contexts, parameters: HdpParameters, earlier: State | None = None
) -> WordModel:
    """Sample the HDP of one word's contexts. Its components come in order of the uses they win.

    ``target`` names the random stream. ``earlier`` is the state of a model of the same contexts,
    from which the chain goes on.
    """
    codes, terms, uses = np.unique(contexts.codes, return_inverse=True, return_counts=True)
    # A word that is in one context alone ties that context to no other.
    is_shared = uses > 1
    kept = np.flatnonzero(is_shared[terms])
    codes, terms = codes[is_shared], (np.cumsum(is_shared) - 1)[terms[kept]]
    smoothing = parameters.epsilon * max(parameters.base_vocabulary, len(codes))
    concentrations = np.array(parameters.concentrations)
    if not len(codes):
        state = State(
            np.zeros(0, np.uint8), np.ones(1), np.ones((parameters.topics, 1)), concentrations
        )
        return WordModel(
            codes, np.zeros((0, 1), np.float32), 1, parameters.epsilon, smoothing, state
        )

    topics, groups = np.unique(contexts.topics, return_inverse=True)
    sampled = senses.contexts_of(np.searchsorted(kept, contexts.offsets), terms, groups)
    key = stream_key(parameters.seed, "senses", target, parameters.alternation)
    if earlier is None:
        count = min(parameters.start_senses, parameters.max_senses)
        start = senses.first_state(sampled, count, concentrations, stream_key(int(key), "start"))
    else:
        start = earlier._replace(group_weights=earlier.group_weights[topics])
    levels = 3 if parameters.topics else 2
    prior = hdp.Prior(
        levels,
        parameters.max_senses,
        parameters.epsilon,
        smoothing,
        np.array(parameters.priors, float),
    )
    chain = senses.chain_of(sampled, prior, start, key)
    senses.run(sampled, prior, chain, parameters.sweeps, parameters.sweeps * 3 // 4)

    state = senses.state_of(chain)
    by_topic = np.tile(state.weights, (parameters.topics, 1))
    if parameters.topics:
        by_topic[topics] = state.group_weights
    counts = chain.by_term.reshape(len(codes), -1)[:, np.flatnonzero(chain.totals)]
    state, capped = state._replace(group_weights=by_topic), bool(chain.marks[hdp.CAPPED])
    model = WordModel(codes, counts, counts.shape[1], parameters.epsilon, smoothing, state, capped)
    rows = Contexts(sampled.offsets, sampled.terms, contexts.topics)
    wins = np.bincount(model.tag_rows(rows)[0], minlength=model.sense_count)
    sense_count = max(1, int(np.sum(wins >= max(1, parameters.min_sense_share * wins.sum()))))
    return replace(model.reordered(np.argsort(-wins, kind="stable")), sense_count=sense_count)
