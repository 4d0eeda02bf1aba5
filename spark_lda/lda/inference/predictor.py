"""From a table of new input to rows of ``document_topics``."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import some_of
from spark_lda.batches import with_columns
from spark_lda.corpus import polylingual, term_counts
from spark_lda.corpus.term_counts import Read, TermCounts
from spark_lda.corpus.text import sense_terms, token_labels
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.base import Compute, Shared
from spark_lda.lda.inference import new_themes
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.inference.lexicon import Lexicon
from spark_lda.lda.inference.novelty import Novelty
from spark_lda.lda.model import document_topics, dropped, split_topics
from spark_lda.lda.model.embedding_space import Space
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.sample import thinned
from spark_lda.sampling.bags import Bags
from spark_lda.storage.saved import Saved

_OUT_OF_VOCABULARY = ("rare_terms", "few_documents", "surplus_terms")  # of ``dropped_tokens``


@dataclass(frozen=True)
class Predictor:
    """All that inference needs of a topic model: its vocabulary, tokenizer and sampler."""

    terms: pa.Array
    tokenizer: Tokenizer
    fold_in: FoldIn  # over any dropped topics too, which ``rows`` hides
    names: pa.Array  # of the other topics
    preference: np.ndarray  # from ``document_topics.preference``
    coverage: float  # the share of the training tokens that the vocabulary has
    space: Space | None = None
    codes: tuple[str, ...] = ()  # the languages among which training detected, for ``counting``
    novelty: Novelty | None = None

    @classmethod
    def read(cls, saved: Saved, seed: int, sweeps: int) -> "Predictor":
        """The predictor of a saved model, which samples each document for ``sweeps``."""
        (model, alpha), topics = dropped.whole(saved), saved.table("topics")
        weights = model.weights if dropped.listed(saved) else topics["weight"].to_numpy()
        facts, settings = saved.manifest["model"], saved.manifest["settings"]
        space = Space.read(saved)
        fold_in = FoldIn(model.spilled(), alpha, seed, sweeps, space and space.directions)
        return cls(
            saved.table("vocabulary", ["term"])[0].combine_chunks(),
            Tokenizer.of_model(facts),
            fold_in,
            topics["name"].combine_chunks(),
            document_topics.preference(weights, settings.get("document_topic", "likeliest")),
            _coverage(saved.manifest["input"], "term_languages" in facts),
            space,
            tuple(facts.get("term_languages", ())),
            Novelty.read(saved, fold_in),
        )

    def sampling(self, seed: int, sweeps: int) -> "Predictor":
        """The same model, with this seed and these sweeps."""
        if (seed, sweeps) == (self.fold_in.seed, self.fold_in.sweeps):
            return self
        fold_in, novelty = replace(self.fold_in, seed=seed, sweeps=sweeps), self.novelty
        if novelty and novelty.trained:
            novelty = replace(novelty, trained=replace(novelty.trained, seed=seed, sweeps=sweeps))
        return replace(self, fold_in=fold_in, novelty=novelty)

    @property
    def has_dropped(self) -> bool:
        return len(self.names) < len(self.fold_in.alpha)

    @cached_property
    def counting(self) -> Callable[[pa.Table], Read]:
        """Counts the terms of a table of documents, for ``counted_rows``."""
        tokenizer = self.tokenizer.for_vocabulary(self.terms)
        if not (self.codes or self.space):
            return partial(term_counts.from_documents, tokenizer)
        codes = self.codes or tokenizer.languages or (polylingual.UNKNOWN,)
        return polylingual.Counting(tokenizer, codes, is_keyed=False, takes_any_code=True)

    def shared(self, engine: Compute) -> AbstractContextManager[Shared["Predictor"]]:
        def with_model(model: TopicTerms) -> Predictor:
            return replace(self, fold_in=replace(self.fold_in, model=model))

        return split_topics.shared(engine, self.fold_in.model, with_model)

    def bags(
        self,
        documents: int,
        dictionary: pa.Array,
        owners: np.ndarray,
        terms: np.ndarray,
        counts: np.ndarray,
        labels: pa.Array | None = None,
    ) -> tuple[Bags, np.ndarray]:
        """Bags over the model's vocabulary, and each document's number of unknown tokens.

        As in ``TermCounts``, document ``owners[i]`` has ``dictionary[terms[i]]`` ``counts[i]``
        times. ``labels`` are the documents' languages, as they were stated or detected.
        """
        numbers = self._numbers(documents, dictionary, owners, terms, counts, labels)
        unknown = np.bincount(owners[numbers < 0], counts[numbers < 0], documents)
        return Bags.collect(owners, numbers, counts, documents), unknown.astype(np.int64)

    def _numbers(
        self,
        documents: int,
        dictionary: pa.Array,
        owners: np.ndarray,
        terms: np.ndarray,
        counts: np.ndarray,
        labels: pa.Array | None,
    ) -> np.ndarray:
        if self._lexicon:
            return self._lexicon.numbers(documents, dictionary, owners, terms, counts, labels)
        return np.asarray(pc.index_in(dictionary, self.terms).fill_null(-1).to_numpy()[terms])

    def new_themes(self, sample: TermCounts, common: pa.Array) -> list[list[str]]:
        """A few terms of each theme that these documents have, and the model has no topic for.

        ``common`` is from ``new_themes.common_words``.
        """
        ids, dictionary, keys, owners, terms, counts, extras = sample
        labels = None if extras is None else extras.field("language")
        numbers = self._numbers(len(ids), dictionary, owners, terms, counts, labels)
        order = pc.sort_indices(dictionary).to_numpy()  # It must not depend on the rows' order.
        numbers = np.where(numbers < 0, len(self.terms) + np.argsort(order)[terms], numbers)
        numbers[np.asarray(pc.is_in(dictionary, common))[terms]] = -1
        bags = thinned(Bags.collect(owners, numbers, counts, len(ids)))
        words = pa.chunked_array([self.terms, dictionary.take(order).cast(self.terms.type)])
        return [
            words.take(own.terms).to_pylist() for own in new_themes.find(self.fold_in, bags, keys)
        ]

    @cached_property
    def _lexicon(self) -> Lexicon | None:
        model = self.fold_in.model
        return model.languages and Lexicon(self.terms, model.term_totals, model.languages)

    def counted_rows(self, counted: TermCounts, completes: bool) -> Iterator[pa.Table]:
        """As ``rows``, from the result of ``counting``."""
        ids, dictionary, _, owners, terms, counts, extras = counted
        labels = None if extras is None else extras.field("language")
        bags, unknown = self.bags(len(ids), dictionary, owners, terms, counts, labels)
        vectors = None
        if self.space and extras is not None:
            if languages := self.fold_in.model.languages:  # Its words may have overruled its label.
                found = pa.array(languages.codes).take(languages.of_documents(bags))
                labels = pc.if_else(np.diff(bags.offsets) > 0, found, labels)
            own = pa.StructArray.from_arrays(
                [labels, extras.field("embedding")], fields=list(extras.type)
            )
            vectors = self.space.means.centred(own)
        return self.rows(ids, bags, unknown, completes, vectors)

    def text_bags(self, table: pa.Table) -> tuple[Bags, np.ndarray]:
        """As ``bags``, for a table of documents, which may carry their words' senses."""
        bags, _, unknown = sense_terms.to_bags(table, self.tokenizer, self.terms)
        return bags, unknown

    def with_topics(self, table: pa.Table) -> pa.Table:
        """The documents, with a draw of their tokens' topics as ``token_labels.TOPICS``."""
        bags, positions, _ = sense_terms.to_bags(table, self.tokenizer, self.terms)
        topics = self.fold_in.token_topics(bags)
        return token_labels.added(
            table, token_labels.TOPICS, bags.token_offsets(), positions, topics
        )

    def rows(
        self,
        ids: pa.Array,
        bags: Bags,
        unknown: np.ndarray,
        completes: bool,
        vectors: np.ndarray | None = None,
    ) -> Iterator[pa.Table]:
        """Tables of ``document_topics``, from the result of ``bags`` or ``text_bags``.

        With ``completes``, they also have the held-out columns of ``FoldIn.completion``.
        """
        for span, block in self.fold_in.blocks(bags):
            lengths = np.diff(block.token_offsets())
            mixes = self.fold_in.mixes(block, own := some_of(vectors, span))
            has_topic = has_evidence(self.coverage, lengths, unknown[span])
            table = document_topics.table(
                ids[span], lengths, mixes, self.preference, has_topic, own
            )
            is_novel = np.asarray(table["topic"].is_null()) & (unknown[span] > 0)
            if self.novelty:
                is_novel |= self.novelty.are_novel(self.fold_in, block, unknown[span], mixes, own)
            table = dropped.hidden(table, mixes.shape[1], len(self.names))
            names = self.names.take(table["topic"].combine_chunks())
            table = with_columns(table, unknown_tokens=unknown[span], name=names, is_novel=is_novel)
            if completes:
                tokens, log_likelihood = self.fold_in.completion(block, own)
                table = table.append_column("held_out_tokens", [tokens])
                table = table.append_column("held_out_log_likelihood", [log_likelihood])
            yield table


def has_evidence(coverage: float, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Whether documents with these numbers of tokens get a main topic.

    Their share of known tokens must be at least half of the ``coverage`` in training. Otherwise the
    few known ones are likely to be accidents, such as the German "die" under an English model. One
    unknown token is overlooked, as a single name may be much of a short text.
    """
    counted = known + np.maximum(unknown - 1, 0)
    return np.asarray((known > 0) & (known >= counted * coverage / 2))


def rejected(coverage: float, rows: pa.Table) -> int:
    """How many rows have no topic for want of known terms, and not because theirs is dropped."""
    counts = (rows[name].to_numpy() for name in ("tokens", "unknown_tokens"))
    return int((np.asarray(rows["topic"].is_null()) & ~has_evidence(coverage, *counts)).sum())


def _coverage(report: dict[str, Any], has_languages: bool) -> float:
    """From the ``input`` of a model's manifest. Common terms are otherwise stop words."""
    reasons = _OUT_OF_VOCABULARY + ("common_terms",) * has_languages
    kept, dropped = report["kept"]["tokens"], report["dropped_tokens"]
    return float(kept / (kept + sum(dropped.get(reason, 0) for reason in reasons)))


def without_topic(count: int, documents: int, known: int, unknown: int) -> str:
    """The warning for ``count`` of some documents, which have these tokens in all."""
    return (
        f"{count:,} of {documents:,} documents got no topic, as the model knows too few of "
        f"their terms. Of all {known + unknown:,} tokens, {unknown:,} are unknown to it."
    )
