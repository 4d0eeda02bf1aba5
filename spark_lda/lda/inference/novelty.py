"""Which new documents fit none of a model's topics."""

from dataclasses import dataclass, replace

import numpy as np

from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model import baseline, dropped, embedding_space
from spark_lda.lda.model.baseline import Baseline, Fit
from spark_lda.lda.model.mixtures import probabilities
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.sampling.bags import Bags
from spark_lda.storage.saved import Saved


def term_shares(model: TopicTerms) -> np.ndarray:
    """Each term's share of the tokens, or of its language's."""
    totals = model.term_totals + model.beta
    if model.languages is None:
        return np.asarray(totals / totals.sum())
    numbers = model.languages.numbers
    return np.asarray(totals / np.bincount(numbers, totals)[numbers])


def gains(model: TopicTerms, shares: np.ndarray, bags: Bags, mixes: np.ndarray) -> np.ndarray:
    """``Fit.gain``, given the ``term_shares``."""
    owners = bags.documents()
    ratios = probabilities(model, bags.terms, mixes, owners) / shares[bags.terms]
    return np.bincount(owners, bags.counts * np.log(ratios), len(mixes))


def nearest(cosines: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """``Fit.cosine``, from those with every topic."""
    return np.where(vectors.any(axis=1), cosines.max(axis=1), np.nan)


@dataclass(frozen=True)
class Novelty:
    baseline: Baseline
    shares: np.ndarray  # from ``term_shares``
    trained: FoldIn | None  # the baseline's topics, where an edit has changed them

    @classmethod
    def read(cls, saved: Saved, fold_in: FoldIn) -> "Novelty | None":
        """For the model of this ``fold_in``. None where it has no baseline."""
        if not (own := Baseline.read(saved)):
            return None
        trained = None
        if saved.has(baseline.TERMS):
            alpha, model = np.array(saved.manifest["model"]["baseline_alpha"]), fold_in.model
            counts = dropped.counts_in(saved, baseline.TERMS, len(alpha))
            directions = fold_in.directions and embedding_space.directions_in(
                saved, baseline.DIRECTIONS
            )
            model = TopicTerms(counts, model.beta, model.languages)
            trained = replace(fold_in, model=model, alpha=alpha, directions=directions)
        return cls(own, term_shares(fold_in.model), trained)

    def are_novel(
        self,
        fold_in: FoldIn,
        bags: Bags,
        unknown: np.ndarray,
        mixes: np.ndarray,
        vectors: np.ndarray | None,
    ) -> np.ndarray:
        """For documents to which ``fold_in`` gave these ``mixes``."""
        if self.trained:
            fold_in = self.trained
            mixes = np.concatenate(
                [
                    fold_in.mixes(block, None if vectors is None else vectors[rows])
                    for rows, block in fold_in.blocks(bags)
                ]
            )
        cosines = np.full(len(mixes), np.nan)
        if fold_in.directions and vectors is not None:
            cosines = nearest(fold_in.directions.cosines(vectors), vectors)
        gained = gains(fold_in.model, self.shares, bags, mixes)
        return self.baseline.are_novel(Fit(np.diff(bags.token_offsets()), unknown, gained, cosines))
