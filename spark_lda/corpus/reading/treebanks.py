"""Parse one CoNLL-U file into rows of one sentence each."""

import io
import itertools
from collections.abc import Iterator
from typing import Any

import conllu
import pyarrow as pa
from conllu.exceptions import ParseException

from spark_lda import limits
from spark_lda.corpus.reading.shapes import Problem

SENTENCES_AT_ONCE = 5_000
_TEXTS = ("form", "lemma", "upos", "deprel", "feats")
WORD = pa.struct([*((name, pa.string()) for name in _TEXTS), ("head", pa.int32())])
_AS_WRITTEN: dict[str, Any] = dict.fromkeys(("feats", "deps", "misc"), lambda line, i: line[i])


def parse(name: str, text: str) -> Iterator[pa.Table | Problem]:
    lines = enumerate((line.rstrip("\n") for line in io.StringIO(text, newline=None)), 1)
    blocks = itertools.groupby(lines, key=lambda line: bool(line[1].strip()))
    sentences = (_sentence(name, list(block)) for is_filled, block in blocks if is_filled)
    while chunk := list(itertools.islice(sentences, SENTENCES_AT_ONCE)):
        yield from (item for item in chunk if isinstance(item, Problem))
        good = [item for item in chunk if item and not isinstance(item, Problem)]
        yield pa.table({"words": pa.array(good, pa.list_(WORD))})


def _sentence(name: str, lines: list[tuple[int, str]]) -> list[dict[str, Any]] | Problem:
    words: list[dict[str, Any]] = []
    places = []
    for number, line in lines:
        if line.startswith("#"):
            continue
        try:
            word = _word(line, expected=len(words) + 1)
        except (ParseException, ValueError) as error:
            return Problem(f"{name}, line {number}: {error}. Mend the sentence.")
        if word:
            words.append(word)
            places.append(number)

    rooted = {0}
    for start, place in enumerate(places, 1):
        path, at = set(), start
        while at not in rooted:
            if at in path or not 0 < at <= len(words):
                fault = "go round in a circle" if at in path else f"lead to {at}, which is no word"
                return Problem(f"{name}, line {place}: the heads {fault}. Mend the sentence.")
            path.add(at)
            at = words[at - 1]["head"]
        rooted |= path
    return words


def _word(line: str, expected: int) -> dict[str, Any] | None:
    """None for a multiword token or an empty node, which are no part of the basic tree."""
    if (fields := line.count("\t") + 1) != 10:
        raise ValueError(f"{fields} fields, where CoNLL-U has 10 with tabs between them")
    # The library would also split at two spaces, which a word may hold.
    single_spaced = "\t".join(" ".join(field.split()) or "_" for field in line.split("\t"))
    [token] = conllu.parse_token_and_metadata(single_spaced, field_parsers=_AS_WRITTEN)
    if isinstance(token["id"], tuple):
        return None
    if token["id"] != expected:
        raise ValueError(f"the id is {token['id']}, not {expected}. Is a blank line missing?")
    if token["head"] is None:
        raise ValueError("the word has no head, so the text is not parsed")
    if max(len(token["form"]), len(token["lemma"])) > limits.TERM_CHARACTERS // 4:
        token["upos"] = "X"  # An address or the like. Three such would not fit in a relation.
    return {name: token[name] for name in WORD.names}
