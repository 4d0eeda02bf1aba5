"""How well a model fits a sample of its own documents, each as if it had never seen it.

That is what new documents are judged by: one at a time as novel, and together as drift.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_lda.storage.saved import Saved

TABLE = "baseline"
# An edit that merges or splits keeps the topics that the baseline was measured under, in these.
TERMS, DIRECTIONS = "baseline_terms", "baseline_directions"
SCHEMA = pa.schema(
    {
        "tokens": pa.int64(),
        "unknown_tokens": pa.int64(),
        "gain": pa.float64(),
        "cosine": pa.float64(),
        "held_out_tokens": pa.int64(),
        "held_out_log_likelihood": pa.float64(),
    }
)
MOST_DOCUMENTS = 2_000
FALSE_ALARMS = 0.03  # the share of the documents of known themes that are marked as novel
_PEERS = 400  # A document is ranked among so many of about its length,
_LENGTHS = 16  # in one of so many overlapping groups.
_UNKNOWN_NATS = 0.5  # what an unknown token takes from a document's gain
_SLACK = np.array([0.02, 0.005])  # of the two scores, for a corpus where all fit alike
_ERRORS = 3  # standard errors, by which a figure must pass training's to be drift;
_MORE_NOVEL, _MORE_UNKNOWN, _MORE_PERPLEXITY = 3, 1.5, 1.3  # and by these factors


class Fit(NamedTuple):
    """Of each of some documents."""

    tokens: np.ndarray
    unknown_tokens: np.ndarray
    gain: np.ndarray  # nats by which its mix predicts its known tokens better than their shares do
    cosine: np.ndarray  # of its vector with the nearest topic's direction, or NaN

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(self.tokens + self.unknown_tokens)

    @property
    def scores(self) -> np.ndarray:
        """(documents, 2): by its words, and by its vector. Low is bad, and NaN is no evidence."""
        words = (self.gain - _UNKNOWN_NATS * self.unknown_tokens) / self.lengths.clip(1)
        return np.column_stack([np.where(self.lengths > 0, words, np.nan), self.cosine])


class Baseline:
    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows
        fit = Fit(*(rows[name].to_numpy() for name in Fit._fields))
        order = np.argsort(fit.lengths, kind="stable")
        firsts = np.linspace(0, max(0, len(order) - _PEERS), _LENGTHS).astype(int)
        groups = [order[first : first + _PEERS] for first in firsts]
        self._peers = [fit.scores[group] for group in groups]
        middles = np.array([np.median(fit.lengths[group]) for group in groups])
        self._edges = (middles[1:] + middles[:-1]) / 2

    @classmethod
    def read(cls, saved: Saved) -> "Baseline | None":
        has_one = saved.has(TABLE) and saved.row_count(TABLE)
        return cls(saved.table(TABLE)) if has_one else None

    def are_novel(self, fit: Fit) -> np.ndarray:
        """Whether each fits worse than all but FALSE_ALARMS of the documents of its length.

        This is a conformal test, so it assumes nothing of how the scores are spread.
        """
        scores, found = fit.scores, np.zeros(len(fit.tokens), bool)
        groups, kinds = np.searchsorted(self._edges, fit.lengths), ~np.isnan(scores) @ [1, 2]
        for group, kind in {*zip(groups.tolist(), kinds.tolist(), strict=True)}:
            used, rows = [kind & 1 > 0, kind & 2 > 0], (groups == group) & (kinds == kind)
            peers = self._peers[group][:, used]
            peers = peers[~np.isnan(peers).any(axis=1)]
            if kind and (rank := int(FALSE_ALARMS * (len(peers) + 1))):
                weights = 1 / peers.std(axis=0).clip(_SLACK[used])
                least = np.sort(((peers - _SLACK[used]) * weights).sum(axis=1))[rank - 1]
                found[rows] = (scores[rows][:, used] * weights).sum(axis=1) < least
        return found

    def _rate(self, parts: np.ndarray, wholes: np.ndarray, documents: int) -> tuple[float, float]:
        """A ratio of sums, and the standard error of its difference from so many documents'."""
        rate = parts.sum() / (total := max(1, wholes.sum()))
        variance = ((parts - rate * wholes) ** 2).sum() / total**2 * (1 + len(parts) / documents)
        return float(rate), math.sqrt(variance)

    def compared(
        self, new: Mapping[str, Any], has_perplexity: bool
    ) -> tuple[dict[str, float | None], list[str]]:
        """Training's figures for the metrics of ``infer``, and a phrase for each that has risen."""
        own = {name: self._rows[name].to_numpy() for name in SCHEMA.names}
        documents, risen = new["documents"], []
        chance = _ERRORS * math.sqrt(FALSE_ALARMS * (1 / documents + 1 / len(self._rows)))
        novel = (new["novel_documents"] - 1) / documents  # One document is no trend.
        if novel > max(_MORE_NOVEL * FALSE_ALARMS, FALSE_ALARMS + chance):
            risen.append(
                f"{new['novel_documents'] / documents:.0%} of the documents fit no topic, against "
                f"about {FALSE_ALARMS:.0%}"
            )
        lengths = own["tokens"] + own["unknown_tokens"]
        unknown, error = self._rate(own["unknown_tokens"], lengths, documents)
        least = max(_MORE_UNKNOWN * unknown, unknown + max(FALSE_ALARMS, _ERRORS * error))
        if (share := new["unknown_share"] or 0) > least:
            risen.append(f"{share:.1%} of the tokens are unknown, against {unknown:.1%}")
        nats, error = self._rate(-own["held_out_log_likelihood"], own["held_out_tokens"], documents)
        perplexity = math.exp(nats) if has_perplexity and nats else None
        factor = _MORE_PERPLEXITY * math.exp(_ERRORS * error)
        if perplexity and (new["perplexity"] or 0) > factor * perplexity:
            risen.append(f"the perplexity is {new['perplexity']:,.0f}, against {perplexity:,.0f}")
        return {"training_unknown_share": unknown, "training_perplexity": perplexity}, risen


def blended(batch: pa.Table, earlier: pa.Table, old: float) -> pa.Table:
    """The baseline of a model whose share ``old`` is remembered. Both are in a random order."""
    size = max(_PEERS, min(MOST_DOCUMENTS, len(batch) / max(1 - old, 1e-9)))
    kept = earlier[: round(old * size)]
    return pa.concat_tables([batch[: math.ceil(size) - len(kept)], kept])
