"""An earlier model as the start of a new one."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.errors import UsageError
from spark_lda.sampling.lda.priors import Priors
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.inference.folding import FoldIn
from spark_lda.topic_models.model.topic_terms import TopicTerms

SWEEPS = 10  # that fold the new documents in


class InitialModel:
    """The saved model that ``--init-model`` names."""

    def __init__(self, saved: Saved) -> None:
        if saved.has("senses"):
            raise UsageError(f"--init-model cannot be {saved.path}, whose terms are senses.")
        self._saved, self.identity = saved, saved.identity
        self._alpha = saved.table("topics", ["alpha"])[0].to_numpy()

    def topics(self, stated: object) -> int:
        """This model's number of topics, which the user's must equal if it is ``stated``."""
        if stated not in (None, topics := len(self._alpha)):
            raise UsageError(f"--init-model has {topics} topics. Drop --topics.")
        return topics

    def priors(self, alpha: float | None, beta: float | None) -> Priors:
        """This model's priors, but for those that the user has set."""
        alphas = np.full(len(self._alpha), alpha) if alpha else np.array(self._alpha)
        return Priors(alphas, beta or self._saved.manifest["model"]["beta"])

    @cached_property
    def _model(self) -> TopicTerms:
        return TopicTerms.read(self._saved)

    def _counts(self, terms: pa.Array | pa.ChunkedArray) -> sparse.csr_array:
        """n_wk for other terms. A new term has none, so its document decides its topic."""
        places = pc.index_in(terms, self._saved.table("vocabulary", ["term"])[0])
        empty = sparse.csr_array((1, len(self._alpha)))
        return sparse.vstack([self._model.by_term, empty], "csr")[places.fill_null(-1).to_numpy()]

    def fold_in(self, terms: pa.ChunkedArray, seed: int) -> FoldIn:
        """A sampler of first topics for new documents, whose vocabulary is ``terms``."""
        counts = self._counts(terms)
        if not counts.nnz:
            raise UsageError("--init-model has none of this input's terms. Name another.")
        return FoldIn(TopicTerms(counts, self._model.beta), self._alpha, seed, SWEEPS)

    def shifts(self, model: TopicTerms, terms: pa.Array) -> dict[str, Any]:
        """Metrics that compare this model with the new ``model``, whose vocabulary is ``terms``.

        ``topic_shifts`` is the share of each topic's tokens that went to other terms, from 0 to 1.
        ``new_terms`` counts the terms of which this model has no tokens.
        """
        before = self._counts(terms)
        shares = [
            counts @ sparse.diags_array(1 / np.maximum(totals, 1e-9))
            for counts, totals in ((before, self._model.totals), (model.by_term, model.totals))
        ]
        moved = 1 - shares[0].minimum(shares[1]).sum(axis=0)
        return {
            "topic_shifts": np.clip(moved, 0, 1).tolist(),
            "new_terms": int(np.sum(np.diff(before.indptr) == 0)),
        }
