"""The themes of a batch that an earlier model has no topic for.

Such a theme has terms that are in far more documents than the model expects, given those
documents' own mixes. So a batch that only has more of an old theme shows none.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.sampling.bags import Bags
from spark_lda.storage.saved import Saved

_SURPRISE, _CHANCE = 3, 1e-3  # times the expected documents, and the most that chance explains
_LEAST_SHARE = 0.04  # of a document's terms that surprise, for it to be on a new theme
_ALIKE = 0.03  # mean cosine of two groups' surprising terms, from which they are one theme
_LEAST_DOCUMENTS, _LEAST_PART = 5, 0.02  # of a theme: in all, and as a share of the batch
_LEAST_SPREAD = 3  # documents of a surprising term
_CLUSTERED = 2_000  # documents, at most
_SHOWN = 3


class Theme(NamedTuple):
    documents: np.ndarray
    terms: np.ndarray  # the surprising ones that most of those have


def common_words(saved: Saved) -> pa.Array:
    """Those that a model left out as too common. They are in every batch, and are no theme."""
    facts = saved.manifest["model"]
    return pa.array([*facts.get("common_terms", ()), *facts.get("common_words", ())], pa.string())


def find(fold_in: FoldIn, bags: Bags, keys: np.ndarray) -> list[Theme]:
    """The new themes, the largest first. ``keys`` give them a random order.

    The ``bags`` may have terms past the end of the model's.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    shape = (len(keys), max(fold_in.model.shape[0], bags.terms.max(initial=0) + 1))
    has = sparse.csr_array((np.ones(len(bags.terms)), bags.terms, bags.offsets), shape)
    marked = has[:, surprising := np.flatnonzero(_are_surprising(fold_in, bags, shape[1]))]
    found = np.diff(marked.indptr)
    rows = np.flatnonzero(found >= np.maximum(1, _LEAST_SHARE * np.diff(bags.offsets)))
    least = max(_LEAST_DOCUMENTS, _LEAST_PART * len(keys) * min(1, _CLUSTERED / max(1, len(rows))))
    if len(rows := rows[np.argsort(keys[rows], kind="stable")[:_CLUSTERED]]) < least:
        return []
    shared = (marked[rows] @ marked[rows].T).toarray()
    distances = 1 - shared / np.sqrt(np.outer(found[rows], found[rows]))
    tree = linkage(distances[np.triu_indices(len(rows), 1)].clip(0), "average")
    groups = fcluster(tree, 1 - _ALIKE, "distance")
    themes = [rows[groups == group] for group in np.flatnonzero(np.bincount(groups) >= least)]
    spreads = [(own, marked[own].sum(axis=0)) for own in sorted(themes, key=len, reverse=True)]
    return [
        Theme(own, surprising[largest(spread, min(_SHOWN, int(np.count_nonzero(spread))))])
        for own, spread in spreads
    ]


def _are_surprising(fold_in: FoldIn, bags: Bags, terms: int) -> np.ndarray:
    """For each term. A document counts once, however often it repeats the term."""
    from scipy.special import betainc

    model, size = fold_in.model, fold_in.model.shape[0]
    uses = np.pad(model.term_totals, (0, terms - size))
    known = bags._replace(counts=bags.counts * (uses[bags.terms] > 0)).without_zeros()
    numbers = model.languages.numbers if model.languages else np.zeros(size, int)
    owners = model.languages.of_documents(known) if model.languages else np.zeros(1, int)
    owners = np.broadcast_to(owners, len(bags.offsets) - 1)
    tokens, lengths = np.zeros((numbers.max() + 1, model.shape[1])), np.diff(known.token_offsets())
    for rows, block in fold_in.blocks(known):
        np.add.at(tokens, owners[rows], fold_in.mixes(block) * lengths[rows, None])
    expected = np.zeros(size)
    for language, own in enumerate(tokens):
        view = model.in_language(language) if model.languages else model
        expected[numbers == language] = view.mixture(own)[numbers == language]
    # The model's counts are a sample too, and it may have left out a term that it saw a few times.
    rate, uses = bags.counts.sum() / model.totals.sum(), uses + 1
    expected, seen = (
        np.pad(expected, (0, terms - size)) + rate,
        np.bincount(bags.terms, minlength=terms),
    )
    chances = betainc(seen.clip(1), uses, expected / (expected + uses))
    return np.asarray((seen > _SURPRISE * expected) & (seen >= _LEAST_SPREAD) & (chances < _CHANCE))
