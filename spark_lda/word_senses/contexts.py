"""Find the uses of target words in a table of input, and the context of each.

A token of a context is a word in a *role*, held as one *code*: the word's number in a dictionary
times ROLES, plus the role.
"""

import re
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import ranges
from spark_lda.corpus.text.tokenizer import Located, Tokenizer
from spark_lda.settings.senses import InductionSettings

# The roles: 0 for a content word nearby, 1 for the use's own spelling, and 2d and 2d + 1 for any
# word d places before and after the use (Lau et al. 2012).
ROLES = 8
NEARBY, SPELLING = 0, 1
SENTENCE_WORDS = 50  # either side; a table or a list can make a sentence of any length
_SENTENCE_END = re.compile(r"[.!?](?!\w)|[。！？।]|\n\s*\n")


@dataclass(frozen=True)
class ContextRule:
    """How text is split into words, and which of them make up the context of a use."""

    tokenizer: Tokenizer
    context: str  # "window" or "sentence"
    window: int
    neighbours: int

    @classmethod
    def of(cls, tokenizer: Tokenizer, settings: InductionSettings) -> "ContextRule":
        """The rule that a job's settings ask for."""
        return cls(tokenizer, settings.context, settings.window, settings.neighbours)

    def facts(self) -> dict[str, Any]:
        """The rule as entries for the manifest's ``model``."""
        return asdict(self)

    @classmethod
    def read(cls, manifest: dict[str, Any]) -> "ContextRule":
        """The rule that a saved model was trained with."""
        facts = manifest["model"]
        tokenizer = Tokenizer.read(facts["tokenizer"])
        return cls(tokenizer, facts["context"], facts["window"], facts["neighbours"])


class Uses(NamedTuple):
    """Occurrences of targets, as parallel arrays.

    Use ``j`` is in row ``rows[j]`` of the table, and covers the tokens ``firsts[j]:ends[j]``,
    counted through the whole table.
    """

    rows: np.ndarray
    positions: np.ndarray
    targets: np.ndarray  # numbers in the list of targets
    firsts: np.ndarray
    ends: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> "Uses":
        """The uses that an index, a mask or a slice chooses."""
        return Uses(*(values[chosen] for values in self))


class TokenizedTexts:
    """A table of documents or of instances, split into words."""

    def __init__(self, table: pa.Table, rule: ContextRule) -> None:
        self._table, self._rule = table, rule
        self.words: Located = rule.tokenizer.locate(table)
        self.is_content = self.words.is_content[self.words.terms]
        self.content_before = np.concatenate([[0], np.cumsum(self.is_content)])
        self._content = self.words.terms[self.is_content].astype(np.int32) * ROLES
        self._places = self.words.texts.astype(np.int64) << 32 | self.words.positions
        self._starts = np.searchsorted(self.words.texts, np.arange(len(table) + 1))
        self._segments = self.words.texts
        if rule.context == "sentence" and "text" in table.column_names:
            texts = enumerate(table["text"].to_pylist())
            ends = [row << 32 | m.start() for row, t in texts for m in _SENTENCE_END.finditer(t)]
            self._segments = self._segments + np.searchsorted(np.array(ends, int), self._places)

    def uses(self, targets: pa.Array) -> Uses:
        """The uses of ``targets``: the one that each instance states, or all those in documents."""
        if "target" in self._table.column_names:
            numbers = pc.index_in(self._table["target"], targets).fill_null(-1).to_numpy()
            rows = np.flatnonzero(numbers >= 0)
            starts, ends = (self._table[name].to_numpy()[rows] for name in ("start", "end"))
            firsts = np.searchsorted(
                self._places + self.words.lengths, rows << 32 | starts, "right"
            )
            lasts = np.searchsorted(self._places, rows << 32 | ends)
            return Uses(rows, starts, numbers[rows], firsts, lasts)
        numbers = pc.index_in(self.words.dictionary, targets).fill_null(-1).to_numpy()
        tokens = np.flatnonzero(numbers[self.words.terms] >= 0)
        found = (self.words.texts, self.words.positions, numbers[self.words.terms])
        rows, positions, numbers = (values[tokens] for values in found)
        return Uses(rows, positions, numbers, tokens, tokens + 1)

    def contexts(self, uses: Uses) -> tuple[np.ndarray, np.ndarray]:
        """(offsets, codes): the context of use ``j`` is ``codes[offsets[j]:offsets[j + 1]]``."""
        rule, terms = self._rule, self.words.terms
        if not len(terms):
            return np.zeros(len(uses.rows) + 1, np.int64), self._content
        low, high = self._starts[uses.rows], self._starts[uses.rows + 1]
        if rule.context == "sentence":
            own = self._segments[np.clip(uses.firsts, low, high - 1)]
            low = np.clip(np.searchsorted(self._segments, own), low, uses.firsts)
            high = np.clip(np.searchsorted(self._segments, own, "right"), uses.ends, high)
        before = self.content_before
        reach = SENTENCE_WORDS if rule.context == "sentence" else rule.window
        left = np.maximum(before[low], before[uses.firsts] - reach)
        right = np.minimum(before[high], before[uses.ends] + reach)

        # Each part of a context is a run in one pool: the content words, then all words by role.
        pool = [self._content]
        runs = [(left, before[uses.firsts] - left), (before[uses.ends], right - before[uses.ends])]
        beside = []
        if rule.neighbours and "target" in self._table.column_names:
            beside.append((SPELLING, uses.firsts, uses.firsts < uses.ends))
        for distance in range(1, rule.neighbours + 1):
            earlier, later = uses.firsts - distance, uses.ends + distance - 1
            beside += [
                (2 * distance, earlier, earlier >= low),
                (2 * distance + 1, later, later < high),
            ]
        for role, tokens, is_there in beside:
            runs.append((sum(map(len, pool)) + np.arange(len(tokens)), is_there))
            pool.append(terms[np.clip(tokens, 0, len(terms) - 1)] * ROLES + role)
        starts, lengths = (np.stack(part, axis=1) for part in zip(*runs, strict=True))
        codes = np.concatenate(pool)[ranges(starts.ravel(), lengths.ravel())]
        return np.concatenate([[0], np.cumsum(lengths.sum(axis=1))]), codes
