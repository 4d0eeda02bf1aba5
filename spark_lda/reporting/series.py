"""Each topic's shares by the groups of the kept columns, for timelines and bars."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spark_lda.errors import UsageError
from spark_lda.lda.model import groups, shares
from spark_lda.masking import masked_name
from spark_lda.printable import cut
from spark_lda.reporting.contents import Contents
from spark_lda.storage.saved import Saved

MOST_BARS, MOST_POINTS = 12, 400  # in a chart of groups, and in a timeline
_SHARES = 100_000  # over all topics and columns


def by_column(
    saved: Saved, contents: Contents, topics: int, wanted: list[int]
) -> Iterator[list[Any]]:
    """For each kept column that makes groups: by topic, its chart's [share, low, high, group].

    Shares are in ten-thousandths, and ``group`` is a place in that column's entry in ``columns``.
    """
    kept = groups.kept_columns(saved)
    columns = contents.data["columns"] = []
    for name in kept:
        try:
            grouping = groups.Grouping.of(saved, "document_topics", name)
        except UsageError as error:
            contents.left_out.append(f"Shares by {cut(name)}. {error}")
            continue
        sizes = np.array(grouping.sizes)
        if not grouping.period and sizes[sizes >= shares.LEAST_DOCUMENTS].sum() < sizes.sum() / 2:
            continue  # Such as titles, which head the passages instead.
        room = max(2, _SHARES // len(kept) // len(wanted))
        is_ordered = bool(grouping.period) or type(grouping.groups[0]) in (int, float)
        is_timeline = is_ordered and len(sizes) <= min(room, MOST_POINTS)
        if is_timeline:
            found = shares.by_group(saved, grouping, topics, wanted)
            places = np.indices(found.means.shape)[0]
        else:  # A timeline that is cut short might lack the topic's peak.
            places, found = shares.highest(saved, grouping, topics, wanted, min(room, MOST_BARS))
        if len(places) < len(sizes):
            contents.left_out.append(
                f"For each topic, all but {len(places):,} of the {len(sizes):,} groups of "
                f"{cut(name)}. The page has those where its share is highest; query --by has all."
            )
        shown, firsts, numbers = np.unique(places, return_index=True, return_inverse=True)
        labelled = [_label(grouping.groups[number], number) for number in shown]
        documents = found.documents.flat[firsts].tolist()
        columns.append(
            {
                "name": cut(name),
                "period": grouping.period,
                "isTimeline": is_timeline,
                "groups": labelled,
                "documents": documents,
                "total": len(sizes),
            }
        )
        values = np.nan_to_num(np.rint(np.array(found[1:]) * 10_000), nan=-1).astype(int)
        yield np.transpose([*values, numbers.reshape(places.shape)], (2, 1, 0)).tolist()


def _label(group: object, number: int) -> str:
    """A group that is masked gets its number, to tell it from the others."""
    if group is None:
        return "(none)"
    label = masked_name(str(group))
    return cut(label if label == str(group) else f"{label} ({number + 1})")
