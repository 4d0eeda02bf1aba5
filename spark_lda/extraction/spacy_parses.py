"""Parse running text with spaCy, and bring its English labels to Universal Dependencies."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from spark_lda.errors import UsageError
from spark_lda.extraction.trees import Word, link

PIECE_CHARACTERS = 20_000  # The parser's memory grows with the text that it is given at once.

_RENAMED = {
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "dobj": "obj",
    "dative": "iobj",
    "prt": "compound:prt",
    "neg": "advmod",
    "poss": "nmod:poss",
    "relcl": "acl:relcl",
    "preconj": "cc:preconj",
    "oprd": "xcomp",
    "acomp": "xcomp",
    "attr": "xcomp",
    "npadvmod": "obl:unmarked",
}


@functools.cache
def load(name: str) -> Any:
    try:
        import spacy
    except ImportError:
        raise UsageError(
            "Parsing text needs spaCy: install this package with its extra, [spacy], on the "
            "driver and the workers."
        ) from None
    try:
        parser = spacy.load(name)
    except OSError:
        raise UsageError(
            f"spaCy has no model {name!r}. Install it on the driver and the workers, as with "
            f"python -m spacy download {name}"
        ) from None
    if not parser.has_pipe("parser"):
        raise UsageError(f"The spaCy model {name!r} has no dependency parser. Name one that has.")
    return parser


def parse(name: str, texts: Iterable[str]) -> Iterator[Sequence[Word]]:
    parser = load(name)
    for text in texts:
        # Each text is a batch of its own, so that its parse cannot depend on its neighbours.
        for document in parser.pipe(_pieces(text), batch_size=32):
            for sentence in document.sents:
                words = [
                    Word(t.text, t.lemma_.lower(), t.pos_, t.dep_, str(t.morph), t.ent_type_)
                    for t in sentence
                ]
                heads = [0 if t.head == t else t.head.i - sentence.start + 1 for t in sentence]
                link(words, heads)
                yield to_universal(words) if parser.lang == "en" else words


def _pieces(text: str) -> Iterator[str]:
    for paragraph in text.replace("\r\n", "\n").split("\n\n"):
        start = 0
        while start < len(paragraph):
            end = start + PIECE_CHARACTERS
            if end < len(paragraph):
                end = (
                    max(paragraph.rfind(". ", start, end), paragraph.rfind("\n", start, end)) + 1
                    or end
                )
            yield " ".join(paragraph[start:end].split())
            start = end


def to_universal(words: Sequence[Word]) -> Sequence[Word]:
    """spaCy's English models put prepositions and "be" above their complements; UD, below."""
    for word in words:
        if word.is_a("prep", "agent", "dative", "conj") and word.below("pobj", "pcomp"):
            [noun, *_] = word.below("pobj", "pcomp")
            on_noun = word.head is not None and word.head.tag in ("NOUN", "PROPN", "PRON")
            relation = {"agent": "obl:agent", "conj": "conj"}.get(word.relation)
            if noun.is_a("pcomp"):
                _promote(noun, word, "advcl", "mark")
            else:
                _promote(noun, word, relation or ("nmod" if on_noun else "obl"), "case")
    for word in words:
        if word.lemma == "be" and not word.below("expl"):
            for complement in (word.below("acomp", "attr") or word.below("obl"))[:1]:
                _promote(complement, word, word.relation, "cop")
    for word in words:
        word.relation = _RENAMED.get(word.relation, word.relation)
        if word.is_a("cc") and word.relation != "cc:preconj" and word.head:
            for conjunct in word.head.below("conj")[:1]:
                _attach(word, conjunct)
    return words


def _attach(word: Word, head: Word | None) -> None:
    if word.head:
        word.head.children.remove(word)
    word.head = head
    if head:
        head.children.append(word)


def _promote(child: Word, parent: Word, relation: str, demoted: str) -> None:
    """``child`` takes its parent's place and its other children, and the parent goes below it."""
    _attach(child, parent.head)
    for other in [*parent.children, parent]:
        _attach(other, child)
    child.relation, parent.relation = relation, demoted
