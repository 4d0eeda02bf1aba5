"""Text to terms, the same for training and for inference. Needs neither Spark nor Numba."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.arrays import ranges
from spark_lda.corpus.text import (
    cleaning,
    debris,
    languages,
    mixed_languages,
    passages,
    scripts,
    sequences,
    spelling,
    splitting,
)
from spark_lda.corpus.text.mixed_languages import STOPPED
from spark_lda.corpus.text.rewriting import where
from spark_lda.corpus.text.stream import Stream, of_tokens

EDITION = 2  # of the rules, for a new model
# One character is a word in Chinese or Korean, but only an initial or an ending in these scripts.
_ONE_LETTER = {
    1: r"^[\p{Latin}\p{Greek}\p{Cyrillic}]$",
    2: r"^[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}\p{Hiragana}\p{Katakana}\p{Thai}ー]$",
}

# What each word of a dictionary is: content, no word at all, or left out for one of _WORD_REASONS.
CONTENT, NO_WORD, STOP_WORD = range(3)
_WORD_REASONS = ("stop_words", "numbers", "single_letters", "overlong_words")
DROP_REASONS = (*_WORD_REASONS, "stop_phrases", "boilerplate", *cleaning.REASONS)


class Words(NamedTuple):
    """Token ``i`` is ``dictionary[terms[i]]``, in text number ``texts[i]``, in reading order."""

    texts: np.ndarray
    terms: np.ndarray
    dictionary: pa.Array
    # The tokens left out for each of DROP_REASONS; words cut by the end of a line, as ``broken``;
    # and the texts in each language, as "language:" and its code.
    tallies: Counter[str]
    languages: np.ndarray | None = None  # as in ``Stream``


class Located(NamedTuple):
    """Every word, stop words too, with its place: in code points, or in an array of tokens.

    With several languages the dictionary may have a word twice: as content, and as a stop word.
    """

    texts: np.ndarray
    terms: np.ndarray
    dictionary: pa.Array
    is_content: np.ndarray  # by dictionary entry: whether ``split`` would keep it
    positions: np.ndarray
    lengths: np.ndarray


@dataclass(frozen=True)
class Tokenizer:
    """A model's rules for running text. The defaults here are what a format-1 manifest means.

    Given tokens are subject only to ``extra_stop_words``, ``lemmatize`` and ``phrases``. An entry
    of those lists has a space between its words.
    """

    stop_words: tuple[str, ...] = ()
    keep_numbers: bool = False
    kind: str = "plain"  # as the setting ``tokenizer``, or else "pattern"
    pattern: str = ""
    language: str | None = None  # a code, for case and apostrophes
    cleans: bool = False
    joins_hyphens: bool = False
    extra_stop_words: tuple[str, ...] = ()  # as the user wrote them
    lemmatize: str | None = None  # a language's code
    phrases: tuple[str, ...] = ()  # strongest first
    edition: int = 1  # From 2 on, it mends debris, keeps C++ whole, and splits Chinese.
    languages: tuple[str, ...] = ()  # those found in the corpus, commonest first
    stop_lists: tuple[str, ...] = ()  # see ``for_languages``; spaces part the words
    drops_placeholders: bool = False
    boilerplate: tuple[str, ...] = ()  # the keys of sentences and tags; see ``passages``
    boilerplate_runs: str = ""  # the hashes of runs, in base64

    def with_stop_list(self, entries: Iterable[str]) -> "Tokenizer":
        return replace(self, stop_words=self._as_split(entries))

    def for_languages(self, codes: tuple[str, ...]) -> "Tokenizer":
        """With the function words of these languages, and of English, which any text may quote."""
        own = replace(self, languages=codes, language=self.lemmatize or codes[0])
        lists = tuple(map(own.stop_list_of, dict.fromkeys((*codes, "en"))))
        everywhere = tuple(lists[0].split()) if len(codes) == 1 else ()
        return replace(own, stop_words=everywhere, stop_lists=lists if len(lists) > 1 else ())

    def stop_list_of(self, code: str) -> str:
        """A language's function words as this tokeniser spells them, with spaces between them."""
        entries = (words for words in self._words_of(languages.stop_list(code)) if len(words) == 1)
        return " ".join(sorted({word for [word] in entries}))

    @classmethod
    def read(cls, facts: dict[str, Any]) -> "Tokenizer":
        """From a manifest."""
        values: dict[str, Any] = {n: tuple(v) if type(v) is list else v for n, v in facts.items()}
        return cls(**values)

    @classmethod
    def of_model(cls, facts: dict[str, Any]) -> "Tokenizer":
        """From a manifest's ``model``. Terms that were too common for it count as stop words."""
        tokenizer, common = cls.read(facts.get("tokenizer", {})), facts.get("common_terms", [])
        return replace(tokenizer, stop_words=(*tokenizer.stop_words, *common))

    def for_vocabulary(self, terms: pa.Array) -> "Tokenizer":
        """One that spells the words of running text as a model's ``terms``, commonest first, do.

        Given tokens keep their capitals, so a model of them may know Paris and not paris.
        """
        folded = self.folded(terms)
        is_other = pc.and_not(pc.not_equal(folded, terms), pc.is_in(folded, terms))
        if not is_other.true_count:
            return self
        rules = {rule.name: getattr(self, rule.name) for rule in fields(Tokenizer)}
        return _Respelling(**rules, written=folded.filter(is_other), known=terms.filter(is_other))

    def digest(self) -> str:
        """Changes when a list of words does, though its file keeps its name."""
        is_plain = self == Tokenizer(self.stop_words, self.keep_numbers)
        rules = astuple(self)[: None if self.edition > 1 else 10]  # Edition 1 has no more.
        described = repr(self.stop_words if is_plain else rules)
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    def spelt(self, words: pa.Array) -> pa.Array:
        """Whole words in the spelling that running text gets."""
        words = self.folded(words)
        return spelling.lemmas(words, self.lemmatize) if self.lemmatize else words

    def bare(self, texts: pa.Array, tallies: Counter[str] | None = None) -> pa.Array:
        """With spaces for their markup, and for the sentences and tags that are boilerplate."""
        tallies = Counter() if tallies is None else tallies
        texts = cleaning.without_markup(texts, tallies) if self.cleans else texts
        texts = cleaning.without_placeholders(texts, tallies) if self.drops_placeholders else texts
        texts, words = passages.without(texts, self.boilerplate)
        tallies["boilerplate"] += words
        return texts

    def split(self, texts: pa.Array, language: pa.Array | None = None) -> Words:
        """The content words of running texts, or of lists of tokens.

        ``language`` is the user's column of that name.
        """
        stream = self.stream(texts, False, bool(self.phrases), language)
        kinds, tallies = self.kinds(stream), stream.tallies
        uses = np.bincount(stream.terms, minlength=len(kinds))
        for kind, reason in enumerate(_WORD_REASONS, STOP_WORD):
            tallies[reason] += int(uses[kinds == kind].sum())
        if not stream.is_given:
            tallies["broken"] = 0 if self.joins_hyphens else cleaning.broken_words(texts)
        kept = np.flatnonzero((kinds == CONTENT).take(stream.terms))  # Quicker than a mask.
        tokens = (stream.texts.take(kept), stream.terms.take(kept))
        return Words(*tokens, stream.dictionary, tallies, stream.languages)

    def locate(self, table: pa.Table) -> Located:
        """The words of a table's ``tokens``, or else of its ``text``."""
        stream = self.stream(words_column(table), with_starts=True, language=language_column(table))
        kinds = self.kinds(stream)
        kept = (kinds != NO_WORD)[stream.terms]
        spelt = pc.utf8_ltrim(stream.dictionary, STOPPED) if self.stop_lists else stream.dictionary
        words = (stream.texts[kept], stream.terms[kept], spelt, kinds == CONTENT)
        return Located(*words, stream.starts[kept], stream.lengths[kept])

    def stream(
        self,
        texts: pa.Array,
        with_starts: bool,
        with_breaks: bool = True,
        language: pa.Array | None = None,
    ) -> Stream:
        """With boilerplate and stop phrases blanked, words as their lemmas, and phrases joined.

        Only starts and phrases need the breaks, which are up to half of all the pieces.
        """
        if pa.types.is_list(texts.type):
            stream = of_tokens(texts, with_starts)
        else:
            tallies: Counter[str] = Counter()
            texts = self.bare(texts, tallies)
            stream = self._scanned(texts, with_starts, with_breaks)
            stream.tallies.update(tallies)
            self._blank_runs(stream)
        self._blank_stop_phrases(stream)
        if self.stop_lists and not stream.is_given:
            lists = (self.languages, self.stop_lists)
            mixed_languages.mark(stream, self._word_tokens(stream), *lists, texts, language)
        elif self.languages and not stream.is_given:
            stream.tallies[f"language:{self.languages[0]}"] += len(texts)
        if self.lemmatize:
            is_content = pa.array(self.kinds(stream) == CONTENT)
            lemmas = partial(spelling.lemmas, language=self.lemmatize)
            stream.respell(where(is_content, stream.dictionary, lemmas))
        if self.phrases:
            self._join_phrases(stream)
        return stream

    def kinds(self, stream: Stream) -> np.ndarray:
        """CONTENT, NO_WORD, or STOP_WORD plus a place in _WORD_REASONS, for each distinct word."""
        words = stream.dictionary
        if stream.is_given:
            has_breaks = bool(self.extra_stop_words or self.phrases or self.lemmatize)
            tests = [pc.and_(pc.equal(words, ""), has_breaks), self.is_extra_stop_word(words)]
        else:
            is_stop = pc.is_in(words, pa.array(self._stops, words.type))
            if self.stop_lists:
                is_stop = pc.or_(is_stop, pc.starts_with(words, STOPPED))
            has_english = "don't" in self.stop_words or "en" in self.languages
            has_letter = pc.match_substring_regex(words, r"\pL")
            is_number = pc.and_not(pc.match_substring_regex(words, r"\pN"), has_letter)
            is_own = self.kind in ("whitespace", "pattern")  # The user has said what a word is.
            tests = [
                pc.equal(words, "")
                if self.kind == "pattern"
                else pc.invert(pc.or_(has_letter, is_number)),
                pc.or_(is_stop, pc.and_(pc.ends_with(words, "n't"), has_english)),
                pc.and_(is_number, not self.keep_numbers),
                pc.and_(pc.match_substring_regex(words, _ONE_LETTER[self.edition]), not is_own),
                pc.greater(pc.utf8_length(words), limits.TERM_CHARACTERS),
            ]
        masks = [test.to_numpy(zero_copy_only=False) for test in tests]
        return np.select(masks, range(NO_WORD, NO_WORD + len(tests))).astype(np.int8)

    def is_extra_stop_word(self, terms: pa.Array) -> pa.Array:
        """For given tokens and terms, which are compared in any case."""
        terms = spelling.folded(terms, self.language) if self.extra_stop_words else terms
        return pc.is_in(terms, pa.array(self._given_stops, terms.type))

    @cached_property
    def _stops(self) -> tuple[str, ...]:
        return self.stop_words + self._as_split(self.extra_stop_words)

    @cached_property
    def _given_stops(self) -> list[str]:
        entries = pa.array(
            [" ".join(entry.split()) for entry in self.extra_stop_words], pa.string()
        )
        return list(spelling.folded(entries, self.language).to_pylist())

    def _as_split(self, entries: Iterable[str]) -> tuple[str, ...]:
        """The plain tokenizer knows no phrases, so to it "didn't" is the entries "didn" and "t"."""
        found = self._words_of(list(entries))
        if self.kind == "plain":
            return tuple(sorted({word for words in found for word in words}))
        return tuple(sorted({" ".join(words) for words in found if words}))

    def _words_of(self, texts: list[str]) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in texts]
        if texts:
            entries = pa.array(texts, pa.string())
            entries = cleaning.without_markup(entries, Counter()) if self.cleans else entries
            stream = self._scanned(entries, with_starts=False)
            words = stream.dictionary.take(stream.terms).to_pylist()
            for entry, word in zip(stream.texts.tolist(), words, strict=True):
                found[entry] += [word] * bool(word)
        return found

    def as_terms(self, entries: list[str]) -> list[str]:
        """Each entry as the terms that running text would give, with spaces between them."""
        words = self._words_of(entries)
        spelt = [" ".join(self.spelt(pa.array(parts, pa.string())).to_pylist()) for parts in words]
        return [phrase.replace(" ", "_") if phrase in self.phrases else phrase for phrase in spelt]

    def folded(self, words: pa.Array) -> pa.Array:
        """In lower case and normal form."""
        if self.kind == "plain":
            return spelling.composed(words)
        if self.edition == 1:
            return spelling.folded(words, self.language)
        words = spelling.folded(scripts.with_signs(words), self.language)
        # The first language in Arabic script decides how its letters are written.
        arabic = (own for own in self.languages if own in spelling.YEH_AND_KAF)
        return spelling.as_usually_typed(words, next(arabic, self.language))

    def _scanned(self, texts: pa.Array, with_starts: bool, with_breaks: bool = True) -> Stream:
        tallies: Counter[str] = Counter()
        segments = self.kind == "words" and self.edition > 1

        def rewrite(chunks: pa.Array, uses: np.ndarray) -> pa.Array:
            if self.cleans:
                chunks = debris.mended(chunks) if self.edition > 1 else chunks
                chunks = cleaning.cleaned_chunks(chunks, uses, tallies)
            if self.kind == "plain":
                return splitting.spaced(chunks, splitting.IN_PLAIN_WORDS)
            if segments:
                chunks = splitting.with_apostrophes(scripts.with_signs_kept(chunks), self.language)
                chunks = splitting.spaced(chunks, splitting.IN_WORDS + scripts.KEPT_SIGNS)
                return scripts.segmented(chunks)
            if self.kind == "words":
                chunks = splitting.with_apostrophes(chunks, self.language)
                return splitting.spaced(chunks, splitting.IN_WORDS)
            return splitting.spaced_at_white(chunks)

        texts = cleaning.with_lines_joined(texts) if self.joins_hyphens else texts
        if self.kind == "pattern":
            pieces = splitting.by_pattern(texts, rewrite, self.pattern)
        else:
            quick = splitting.except_plain(rewrite) if segments else rewrite
            pieces = splitting.at_spaces(texts, quick, with_starts, with_breaks, segments)
        written = pieces.written.dictionary_encode()
        words = self.folded(written.dictionary).dictionary_encode()
        terms = words.indices.take(written.indices).take(pieces.places).to_numpy()
        return Stream(pieces.texts, terms, words.dictionary, pieces.starts, pieces.lengths, tallies)

    def _word_tokens(self, stream: Stream) -> np.ndarray:
        """The places of the tokens that are no breaks."""
        return np.flatnonzero((self.kinds(stream) != NO_WORD).take(stream.terms))

    def _blank_runs(self, stream: Stream) -> None:
        if not self.boilerplate_runs:
            return
        tokens, terms, owners = stream.without_breaks()
        known = np.frombuffer(base64.b64decode(self.boilerplate_runs), "<u8")
        firsts = passages.known_runs(passages.runs(terms, stream.dictionary), owners, known)
        stream.blank(tokens, firsts, np.full(len(firsts), passages.RUN), "boilerplate")

    def _blank_stop_phrases(self, stream: Stream) -> None:
        """Punctuation inside a stop phrase is passed over."""
        stops = self._given_stops if stream.is_given else self._stops
        if not (phrases := [entry for entry in stops if " " in entry]):
            return
        tokens = self._word_tokens(stream)
        words = spelling.folded(stream.dictionary, self.language) if stream.is_given else None
        encoded = (stream.dictionary if words is None else words).dictionary_encode()
        terms = encoded.indices.to_numpy()[stream.terms[tokens]]
        found = sequences.find(phrases, stream.texts[tokens], terms, encoded.dictionary)
        stream.blank(tokens, found.firsts, found.sizes, "stop_phrases")

    def _join_phrases(self, stream: Stream) -> None:
        found = sequences.find(self.phrases, stream.texts, stream.terms, stream.dictionary).apart()
        if len(stream.starts):
            lasts, stream.lengths = found.firsts + found.sizes - 1, stream.lengths.copy()
            ends = stream.starts[lasts] + stream.lengths[lasts]
            stream.lengths[found.firsts] = ends - stream.starts[found.firsts]
        used, numbers = np.unique(found.phrases, return_inverse=True)
        spelt = (self.phrases[number].replace(" ", "_").replace(STOPPED, "") for number in used)
        names = pa.array(spelt, pa.string())
        stream.overwrite(ranges(found.firsts, found.sizes), pa.array([""]))
        stream.overwrite(found.firsts, names, numbers)


@dataclass(frozen=True, kw_only=True)
class _Respelling(Tokenizer):
    """A word of running text that is ``written[i]`` becomes ``known[i]``."""

    written: pa.Array = field(compare=False)
    known: pa.Array = field(compare=False)

    def split(self, texts: pa.Array, language: pa.Array | None = None) -> Words:
        words = super().split(texts, language)
        is_given = pa.types.is_list(texts.type)
        return words if is_given else words._replace(dictionary=self._known(words.dictionary))

    def locate(self, table: pa.Table) -> Located:
        words = super().locate(table)
        is_given = "tokens" in table.column_names
        return words if is_given else words._replace(dictionary=self._known(words.dictionary))

    def _known(self, words: pa.Array) -> pa.Array:
        return pc.coalesce(self.known.take(pc.index_in(words, self.written)), words)


def words_column(table: pa.Table) -> pa.Array:
    """A table's ``tokens``, or else its ``text``."""
    return table["tokens" if "tokens" in table.column_names else "text"].combine_chunks()


def language_column(table: pa.Table) -> pa.Array | None:
    return table["language"].combine_chunks() if "language" in table.column_names else None
