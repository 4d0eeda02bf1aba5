"""An earlier model as the start of a new one, and with ``--remember`` as its prior too."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.batches import with_columns
from spark_lda.corpus import polylingual
from spark_lda.corpus.shards import Documents
from spark_lda.corpus.vocabulary import Limits
from spark_lda.errors import UsageError
from spark_lda.lda.inference import new_themes
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model import baseline, dropped
from spark_lda.lda.model.embedding_space import Space
from spark_lda.lda.model.languages import TermLanguages
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.outputs import Trained
from spark_lda.limits import SMALLEST_PRIOR
from spark_lda.sampling.lda.directions import DOCUMENT_NORM, Directions
from spark_lda.sampling.lda.priors import Priors
from spark_lda.storage import formats
from spark_lda.storage.saved import Saved

SWEEPS = 10  # that fold the new documents in
_LEAST_ALPHA = 0.1  # of the mean; a topic that one batch had no use for can then come back
_SURPRISE = 3  # times its expected uses, past which a term speaks of a new theme


class InitialModel:
    """The saved model that ``--init-model`` names. ``share`` is ``--remember``.

    Numbers of topics count the dropped ones, except in the method ``topics``. Added topics come
    before those.
    """

    def __init__(self, saved: Saved, share: float | None) -> None:
        if saved.has("senses"):
            raise UsageError(f"--init-model cannot be {saved.path}, whose terms are senses.")
        self._saved, self.identity, self._share = saved, saved.identity, share
        self._topics = saved.table("topics")
        others = dropped.listed(saved)
        self._alpha = np.append(self._topics["alpha"].to_numpy(), [own["alpha"] for own in others])
        self.dropped, self.remembers = [own["name"] for own in others], share is not None
        self._themes: list[Documents] = []  # from ``find_themes``
        self._terms = polylingual.keys_of(saved.table("vocabulary"))
        self.space = Space.read(saved)
        self.all_names = self._topics["name"].to_pylist()

    def topics(self, stated: object) -> int:
        """The new model's number of topics, given the user's if it is ``stated``."""
        topics = len(self._topics)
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
            alphas = self._widened(alphas, topics, usual).clip(least)
        alphas = np.full(topics, alpha) if alpha else alphas
        return Priors(alphas, beta or self._saved.manifest["model"]["beta"])

    def _widened(
        self, values: np.ndarray, topics: int, added: np.ndarray | float = 0
    ) -> np.ndarray:
        """A row for each of this model's topics, with the ``added`` topics' put in."""
        rows = np.broadcast_to(added, (topics - len(values), *values.shape[1:]))
        return np.concatenate([values[: len(self._topics)], rows, values[len(self._topics) :]])

    def with_directions(self, priors: Priors) -> tuple[Priors, np.ndarray | float]:
        """These priors with this model's directions, if it has any; and ``Plan.remembered``."""
        if self.space is None:
            return priors, 0
        own = self.space.directions
        sums, first = (self._widened(own.sums, len(priors.alpha)) for _ in range(2))
        for topic, theme in enumerate(self._themes, len(self._topics)):
            first[topic] = 0 if theme.vectors is None else theme.vectors.sum(axis=0) / DOCUMENT_NORM
        directions = Directions.of(first, own.kappa)
        return priors._replace(directions=directions), sums * (self._share or 0)

    @cached_property
    def _model(self) -> TopicTerms:
        return dropped.whole(self._saved)[0]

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
        columns = self._widened(np.arange(len(self._alpha)), topics, -1).astype(int)
        moved = np.flatnonzero(columns >= 0).astype(counts.indices.dtype)[counts.indices]
        return sparse.csr_array((counts.data, moved, counts.indptr), (len(terms), topics))

    def find_themes(self, vocabulary: pa.Table, sample: Documents, seed: int) -> int:
        """The number of new themes in a sample of the batch. Added topics will start from them."""
        counts = self._over(vocabulary["term"], len(self._alpha), self._model.by_term)
        model = TopicTerms(counts, self._model.beta, TermLanguages.of(vocabulary))
        is_common = pc.is_in(polylingual.words_of(vocabulary), new_themes.common_words(self._saved))
        kept = sample.bags.counts * ~np.asarray(is_common)[sample.bags.terms]
        bags = sample.bags._replace(counts=kept).without_zeros()
        found = new_themes.find(FoldIn(model, self._alpha, seed, SWEEPS), bags, sample.keys)
        self._themes = [sample.take(theme.documents) for theme in found]
        return len(found)

    def fold_in(self, vocabulary: pa.Table, batch: pa.Table, priors: Priors, seed: int) -> FoldIn:
        """A sampler of first topics for new documents, whose own vocabulary is ``batch``.

        A new term has no counts, so its document decides its topic. Added topics start from any
        themes that were found, or else from the terms that are far commoner in the batch than
        this model expects.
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
            starts = [np.bincount(t.bags.terms, t.bags.counts, len(terms)) for t in self._themes]
            added = [sparse.csr_array(own[:, None]) for own in starts or [novel] * (topics - known)]
            parts = [counts[:, : len(self._topics)], *added, counts[:, len(self._topics) :]]
            counts, alpha = sparse.hstack(parts, "csr"), priors.alpha
        model = TopicTerms(counts, self._model.beta, TermLanguages.of(vocabulary))
        return FoldIn(model, alpha, seed, SWEEPS, priors.directions)

    def complete(self, model: Trained) -> None:
        """Compare the new model with this one, and let its alphas speak for what it remembers too.

        ``topic_shifts`` is the share of each topic's tokens that went to other terms, from 0 to 1.
        ``new_terms`` counts the terms of which this model has no tokens.
        """
        new, topics = model.topic_terms.value, model.tables["topics"]
        before = self._over(model.terms.value, len(topics), self._model.by_term)
        totals = self._widened(self._model.totals, len(topics))
        shares = [
            counts @ sparse.diags_array(1 / np.maximum(sums, 1e-9))
            for counts, sums in ((before, totals), (new.by_term, new.totals))
        ]
        moved = 1 - shares[0].minimum(shares[1]).sum(axis=0)
        model.metrics["topic_shifts"] = np.clip(moved, 0, 1).tolist()
        model.metrics["new_terms"] = int(np.sum(np.diff(before.indptr) == 0))
        old = min(1, self._decayed.sum() / new.totals.sum())
        if self._share and model.result.plan.learn_priors:
            alpha = old * self._widened(self._alpha, len(topics))
            alpha += (1 - old) * topics["alpha"].to_numpy()
            topics = with_columns(topics, alpha=alpha.clip(SMALLEST_PRIOR))
        if old > 0.5:
            flags = self._flags(topics["flags"].to_pylist(), new.totals)
            topics = with_columns(topics, flags=pa.array(flags, topics["flags"].type))
            for listed in model.facts["largest_topics"]:
                listed["flags"] = flags[listed["topic"]]
        model.tables["topics"] = topics
        if common := self._saved.manifest["model"].get("common_words"):
            model.facts["common_words"] = sorted({*common, *model.facts.get("common_words", ())})
        if self._share and self._saved.has(baseline.TABLE) and not self._saved.has(baseline.TERMS):
            both = (model.tables[baseline.TABLE], self._saved.table(baseline.TABLE))
            model.tables[baseline.TABLE] = baseline.blended(*both, old)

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
