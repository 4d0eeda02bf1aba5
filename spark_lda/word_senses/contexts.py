"""The context of each use of a target.

A token of a context is a word in a *role*, held as one *code*: the word's number in a dictionary
times ROLES, plus the role.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import ranges
from spark_lda.corpus.text import spelling
from spark_lda.corpus.text.rewriting import where
from spark_lda.corpus.text.tokenizer import Located, Tokenizer
from spark_lda.pretrained.hub import Reference
from spark_lda.settings.senses import InductionSettings
from spark_lda.word_senses.uses import Matching, Uses, find

# The roles: 0 for a content word nearby, 1 for the use's own spelling or a substitute for it, and
# 2d and 2d + 1 for any word d places before and after the use (Lau et al. 2012). Then a mark that
# a language model did not see the use itself, and the two adjacent words for a second time.
ROLES = 11
NEARBY, IN_ITS_PLACE, BESIDE, UNSEEN, ADJACENT = 0, 1, tuple(range(2, 8)), 8, (9, 10)
UNSEEN_MARK = "?"  # among a use's substitutes
SUBSTITUTES = ("substitute_spans", "substitutes")  # list columns that a document may carry
SENTENCE_WORDS = 50  # either side; a table or a list can make a sentence of any length
_NEWER = ("hides_numbers", "repeats_adjacent", "learns_substitutes")  # no settings of their own
_SENTENCE_END = re.compile(r"[.!?](?!\w)|[。！？।]|\n\s*\n")


@dataclass(frozen=True)
class ContextRule:
    """How text is split into words, and which of them make up the context of a use."""

    tokenizer: Tokenizer
    context: str  # "window", "sentence" or "none"
    window: int
    neighbours: int
    substitutes: int = 0  # of each use, with a ``context_model``
    context_model: Reference | None = None
    matching: Matching = "terms"
    hides_numbers: bool = True  # see ``_without_numbers``
    repeats_adjacent: bool = False  # whether the word on each side of a use counts twice
    learns_substitutes: bool = False  # from the corpus. They merge senses, and are in no context.
    model_uses: int = 0  # about how many of each target the ``context_model`` sees; 0 for all

    @classmethod
    def of(cls, tokenizer: Tokenizer, settings: InductionSettings) -> "ContextRule":
        """The rule that a job's settings ask for."""
        rule = cls(
            tokenizer, settings.context, settings.window, settings.neighbours, settings.substitutes
        )
        if settings.context_model:  # With no context, a use has nothing but its substitutes.
            has_context = settings.context != "none" or settings.neighbours > 0
            return replace(rule, model_uses=settings.context_model_uses * has_context)
        if not settings.neighbours:
            return rule
        return replace(
            rule,
            repeats_adjacent=settings.granularity == "fine",
            learns_substitutes=settings.granularity == "coarse",
        )

    def substitute_lemmas(self) -> Callable[[str], str]:
        """In the tokenizer's language, if there is a dictionary for it."""
        try:
            lemma = spelling.lemmatizer(self.tokenizer.language or "")
        except ValueError:
            return str
        return functools.cache(lambda word: lemma(word).lower())

    def facts(self) -> dict[str, Any]:
        """The rule as entries for the manifest's ``model``."""
        return asdict(self)

    def identity(self) -> dict[str, Any]:
        """What a run's identity needs beside its settings."""
        return {"language_model": self.context_model.revision} if self.context_model else {}

    @classmethod
    def read(cls, manifest: dict[str, Any], moved_to: str | None = None) -> "ContextRule":
        """The rule of a saved model, whose language model may have ``moved_to``."""
        facts = manifest["model"]
        tokenizer = Tokenizer.read(facts["tokenizer"])
        rule = cls(tokenizer, facts["context"], facts["window"], facts["neighbours"])
        if stored := facts["context_model"]:
            model = Reference(moved_to or stored[0], stored[1])
            rule = replace(rule, substitutes=facts["substitutes"], context_model=model)
        return replace(rule, **{name: facts[name] for name in ("matching", "model_uses", *_NEWER)})

    def as_released(self, facts: dict[str, Any]) -> "ContextRule":
        """Without what the release of a stored run, which has these ``facts``, did not yet do."""
        return replace(self, **{name: getattr(self, name) and facts[name] for name in _NEWER})


def spans(uses: Uses) -> np.ndarray:
    """For each use, a number that tells it from the others in its document."""
    return np.asarray(uses.positions.astype(np.int64) << 8 | np.minimum(uses.lengths, 255))


def _without_numbers(codes: np.ndarray, words: Located) -> tuple[np.ndarray, pa.Array]:
    """The codes and their dictionary, with zeros for the digits of numbers that are no terms.

    A model keeps the words beside its targets, and beside "card" those spell a card's number.
    """
    is_long = pc.match_substring_regex(words.dictionary, r"^\pN{3,}$")
    zeroed = functools.partial(pc.replace_substring_regex, pattern=".", replacement="0")
    spelt = where(pc.and_not(is_long, words.is_content), words.dictionary, zeroed)
    encoded = spelt.dictionary_encode()
    return encoded.indices.to_numpy()[codes // ROLES] * ROLES + codes % ROLES, encoded.dictionary


class TokenizedTexts:
    """A table of documents or of instances, split into words."""

    def __init__(self, table: pa.Table, rule: ContextRule) -> None:
        self._table, self._rule = table, rule
        self.words: Located = rule.tokenizer.locate(table)
        self.is_content = self.words.is_content[self.words.terms]
        self.content_before = np.concatenate([[0], np.cumsum(self.is_content)])
        self._content = self.words.terms[self.is_content].astype(np.int32) * ROLES
        places = self.words.texts.astype(np.int64) << 32 | self.words.positions
        self._starts = np.searchsorted(self.words.texts, np.arange(len(table) + 1))
        self._segments = self.words.texts
        if rule.context == "sentence" and "text" in table.column_names:
            texts = enumerate(table["text"].to_pylist())
            ends = [row << 32 | m.start() for row, t in texts for m in _SENTENCE_END.finditer(t)]
            self._segments = self._segments + np.searchsorted(np.array(ends, int), places)

    def uses(self, targets: pa.Array) -> Uses:
        return find(self._table, self.words, targets, self._rule.tokenizer, self._rule.matching)

    def substitutes(self, uses: Uses) -> pa.ListArray:
        """Of each use, from the table's SUBSTITUTES. Null if the language model did not see it."""
        places, words = (self._table[name].combine_chunks() for name in SUBSTITUTES)
        known = pc.list_parent_indices(places).to_numpy() << 40 | places.flatten().to_numpy()
        positions = pc.index_in(
            pa.array(uses.rows.astype(np.int64) << 40 | spans(uses)), pa.array(known)
        )
        return pc.split_pattern(words.flatten().take(positions), " ")

    def contexts(self, uses: Uses) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        """(offsets, codes, dictionary). Use ``j`` has ``codes[offsets[j]:offsets[j + 1]]``."""
        (offsets, codes), dictionary = self._words_around(uses), self.words.dictionary
        if self._rule.hides_numbers:
            codes, dictionary = _without_numbers(codes, self.words)
        if self._rule.context_model is None:
            return offsets, codes, dictionary
        lists = self.substitutes(uses)
        both = pa.concat_arrays([dictionary, lists.flatten()]).dictionary_encode()
        roles = np.where(pc.equal(lists.flatten(), UNSEEN_MARK), UNSEEN, IN_ITS_PLACE)
        more = both.indices.to_numpy()[len(dictionary) :] * ROLES + roles
        starts = np.column_stack([offsets[:-1], len(codes) + lists.offsets.to_numpy()[:-1]])
        sizes = np.column_stack([np.diff(offsets), np.diff(lists.offsets)])
        codes = np.concatenate([codes, more])[ranges(starts.ravel(), sizes.ravel())]
        return offsets + lists.offsets.to_numpy(), codes, both.dictionary

    def _words_around(self, uses: Uses) -> tuple[np.ndarray, np.ndarray]:
        rule, terms = self._rule, self.words.terms
        if not len(terms):
            return np.zeros(len(uses.rows) + 1, np.int64), self._content
        low, high = self._starts[uses.rows], self._starts[uses.rows + 1]
        if rule.context == "sentence":
            segment = self._segments[np.clip(uses.firsts, low, high - 1)]
            low = np.clip(np.searchsorted(self._segments, segment), low, uses.firsts)
            high = np.clip(np.searchsorted(self._segments, segment, "right"), uses.ends, high)
        before = self.content_before
        reach = {"sentence": SENTENCE_WORDS, "window": rule.window, "none": 0}[rule.context]
        left = np.maximum(before[low], before[uses.firsts] - reach)
        right = np.minimum(before[high], before[uses.ends] + reach)

        # Each part of a context is a run in one pool: the content words, then all words by role.
        pool = [self._content]
        runs = [(left, before[uses.firsts] - left), (before[uses.ends], right - before[uses.ends])]
        beside = []
        if rule.neighbours and "target" in self._table.column_names and not rule.context_model:
            beside.append((IN_ITS_PLACE, uses.firsts, uses.firsts < uses.ends))
        for distance in range(1, rule.neighbours + 1):
            earlier, later = uses.firsts - distance, uses.ends + distance - 1
            beside += [
                (2 * distance, earlier, earlier >= low),
                (2 * distance + 1, later, later < high),
            ]
        if rule.repeats_adjacent:
            again = dict(zip(BESIDE, ADJACENT, strict=False))
            beside += [(again[role], at, there) for role, at, there in beside if role in again]
        for role, tokens, is_there in beside:
            runs.append((sum(map(len, pool)) + np.arange(len(tokens)), is_there))
            pool.append(terms[np.clip(tokens, 0, len(terms) - 1)] * ROLES + role)
        starts, lengths = (np.stack(part, axis=1) for part in zip(*runs, strict=True))
        codes = np.concatenate(pool)[ranges(starts.ravel(), lengths.ravel())]
        return np.concatenate([[0], np.cumsum(lengths.sum(axis=1))]), codes
