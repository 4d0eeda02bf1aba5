"""The contents of the page for a saved output of any job."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.reporting import relations, search, senses, topics, training
from spark_lda.reporting.contents import Contents, formatted
from spark_lda.storage.saved import Saved

LIST_BYTES = 9_000_000  # for all the lists together
ROWS = 100  # of a table that is only sampled
_OF_KNOWLEDGE = {"topics": "classes", "tokens": "observations", "terms": "arguments"}


def gathered(saved: Saved, names: Mapping[int, str]) -> Contents:
    """``names`` are the user's, for some topics."""
    contents = Contents(saved.manifest, _facts(saved.manifest), LIST_BYTES)
    has_relations, has_senses = saved.command == "generalize", saved.has("senses")
    if saved.has("topics"):
        model, has_cards = TopicTerms.read(saved), has_relations or has_senses
        topics.add(saved, model, contents, names, 0.5 if has_cards else 0.85)
        topics.add_tree(saved, contents)
        search.add_terms(saved, model, contents, 0.25 if has_cards else 0.7)
        training.add(saved, contents)
    if has_relations:
        relations.add(saved, contents)
    if has_senses:
        senses.add(saved, contents)
    if saved.has("topics") or has_senses:
        search.add_forms(contents)
    else:
        _add_samples(saved, contents)
    return contents


def _add_samples(saved: Saved, contents: Contents) -> None:
    for name in saved.manifest["tables"]:
        first = next((part for part in saved.row_groups(name) if len(part)), pa.table({}))
        contents.samples[name] = first[:ROWS]
        if (rows := saved.row_count(name)) > len(contents.samples[name]):
            contents.left_out.append(f"All but the first {len(first[:ROWS])} of {rows:,} {name}.")


def _facts(manifest: dict[str, Any]) -> dict[str, str]:
    """The headline numbers, by their labels."""
    kept = manifest["input"].get("kept", {})
    if "topics" in manifest["tables"]:
        labels = _OF_KNOWLEDGE if manifest["command"] == "generalize" else {}
        facts = {"topics": manifest["settings"]["topics"], **kept}
        return formatted({labels.get(name, name): value for name, value in facts.items()})
    return formatted(kept | {n.replace("_", " "): own for n, own in manifest["metrics"].items()})
