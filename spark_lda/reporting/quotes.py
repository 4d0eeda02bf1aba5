"""Passages of the user's documents, each with its id and its kept columns."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.lda.model import groups
from spark_lda.masking import masked
from spark_lda.printable import cut
from spark_lda.reporting.contents import Contents, size
from spark_lda.storage.saved import Saved

MOST_COLUMNS = 8


class Quote(NamedTuple):
    id: str | None
    parts: list[str]  # of its text; every second one is marked


def parted(text: str, spans: Iterable[Iterable[int]]) -> list[str]:
    """Cut at the start and the end of each span."""
    edges = [0, *(edge for span in spans for edge in span)]
    return [text[start:end] for start, end in zip(edges, [*edges[1:], None], strict=True)]


def sourced(
    saved: Saved, contents: Contents, quotes: dict[Any, list[Quote]], room: float, least: int
) -> dict[Any, list[list[Any]]]:
    """Each list's first quotes, as [id, the values of the kept columns, parts].

    Each list gets as many as fit in ``room`` bytes for all, or ``least`` if that is more.
    """
    columns = groups.kept_columns(saved)[:MOST_COLUMNS]
    contents.data["kept"] = list(map(cut, columns))
    values = _kept_values(saved, columns, {quote.id for own in quotes.values() for quote in own})
    found = {
        key: [[name and cut(name), values.get(name, []), parts] for name, parts in own]
        for key, own in quotes.items()
    }
    by_rank: dict[int, list[Any]] = defaultdict(list)
    for own in found.values():
        for rank, quote in enumerate(own):
            by_rank[rank].append(quote)
    for rank, ranked in by_rank.items():
        if (room := room - size(ranked)) < 0 and rank >= least:
            return {key: own[:rank] for key, own in found.items()}
    return found


def _kept_values(
    saved: Saved, columns: list[str], ids: set[str | None]
) -> dict[str | None, list[str]]:
    table = "document_topics" if saved.has("document_topics") else "occurrences"
    wanted, found = pa.array(ids, pa.string()), dict[str | None, list[str]]()
    for part in saved.row_groups(table, ["id", *columns]) if columns else ():
        names = pa.array(map(str, part["id"].to_pylist()), pa.string())
        for row in part.filter(pc.is_in(names, wanted)).to_pylist():
            if (name := str(row["id"])) not in found:
                found[name] = [_shown(row[column]) for column in columns]
    return found


def _shown(value: object) -> str:
    """A kept column's value, which may be a sender's address."""
    return "" if value is None else cut(masked(value) if isinstance(value, str) else value)
