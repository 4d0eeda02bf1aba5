"""The sentence around a use."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from spark_lda.masking import masked

REACH_CHARACTERS, REACH_TOKENS = 200, 20  # either side, at most
_SHORTENED = (
    "[A-Z]",
    "[A-Z][a-z]",
    r"[a-z]\.[a-z]",
    "(?:vs|cf|ca|al|pp)",
    "(?:Mrs|Rev|Gen)",
    "Prof",
    "approx",
)
_END = re.compile(
    "".join(rf"(?<!\b{word})" for word in _SHORTENED)
    + r"[.!?][\"”’')]*\s+(?![a-z])|[。！？।]|\n\s*\n"
)
_CLOSED = re.compile(r"[.!?。！？।][\"”’')」]*$")
_ALIKE = 0.7  # of their words, for two lines to say the same


def around(row: dict[str, Any], position: int, length: int) -> tuple[str, str, str]:
    """What stands before a use, the use, and what follows. An ellipsis shows a cut."""
    if tokens := row.get("tokens"):
        end = position + (length or 1)
        first, last = max(0, position - REACH_TOKENS), end + REACH_TOKENS
        edges = (max(0, first - REACH_TOKENS), first, position, end, last, last + REACH_TOKENS)
        parts = ["".join(f"{token} " for token in tokens[a:b]) for a, b in pairwise(edges)]
        before, use, after = _masked(parts)
        return before, use[:-1], f" {after}"[:-1]
    text = row["text"]
    # Checkpoints from format 1 have no lengths.
    end = position + (length or len(re.split(r"\W", text[position : position + 100])[0]))
    first, last = max(0, position - REACH_CHARACTERS), end + REACH_CHARACTERS
    edges = (max(0, first - REACH_CHARACTERS), first, position, end, last, last + REACH_CHARACTERS)
    before, use, after = _masked([text[a:b] for a, b in pairwise(edges)])
    if starts := [found.end() for found in _END.finditer(before + use[:1])]:
        before = before[starts[-1] :]
    elif position > REACH_CHARACTERS:
        before = "…" + before[before.find(" ") + 1 :]
    if found := _END.search(after):
        after = after[: found.end()]
    elif end + REACH_CHARACTERS < len(text):
        after = (after.rpartition(" ")[0] or after) + "…"
    before, use, after = (re.sub(r"\s+", " ", part) for part in (before, use, after))
    return before.lstrip(), use, after.rstrip()


def _masked(parts: list[str]) -> list[str]:
    """All but the first and last parts. Those show whether a number goes on past a cut."""
    text = masked("".join(parts))
    return [text[a:b] for a, b in pairwise(accumulate(map(len, parts[:-1])))]


def is_whole(quote: str) -> bool:
    """Whether it is a sentence of a length that makes a good example, and no title or fragment."""
    is_closed = bool(_CLOSED.search(quote)) and quote.count("(") == quote.count(")")
    return is_closed and quote[0] != "…" and not quote[0].islower() and 30 <= len(quote) <= 250


def best_first(lines: Sequence[str], top_words: Sequence[str], count: int) -> list[int]:
    """An order for a sense's ``lines``, which come most typical first. Repeats are left out.

    Whole sentences come first. The first ``count`` differ from each other, and between them show
    the sense's leading words.
    """
    words = [set(re.findall(r"[^\W\d]+", line.lower())) for line in lines]
    spelt = [re.sub(r"[\W\d]", "", line).lower() for line in lines]
    left = [n for n, own in enumerate(spelt) if own not in spelt[:n]]
    left.sort(key=lambda n: not is_whole(lines[n]))
    worth, chosen = {word: 1 / rank for rank, word in enumerate(top_words, 1)}, list[int]()

    def merit(n: int) -> tuple[bool, bool, float]:
        own = words[n]
        is_new = all(len(own & words[k]) <= _ALIKE * len(own | words[k]) for k in chosen)
        return is_new, is_whole(lines[n]), sum(worth[word] for word in worth if word in own)

    while left and len(chosen) < count:
        left.remove(best := max(left, key=merit))
        chosen.append(best)
        worth = {word: value / (1 + (word in words[best])) for word, value in worth.items()}
    return chosen + left
