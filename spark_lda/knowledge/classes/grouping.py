"""The kinds that one relation's arguments fall into.

A common verb has classes of its own, which mix its senses: meetings and hands are both held. So
arguments are compared by the classes that they have under *other* relations. That parts the
senses, and leaves the word of an idiom alone, since the nuts of "drive nuts" are no vehicle.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.knowledge.classes import naming
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.lda.model.topic_terms import TopicTerms

LEAST_SHARE = 0.05  # of a relation, for a kind to be stated
_ALIKE = 0.42  # the mean cosine between the arguments of one kind, at least
_NEAR = 0.32  # the same, between a part of a kind and the rest
# The word of an idiom has this many observations here, this share of all that it has, and this
# many times the share that the leading words of its group have.
_IDIOM_COUNT, _IDIOM_SHARE, _IDIOM_RATIO = 10, 0.25, 3
_CLUSTERED = 60  # of a relation's commonest arguments; each other one joins the nearest group
_OWN = 2  # observations; the weight of an argument's classes under the relation itself
_DISCOUNT = 0.2  # from a count of 1: a group of such words is a little smaller in new text
_EXCESS = 0.04  # of a kind's share over its share of the corpus; common words stray everywhere
_LARGE_SHARE = 0.2  # with which a kind is stated though it is no commoner than usual
_WORD_SHARE = 0.1  # with which a kind is stated though it is one word
_ONE_WORD = 0.75  # of a kind's observations; with more, it is that word and some strays
_MOST_CELLS = 2**23  # of arguments by classes; the rarest arguments beyond that have no kind
_GRID = 1024  # Cosines of vectors of whole numbers are exact, whatever the order of the sum.


class Kind(NamedTuple):
    members: np.ndarray  # places among the relation's arguments, the best examples first
    share: float  # of the relation
    concept: naming.Concept
    by_class: np.ndarray  # its observations


@dataclass(frozen=True)
class Grouping:
    counts: sparse.csr_array  # (arguments, classes)
    scales: np.ndarray  # by class: from a count to P(argument | class)
    usual: np.ndarray  # P(argument)
    fits_anywhere: np.ndarray  # by argument
    concepts: naming.Concepts | None

    @classmethod
    def of(cls, model: TopicTerms, terms: pa.Array, taxonomy: Taxonomy | None) -> "Grouping":
        is_vague = naming.fit_anywhere(terms)
        is_vague &= not is_vague.all()
        totals = model.term_totals
        concepts = naming.Concepts(taxonomy, terms, totals * ~is_vague) if taxonomy else None
        return cls(model.by_term, model.scales, totals / totals.sum(), is_vague, concepts)

    def kinds(
        self, terms: np.ndarray, counts: np.ndarray, mix: np.ndarray, most: int
    ) -> list[Kind]:
        """Up to ``most``, largest first, for a relation with this ``mix`` of classes.

        It was seen ``counts`` times with ``terms``. A term with a count of 0 only gets its kind.
        """
        places = np.lexsort((terms, -counts))
        places = places[~self.fits_anywhere[terms[places]]][: _MOST_CELLS // len(mix)]
        total, terms, counts = counts.sum(), terms[places], counts[places].astype(float)
        if not counts.any():
            return []
        everywhere = self.counts[terms].toarray()
        here = everywhere * (self.scales * mix)
        here /= np.maximum(here.sum(axis=1, keepdims=True), 1e-300)
        elsewhere = np.maximum(everywhere - here * counts[:, None], 0) + _OWN * here
        # A large class says less of a word, and so does one that is mostly that very word.
        elsewhere *= np.sqrt(self.scales) * np.maximum(1 - everywhere * self.scales, 0.3) ** 6
        groups, closeness = _groups(elsewhere, counts)
        idioms = _idioms(groups, counts, everywhere.sum(axis=1))
        groups[idioms] = _CLUSTERED + idioms
        sizes = np.bincount(groups + 1, counts)[1:]
        # By option: how well each argument stands for it, with 0 for one that is no member.
        options: list[tuple[np.ndarray, naming.Concept]] = [
            ((groups == group) * closeness.clip(0.01, 1), (None, None))
            for group in largest(sizes, 3 * most)
            if sizes[group] >= LEAST_SHARE / 2 * total
        ]
        if self.concepts:
            may_join = groups < _CLUSTERED
            options = self.concepts.widened(terms, counts, [fit for fit, _ in options], may_join)

        found, free = list[Kind](), np.ones(len(terms), bool)
        while options and len(found) < most:
            best = np.argmax([counts @ (free & (fit > 0)) for fit, _ in options])
            fit, concept = options.pop(best)
            [members] = np.nonzero(free & (fit > 0))
            seen = counts[members]
            share = float((seen.sum() - _DISCOUNT * np.sum(seen == 1)) / (total + 1))
            if share < LEAST_SHARE or seen.sum() < min(2, total):
                continue
            if not concept[0] and 2 * seen.sum() < counts @ (fit > 0):
                continue  # These are the leavings of a named kind.
            free[members] = False
            is_telling = share >= min(self.usual[terms[members]].sum() + _EXCESS, _LARGE_SHARE)
            if is_telling and (seen[0] < _ONE_WORD * seen.sum() or share >= _WORD_SHARE):
                worth = np.where(2 * seen > seen.sum(), np.inf, seen * fit[members] ** 3)
                members = members[np.argsort(-worth, kind="stable")]
                found.append(Kind(places[members], share, concept, counts[members] @ here[members]))
        return found


def _idioms(groups: np.ndarray, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The leading arguments that are far more bound to the relation than their groups are.

    A place is like a seat, but that is not why "take place" is common.
    """
    bound = counts / np.maximum(totals, 1)
    [suspects] = np.nonzero(((counts >= _IDIOM_COUNT) & (bound > _IDIOM_SHARE))[:_CLUSTERED])
    found = []
    for place in suspects:
        leading = np.sort(bound[groups == groups[place]][:9])
        if bound[place] > _IDIOM_RATIO * leading[(len(leading) - 1) // 2]:
            found.append(place)
    return np.array(found, int)


def _groups(profiles: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of counts by class: its group or -1, and its mean cosine with that group.

    The rows come commonest first.
    """
    shares = profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1e-300)
    vectors = np.rint(_GRID * np.sqrt(shares))
    size = min(_CLUSTERED, int(np.count_nonzero(counts)))
    cosines, weights = vectors @ vectors[:size].T / _GRID**2, np.rint(counts[:size] ** 0.75)
    leading = _clustered(cosines[:size], weights)
    belongs = np.eye(size)[leading] * weights[:, None]
    means = cosines @ belongs / np.maximum(belongs.sum(axis=0), 1)
    groups = np.append(leading, means[size:].argmax(axis=1))
    closeness = means[np.arange(len(groups)), groups]
    groups[size:][closeness[size:] < _NEAR] = -1
    # A leading argument is measured against the others alone.
    own = weights / belongs.sum(axis=0)[leading]
    closeness[:size] = (closeness[:size] - own * cosines.diagonal()) / np.maximum(1 - own, 1e-9)
    return groups, closeness


def _clustered(cosines: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The largest clusters of average linkage whose members are alike, numbered by a member."""
    from scipy.cluster.hierarchy import linkage

    size, groups = len(weights), np.arange(len(weights))
    if size == 1:
        return groups
    merges = linkage(np.maximum(1 - cosines[np.triu_indices(size, 1)], 0), "average")
    merges = merges[merges[:, 2] <= 1 - _NEAR, :2].astype(int)
    nodes = np.eye(size + len(merges), size) * weights
    for node, (one, other) in enumerate(merges.tolist(), size):
        nodes[node] = nodes[one] + nodes[other]
    nodes = nodes[size:]
    likeness = (nodes @ (cosines * (1 - np.eye(size))) * nodes).sum(axis=1)
    pairs = nodes.sum(axis=1) ** 2 - (nodes**2).sum(axis=1)
    for members in nodes[likeness >= _ALIKE * pairs] > 0:
        groups[members] = members.argmax()
    return groups
