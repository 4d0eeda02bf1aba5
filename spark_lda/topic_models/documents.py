"""Questions about the documents in an output of ``topics`` or ``infer``, a row group at a time."""

import logging
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import with_columns
from spark_lda.errors import UsageError
from spark_lda.lda.model import document_topics, doubt, dropped, groups, shares
from spark_lda.lda.model.differences import Differences
from spark_lda.lda.model.document_topics import VECTOR
from spark_lda.models import lookup
from spark_lda.printable import quoted
from spark_lda.storage.saved import Saved

log = logging.getLogger(__name__)

_TABLE = "document_topics"


class DocumentTopics:
    def __init__(self, saved: Saved) -> None:
        if not saved.has(_TABLE):
            raise UsageError(f"{saved.path} holds no documents' topics. Use infer on them.")
        self._saved = saved

    @cached_property
    def _names(self) -> list[str]:
        if self._saved.has("topics"):
            return list(self._saved.table("topics")["name"].to_pylist())
        if names := self._saved.manifest["model"].get("topic_names"):
            return list(names)
        first = next(part for part in self._saved.row_groups(_TABLE, ["distribution"]) if len(part))
        return [f"topic {topic}" for topic in range(len(first[0][0]))]

    def shares(
        self, by: str, period: str | None, date_format: str | None, topic: int | None
    ) -> list[dict[str, Any]]:
        """See ``TopicModel.shares``."""
        topics = len(self._names)
        wanted = list(range(topics)) if topic is None else [lookup.topic(topic, topics)]
        grouping = groups.Grouping.of(self._saved, _TABLE, by, period, date_format)
        found = shares.by_group(self._saved, grouping, topics, wanted).rows(grouping, "documents")
        return [{"topic": wanted[at], "name": self._names[wanted[at]], **row} for at, row in found]

    def differences(
        self,
        by: str,
        between: Sequence[object],
        period: str | None,
        date_format: str | None,
        topic: int | None,
    ) -> list[dict[str, Any]]:
        """See ``TopicModel.differences``."""
        every = list(range(topics := len(self._names)))
        wanted = every if topic is None else [lookup.topic(topic, topics)]
        pair = groups.Grouping.of(self._saved, _TABLE, by, period, date_format).pair(between)
        if not (own := doubt.Doubt.read(self._saved, topics)):
            log.warning(
                "Warning: These intervals leave out doubt about the topics, so they are too "
                "narrow. That takes a model from this release, with at most %d topics, a few "
                "documents for each, several --snapshots and no --split.",
                doubt.MOST_TOPICS,
            )
        found = Differences.of(shares.parts_of(self._saved, pair, topics, every), pair, topics, own)
        figures = np.vstack([found.means, np.diff(found.means, axis=0), found.lows, found.highs])
        rows = []
        for number in wanted:
            values = [None if math.isnan(v) else v for v in figures[:, number].round(6).tolist()]
            rows.append(
                {"topic": number, "name": self._names[number]}
                | {"documents": found.documents.tolist(), "shares": values[:2]}
                | dict(zip(("difference", "low", "high"), values[2:], strict=True))
                | {"has_topic_doubt": own is not None}
            )
        return rows

    def like(self, document: object, top: int) -> list[dict[str, Any]]:
        """The other documents that are nearest the one with this id."""
        name = lookup.checked(str(document), "id")
        for part in self._saved.row_groups(_TABLE, ["id"]):
            if found := [value for value in part["id"].to_pylist() if str(value) == name]:
                [row] = self._saved.rows_with(_TABLE, "id", found[0]).to_pylist()
                if _is_dropped(row):
                    raise UsageError(f"The document {quoted(name)} is in a dropped topic.")
                if row["topic"] is None:
                    raise UsageError(
                        f"The document {quoted(name)} has too few of the model's terms."
                    )
                nearest = self.near(row, top + 1)
                return [row for row in nearest if str(row["id"]) != name][:top]
        raise UsageError(f"{self._saved.path} has no document with the id {quoted(name)}.")

    def like_text(self, inferred: dict[str, Any], top: int) -> list[dict[str, Any]]:
        """The documents that are nearest a new text, given its row from ``TopicModel.infer``."""
        if _is_dropped(inferred):
            raise UsageError("This text is in a dropped topic. Try other words.")
        if inferred["topic"] is None:
            raise UsageError("The model knows too few of this text's terms. Try other words.")
        return self.near(inferred, top)

    def near(self, wanted: dict[str, Any], top: int) -> list[dict[str, Any]]:
        """By the sum over topics of the root of the two shares' product: 1 - Hellinger squared.

        Where both have a vector, it is the mean of that and of their cosine.
        """
        kept, roots = groups.kept_columns(self._saved), np.sqrt(wanted["distribution"])
        has_vectors = any(wanted.get(VECTOR, ())) and VECTOR in self._saved.columns(_TABLE)
        measured, best = ["distribution", *[VECTOR] * has_vectors], list[pa.Table]()
        for part in self._saved.row_groups(_TABLE, ["id", "topic", *measured, *kept]):
            part = part.filter(part["topic"].is_valid())
            similarity = np.sqrt(document_topics.matrix(part["distribution"], len(roots))) @ roots
            if has_vectors:
                similarity = (similarity + _cosines(part[VECTOR], wanted[VECTOR])) / 2
            rows = with_columns(
                part.drop_columns(measured), similarity=similarity.round(6).clip(0, 1)
            )
            rows = pa.concat_tables([*best, rows])
            order = pc.sort_indices(rows, [("similarity", "descending"), ("id", "ascending")])
            best = [rows.take(order[:top])]
        return list(best[0].select(["id", "similarity", "topic", *kept]).to_pylist())


def _is_dropped(row: dict[str, Any]) -> bool:
    has_terms = row["tokens"] > row.get("unknown_tokens", 0)
    return bool(row["topic"] is None and has_terms and dropped.SHARE in row)


def _cosines(column: pa.ChunkedArray, vector: list[int]) -> np.ndarray:
    rows = document_topics.matrix(column, len(vector)).astype(np.float64)
    lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(vector)
    return np.asarray(rows @ np.array(vector, np.float64) / np.maximum(lengths, 1))
