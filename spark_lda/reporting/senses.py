"""What the page shows of each word's senses."""

from collections import defaultdict
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.reporting import quotes
from spark_lda.reporting.contents import Contents
from spark_lda.reporting.quotes import Quote
from spark_lda.storage.saved import Saved

_PART = 0.95  # of the room
_LEAST_QUOTES = 2
_LEAST_BYTES = 100  # of a sense or a quote, in practice


def add(saved: Saved, contents: Contents) -> None:
    """Add ``words``, as [word, its senses]."""
    senses = saved.table("senses")
    uses = senses.group_by("target").aggregate([("count", "sum")])
    senses = senses.append_column(
        "uses", uses["count_sum"].take(pc.index_in(senses["target"], uses["target"]))
    )
    senses = senses.sort_by(
        [("uses", "descending"), ("target", "ascending"), ("sense", "ascending")]
    )
    most = contents.room // _LEAST_BYTES
    senses = senses.filter(pc.is_in(senses["target"], senses["target"][:most].unique()))
    found = _quotes(saved, senses, max(_LEAST_QUOTES, most // max(1, len(senses))))
    quoted = quotes.sourced(saved, contents, found, contents.room / 2, _LEAST_QUOTES)

    def described(row: dict[str, Any]) -> dict[str, Any]:
        return {
            "count": row["count"],
            "context": row["top_words"][:8],
            "substitutes": row.get("substitutes") or [],
            "subjects": row.get("subjects") or [],
            "translations": dict(row.get("translations") or ()),
            "quotes": quoted.get((row["target"], row["sense"]), []),
        }

    rows = (row for batch in senses.to_batches(1000) for row in batch.to_pylist())
    words = (
        [word, list(map(described, own))] for word, own in groupby(rows, lambda r: r["target"])
    )
    contents.add("words", words, len(uses), "commonest", _PART)


def _quotes(saved: Saved, senses: pa.Table, each: int) -> dict[tuple[str, int], list[Quote]]:
    """By target and sense. Format 1 has a few examples, and does not say where they are from."""
    if not saved.has("concordance"):
        return {
            (row["target"], row["sense"]): [Quote(None, [text]) for text in row["examples"]]
            for row in senses.to_pylist()
        }
    targets, lines = senses["target"].unique(), list[dict[str, Any]]()
    for part in saved.row_groups("concordance"):
        is_wanted = pc.and_(pc.less(part["rank"], each), pc.is_in(part["target"], targets))
        lines += part.filter(is_wanted).to_pylist()
    found = defaultdict(list)
    for line in sorted(lines, key=lambda line: line["rank"]):
        parts = [line["before"], line["use"], line["after"]]
        found[line["target"], line["sense"]].append(Quote(line["id"], parts))
    return found
