"""The topics of a model, as sparse counts with a prior."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.lda.model import labels, topic_parts
from spark_lda.lda.model.languages import TermLanguages
from spark_lda.lda.model.topic_parts import Matrix, Part
from spark_lda.storage.saved import Saved

ROWS_AT_ONCE = 2**20
TOP_TERMS = 20
TYPICAL_TERMS = 5  # where a few must do
# A typical term is likely in its topic, and likelier there than elsewhere. This weight on the
# second is the one that Sievert and Shirley (2014) found most readable.
LIFT = 0.4
TYPICAL_SHARE = 0.05  # of the top term's count; a topic of one word is not named by its strays
_SHOWN_SHARE = 0.25
CELLS_SCHEMA = pa.schema(
    {
        "topic": pa.int32(),
        "term": pa.string(),
        "count": pa.float64(),
        "probability": pa.float64(),
        "term_id": pa.int32(),
    }
)


class TopicTerms:
    """A model's topics: P(term w | topic k) = (n_wk + beta) / (n_k + V beta).

    ``counts`` is n_wk, as (terms, topics). Code that must take a model of any size leaves that and
    ``by_term`` alone, because ``SplitTopics`` would have to load them.

    Where each of the ``languages`` has its own terms, that is the probability of a term and its
    language. ``in_language`` gives the one that the sampler uses.
    """

    languages: TermLanguages | None = None

    def __init__(self, counts: Matrix, beta: float, languages: TermLanguages | None = None) -> None:
        self.counts, self.beta, self.languages = counts, beta, languages
        self.shape: tuple[int, int] = counts.shape

    @staticmethod
    def read(saved: Saved) -> "TopicTerms":
        """The topics of a saved model. Refuses one whose tables are damaged."""
        from spark_lda.lda.model.split_topics import SplitTopics

        facts, settings = saved.manifest["model"], saved.manifest["settings"]
        shape, beta = (facts["terms"], settings["topics"]), facts["beta"]
        if shape != (saved.row_count("vocabulary"), saved.row_count("topics")):
            raise saved.damaged("its tables and its manifest disagree on the terms or the topics")
        if not 0 < beta < np.inf:
            raise saved.damaged("its beta is not a positive number")
        ranges = topic_parts.topic_ranges(shape[1], settings["slices"])

        def read() -> Iterator[Part]:
            tables = saved.row_groups("topic_terms", topic_parts.COLUMNS)
            return topic_parts.parts_of(tables, ranges, shape[0], saved.damaged)

        if len(ranges) > 1:
            return SplitTopics(read, shape, beta)
        [whole] = read()
        languages = None
        if "term_languages" in facts:
            languages = TermLanguages.of(saved.table("vocabulary", ["count", "language"]))
        return TopicTerms(whole.counts, beta, languages)

    def parts(self, by_term: bool = False) -> Iterator[Part]:
        """The counts of some topics at a time, in order. With ``by_term`` they are in CSR form."""
        yield Part(slice(0, self.shape[1]), self.by_term if by_term else self.counts)

    def rows(self, terms: np.ndarray) -> sparse.csr_array:
        """n_wk for these terms."""
        return self.by_term[terms]

    def row_blocks(self) -> Iterator[sparse.csr_array]:
        """n_wk for some terms at a time, in order."""
        yield self.by_term

    def in_language(self, language: int) -> "TopicTerms":
        """The model for that language's terms: (n_wk + beta) / (its n_k + its V beta)."""
        assert self.languages is not None
        model = TopicTerms(self.by_term, self.beta)
        model.scales = 1 / (
            self.language_totals[language] + self.languages.sizes[language] * self.beta
        )
        return model

    @cached_property
    def language_totals(self) -> np.ndarray:
        """n_k, as (languages, topics)."""
        assert self.languages is not None
        cells = (self.languages.numbers, np.arange(self.shape[0]))
        return np.asarray(
            (sparse.csr_array((np.ones(self.shape[0]), cells)) @ self.counts).toarray()
        )

    def for_reading(self) -> "TopicTerms":
        """From ``ranked`` counts: each topic's terms in one language, with the whole model's sums.

        That is the corpus's first language, unless the topic has far more tokens in another.
        """
        if self.languages is None:
            return self
        totals, counts = self.language_totals, self.counts
        shown = np.where(totals[0] >= _SHOWN_SHARE * totals.max(axis=0), 0, totals.argmax(axis=0))
        kept = np.flatnonzero(
            self.languages.numbers[counts.indices] == np.repeat(shown, np.diff(counts.indptr))
        )
        edges = np.searchsorted(kept, counts.indptr).astype(counts.indptr.dtype)
        cells = (counts.data[kept], counts.indices[kept], edges)
        return Abridged(sparse.csc_array(cells, self.shape), self)

    def terms_by_language(self, terms: pa.Array) -> pa.Array:
        """The column of that name in ``topics``, from ``ranked`` counts."""
        assert self.languages is not None
        rows = []
        for row in starmap(slice, pairwise(self.counts.indptr)):
            numbers = self.counts.indices[row]
            own = self.languages.numbers[numbers]
            tops = (numbers[own == place][:TOP_TERMS] for place in range(len(self.languages.codes)))
            rows.append(
                [
                    (code, terms.take(top).tolist())
                    for code, top in zip(self.languages.codes, tops, strict=True)
                ]
            )
        return pa.array(rows, pa.map_(pa.string(), pa.list_(pa.string())))

    def abridged(self) -> "TopicTerms":
        """A model that has at least each topic's leading terms, and fits in memory."""
        return self

    def spilled(self) -> "TopicTerms":
        """The same model, ready to be asked for ``rows`` many times."""
        return self

    @cached_property
    def by_term(self) -> sparse.csr_array:
        """n_wk, stored so that a term's row is quick to reach."""
        return self.counts.tocsr()

    @cached_property
    def totals(self) -> np.ndarray:
        """n_k: the tokens of each topic."""
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def term_totals(self) -> np.ndarray:
        """The tokens of each term."""
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def scales(self) -> np.ndarray:
        """1 / (n_k + V beta) for each topic."""
        return 1 / (self.totals + self.shape[0] * self.beta)

    @property
    def weights(self) -> np.ndarray:
        """P(topic): each topic's share of the tokens."""
        return self.totals / self.totals.sum()

    def dense(self) -> np.ndarray:
        """P(term | topic), as (terms, topics)."""
        return np.asarray((self.counts.toarray() + self.beta) * self.scales)

    def mixture(self, mix: np.ndarray) -> np.ndarray:
        """The probability of every term under one mix of topics."""
        scaled = mix * self.scales
        counted = sum(counts @ scaled[topics] for topics, counts in self.parts())
        return np.asarray(counted + self.beta * scaled.sum())

    @cached_property
    def summed_chances(self) -> np.ndarray:
        """For each term, the sum over the topics of P(term | topic)."""
        return self.mixture(np.ones(self.shape[1]))

    def topics_of(self, term: int) -> np.ndarray:
        """P(topic | term), by Bayes' rule."""
        chosen = (np.arange(self.shape[0]) == term).astype(float)
        row = np.concatenate([part.counts.T @ chosen for part in self.parts()])
        joint = (row + self.beta) * self.scales * self.weights
        return np.asarray(joint / joint.sum())

    def ranked(self) -> "TopicTerms":
        """The same counts by topic, each topic's terms from the likeliest down."""
        by_topic = self.counts.tocsc(copy=True)
        for row in starmap(slice, pairwise(by_topic.indptr)):
            order = np.argsort(-by_topic.data[row], kind="stable")
            for cells in (by_topic.indices, by_topic.data):
                cells[row] = cells[row][order]
        return TopicTerms(by_topic, self.beta, self.languages)

    def cells(self, terms: pa.Array, first_topic: int = 0) -> Iterator[pa.Table]:
        """The output's ``topic_terms`` in parts, from ``ranked`` counts."""
        for start in range(0, self.counts.nnz, ROWS_AT_ONCE):
            end = min(start + ROWS_AT_ONCE, self.counts.nnz)
            sizes = np.diff(self.counts.indptr.clip(start, end))
            topics = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
            numbers, counts = self.counts.indices[start:end], self.counts.data[start:end]
            chances = (counts + self.beta) * self.scales[topics]
            columns = [topics + first_topic, terms.take(numbers), counts, chances, numbers]
            yield pa.table(columns, schema=CELLS_SCHEMA)

    @cached_property
    def typical(self) -> list[np.ndarray]:
        """The ids of each topic's typical terms, the most typical first, from ``ranked`` counts."""
        found = []
        for row in starmap(slice, pairwise(self.counts.indptr)):
            numbers, counts = self.counts.indices[row], self.counts.data[row]
            found.append(numbers[typical_places(numbers, counts, self.term_totals)])
        return found

    def topics(self, terms: pa.Array, alpha: np.ndarray, names: Mapping[int, str]) -> pa.Table:
        """The output's ``topics``, from ``ranked`` counts. Some have their ``names`` already."""
        rows, strings = starmap(slice, pairwise(self.counts.indptr)), pa.list_(pa.string())
        top = [terms.take(self.counts.indices[row][:TOP_TERMS]).to_pylist() for row in rows]
        typical = [terms.take(numbers).to_pylist() for numbers in self.typical]
        return pa.table(
            {
                "topic": np.arange(len(alpha), dtype=np.int32),
                "weight": self.weights,
                "alpha": alpha,
                "top_terms": pa.array(top, strings),
                "typical_terms": pa.array(typical, strings),
                "name": labels.names(typical, self.weights, names),
            }
        )


class Abridged(TopicTerms):
    """Each topic's leading terms, already ranked. Its sums are those of the whole model."""

    def __init__(self, counts: sparse.csc_array, whole: TopicTerms) -> None:
        super().__init__(counts, whole.beta)
        self.totals, self.term_totals = whole.totals, whole.term_totals
        self.summed_chances = whole.summed_chances

    def ranked(self) -> TopicTerms:
        return self


def typical_places(terms: np.ndarray, counts: np.ndarray, term_totals: np.ndarray) -> np.ndarray:
    """Those of one topic's typical terms among its ranked ``terms``, the most typical first."""
    counts = counts[counts >= TYPICAL_SHARE * counts.max(initial=0)]
    return largest(counts / term_totals[terms[: len(counts)]] ** LIFT, TOP_TERMS)
