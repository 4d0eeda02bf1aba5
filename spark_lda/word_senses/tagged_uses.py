"""Questions about the tagged uses in an output, a row group at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.errors import UsageError
from spark_lda.lda.model import groups, shares
from spark_lda.models import lookup
from spark_lda.storage.saved import Saved

_TABLE = "occurrences"
LEAST_USES = 10  # of a word in each of two groups, for them to be compared


class TaggedUses:
    def __init__(self, saved: Saved) -> None:
        if not saved.has(_TABLE):
            raise UsageError(f"{saved.path} has no senses.")
        self._saved = saved

    def shares(
        self, target: str, by: str, period: str | None, date_format: str | None
    ) -> list[dict[str, Any]]:
        """See ``SenseModel.shares``."""
        grouping = groups.Grouping.of(self._saved, _TABLE, by, period, date_format)
        uses = self._saved.rows_with(_TABLE, "target", lookup.checked(target, "target"))
        if not len(uses):
            names = pa.concat_arrays(
                [part[0].unique() for part in self._saved.row_groups(_TABLE, ["target"])]
            )
            raise lookup.unknown(pa.chunked_array([names.unique()]), target, "target")
        senses = np.eye(pc.max(uses["sense"]).as_py() + 1)
        shares.check_size(len(grouping.groups), len(senses))
        parts = (
            (part, senses[part["sense"].to_numpy()])
            for part in map(pa.table, uses.to_batches(shares.ROWS_AT_ONCE))
        )
        found = shares.resampled(parts, grouping, len(senses))
        return [{"sense": sense, **row} for sense, row in found.rows(grouping, "uses")]

    def differences(
        self,
        by: str,
        between: Sequence[object],
        period: str | None,
        date_format: str | None,
        top: int,
    ) -> list[dict[str, Any]]:
        """See ``SenseModel.differences``."""
        grouping = groups.Grouping.of(self._saved, _TABLE, by, period, date_format).pair(between)
        counts = Counter[tuple[str, int, int]]()
        for part in self._saved.row_groups(_TABLE, ["target", "sense", by]):
            by_group = pa.table(
                [part["target"], grouping.numbers(part), part["sense"]], list("tgs")
            ).drop_null()
            for *key, count in zip(
                *by_group.group_by(list("tgs")).aggregate([([], "count_all")]).to_pydict().values(),
                strict=True,
            ):
                counts[key[0], key[1], key[2]] += count
        tables: dict[str, np.ndarray] = {}
        size = 1 + max((sense for _, _, sense in counts), default=0)
        for (target, group, sense), count in counts.items():
            tables.setdefault(target, np.zeros((2, size), int))[group, sense] = count
        rows = [
            _difference(*entry)
            for entry in tables.items()
            if entry[1].sum(axis=1).min() >= LEAST_USES
        ]
        return sorted(rows, key=lambda row: (-row["difference"], row["target"]))[:top]

    def key(self, graded: bool) -> Iterator[str]:
        """See ``SenseModel.key``."""
        is_marked = self._saved.manifest["settings"].get("instances")
        for part in self._saved.row_groups(_TABLE):
            for row in part.to_pylist():
                name = row["id"] if is_marked else f"{row['id']}.{row['position']}"
                target, name = (_as_field(value) for value in (row["target"], name))
                labels = [f"{target}.{row['sense']}"]
                if graded:  # Format 1 has the likeliest sense's share alone.
                    chances = dict(enumerate(row.get("distribution") or ())) or {
                        row["sense"]: row["probability"]
                    }
                    ranked = sorted(chances.items(), key=lambda entry: -entry[1])
                    labels = [f"{target}.{sense}/{p:.4f}" for sense, p in ranked if p >= 0.00005]
                yield " ".join([target, name, *labels])


def _as_field(value: object) -> str:
    return "".join(
        quote(c, safe="") if c in "%/" or c.isspace() or not c.isprintable() else c
        for c in str(value)
    )


def _difference(target: str, counts: np.ndarray) -> dict[str, Any]:
    """The Jensen-Shannon divergence in bits, less what so few uses would show by chance."""
    from scipy.spatial.distance import jensenshannon

    counts = counts[:, : np.flatnonzero(counts.any(axis=0))[-1] + 1]
    uses = counts.sum(axis=1)
    mixes = counts / uses[:, None]
    chance = (counts.any(axis=0).sum() - 1) * (1 / uses).sum() / 8 / math.log(2)
    difference = max(0.0, float(np.nan_to_num(jensenshannon(*mixes, base=2))) ** 2 - chance)
    sense = int((mixes[1] - mixes[0]).argmax())
    return {
        "target": target,
        "difference": round(difference, 6),
        "uses": uses.tolist(),
        "rising_sense": sense,
        "shares": np.round(mixes[:, sense], 4).tolist(),
    }
