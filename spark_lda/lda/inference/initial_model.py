"""An earlier model as the start of a new one, and with ``--remember`` as its prior too."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.batches import with_columns
from spark_lda.corpus import polylingual
from spark_lda.corpus.vocabulary import Limits
from spark_lda.errors import UsageError
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model.embedding_space import Space
from spark_lda.lda.model.languages import TermLanguages
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.outputs import Trained
from spark_lda.limits import SMALLEST_PRIOR
from spark_lda.sampling.lda.directions import Directions
from spark_lda.sampling.lda.priors import Priors
from spark_lda.storage import formats
from spark_lda.storage.saved import Saved

SWEEPS = 10  # that fold the new documents in
_LEAST_ALPHA = 0.1  # of the mean; a topic that one batch had no use for can then come back
_SURPRISE = 3  # times its expected uses, past which a term speaks of a new theme


class InitialModel:
    """The saved model that ``--init-model`` names. ``share`` is ``--remember``."""

    def __init__(self, saved: Saved, share: float | None) -> None:
        if saved.has("senses"):
            raise UsageError(f"--init-model cannot be {saved.path}, whose terms are senses.")
        self._saved, self.identity, self._share = saved, saved.identity, share
        self._topics = saved.table("topics")
        self._alpha = self._topics["alpha"].to_numpy()
        self._terms = polylingual.keys_of(saved.table("vocabulary"))
        self.space = Space.read(saved)
        self.all_names = self._topics["name"].to_pylist()

    def topics(self, stated: object) -> int:
        """The new model's number of topics, given the user's if it is ``stated``."""
        topics = len(self._alpha)
        if stated in (None, topics):
            return topics
        if self._share is not None and isinstance(stated, int) and stated > topics:
            return stated
        more = "or add --remember and" if self._share is None else "or"
        raise UsageError(f"--init-model has {topics} topics. Drop --topics, {more} give more.")

    @property
    def names(self) -> dict[int, str]:
        """Those that hold: the user's own, unless the topic is empty and so is free again."""
        rows = self._topics.to_pylist()
        named = formats.named_topics(self._saved.manifest, rows)
        return {topic: self.all_names[topic] for topic in named if not rows[topic]["is_empty"]}

    def priors(self, alpha: float | None, beta: float | None, topics: int) -> Priors:
        """This model's priors, but for those that the user has set."""
        alphas = np.array(self._alpha)
        if self._share is not None:
            least, usual = _LEAST_ALPHA * alphas.mean(), np.median(alphas)
            alphas = np.pad(alphas, (0, topics - len(alphas)), constant_values=usual).clip(least)
        alphas = np.full(topics, alpha) if alpha else alphas
        return Priors(alphas, beta or self._saved.manifest["model"]["beta"])

    def with_directions(self, priors: Priors) -> tuple[Priors, np.ndarray | float]:
        """These priors with this model's directions, if it has any; and ``Plan.remembered``."""
        if self.space is None:
            return priors, 0
        own = self.space.directions
        sums = np.pad(own.sums, ((0, len(priors.alpha) - len(self._alpha)), (0, 0)))
        return priors._replace(directions=Directions.of(sums, own.kappa)), sums * (self._share or 0)

    @cached_property
    def _model(self) -> TopicTerms:
        return TopicTerms.read(self._saved)

    @cached_property
    def _decayed(self) -> sparse.csr_array:
        """``share`` of n_wk, in whole numbers. Each takes up the rounding of the one before.

        That keeps each term's total, so a share of 1 forgets no term.
        """
        if not self._share:
            return sparse.csr_array(self._model.counts.shape)
        counts = self._model.by_term.copy()
        counts.data = np.diff(np.rint(np.cumsum(self._share * counts.data)), prepend=0)
        counts.eliminate_zeros()
        return counts

    @property
    def remembered_terms(self) -> pa.Array:
        return self._terms.filter(np.diff(self._decayed.indptr) > 0)

    def merged(self, batch: pa.Table, limits: Limits) -> pa.Table:
        """The vocabulary ``batch`` plus the remembered counts, of as many terms as may be."""
        if "language" in batch.column_names:
            return polylingual.with_languages(self.merged(batch.drop_columns("language"), limits))
        counts = self._decayed.sum(axis=1).astype(np.int64)
        earlier = pa.table([self._terms, counts], schema=batch.schema).filter(counts > 0)
        sums = pa.concat_tables([batch, earlier]).group_by("term").aggregate([("count", "sum")])
        both = sums.rename_columns(batch.column_names)
        both = both.sort_by([("count", "descending"), ("term", "ascending")])
        is_absent = ~pc.is_in(both["term"], batch["term"]).to_numpy()
        room = (limits.max_terms or len(both)) - len(batch)
        return both.filter(~is_absent | (np.cumsum(is_absent) <= room)).combine_chunks()

    def remembered(self, terms: pa.ChunkedArray, topics: int) -> sparse.csr_array:
        """The counts that the new model keeps, as (terms, topics)."""
        return self._over(terms, topics, self._decayed)

    def _over(
        self, terms: pa.ChunkedArray, topics: int, earlier: sparse.csr_array
    ) -> sparse.csr_array:
        """Some counts of this model's, for other terms and perhaps more topics."""
        places = pc.index_in(terms, self._terms).fill_null(-1).to_numpy()
        counts = sparse.vstack([earlier, sparse.csr_array((1, earlier.shape[1]))], "csr")[places]
        counts.resize(len(terms), topics)
        return counts

    def fold_in(self, vocabulary: pa.Table, batch: pa.Table, priors: Priors, seed: int) -> FoldIn:
        """A sampler of first topics for new documents, whose own vocabulary is ``batch``.

        A new term has no counts, so its document decides its topic. Added topics start from the
        terms that are far commoner in the batch than this model expects.
        """
        terms, known, topics = vocabulary["term"], len(self._alpha), len(priors.alpha)
        counts = self._over(terms, known, self._model.by_term)
        uses = batch["count"].take(pc.index_in(terms, batch["term"])).fill_null(0).to_numpy()
        if not (before := counts.sum(axis=1)) @ uses:
            raise UsageError("--init-model has none of this input's terms. Name another.")
        alpha = self._alpha
        if self._share is not None:
            expected = before * (uses.sum() / before.sum())
            novel = np.maximum(uses - _SURPRISE * (expected + np.sqrt(expected)), 0)
            added = [sparse.csr_array(novel[:, None])] * (topics - known)
            counts, alpha = sparse.hstack([counts, *added], "csr"), priors.alpha
        model = TopicTerms(counts, self._model.beta, TermLanguages.of(vocabulary))
        return FoldIn(model, alpha, seed, SWEEPS, priors.directions)

    def complete(self, model: Trained) -> None:
        """Compare the new model with this one, and let its alphas speak for what it remembers too.

        ``topic_shifts`` is the share of each topic's tokens that went to other terms, from 0 to 1.
        ``new_terms`` counts the terms of which this model has no tokens.
        """
        new, topics = model.topic_terms.value, model.tables["topics"]
        added = (0, len(topics) - len(self._alpha))
        before = self._over(model.terms.value, len(topics), self._model.by_term)
        totals = np.pad(self._model.totals, added)
        shares = [
            counts @ sparse.diags_array(1 / np.maximum(sums, 1e-9))
            for counts, sums in ((before, totals), (new.by_term, new.totals))
        ]
        moved = 1 - shares[0].minimum(shares[1]).sum(axis=0)
        model.metrics["topic_shifts"] = np.clip(moved, 0, 1).tolist()
        model.metrics["new_terms"] = int(np.sum(np.diff(before.indptr) == 0))
        old = min(1, self._decayed.sum() / new.totals.sum())
        if self._share and model.result.plan.learn_priors:
            alpha = old * np.pad(self._alpha, added) + (1 - old) * topics["alpha"].to_numpy()
            topics = with_columns(topics, alpha=alpha.clip(SMALLEST_PRIOR))
        if old > 0.5:
            flags = self._flags(topics["flags"].to_pylist(), new.totals)
            topics = with_columns(topics, flags=pa.array(flags, topics["flags"].type))
            for listed in model.facts["largest_topics"]:
                listed["flags"] = flags[listed["topic"]]
        model.tables["topics"] = topics

    def _flags(self, of_batch: list[list[str]], totals: np.ndarray) -> list[list[str]]:
        """The flags of a model that is mostly remembered, given those that its batch would give.

        A theme that fills one batch is no background, and one that a batch hardly has is no junk.
        Nor can such a batch tell whether its terms go together.
        """
        earlier, remembered = self._topics["flags"].to_pylist(), self._decayed.sum(axis=0)
        found = []
        for topic, flags in enumerate(of_batch):
            is_old = topic < len(earlier) and remembered[topic] > totals[topic] / 2
            held = {"background", "junk", "incoherent"} if is_old else {"background"}
            kept = [flag for flag in earlier[topic] if flag in held] if is_old else []
            found.append(kept + [flag for flag in flags if flag not in held])
        return found
