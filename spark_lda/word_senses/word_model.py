"""One word's HDP: fit it to contexts, and tag contexts with it.

A context token is a code from ``contexts``. All that a result takes from the codes is their order,
which is that of the words' spellings, so it does not depend on which words are fitted together.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spark_lda.sampling.hdp import chain as senses
from spark_lda.sampling.hdp import gibbs as hdp
from spark_lda.sampling.hdp.chain import State
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.sampling.primitives.simd import LANES
from spark_lda.settings.senses import InductionSettings
from spark_lda.word_senses import merging, teaching
from spark_lda.word_senses.contexts import ADJACENT, IN_ITS_PLACE, ROLES, UNSEEN
from spark_lda.word_senses.word_space import Lookup

NOVEL_SHARE = 0.05  # of a sense's own uses would pass for novel


class Contexts(NamedTuple):
    """The contexts of some uses. That of use ``j`` is ``codes[offsets[j]:offsets[j + 1]]``."""

    offsets: np.ndarray  # int64 (uses + 1,), from 0
    codes: np.ndarray  # negative for a word that no model has
    topics: np.ndarray  # int32 (uses,); -1 where there is none
    documents: np.ndarray | None = None  # a key for each use; by default each has its own

    def matrix(self, tokens: int) -> sparse.csr_array:
        """Counts as (uses, tokens), where the codes are numbers from 0."""
        is_known = self.codes >= 0
        offsets = np.append(0, np.cumsum(is_known))[self.offsets]
        cells = (np.ones(offsets[-1]), self.codes[is_known], offsets)
        counts = sparse.csr_array(cells, (len(self.topics), tokens))
        counts.sum_duplicates()
        return counts

    def slots(self, lookup: Lookup, groups: np.ndarray, size: int) -> sparse.csr_array:
        """Counts as (``size`` groups, slots), given the group of each use."""
        return lookup.slots(self.codes, np.repeat(groups, np.diff(self.offsets)), size)

    def having(self, *roles: int) -> np.ndarray:
        """Whether each context has a token in one of these roles."""
        before = np.append(0, np.cumsum(np.isin(self.codes % ROLES, roles)))
        return np.diff(before[self.offsets]) > 0

    def filter(self, is_kept: np.ndarray) -> "Contexts":
        """The contexts that a mask chooses."""
        sizes = np.diff(self.offsets)
        offsets, codes = np.append(0, np.cumsum(sizes[is_kept])), self.codes[is_kept.repeat(sizes)]
        documents = None if self.documents is None else self.documents[is_kept]
        return Contexts(offsets, codes, self.topics[is_kept], documents)

    def slice(self, first: int, last: int) -> "Contexts":
        """The contexts from ``first`` up to, but without, ``last``."""
        offsets = self.offsets[first : last + 1]
        codes = self.codes[offsets[0] : offsets[-1]]
        documents = None if self.documents is None else self.documents[first:last]
        return Contexts(offsets - offsets[0], codes, self.topics[first:last], documents)


class Tags(NamedTuple):
    senses: np.ndarray  # int32 (uses,)
    probabilities: np.ndarray  # of those senses
    distributions: np.ndarray  # float32 (uses, senses)
    fits: np.ndarray  # how familiar each context is to its sense: see ``WordModel.fits``


class Subjects(NamedTuple):
    """A word's clusters, before those with like substitutes were joined."""

    of_uses: np.ndarray  # for each use that was fitted
    counts: np.ndarray  # (codes, subjects)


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
    has_substitutes: bool = False
    granularity: str = "none"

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
            has_substitutes=bool(settings.context_model),
            granularity=settings.granularity or "none",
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
    least_fits: np.ndarray | None = None  # by sense: below these a use is novel
    subjects: Subjects | None = None  # for describing its senses; not stored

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

    def tag(self, contexts: Contexts) -> Tags:
        """Each context's sense: the one with the largest share of it."""
        places = np.searchsorted(self.codes, contexts.codes).astype(np.int32)
        places[np.append(self.codes, -2)[places] != contexts.codes] = -1
        return self.tag_rows(contexts._replace(codes=places))

    def tag_rows(self, contexts: Contexts) -> Tags:
        """As ``tag``, for contexts whose tokens are row numbers in ``counts``, or -1."""
        fits, priors = self._tables
        groups = np.where(contexts.topics < len(priors) - 1, contexts.topics, -1) % len(priors)
        scores = senses.tag(contexts.offsets, contexts.codes, groups.astype(np.int32), fits, priors)
        scores = scores[:, : self.sense_count]
        best, shares = scores.argmax(axis=1).astype(np.int32), scores / scores.sum(axis=1)[:, None]
        return Tags(best, shares.max(axis=1), shares, self.fits(contexts, best, self.counts))

    def fits(self, rows: Contexts, senses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The mean over each context's tokens of log(1 + its sense's count of it / epsilon)."""
        sizes, is_known = np.diff(rows.offsets), rows.codes >= 0
        owners = np.repeat(np.arange(len(sizes)), sizes)[is_known]
        logs = np.log1p(counts[rows.codes[is_known], senses[owners]].astype(float) / self.epsilon)
        return np.round(np.bincount(owners, logs, len(sizes)) / np.maximum(sizes, 1), 6)

    def joined(self, groups: list[list[int]]) -> "WordModel":
        """With a sense for each group of senses. Other components follow as they are."""
        others = sorted(set(range(self.counts.shape[1])).difference(*groups))
        members = np.zeros((self.counts.shape[1], len(groups) + len(others)), np.float32)
        for number, joined in enumerate([*groups, *([component] for component in others)]):
            members[joined, number] = 1
        components, weights, by_topic, concentrations = self.state
        weights, by_topic = (
            (values[..., None] * members).sum(axis=-2) for values in (weights, by_topic)
        )
        components = members.argmax(axis=1).astype(np.uint8)[components]
        state = State(components, weights, by_topic, concentrations)
        return replace(self, counts=self.counts @ members, sense_count=len(groups), state=state)

    def reordered(self, order: np.ndarray) -> "WordModel":
        """The same model, with component ``order[k]`` as component k."""
        components, weights, by_topic, concentrations = self.state
        components = np.argsort(order).astype(np.uint8)[components]
        state = State(components, weights[order], by_topic[:, order], concentrations)
        least = None if self.least_fits is None else self.least_fits[order[: self.sense_count]]
        return replace(self, counts=self.counts[:, order], state=state, least_fits=least)


def fit(
    target: str,
    contexts: Contexts,
    parameters: HdpParameters,
    earlier: State | None = None,
    lookup: Lookup | None = None,
) -> WordModel:
    """Sample the HDP of one word's contexts. Its components come in order of the uses they win.

    ``target`` names the random stream. ``earlier`` is the state of a model of the same contexts,
    from which the chain goes on. ``lookup`` gives the corpus's own substitutes. If a language
    model saw only some uses, the HDP is of those, and its senses are then taught to the rest.
    """
    if parameters.has_substitutes:
        is_shown = contexts.having(IN_ITS_PLACE, UNSEEN)
        if is_shown.any() and not is_shown.all():
            teacher = fit(target, contexts.filter(is_shown), parameters, earlier)
            return _taught(teacher, contexts, is_shown, parameters.base_vocabulary)
    codes, rows = _shared(contexts)
    kept = np.flatnonzero(rows.codes >= 0)
    terms = rows.codes[kept].astype(np.int64)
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
    ordered = Contexts(sampled.offsets, sampled.terms, contexts.topics)
    model = _by_wins(model, ordered, parameters.min_sense_share)
    if parameters.granularity != "none" and model.sense_count > 1:
        found = model.tag_rows(ordered).senses
        if lookup:
            model = replace(model, subjects=Subjects(found, model.counts[:, : model.sense_count]))
            slots = contexts.slots(lookup, np.arange(len(found)), len(found))
            alike = merging.by_substitutes(slots, found, lookup.space)
        else:
            documents = np.arange(len(found)) if rows.documents is None else rows.documents
            views = merging.VIEWS[_source(contexts, parameters.has_substitutes)]
            alike = merging.groups(
                rows.matrix(len(codes)),
                codes % ROLES,
                found,
                documents,
                views[parameters.granularity],
            )
        model = _by_wins(model.joined(alike), ordered, parameters.min_sense_share)
    return replace(model, least_fits=_least_fits(model, rows))


def _shared(contexts: Contexts) -> tuple[np.ndarray, Contexts]:
    """The codes that a model keeps, and the contexts with each as its place among those, or -1."""
    codes, terms, uses = np.unique(contexts.codes, return_inverse=True, return_counts=True)
    # A word that is in one context alone ties that context to no other.
    is_shared = (uses > 1) & (codes % ROLES != UNSEEN)
    places = np.where(is_shared, np.cumsum(is_shared) - 1, -1)
    return codes[is_shared], contexts._replace(codes=places[terms].astype(np.int32))


def _source(contexts: Contexts, has_substitutes: bool) -> str:
    """The kind of evidence in the contexts, as a key of ``merging.VIEWS``."""
    roles = np.bincount(contexts.codes % ROLES, minlength=ROLES)
    if 2 * roles[UNSEEN] > len(contexts.topics):
        return "masks"
    if has_substitutes and roles[IN_ITS_PLACE]:
        return "substitutes"
    return "adjacent" if roles[list(ADJACENT)].any() else "text"


def _taught(
    teacher: WordModel, contexts: Contexts, is_shown: np.ndarray, base_vocabulary: int
) -> WordModel:
    """A model of all the contexts, from the ``teacher`` of those that have substitutes."""
    size, (codes, rows) = teacher.sense_count, _shared(contexts)
    uses, known = rows.matrix(len(codes)), teacher.tag(contexts.filter(is_shown)).senses
    around = uses[:, np.flatnonzero(codes % ROLES != IN_ITS_PLACE)]
    counts = uses.T @ teaching.shares(around, is_shown, known, size, teacher.epsilon)
    # Components that are no senses would have no counts, so their tokens join the largest sense.
    first = [0, *range(size, teacher.counts.shape[1])]
    model = replace(
        teacher.joined([first, *([sense] for sense in range(1, size))]),
        codes=codes,
        counts=counts.astype(np.float32),
        smoothing=teacher.epsilon * max(base_vocabulary, len(codes)),
    )
    return replace(model, least_fits=_least_fits(model, rows))


def _by_wins(model: WordModel, rows: Contexts, min_share: float) -> WordModel:
    """With its components in order of the uses that they win. Those with enough are its senses."""
    wins = np.bincount(model.tag_rows(rows).senses, minlength=model.counts.shape[1])
    sense_count = max(1, int(np.sum(wins >= max(1, min_share * wins.sum()))))
    return replace(model.reordered(np.argsort(-wins, kind="stable")), sense_count=sense_count)


def _least_fits(model: WordModel, rows: Contexts) -> np.ndarray:
    """From each use's fit to its sense, as if the model had been fitted without it."""
    senses = model.tag_rows(rows).senses
    without = np.maximum(model.counts - 1, 0) * (model.counts.sum(axis=1, keepdims=True) > 2)
    fits = model.fits(rows, senses, without)
    sense_fits = (fits[senses == sense] for sense in range(model.sense_count))
    return np.array(
        [np.quantile(values, NOVEL_SHARE) if len(values) else 0 for values in sense_fits]
    )
