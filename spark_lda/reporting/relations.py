"""What the page shows of a knowledge model's relations and predicates."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.reporting.contents import Contents
from spark_lda.storage.saved import Saved

RELATIONS_OF_AN_ARGUMENT = 10
_LEAST_BYTES = 100  # of a relation's card


def add(saved: Saved, contents: Contents) -> None:
    if saved.has("joint_generalizations"):
        table = saved.table("joint_generalizations", ["predicate", "observations", "sentence"])
        table = table.sort_by([("observations", "descending"), ("predicate", "ascending")])
        rows = (list(row.values()) for row in table.to_pylist())
        contents.add("predicates", rows, len(table), "commonest", 0.3)
    sizes = saved.table("document_topics", ["id", "tokens"])
    sizes = sizes.sort_by([("tokens", "descending"), ("id", "ascending")])
    wanted = dict(zip(*sizes[: contents.room // _LEAST_BYTES].to_pydict().values(), strict=True))
    found = {
        row["relation"]: _card(row, wanted[row["relation"]])
        for part in saved.row_groups("generalizations")
        for row in part.to_pylist()
        if row["relation"] in wanted
    }
    kept = contents.add("relations", map(found.get, wanted), len(sizes), "commonest", 0.75)
    arguments = list(_arguments(saved, sizes[:kept]))
    contents.add("arguments", arguments, len(arguments), "commonest, for its search", 0.75)


def _card(row: dict[str, Any], observations: int) -> list[Any]:
    """[relation, observations, sentence, classes, the percentage of something else, sources]."""
    classes = [
        [
            named.get("node", named["topic"]),
            named["topic"],
            _as_stated(named["probability"]),
            named.get("name") or "/".join(named["arguments"]),
            ", ".join(f"{own['argument']} ×{own['count']:,}" for own in named.get("observed", ())),
        ]
        for named in row["classes"]
    ]
    # "Of no particular kind" has no figure, so it gets no row.
    other = _as_stated(row["other"]) if "%)" in row["sentence"] else 0
    sources = row.get("sources", [])
    return [row["relation"], observations, row["sentence"], classes, other, sources]


def _as_stated(share: float) -> int:
    """The whole percentage that the sentence has. The page must not round it again."""
    return int(f"{share:.0%}"[:-1])


def _arguments(saved: Saved, relations: pa.Table) -> Iterator[list[Any]]:
    """[argument, a place in ``relations``, its count there, ...], for its most typical ones.

    Those have the highest count / √(their observations). By count alone, *have* would always lead.
    """
    names, roots = relations["id"].combine_chunks(), np.sqrt(relations["tokens"].to_numpy())
    cells = np.empty((3, 0), np.int64)  # terms, places and counts
    for part in saved.row_groups("observations", ["term_id", "relation", "count"]):
        places = pc.index_in(part["relation"], names).fill_null(-1)
        more = np.array([own.to_numpy() for own in (part["term_id"], places, part["count"])])
        cells = np.hstack([cells, more[:, (more[1] >= 0) & (more[2] > 0)]])
        cells = cells[:, np.lexsort((cells[1], -cells[2] / roots[cells[1]], cells[0]))]
        ranks = np.arange(cells.shape[1]) - np.searchsorted(cells[0], cells[0])
        cells = cells[:, ranks < RELATIONS_OF_AN_ARGUMENT]
    numbers, firsts = np.unique(cells[0], return_index=True)
    terms = saved.table("vocabulary", ["term"])[0].take(numbers).to_pylist()
    for term, (start, end) in zip(terms, pairwise([*firsts, cells.shape[1]]), strict=True):
        yield [term, *cells[1:, start:end].T.ravel().tolist()]
