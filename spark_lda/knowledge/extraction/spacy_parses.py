"""Parse running text with spaCy, and bring its English labels to Universal Dependencies."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from spark_lda.errors import UsageError
from spark_lda.knowledge.extraction.labels import to_universal
from spark_lda.knowledge.extraction.trees import Word, link

CHUNK_CHARACTERS = 20_000  # The parser's memory grows with the text that it is given at once.


@functools.cache
def load(name: str) -> Any:
    """The spaCy pipeline of this name or path, loaded once in a process. It must have a parser."""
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
    """The sentences of ``texts`` as trees, parsed by the spaCy model ``name``."""
    parser = load(name)
    for text in texts:
        # Each text is a batch of its own, so that its parse cannot depend on its neighbours.
        for document in parser.pipe(_chunks(text), batch_size=32):
            for sentence in document.sents:
                words = list(map(_word, sentence))
                heads = [0 if t.head == t else t.head.i - sentence.start + 1 for t in sentence]
                link(words, heads)
                yield to_universal(words) if parser.lang == "en" else words


def _word(token: Any) -> Word:
    lemma = (token.lemma_ or token.text).lower()
    return Word(token.text, lemma, token.pos_, token.dep_, str(token.morph), token.ent_type_)


def warnings(name: str) -> list[str]:
    """What the user should know of this model's parses."""
    if load(name)("Some words").has_annotation("LEMMA"):
        return []
    return [
        f"The spaCy model {name!r} gives no lemmas, so the words' forms stand in for them: "
        '"goat" and "goats" count apart. Name a model that has a lemmatizer.'
    ]


def _chunks(text: str) -> Iterator[str]:
    """The paragraphs of a text. A long one is cut, at the end of a sentence where there is one."""
    for paragraph in text.replace("\r\n", "\n").split("\n\n"):
        start = 0
        while start < len(paragraph):
            end = start + CHUNK_CHARACTERS
            if end < len(paragraph):
                end = (
                    max(paragraph.rfind(". ", start, end), paragraph.rfind("\n", start, end)) + 1
                    or end
                )
            yield " ".join(paragraph[start:end].split())
            start = end
