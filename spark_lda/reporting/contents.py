"""What the page holds. Each list has a budget of bytes, and the page says what did not fit."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jinja2.utils import htmlsafe_json_dumps

from spark_lda.reporting import plots
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.model import document_topics
from spark_lda.topic_models.model.labels import in_reading_order

LIST_BYTES = 4_000_000  # a page has at most two long lists
ROWS = 100  # of a table that is only sampled
TOP_CLASSES = 5


@dataclass
class Contents:
    """The values that fill the page's template."""

    manifest: dict[str, Any]
    facts: dict[str, str] = field(default_factory=dict)
    plots: dict[str, str] = field(default_factory=dict)
    lists: dict[str, list[Any]] = field(default_factory=dict)  # for the page's script
    samples: dict[str, pa.Table] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def add(self, name: str, items: Iterable[Any], total: int, first: str) -> None:
        """Add the list ``name``, with as many of ``total`` items as fit in LIST_BYTES.

        If some do not, ``left_out`` gets a note, in which ``first`` describes those kept.
        """
        kept, room = self.lists.setdefault(name, []), LIST_BYTES
        for item in items:
            if (room := room - len(as_json(item).encode()) - 1) < 0:
                break
            kept.append(item)
        if len(kept) < total:
            self.left_out.append(
                f"{total - len(kept):,} of the {total:,} {name}. The page has the {first}; "
                "spark-lda query answers for all."
            )


def as_json(value: Any) -> str:
    """Compact JSON that is safe within a script element."""
    return htmlsafe_json_dumps(value, json.dumps, ensure_ascii=False, separators=(",", ":"))


def of(saved: Saved) -> Contents:
    """The contents of the page for a saved output of any job."""
    contents = Contents(saved.manifest, _facts(saved.manifest))
    if saved.has("topics"):
        _add_topics(saved, contents)
    if saved.command == "generalize":
        _add_relations(saved, contents)
    if saved.has("senses"):
        _add_senses(saved, contents)
    if not contents.lists:
        for name in saved.manifest["tables"]:
            first = next((part for part in saved.row_groups(name) if len(part)), pa.table({}))
            contents.samples[name] = first[:ROWS]
            if (rows := saved.row_count(name)) > len(contents.samples[name]):
                contents.left_out.append(
                    f"All but the first {len(first[:ROWS])} of {rows:,} {name}."
                )
    return contents


def _facts(manifest: dict[str, Any]) -> dict[str, str]:
    """The headline numbers, formatted, by their labels."""
    metrics, facts = manifest["metrics"], dict(manifest["input"].get("kept", {}))
    if "topics" in manifest["tables"]:
        facts["classes" if manifest["command"] == "generalize" else "topics"] = manifest[
            "settings"
        ]["topics"]
        names = {
            "sweeps": "sweeps",
            "log_likelihood": "log-likelihood a token",
            "cross_entropy": "held-out bits",
            "npmi": "mean NPMI",
            "senses_per_target": "senses a target",
        }
        facts |= {label: metrics.get(name) for name, label in names.items()}
    else:
        facts |= {name.replace("_", " "): value for name, value in metrics.items()}
    return {
        name: f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
        for name, value in facts.items()
        if isinstance(value, int | float)
    }


def _add_topics(saved: Saved, contents: Contents) -> None:
    metrics, trace = saved.manifest["metrics"], saved.table("trace").to_pydict()
    # The first sweeps are so far below the rest that they would flatten the curve.
    start = min(2, len(trace["sweep"]) // 5)
    sweeps, level = trace["sweep"][start:], metrics["level_from_sweep"]
    title = f"Levelled off by sweep {level}" if level else "Not yet seen to level off"
    fit, labels = trace.get("leave_one_out", [None]), ("sweep", "bits for a token left out")
    if None in fit:  # Such a run levelled off by its log-likelihood.
        fit, labels = trace["log_likelihood"], ("sweep", "log-likelihood a token")
    contents.plots[title] = plots.line(sweeps, fit[start:], labels, levelled_at=level)
    if metrics["cross_entropy"] is not None:
        labels = ("sweep", "bits")
        contents.plots["Held-out cross entropy"] = plots.line(
            sweeps, trace["cross_entropy"][start:], labels
        )
    if curve := metrics.get("cross_entropy_by_k"):
        ks, bits = ([point[name] for point in curve] for name in ("k", "cross_entropy"))
        levels = {
            "all classes": metrics["cross_entropy"],
            "Kneser-Ney": metrics["kneser_ney_cross_entropy"],
        }
        contents.plots["Keeping a relation's top k classes"] = plots.line(
            ks, bits, ("k", "held-out bits"), levels
        )
    if avgpr := metrics.get("avgpr"):
        title = f"How sharply {'senses' if saved.has('senses') else 'words'} pick their topics"
        contents.plots[title] = plots.line(range(1, len(avgpr) + 1), avgpr, ("N", "avgpr@N"))
    if saved.has("topic_choices"):
        choices = saved.table("topic_choices").to_pydict()
        for column, label in plots.CHOICES.items():
            if None not in choices[column]:
                plot = plots.line(choices["topics"], choices[column], ("topics", label))
                contents.plots[f"Trials: {label}"] = plot
    topics = in_reading_order(saved.table("topics").to_pylist())
    contents.add("topics", map(_rounded, topics), len(topics), "largest")


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: float(f"{v:.4g}") if isinstance(v, float) else v for name, v in row.items()}


def _add_relations(saved: Saved, contents: Contents) -> None:
    """List each relation as [name, observations, class, thousandths, class, thousandths, ...]."""
    topics, rows = saved.manifest["settings"]["topics"], list[Any]()
    for part in saved.row_groups("document_topics", ["id", "tokens", "distribution"]):
        mixes = document_topics.matrix(part["distribution"], topics)
        best = np.argpartition(-mixes, min(TOP_CLASSES, topics) - 1, axis=1)[:, :TOP_CLASSES]
        shares = np.round(1000 * np.take_along_axis(mixes, best, axis=1)).astype(int)
        cells = np.stack([best, shares], axis=2).reshape(len(part), -1).tolist()
        rows += zip(part["id"].to_pylist(), part["tokens"].to_pylist(), cells, strict=True)
    rows.sort(key=lambda row: (-row[1], row[0]))
    relations = ([name, tokens, *cells] for name, tokens, cells in rows)
    contents.add("relations", relations, len(rows), "commonest")


def _add_senses(saved: Saved, contents: Contents) -> None:
    senses = saved.table("senses")
    uses = senses.group_by("target").aggregate([("count", "sum")])
    senses = senses.append_column(
        "uses", uses["count_sum"].take(pc.index_in(senses["target"], uses["target"]))
    )
    senses = senses.sort_by(
        [("uses", "descending"), ("target", "ascending"), ("sense", "ascending")]
    )

    def words() -> Iterator[list[Any]]:
        rows = (row for batch in senses.to_batches(1000) for row in batch.to_pylist())
        for target, own in groupby(rows, lambda row: row["target"]):
            yield [target, [[r["count"], r["top_words"][:8], r["examples"][:2]] for r in own]]

    contents.add("words", words(), len(uses), "commonest")
