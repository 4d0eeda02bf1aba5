"""The topics of new documents, and how well a model predicts them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from spark_lda.arrays import some_of
from spark_lda.lda.model import document_topics
from spark_lda.lda.model.mixtures import probabilities
from spark_lda.lda.model.split_topics import SplitTopics
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import folding
from spark_lda.sampling.lda.directions import Directions, document_priors
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.sampling.primitives.simd import LANES

_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class FoldIn:
    """Samples the topics of new documents, while the model's topics stay fixed.

    A document's result depends on the model, its own bag, ``seed`` and ``sweeps`` alone;
    and on its row of any ``vectors``, if the model has ``directions``.
    """

    model: TopicTerms
    alpha: np.ndarray
    seed: int
    sweeps: int
    directions: Directions | None = None

    def _tables_of(self, rows: sparse.csr_array) -> folding.Model:
        scales, beta = self.model.scales, self.model.beta
        chances = ((rows.data + beta) * scales[rows.indices]).astype(np.float32)
        defaults = np.pad(beta * scales, (0, -len(scales) % LANES)).astype(np.float32)
        cells = (rows.indptr.astype(np.int64), rows.indices.astype(np.int32), chances)
        return folding.Model(*cells, defaults)

    @cached_property
    def _tables(self) -> folding.Model:
        return self._tables_of(self.model.by_term)

    @cached_property
    def _by_language(self) -> list["FoldIn"]:
        """Each has only its language's rows, so together they take no more memory than one."""
        assert self.model.languages is not None
        found = []
        for language in range(len(self.model.languages.codes)):
            is_own = sparse.diags_array((self.model.languages.numbers == language).astype(float))
            model = TopicTerms(is_own @ self.model.by_term, self.model.beta)
            model.scales = self.model.in_language(language).scales
            found.append(replace(self, model=model))
        return found

    def blocks(self, bags: Bags) -> Iterator[tuple[slice, Bags]]:
        """(rows, their bags) for parts of the documents that take little memory to sample."""
        documents, size = len(bags.offsets) - 1, max(1, _CELLS_AT_ONCE // len(self.alpha))
        firsts = set(range(0, max(1, documents), size))
        if isinstance(self.model, SplitTopics):
            firsts.update(self.model.document_cuts(bags.offsets, bags.terms)[:-1])
        for first, last in pairwise([*sorted(firsts), documents]):
            yield slice(first, last), bags.slice(first, last)

    def _sample(self, bags: Bags, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.model.languages:
            return self._sample_each(self.model.languages.of_documents(bags), bags, alpha)
        keys = folding.content_keys(bags) ^ stream_key(self.seed, "infer")
        if not isinstance(self.model, SplitTopics):
            means, topics = folding.sample(self._tables, bags, alpha, keys, self.sweeps)
        else:
            terms, places = np.unique(bags.terms, return_inverse=True)
            own = (
                self._tables_of(self.model.rows(terms)),
                bags._replace(terms=places.astype(np.int32)),
            )
            means, topics = folding.sample(*own, alpha, keys, self.sweeps)
        return means[:, : len(self.alpha)], topics

    def _sample_each(
        self, languages: np.ndarray, bags: Bags, alpha: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.diff(bags.token_offsets())
        means, topics = (
            np.zeros((len(lengths), len(self.alpha))),
            np.zeros(lengths.sum(), np.uint16),
        )
        for language in np.unique(languages).tolist():
            rows = np.flatnonzero(is_own := languages == language)
            own = (bags.take(rows), alpha[rows] if alpha.ndim > 1 else alpha)
            found = self._by_language[language]._sample(*own)
            means[rows], topics[np.repeat(is_own, lengths)] = found
        return means, topics

    def mixes(self, bags: Bags, vectors: np.ndarray | None = None) -> np.ndarray:
        """P(topic | document), float32 (documents, topics)."""
        alpha = document_priors(self.directions, vectors, self.alpha)
        return document_topics.mixes(self._sample(bags, alpha)[0], alpha)

    def token_topics(self, bags: Bags, vectors: np.ndarray | None = None) -> np.ndarray:
        """A draw of every token's topic, in the order of the bags."""
        found = []
        for rows, block in self.blocks(bags):
            alpha = document_priors(self.directions, some_of(vectors, rows), self.alpha)
            found.append(self._sample(block, alpha)[1])
        return np.concatenate(found)

    def completion(
        self, bags: Bags, vectors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Document completion: hide a random half of each document, and predict it from the rest.

        Returns, by document, the number of hidden tokens and their log-likelihood.
        """
        key = stream_key(self.seed, "completion")
        seen, hidden = (b.without_zeros() for b in bags.split(folding.content_keys(bags), 0.5, key))
        owners, documents = hidden.documents(), len(bags.offsets) - 1
        chances = probabilities(self.model, hidden.terms, self.mixes(seen, vectors), owners)
        sums = np.bincount(owners, hidden.counts * np.log(chances), documents)
        return np.diff(hidden.token_offsets()), sums
