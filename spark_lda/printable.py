"""Show users' text as text."""

import itertools
import unicodedata
from collections.abc import Mapping
from typing import Any


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, for a terminal or a sheet."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def explained(topic: Mapping[str, Any]) -> list[str]:
    """A topic's top terms, each sense with its context words: ``bank#1 (loan, credit)``."""
    contexts = topic.get("top_contexts") or itertools.repeat(())
    return [
        f"{term} ({', '.join(words)})" if words else term
        for term, words in zip(topic["top_terms"], contexts, strict=False)
    ]
