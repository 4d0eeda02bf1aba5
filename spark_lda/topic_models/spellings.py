"""How a model's leading terms are usually written, and the phrases that they are usually in.

Names are made of these, so that a topic is "Wi-Fi, space shuttle" and not "wi, fi, shuttle".
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.masking import masked_name
from spark_lda.storage.saved import Saved

TABLE = "spellings"
_SCHEMA = pa.schema({"terms": pa.list_(pa.string()), "spelling": pa.string(), "count": pa.int64()})
_LONGEST, _FEWEST_DOCUMENTS = 3, 3  # of a phrase
_SOMETIMES, _OFTEN, _USUAL, _NEARLY_ALWAYS = 1 / 16, 1 / 4, 1 / 3, 2 / 3  # of a term's uses
_LOOKED_AT = 32  # uses of each term and phrase
_STARTS_A_SENTENCE = re.compile(r"(^|[.!?:\n])\W*$")
_ENDS_A_CLAUSE = re.compile(r"\s*($|[.,;:!?)])")
_PARTED = re.compile(r"[,;:!?()\[\]\"|]")


class Phrase(NamedTuple):
    terms: tuple[str, ...]
    spelling: str
    uses: int


def table(
    sample: pa.Table, tokenizer: Tokenizer, leading: Collection[str], terms: pa.Array
) -> pa.Table:
    """From some texts: each ``leading`` term, and its phrases of the model's ``terms``."""
    return pa.table(
        list(zip(*_found(sample, tokenizer, leading, terms), strict=True)) or [()] * 3,
        schema=_SCHEMA,
    )


def _found(
    sample: pa.Table, tokenizer: Tokenizer, leading: Collection[str], terms: pa.Array
) -> Iterator[Phrase]:
    if not len(sample):
        return
    words, texts = tokenizer.locate(sample), sample["text"].to_pylist()
    is_known = words.is_content & np.asarray(pc.is_in(words.dictionary, terms))
    is_leading = is_known & np.asarray(pc.is_in(words.dictionary, pa.array(leading, pa.string())))
    uses, ends = np.bincount(words.terms, minlength=len(is_known)), words.positions + words.lengths
    # Whether a token is a term, and the next one follows after a space or a hyphen at most.
    goes_on = is_known[words.terms[:-1]] & is_known[words.terms[1:]] & (np.diff(words.terms) != 0)
    goes_on &= (np.diff(words.texts) == 0) & (words.positions[1:] - ends[:-1] <= 1)
    firsts, keys = np.arange(len(words.terms)), words.terms.astype(np.int64)
    for size in range(1, _LONGEST + 1):
        if size > 1:
            kept = np.append(goes_on, False)[firsts + size - 2]
            firsts, keys = (
                firsts[kept],
                keys[kept] * len(uses) + words.terms[firsts[kept] + size - 1],
            )
        order = np.argsort(keys, kind="stable")
        _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        runs = words.terms[firsts[order[starts]][:, None] + np.arange(size)]
        is_wanted = (is_leading[runs] & (counts[:, None] >= _USUAL * uses[runs])).any(axis=1)
        is_wanted &= counts >= (_FEWEST_DOCUMENTS if size > 1 else 1)
        for run, start, count in zip(
            runs[is_wanted], starts[is_wanted], counts[is_wanted], strict=True
        ):
            places = firsts[order[start : start + count : -(-count // _LOOKED_AT)]]
            spans = np.column_stack(
                [words.texts[places], words.positions[places], ends[places + size - 1]]
            )
            own = tuple(words.dictionary.take(run).to_pylist())
            is_spread = size == 1 or len(set(spans[:, 0])) >= _FEWEST_DOCUMENTS
            is_bound = count >= _NEARLY_ALWAYS * uses[run].max()
            spelt = _usual(own, texts, spans.tolist()) if is_spread else None
            if spelt and (is_bound or " " not in spelt or _ends_clauses(texts, spans.tolist())):
                yield Phrase(own, spelt, int(count))


def _usual(terms: tuple[str, ...], texts: Sequence[str], spans: list[list[int]]) -> str | None:
    """It has capitals only if most of its uses within a sentence do. None if it is no phrase."""
    plain, forms, inside = " ".join(terms).replace("_", " "), Counter[str](), Counter[str]()
    for number, start, end in spans:
        form = " ".join(texts[number][start:end].split())
        if len(terms) > 1 or form.lower() == plain:  # Otherwise it is a form of that lemma.
            forms[form.lower()] += 1
            is_first = _STARTS_A_SENTENCE.search(texts[number][max(0, start - 4) : start])
            inside[form] += not (is_first and form == form.capitalize())
    lower = forms.most_common(1)[0][0] if forms else plain
    if len(terms) > 1 and (_PARTED.search(lower) or masked_name(lower) != lower):
        return None
    alike = Counter({form: count for form, count in inside.items() if form.lower() == lower})
    if alike[lower] >= (1 - _NEARLY_ALWAYS) * alike.total():
        return lower
    return alike.most_common(1)[0][0]


def _ends_clauses(texts: Sequence[str], spans: list[list[int]]) -> bool:
    """A noun phrase sometimes does, and "children love" hardly ever."""
    lasts = sum(bool(_ENDS_A_CLAUSE.match(texts[number], end)) for number, _, end in spans)
    return lasts >= _SOMETIMES * len(spans)


class Spellings:
    def __init__(self, rows: pa.Table) -> None:
        self._words: dict[str, Phrase] = {}
        self._phrases: dict[str, list[Phrase]] = defaultdict(list)
        for terms, spelling, uses in zip(*rows.to_pydict().values(), strict=True):
            phrase = Phrase(tuple(terms), spelling, uses)
            if len(terms) == 1:
                self._words[terms[0]] = phrase
            for term in terms if len(terms) > 1 else ():
                self._phrases[term].append(phrase)

    @classmethod
    def read(cls, saved: Saved) -> "Spellings":
        """An older model has none, and its names are its terms."""
        return cls(saved.table(TABLE) if saved.has(TABLE) else _SCHEMA.empty_table())

    def of(self, terms: Sequence[str]) -> list[str]:
        """A topic's terms as they are written. A phrase stands where its first term did."""
        chosen: list[Phrase] = []
        for term in terms:
            if any(term in earlier.terms for earlier in chosen):
                continue
            phrase = self._phrase_of(term, terms)
            held = [n for n, own in enumerate(chosen) if set(own.terms) < set(phrase.terms)]
            if any(
                phrase.uses < _OFTEN * chosen[n].uses for n in held
            ):  # It would narrow the name.
                chosen.append(self._words[term])
            elif held:
                chosen = [
                    phrase if n == held[0] else own
                    for n, own in enumerate(chosen)
                    if n not in held[1:]
                ]
            else:
                chosen.append(phrase)
        return [phrase.spelling for phrase in chosen]

    def _phrase_of(self, term: str, others: Collection[str]) -> Phrase:
        """The longest that the term is usually in. One with a stranger to the topic needs more."""
        if (word := self._words.get(term)) is None:
            return Phrase((term,), term, 0)
        usual = (
            phrase
            for phrase in self._phrases.get(term, ())
            if phrase.uses
            >= word.uses * (_USUAL if set(phrase.terms) <= set(others) else _NEARLY_ALWAYS)
        )
        return max(usual, key=lambda own: (own.uses * len(own.terms), own.terms), default=word)
