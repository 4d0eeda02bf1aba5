"""One spelling for each word: its case, its characters and its lemma."""

import functools
import unicodedata
from collections.abc import Callable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.text import languages
from spark_lda.corpus.text.rewriting import containing, where
from spark_lda.errors import UsageError
from spark_lda.printable import quoted

# Soft hyphens, marks of direction, joiners that change no spelling, and variation selectors.
INVISIBLE = r"\x{AD}\x{200E}\x{200F}\x{2060}\x{FEFF}\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}"
_WHOLE = {unicodedata.normalize("NFKC", letter): letter for letter in "\u0e33\u0eb3\u0edc\u0edd"}
_BARE_ALEF = dict.fromkeys("\u0623\u0625\u0671", "\u0627")  # without its hamza or wasla
_ARABIC = {"\u06cc": "\u064a", "\u06a9": "\u0643"}
_PERSIAN = {"\u064a": "\u06cc", "\u0649": "\u06cc", "\u0643": "\u06a9"}
YEH_AND_KAF = {"ar": _ARABIC} | dict.fromkeys(("fa", "ur"), _PERSIAN)  # by language
_LEMMA_CODES = {"no": "nb", "hr": "hbs", "sr": "hbs"}  # where simplemma has another


def _normalized(words: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Arrow's own ``utf8_normalize`` leaves accents and Hangul decomposed, up to its release 25."""

    def normalize(some: pa.Array) -> pa.Array:
        return pa.array([unicodedata.normalize(form, word) for word in some.to_pylist()], some.type)

    return where(pc.invert(pc.string_is_ascii(words)), words, normalize)


def tidied(names: pa.Array) -> pa.Array:
    """In NFC, with one plain space between words, none around them, and no zero-width ones."""
    encoded = names.dictionary_encode()
    spelt = pc.replace_substring_regex(encoded.dictionary, r"[\x{AD}\x{200B}\x{2060}\x{FEFF}]", "")
    spelt = pc.utf8_trim(pc.replace_substring_regex(spelt, r"\p{Zs}+", " "), " ")
    return _normalized(spelt, "NFC").take(encoded.indices)


def composed(words: pa.Array) -> pa.Array:
    """In NFC and lower case, which is all that the plain tokenizer does."""
    return pc.utf8_lower(_normalized(words, "NFC"))


def folded(words: pa.Array, language: str | None = None) -> pa.Array:
    """In NFKC, which undoes ligatures; with nothing invisible; and in the language's lower case."""

    def fold(some: pa.Array) -> pa.Array:
        some = pc.replace_substring_regex(some, rf"[{INVISIBLE}\p{{Me}}]", "")
        some = pc.replace_substring_regex(some, r"^[\pM\x{200C}\x{200D}]+", "")
        some = pc.replace_substring_regex(_normalized(some, "NFKC"), "[’ʼ]", "'")
        return pc.replace_substring_regex(some, r"(\pL)Σ$", r"\1ς")

    words = where(pc.invert(pc.string_is_ascii(words)), words, fold)
    return pc.utf8_lower(pc.replace_substring(words, "I", "ı") if language == "tr" else words)


def as_usually_typed(words: pa.Array, language: str | None) -> pa.Array:
    """Folded words, with Thai and Lao letters whole again, and with one spelling in Arabic script.

    That has no vowel marks and no stretching, and the yeh and kaf of the ``language``.
    """
    letters = _WHOLE | _BARE_ALEF | YEH_AND_KAF.get(language or "", {})

    def respell(some: pa.Array) -> pa.Array:
        some = pc.replace_substring_regex(some, r"[\x{640}\x{64B}-\x{652}\x{670}]", "")
        for old, new in letters.items():
            some = pc.replace_substring(some, old, new)
        return some

    return where(containing(words, b"\xd8\xd9\xda\xdb\xe0"), words, respell)


@functools.cache
def lemmatizer(language: str) -> Callable[[str], str]:
    """From a word to its lemma. Raises ValueError for a language that simplemma lacks."""
    import simplemma

    lemmatize = functools.partial(simplemma.lemmatize, lang=_LEMMA_CODES.get(language, language))
    lemmatize("a")
    return lemmatize


@functools.cache
def dictionary(language: str) -> dict[str, str]:
    """The lemma of each inflected word, in lower case. Empty if simplemma lacks the language."""
    from simplemma.strategies import DefaultDictionaryFactory

    try:
        entries = DefaultDictionaryFactory().get_dictionary(_LEMMA_CODES.get(language, language))
    except ValueError:
        return {}
    pairs = ((form.lower(), lemma.lower()) for form, lemma in entries.items() if form != lemma)
    return {form: lemma for form, lemma in pairs if form != lemma and (form + lemma).isalpha()}


def lemmas(words: pa.Array, language: str) -> pa.Array:
    """Each word's lemma in lower case, by a dictionary and with no regard to its context."""
    found = [word and lemmatizer(language)(word) for word in words.to_pylist()]
    return folded(pa.array(found, words.type), language)


def lemma_code(language: str, option: str) -> str:
    code = languages.code_of(language) or language.lower()
    try:
        lemmatizer(code)
    except ValueError:
        raise UsageError(
            f"{option} cannot be {quoted(language)}: there is no dictionary for it. Give the "
            "name or the code of one of simplemma's languages, such as english or de."
        ) from None
    return code
