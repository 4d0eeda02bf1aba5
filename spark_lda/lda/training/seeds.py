"""Seed words: terms that the user gives to named topics, as counts in the prior."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from spark_lda.corpus import polylingual
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.errors import UsageError
from spark_lda.printable import quoted
from spark_lda.sampling.bags import Bags
from spark_lda.sampling.lda import folding
from spark_lda.sampling.primitives.random import stream_key

_REMEDY = (
    "A word is left out if it is a stop word, too rare or too common, and two words are one term "
    "only with --phrases."
)


def _compared(name: str) -> str:
    return " ".join(name.casefold().split())


class Seeds:
    """``listed`` is the distinct [topic's name, term] pairs, in the order given.

    Names that differ only in case or spacing are one topic's, which has the first of them.
    """

    def __init__(self, pairs: Iterable[Sequence[str]], tokenizer: Tokenizer, weight: float) -> None:
        firsts: dict[str, str] = {}
        named = ((firsts.setdefault(_compared(name), name), term) for name, term in pairs)
        self.listed = [list(pair) for pair in dict.fromkeys(named)]
        if not self.listed or not all(name and term for name, term in self.listed):
            raise UsageError("--seed-words needs a name and some terms for each topic.")
        self._names = list(dict.fromkeys(name for name, _ in self.listed))
        self._weight, self._written = weight, pa.array([term for _, term in self.listed])
        words = pc.utf8_split_whitespace(self._written)
        spelt = pa.ListArray.from_arrays(words.offsets, tokenizer.spelt(words.values))
        self._spelt = pc.binary_join(spelt, "_")

    def numbers(self, topics: object, earlier: Sequence[str]) -> dict[int, str]:
        """The name of each seeded topic, by its number. ``topics`` is that setting.

        They come first. But the topics of an ``earlier`` model, which has these names, keep their
        numbers, and a name that it lacks comes after them.
        """
        by_key = {_compared(name): name for name in self._names}
        every = [by_key.get(_compared(name), name) for name in earlier]
        every += [name for name in self._names if name not in every]
        least = min(topics) if isinstance(topics, tuple) else topics
        if isinstance(least, int) and least < len(every):
            why = "those that --init-model lacks need new ones, and --remember" if earlier else ""
            raise UsageError(
                f"--seed-words names {len(self._names)} topics{why and f': {why}'}. Raise --topics "
                f"to {len(every)} or more."
            )
        return {every.index(name): name for name in self._names}

    def _rows(self, terms: pa.ChunkedArray) -> list[int | None]:
        """Each seed's place among the terms: as it is written, or else as running text is spelt."""
        places = (pc.index_in(spellings, terms) for spellings in (self._written, self._spelt))
        return list(pc.coalesce(*places).to_pylist())

    def check(self, terms: pa.ChunkedArray) -> str | None:
        """A warning of any seeds that are not among the terms. Refuses a topic that has none."""
        rows = list(zip(self.listed, self._rows(terms), strict=True))
        for name in self._names:
            if all(row is None for pair, row in rows if pair[0] == name):
                words = ", ".join(quoted(term) for topic, term in self.listed if topic == name)
                raise UsageError(
                    f"No seed word of {quoted(name)} is in the vocabulary ({words:.200}). "
                    f"{_REMEDY} Give it others in --seed-words."
                )
        missing = ", ".join(quoted(term) for (_, term), row in rows if row is None)
        return missing and f"These seed words are not in the vocabulary: {missing}. {_REMEDY}"

    def counts(
        self, uses: pa.Table, vocabulary: pa.Table, numbers: dict[int, str], topics: int
    ) -> sparse.csr_array:
        """c_wk, as (terms, topics): the weight times each seed's ``count`` in ``uses``."""
        terms = vocabulary["term"]
        counts = uses["count"].take(pc.index_in(terms, uses["term"])).fill_null(0).to_numpy()
        prior, number_of = (
            sparse.dok_array((len(terms), topics)),
            {v: k for k, v in numbers.items()},
        )
        for (name, _), row in zip(
            self.listed, self._rows(polylingual.words_of(vocabulary)), strict=True
        ):
            if row is not None:
                prior[row, number_of[name]] = math.ceil(self._weight * counts[row])
        return prior.tocsr()


def first_topics(
    seeds: sparse.csr_array, seed: int, bags: Bags, vectors: object = None
) -> np.ndarray:
    """A document starts whole in the topic that it has the most seeds of, and any other at random.

    A prior alone would seldom outweigh the pull of a random start. ``seeds`` is ``Seeds.counts``.
    """
    shape = (len(bags.offsets) - 1, seeds.shape[0])
    hits = sparse.csr_array((bags.counts, bags.terms, bags.offsets), shape) @ seeds.sign()
    best = np.where(np.diff(hits.indptr), np.ravel(hits.argmax(axis=1)), -1)
    best = np.repeat(best, np.diff(bags.token_offsets()))
    drawn = folding.random_topics(bags, stream_key(seed, "seeded start"), seeds.shape[1])
    return np.where(best < 0, drawn, best).astype(np.uint16)
