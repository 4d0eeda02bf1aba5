"""A row for each topic, with all that a slide needs."""

import csv
import io
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda.batches import with_columns
from spark_lda.lda.model import labels
from spark_lda.printable import printable, typical
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import snippets

TERMS, EXAMPLES = 10, 3
_EXAMPLES = [f"example_{number + 1}" for number in range(EXAMPLES)]
_FORMULA_STARTS = tuple("=+-@")


def document_shares(saved: Saved) -> np.ndarray | None:
    """For each topic, the share of all the documents whose main topic it is."""
    topics = saved.table("topics")
    if "document_share" in topics.column_names:
        return np.asarray(topics["document_share"].to_numpy())
    if not saved.has("document_topics"):
        return None
    counts = np.zeros(len(topics) + 1)
    for part in saved.row_groups("document_topics", ["topic"]):
        counts += np.bincount(part[0].fill_null(len(topics)), minlength=len(counts))
    return np.asarray(counts[:-1] / counts.sum())


def rows(saved: Saved) -> list[dict[str, Any]]:
    """See ``TopicModel.summary``."""
    shares, topics = document_shares(saved), saved.table("topics")
    topics = topics if shares is None else with_columns(topics, document_share=shares)
    return of_tables(topics, saved.table(snippets.TABLE) if saved.has(snippets.TABLE) else None)


def of_tables(topics: pa.Table, passages: pa.Table | None) -> list[dict[str, Any]]:
    examples = _examples(passages.sort_by("rank").to_pylist() if passages else [])
    return [
        {
            "topic": topic["topic"],
            "name": topic["name"],
            "share_of_documents": topic.get("document_share"),
            "share_of_tokens": topic["weight"],
            "stability": topic["stability"],
            "flags": ", ".join(topic["flags"]),
            "terms": ", ".join(typical(topic)[:TERMS]),
            **{
                f"terms_{code}": ", ".join(own[:TERMS])
                for code, own in topic.get("terms_by_language", {}).items()
                if len(topic["terms_by_language"]) > 1
            },
            **dict.fromkeys(_EXAMPLES),
            **dict(zip(_EXAMPLES, examples.get(topic["topic"], ()), strict=False)),
        }
        for topic in labels.rows(topics)
    ]


def _examples(passages: list[dict[str, Any]]) -> dict[int, list[str]]:
    """Each topic's distinct passages. One with mostly the words of an earlier one comes last."""
    found: dict[int, dict[str, bool]] = defaultdict(dict)
    for passage in passages:
        own, words = found[passage["topic"]], set(passage["text"].lower().split())
        others = (set(text.lower().split()) for text in own)
        own.setdefault(passage["text"], any(len(words & o) > 0.8 * len(words | o) for o in others))
    return {topic: sorted(own, key=own.__getitem__) for topic, own in found.items()}


def as_csv(summary: list[dict[str, Any]]) -> bytes:
    """With a mark that tells Excel its encoding, and a ' before text that would be a formula."""

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return "'" * value.lstrip().startswith(_FORMULA_STARTS) + printable(value)

    writer = csv.writer(text := io.StringIO())
    writer.writerows([list(summary[0]), *(map(cell, row.values()) for row in summary)])
    return text.getvalue().encode("utf-8-sig")


def as_workbook(summary: list[dict[str, Any]]) -> bytes:
    import openpyxl
    from openpyxl.styles import Font

    book, names = openpyxl.Workbook(), list(summary[0])
    sheet = book.active
    for number, row in enumerate([names, *(own.values() for own in summary)], 1):
        for column, (name, value) in enumerate(zip(names, row, strict=True), 1):
            cell = sheet.cell(number, column, printable(value) if isinstance(value, str) else value)
            cell.font = Font(bold=number == 1)
            if isinstance(value, str):
                cell.data_type, cell.quotePrefix = "s", True
            elif isinstance(value, float):
                cell.number_format = "0.0%" if name.startswith("share") else "0.00"
            is_long = name.startswith(("name", "terms", "example"))
            sheet.column_dimensions[cell.column_letter].width = 50 if is_long else len(name) + 3
    sheet.freeze_panes = "C2"
    book.save(content := io.BytesIO())
    return content.getvalue()
