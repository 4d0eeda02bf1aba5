"""All that earlier releases stored otherwise, and how it is brought up to date as it is opened.

Nothing on disk changes. Outside this package, code sees only today's manifests and tables.
"""

import contextlib
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import pyarrow as pa

from spark_lda import settings
from spark_lda.batches import with_columns
from spark_lda.masking import masked, masked_problem

# Each setting that is newer than some stored runs, with the value that does what those runs did.
# They are taken to have it. It is left out of the hash of a run, so that theirs stay as they were.
FORMER_SETTINGS: dict[str, Any] = {
    # Text
    "tokenizer": "plain",
    "token_pattern": None,
    "extra_stop_words": None,
    "keep_markup": False,
    "keep_boilerplate": True,
    "join_hyphens": False,
    "lemmatize": None,
    "phrases": False,
    "min_document_count": 1,
    "max_document_share": 1.0,
    "max_terms": 0,
    # Training
    "warm_up": 0,
    "sampler": "exact",
    "slices": 1,
    "chains": 1,
    "consensus": False,
    "seed_weight": 1.0,
    "remember": None,
    "joint": False,
    # Senses
    "substitutes": 30,
    "context_model_uses": 0,
    "granularity": "none",
    "keep_case": False,
    # Answers
    "keep_columns": [],
    "snippets": None,  # Those runs quoted uses of senses, and no documents.
    "document_topic": "likeliest",
    "back_off": "none",
    "language": "english",
}
FORMER_CONTEXTS = {
    "context_model": None,
    "substitutes": 0,
    "matching": "terms",
    "hides_numbers": False,
    "repeats_adjacent": False,
    "learns_substitutes": False,
    "model_uses": 0,
}
QUOTING_COLUMNS = {
    "snippets": ("text",),
    "senses": ("examples",),
    "concordance": ("before", "use", "after"),
    "sentences": ("sentences",),
    "generalizations": ("sources",),
}


def former_settings(kind: type[settings.Settings]) -> dict[str, Any]:
    """Those of FORMER_SETTINGS that this command has."""
    return {name: value for name, value in FORMER_SETTINGS.items() if name in kind.model_fields}


def stored_settings(run: Mapping[str, Any]) -> dict[str, Any]:
    """Those in a manifest, or in the description of an unfinished run.

    A description of format 1 is its settings, less a chain's sweeps, whose default was 1,000.
    """
    if "settings" in run:
        return dict(run["settings"])
    return {"sweeps": 1000, **run} if run["command"] in ("topics", "generalize") else dict(run)


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """With a value for every setting and fact that its release did not know of."""
    kind = getattr(settings, f"{stored['command'].title()}Settings", settings.Settings)
    facts = stored.get("model", {})
    if "largest_topics" in facts:
        listed = [
            {"name": ", ".join(topic["top_terms"]), "flags": []}
            | {"typical_terms": [], "stability": None}
            | topic
            for topic in facts["largest_topics"]
        ]
        facts = facts | {"largest_topics": listed}
    metrics = stored["metrics"]
    if "level_from_sweep" in metrics:
        metrics = {"doubling_gain": None} | metrics
    warnings = [
        masked_problem(warning) if warning.startswith("Skipped ") else warning
        for warning in stored["input"].get("warnings", ())
    ]
    return stored | {
        "input": stored["input"] | {"warnings": warnings},
        "metrics": metrics,
        "settings": former_settings(kind) | stored["settings"],
        "model": FORMER_CONTEXTS | facts if "context" in facts else facts,
    }


def upgraded_rows(manifest: Mapping[str, Any], table: str, rows: pa.Table) -> pa.Table:
    """Some columns of a table, with those that can be made from them, and with passages masked."""
    have, columns = set(rows.column_names), {}
    if table == "topics" and "flags" not in have and {"typical_terms", "is_empty"} <= have:
        topics = rows.to_pylist()
        columns["name"] = pa.array([", ".join(topic["typical_terms"][:3]) for topic in topics])
        columns["flags"] = pa.array(map(_flags, topics), pa.list_(pa.string()))
    if table == "topics" and "stability" not in have and "is_empty" in have:
        columns["stability"] = pa.nulls(len(rows), pa.float64())
    if table == "trace" and "leave_one_out" not in have:
        columns["leave_one_out"] = pa.nulls(len(rows), pa.float64())
    for name in have.intersection(unmasked_columns(manifest, table)):
        columns[name] = pa.array(map(_masked, rows[name].to_pylist()), rows[name].type)
    return with_columns(rows, **columns) if columns else rows


def unmasked_columns(manifest: Mapping[str, Any], table: str) -> Sequence[str]:
    return () if records_quotes(manifest) else QUOTING_COLUMNS.get(table, ())


def records_quotes(manifest: Mapping[str, Any]) -> bool:
    """Whether its passages are masked, and it has a hash of the text that they are from."""
    return "quoted" in manifest


def _flags(topic: Mapping[str, Any]) -> list[str]:
    return ["duplicate"] * (topic["duplicate_of"] is not None) + ["empty"] * topic["is_empty"]


def _masked(cell: Any) -> Any:
    return list(map(masked, cell)) if isinstance(cell, list) else cell and masked(cell)


def named_topics(manifest: Mapping[str, Any], topics: Sequence[Mapping[str, Any]]) -> list[int]:
    """The topics whose names a user gave, to this model or to one that it is from."""
    with contextlib.suppress(KeyError):
        return list(manifest["model"]["named_topics"])
    # The model lists only its own seeds. A name that it inherited is told by its form.
    seeded = dict(manifest["model"].get("seeds", ()))
    inherits = manifest["settings"].get("remember") is not None
    return [
        row["topic"]
        for row in topics
        if row["name"] in seeded or (inherits and not _looks_automatic(row))
    ]


def _looks_automatic(topic: Mapping[str, Any]) -> bool:
    parts = topic["name"].split(", ")
    is_all_it_has = parts == topic.get("typical_terms")
    return len(parts) >= 3 or is_all_it_has or parts[-1] == f"topic {topic['topic']}"


def plain_stop_list(language: str) -> list[str] | None:
    """The list that format 1's tokeniser, ``plain``, has for a language."""
    lines = (resources.files(__name__) / "stop_lists.txt").read_text("utf-8").splitlines()
    return next((words[1:] for words in map(str.split, lines) if words[0] == language), None)
