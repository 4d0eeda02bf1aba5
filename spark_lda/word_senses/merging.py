"""Make a split earn its place: join the senses of a word whose uses are too much alike.

Two senses' likeness is the mean cosine between a use of one and a use of the other, over the
geometric mean of the same within each. No use is compared with itself, so each is held out from
what it is compared with. A sense whose uses share no more with each other than with another's has a
likeness of 1, however few they are.

Where the corpus has a word space, ``by_substitutes`` decides instead. It also joins senses that
differ only in their subject.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spark_lda.sampling.primitives.variates import keyed_uniforms
from spark_lda.word_senses.contexts import BESIDE, IN_ITS_PLACE, NEARBY
from spark_lda.word_senses.word_space import WordSpace

_SAME_DOCUMENT = 0.2  # the weight of a pair of uses in one document, which share its subject


class View(NamedTuple):
    """One kind of evidence: the tokens in these ``roles``."""

    roles: tuple[int, ...]
    rarity: float  # the power of a token's inverse frequency, as its weight
    apart_under: float  # the likeness below which two senses differ


_AROUND = (IN_ITS_PLACE, *BESIDE)
# By the source of the evidence, and the granularity. Substitutes alone decide where there are any,
# so a difference of subject is not enough. Those for a mask vary far more than those for a word.
VIEWS = {
    "text": {
        "coarse": [View((NEARBY,), 1, 0.3), View(_AROUND, 0, 0.8)],
        "fine": [View((NEARBY, *_AROUND), 1, 0.5)],
    },
    "adjacent": {"fine": [View((NEARBY, *_AROUND), 1, 0.7)]},  # text, with ``repeats_adjacent``
    "substitutes": {
        "coarse": [View((IN_ITS_PLACE,), 0, 0.5)],
        "fine": [View((IN_ITS_PLACE,), 1, 0.7)],
    },
    "masks": {
        "coarse": [View((IN_ITS_PLACE,), 0, 0.17)],
        "fine": [View((IN_ITS_PLACE,), 0, 0.2)],
    },
}
APART_UNDER = 0.63  # the likeness of their substitutes, below which two senses differ
_DEALS = 4


def by_substitutes(uses: sparse.csr_array, senses: np.ndarray, space: WordSpace) -> list[list[int]]:
    """The ``senses`` that the uses have, in groups, each two of which have unlike substitutes.

    ``uses`` is counts, as (uses, slots). Two senses' likeness is their cosine in the ``space``,
    over what it would be if the uses were dealt to the senses at random. Without that, a sense
    would be unlike any other just for being small.
    """
    present, senses = np.unique(senses, return_inverse=True)
    numbers = np.arange(len(senses))
    keys = (np.full(len(senses), deal, np.uint64) for deal in range(_DEALS))
    deals = [senses, *(senses[np.argsort(keyed_uniforms(key, numbers))] for key in keys)]
    slots, columns = np.unique(uses.indices, return_inverse=True)
    owners, shape = np.repeat(numbers, np.diff(uses.indptr)), (len(present), len(slots))
    counts = np.array(
        [sparse.coo_array((uses.data, (deal[owners], columns)), shape).toarray() for deal in deals]
    )
    members = np.eye(len(present))
    while len(members) > 1:
        vectors = space.described(members @ counts, slots)
        cosines = vectors @ vectors.transpose(0, 2, 1)
        likeness = np.round(cosines[0] / np.maximum(cosines[1:].mean(axis=0), 0.05), 4)
        is_blank = ~vectors[0].any(axis=1)  # Nothing shows that such a sense differs.
        likeness[is_blank] = np.maximum(likeness[is_blank], APART_UNDER)
        np.fill_diagonal(likeness, -np.inf)
        one, other = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[one, other] < APART_UNDER:
            break
        members[one] += members[other]
        members = np.delete(members, other, axis=0)
    return [present[row > 0].tolist() for row in members]


def groups(
    uses: sparse.csr_array,
    roles: np.ndarray,
    senses: np.ndarray,
    documents: np.ndarray,
    views: Sequence[View],
) -> list[list[int]]:
    """The ``senses`` that the uses have, in groups, each two of which differ in some view.

    ``uses`` is counts, as (uses, tokens). ``roles`` is by token, and ``documents`` by use.
    """
    documents = np.unique(documents, return_inverse=True)[1]
    present, senses = np.unique(senses, return_inverse=True)
    pairs = _pair_sums(sparse.csr_array(np.ones((len(senses), 1))), senses, documents)
    views = [view for view in views if np.isin(roles, view.roles).any()]
    sums = [_pair_sums(_vectors(uses, roles, view), senses, documents) for view in views]
    members = np.eye(len(present))
    while len(members) > 1 and views:
        nearness = np.full((len(members),) * 2, np.inf)
        for total, view in zip(sums, views, strict=True):
            means = members @ total @ members.T / np.maximum(members @ pairs @ members.T, 1e-9)
            within = np.sqrt(np.maximum(means.diagonal(), 1e-9))
            # Rounding hides last-digit differences between maths libraries.
            likeness = np.round(np.maximum(means, 1e-9) / np.outer(within, within), 6)
            nearness = np.minimum(nearness, likeness / view.apart_under)
        np.fill_diagonal(nearness, 0)
        one, other = np.unravel_index(nearness.argmax(), nearness.shape)
        if nearness[one, other] < 1:
            break
        members[one] += members[other]
        members = np.delete(members, other, axis=0)
    return [present[row > 0].tolist() for row in members]


def _vectors(uses: sparse.csr_array, roles: np.ndarray, view: View) -> sparse.csr_array:
    """Each use as a vector of length 1, or of 0."""
    has = uses.sign()
    spread = has.sum(axis=0)
    weights = np.log((1 + has.shape[0]) / np.maximum(spread, 1)) ** view.rarity
    vectors = has @ sparse.diags_array(weights * (spread > 1) * np.isin(roles, view.roles))
    lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ vectors


def _pair_sums(vectors: sparse.csr_array, senses: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """For each two senses, the weighted sum of the products of two different uses' vectors."""
    cells, size = vectors.tocoo(), senses.max() + 1

    def products(columns: np.ndarray) -> np.ndarray:
        shape = (size, columns.max(initial=0) + 1)
        sums = sparse.csr_array((cells.data, (senses[cells.row], columns)), shape)
        return np.asarray((sums @ sums.T).toarray())

    by_document = np.unique(documents[cells.row] << 32 | cells.col, return_inverse=True)[1]
    every, together = products(cells.col), products(by_document)
    alone = np.diag(np.bincount(senses[cells.row], cells.data**2, size))
    return np.asarray(every - together + _SAME_DOCUMENT * (together - alone))
