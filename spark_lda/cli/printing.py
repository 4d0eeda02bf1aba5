"""What each command prints: a job's summary, or answers as tables or JSON."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from pydantic import Field

from spark_lda.lda.model import labels
from spark_lda.printable import explained, flagged, printable, stability, typical, without_secrets
from spark_lda.settings import CompareSettings, JobSettings, QuerySettings
from spark_lda.storage import formats

_TERMS = 8  # of each topic in a summary
_SIDE = 55  # columns of a concordance, on each side of the use
_LABELS = {  # of the metrics whose names do not explain them
    "documents_without_topic": "Documents without a topic",
    "novel_documents": "Documents that fit no topic (is_novel)",
    "unknown_share": "Unknown share of the tokens",
    "held_out_tokens": "Tokens held out to measure perplexity",
    "cross_entropy": "Cross entropy, in bits",
}
_TITLES = {  # of the answers, likewise
    "shares": "Mean share of each document",
    "sense_shares": "Share of the word's uses",
    "differences": "Differences in senses. Each share is of the word's uses.",
}


def model(settings: JobSettings, manifest: dict[str, Any]) -> None:
    manifest = formats.upgraded_manifest(manifest)  # A rerun may have found an earlier result.
    metrics = manifest["metrics"]
    print("\n".join(_largest_topics(manifest)))
    print(f"\nLog-likelihood: {metrics['log_likelihood']:.3f} per token")
    print(_length(manifest))
    if metrics["duplicate_topics"] or metrics["empty_topics"]:
        print(
            f"Near duplicates: {metrics['duplicate_topics']}. Empty: {metrics['empty_topics']}. "
            "Fewer --topics may suit this input."
        )
    if metrics["cross_entropy"] is not None:
        print(f"Held-out cross entropy: {metrics['cross_entropy']:.3f} bits (lower is better)")
    if "unigram_cross_entropy" in metrics:
        print(
            f"  against {metrics['unigram_cross_entropy']:.3f} for unigrams, "
            f"{metrics['kneser_ney_cross_entropy']:.3f} for Kneser-Ney and "
            f"{metrics['interpolated_cross_entropy']:.3f} with --smoothing interpolated"
        )
    if metrics.get("joint_cross_entropy"):
        print(
            f"Held-out triples: {metrics['joint_cross_entropy']:.3f} bits, against "
            f"{metrics['product_cross_entropy']:.3f} if subjects and objects were independent"
        )
    if "topic_choices" in manifest["tables"]:
        [plot] = manifest["tables"]["plots"]
        path = f"{without_secrets(settings.output)}/plots/{plot}"
        print(f"Chose --topics {manifest['settings']['topics']}. To see why, open {path}")
    print(f"Model: {without_secrets(settings.output)}")


def edited(settings: JobSettings, manifest: dict[str, Any]) -> None:
    print("\n".join(_largest_topics(manifest)))
    print(f"\nModel: {without_secrets(settings.output)}")


def _length(manifest: dict[str, Any]) -> str:
    """How long the run was, and whether that was enough."""
    settings, metrics = manifest["settings"], manifest["metrics"]
    ran, gain = f"Ran {metrics['sweeps']:,} sweeps", metrics["doubling_gain"]
    if settings.get("consensus") and settings["chains"] > 1:
        ran += f", from the consensus of {settings['chains']} short chains"
    if metrics["level_from_sweep"]:
        return f"{ran}. More would gain little."
    if gain is None or gain < 0.005:
        return f"{ran}. The fit may still improve: rerun with more --sweeps."
    return f"{ran}. Twice as many --sweeps would gain about {gain:.2f} bits a token."


def _largest_topics(manifest: dict[str, Any]) -> Iterator[str]:
    """The lines of a summary's table, and those that explain it."""
    largest, are_classes = manifest["model"]["largest_topics"], manifest["command"] == "generalize"
    named, has_stability = formats.named_topics(manifest, largest), labels.has_stability(largest)
    kind, description = ("class", "name") if are_classes else ("topic", "typical terms")
    has_documents = not are_classes and "document_share" in largest[0]
    shares = "observations" if are_classes else f"{'documents  ' * has_documents}tokens"
    yield f"{kind}  {shares}  {'stability  ' * has_stability}{description}"
    for topic in labels.in_reading_order(largest):
        terms = flagged(topic) + printable(", ".join(explained(topic, typical(topic)[:_TERMS])))
        if are_classes:
            terms = flagged(topic) + printable(topic["name"])
        elif topic["topic"] in named:
            terms = f"{printable(topic['name'])}: {terms}"
        agreement = f"{stability(topic):>9}  " * has_stability
        documents = f"{topic['document_share']:.1%} " if has_documents else ""
        sizes = f"{documents}{topic['weight']:7.1%}".rjust(len(shares) + 1)
        yield f"{topic['topic']:5d} {sizes}  {agreement}{terms}"
        for code, own in labels.by_language(topic).items():
            if own != topic["top_terms"]:  # The line above is in that language.
                yield " " * (8 + len(sizes + agreement)) + printable(f"{code}: {', '.join(own)}")
    if more := manifest["settings"]["topics"] - len(largest):
        yield f"...and {more} smaller ones."
    if legend := labels.legend(largest):
        yield from ["", *legend]


def metrics(settings: JobSettings, manifest: dict[str, Any]) -> None:
    for name, value in manifest["metrics"].items():
        if value is not None and name != "has_drifted" and not name.startswith("training_"):
            label = _LABELS.get(name, name.replace("_", " ").capitalize())
            usual = manifest["metrics"].get(f"training_{name}")
            beside = "" if usual is None else f", against {round(usual, 3):,} in training"
            print(f"{label}: {round(value, 3):,}{beside}")
    print(f"Output: {without_secrets(settings.output)}")


def senses(settings: JobSettings, manifest: dict[str, Any]) -> None:
    found, missing = manifest["metrics"], manifest["input"]["missing_targets"]
    print(f"Words: {found['targets']:,}. Senses per word: {found['senses_per_target']:.1f}.")
    for words, what in (
        (missing, "Not found in the input"),
        (found["capped_targets"], "Reached --max-senses"),
    ):
        if words:
            more = f" and {len(words) - 10:,} more" if len(words) > 10 else ""
            print(f"{what}: {printable(', '.join(words[:10]))}{more}")
    model = shlex.quote(without_secrets(settings.output))
    print(f"To see a word's senses: spark-lda query --model {model} --word WORD")


def report(settings: object, written: dict[str, Any]) -> None:
    for part in written["left_out"]:
        print(f"Left out: {part}")
    print(f"Report: {written['path']} ({written['bytes'] / 1e3:,.0f} kB)")


class QueryOptions(QuerySettings):
    __doc__ = QuerySettings.__doc__

    as_json: bool = Field(False, alias="json")
    """Print JSON instead of tables."""


class CompareOptions(CompareSettings):
    __doc__ = CompareSettings.__doc__

    as_json: bool = Field(False, alias="json")
    """Print JSON instead of a table."""


def as_json(settings: object, answers: dict[str, Any]) -> None:
    print(json.dumps(answers, indent=2, ensure_ascii=False, default=str))


def query(settings: QueryOptions, answers: dict[str, Any]) -> None:
    if settings.as_json:
        return as_json(settings, answers)
    if "senses" in answers:
        print("\n\n".join(map(_sense, answers["senses"])))
        answers = {name: value for name, value in answers.items() if name != "senses"}
    if "key" in answers:
        return print("\n".join(answers["key"]))
    if "concordance" in answers:
        return print("\n".join(map(_line, answers["concordance"])))
    if "tree" in answers:
        heading = ["Each share is of the tokens."] * ("arguments" not in answers["tree"][0])
        return print("\n".join([*heading, *_branches(answers["tree"])]))
    if "summary" in answers:
        path = answers.get("path")
        return print(
            f"Summary: {printable(path)}" if path else "\n\n".join(map(_slide, answers["summary"]))
        )
    parts = [_cell(answers["sentence"])] if "sentence" in answers else []
    if "sources" in answers:
        answers = answers | {
            "classes": list(map(_evidence, answers["classes"])),
            "sources": [{"sentence": sentence} for sentence in answers["sources"]],
        }
    for name, value in answers.items():
        title = _TITLES.get(name, name.replace("_", " ").capitalize())
        if name == "pairs":  # The sentence says it all.
            continue
        if name == "topic_differences":
            parts.append(_differences(settings.between, value))
        elif value and isinstance(value, list) and isinstance(value[0], dict):
            parts.append(f"{title}\n{_topics(value) if 'flags' in value[0] else table(value)}")
        elif name not in ("sentence", "relation", "predicate", "other", "is_thin") and value != []:
            parts.append(f"{title}: {_cell(value)}")
    print("\n\n".join(parts))


def compare(settings: CompareOptions, answers: dict[str, Any]) -> None:
    if settings.as_json:
        return as_json(settings, answers)

    def named(topics: list[dict[str, Any]]) -> str:
        return " + ".join(f"{topic['topic']} ({topic['name']})" for topic in topics)

    rows = [
        row | {side: named(row[side]) for side in ("before", "after")} for row in answers["changes"]
    ]
    counts = ", ".join(f"{count} {status}" for status, count in answers["summary"].items() if count)
    print(f"{table(rows)}\n\n{counts}.")


def _topics(rows: list[dict[str, Any]]) -> str:
    """The list of a model's topics. JSON has their top terms too."""
    hidden = {"top_terms"} if labels.has_stability(rows) else {"top_terms", "stability"}
    codes = dict.fromkeys(code for row in rows for code in row.get("terms_by_language", ()))
    hidden |= {
        "topic",
        "weight",
        "document_share",
        "terms_by_language",
        *["typical_terms"] * bool(codes),
    }
    shown = table(
        [
            {"topic": row["topic"]}
            | ({} if (own := row["document_share"]) is None else {"documents": f"{own:.1%}"})
            | {"tokens": f"{row['weight']:.1%}"}
            | {key: row[key] for key in row if key not in hidden}
            | {code: row.get("terms_by_language", {}).get(code, [])[:5] for code in codes}
            for row in rows
        ]
    )
    return "\n\n".join(filter(None, [shown, "\n".join(labels.legend(rows))]))


def _differences(between: Sequence[str], rows: list[dict[str, Any]]) -> str:
    first, second = map(printable, between)
    sizes = (
        f"{n:,} in {own}" for n, own in zip(rows[0]["documents"], (first, second), strict=True)
    )

    def shown(value: float | None, sign: str = "") -> str:
        return "" if value is None else f"{value:{sign}.3f}"

    cells = [
        {"topic": row["topic"], "name": row["name"]}
        | {f"in {first}": shown(row["shares"][0]), f"in {second}": shown(row["shares"][1])}
        | {name: shown(row[name], "+") for name in ("difference", "low", "high")}
        for row in rows
    ]
    covers = "the documents and the topics" if rows[0]["has_topic_doubt"] else "the documents alone"
    return (
        f"Mean share of each document: {second} minus {first}\n{table(cells)}\n\n"
        f"Documents: {', '.join(sizes)}. The 95% interval covers doubt about {covers}."
    )


def _slide(row: dict[str, Any]) -> str:
    shares = {name: row[f"share_of_{name}"] for name in ("documents", "tokens")}
    figures = [f"{share:.1%} of {name}" for name, share in shares.items() if share is not None]
    figures += [f"stability {stability(row)}"] * (row["stability"] is not None)
    texts = (
        value for name, value in row.items() if value and name.startswith(("terms", "example"))
    )
    lines = [
        f"{row['topic']}  {row['name']}",
        *(f"    {own}" for own in (", ".join(figures), *texts)),
    ]
    return "\n".join(map(printable, lines))


def _evidence(named: dict[str, Any]) -> dict[str, Any]:
    seen = [f"{own['argument']} ({own['count']:,})" for own in named["observed"]]
    return {name: named[name] for name in ("name", "probability", "topic", "node")} | {"seen": seen}


def _branches(nodes: list[dict[str, Any]]) -> Iterator[str]:
    """A line for each node, under its parent, the largest first."""
    children = defaultdict(list)
    for node in sorted(nodes, key=lambda node: node["weight"]):
        children[node["parent"]].append(node)
    waiting = [(0, node) for node in children[None]]
    while waiting:
        depth, node = waiting.pop()
        yield f"{'  ' * depth}{node['weight']:.1%} {printable(node['name'])} [{node['node']}]"
        waiting += [(depth + 1, child) for child in children[node["node"]]]


def _sense(row: dict[str, Any]) -> str:
    title = f"{row['target']}#{row['sense']}  {row['share']:.0%}, {row['count']:,} uses"
    lines = [f"{title}: {', '.join(row['top_words'])}"]
    if substitutes := row.get("substitutes"):
        lines.append(f"  used like: {', '.join(substitutes)}")
    lines += [f"  subject: {', '.join(words)}" for words in row.get("subjects") or ()]
    if translations := row.get("translations"):
        listed = (f"{code}: {', '.join(words)}" for code, words in translations.items())
        lines.append(f"  = {'; '.join(listed)}")
    for text, span in zip_longest(row["examples"], row.get("example_spans") or ()):
        start, end = span or (0, 0)  # Format 1 marks nothing.
        lines.append(
            f"    {text[:start]}[{text[start:end]}]{text[end:]}" if span else f"    {text}"
        )
    return "\n".join(map(printable, lines))


def _line(row: dict[str, Any]) -> str:
    """With the use in the middle."""
    from rich.cells import set_cell_size

    before = set_cell_size(printable(row["before"])[::-1], _SIDE)[::-1]
    after = printable(row["after"])
    return f"{before}[{printable(row['use'])}]{set_cell_size(after, _SIDE).rstrip()}"


def table(rows: list[dict[str, Any]]) -> str:
    """Rows in aligned columns, under their keys."""
    from rich.cells import cell_len

    cells = [[_cell(value) for value in row.values()] for row in rows]
    headers = [name.replace("_", " ") for name in rows[0]]
    widths = [max(map(cell_len, column)) for column in zip(headers, *cells, strict=True)]
    padded = (
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        for line in (headers, ["-" * width for width in widths], *cells)
    )
    return "\n".join("  ".join(line).rstrip() for line in padded)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else printable(str(value))
