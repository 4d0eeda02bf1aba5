"""Show users' text as text."""

import unicodedata


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, for a terminal or a sheet."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)
