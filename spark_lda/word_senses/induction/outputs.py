"""Write the output tables of induced senses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, regroup, schema_of, with_columns
from spark_lda.corpus.reading.rows import Kept
from spark_lda.engines.base import Compute, Dataset
from spark_lda.storage.folder import OutputFolder
from spark_lda.word_senses.induction import quotes
from spark_lda.word_senses.induction.inducer import Induced
from spark_lda.word_senses.word_groups import MODEL

TABLES = ("senses", "occurrences", "sense_models", "concordance")
EXAMPLES = 3


SENSES = pa.schema(
    {
        "target": pa.string(),
        "sense": pa.int32(),
        "count": pa.int64(),
        "share": pa.float64(),
        "top_words": pa.list_(pa.string()),
        "examples": pa.list_(pa.string()),
        "example_spans": pa.list_(pa.list_(pa.int32())),
    }
)
_EXAMPLE = {"target": pa.string(), "sense": pa.int32(), "rank": pa.int32()}
_PLACE, _PARTS = ("position", "length"), ("before", "use", "after")
CONCORDANCE = schema_of(
    _EXAMPLE, {"id": pa.string(), "position": pa.int32()}, dict.fromkeys(_PARTS, pa.string())
)


def write(
    engine: Compute,
    induced: Induced,
    rows: Dataset,
    output: OutputFolder,
    kept: Kept,
    snippets: bool | None,
    glosses: Dataset,
) -> dict[str, Any]:
    """Stage TABLES. ``rows`` is the input, which examples quote. Returns the manifest's metrics.

    ``glosses`` has more columns for ``senses``, by ``target`` and ``sense``.
    """
    kept.added_to(induced.occurrences).write(output.staged("occurrences"))
    induced.words.select(*MODEL.names).write(output.staged("sense_models"), group_bytes=2**22)

    words = induced.words.select("target", "summaries", "example_lengths")
    places = schema_of([rows.schema.field("id")], _EXAMPLE, dict.fromkeys(_PLACE, pa.int32()))
    wanted = words.map(_examples if snippets is not False else lambda _: (), places).lists_by("id")
    names = {f"wanted_{name}": name for name in places.names[1:]}
    texts = rows.select("id", *(name for name in ("text", "tokens") if name in rows.schema.names))
    quoted = texts.join(wanted.select("id", **names), "id", how="inner")
    lines = quoted.map(_quotes, CONCORDANCE).lists_by("target", "sense")
    leading = words.map(_leading, pa.schema(map(SENSES.field, ("target", "sense", "top_words"))))
    lines = lines.join(leading, "target", "sense", how="left").map(_distinct, CONCORDANCE)
    lines.write(output.staged("concordance"), group_bytes=2**22)
    lines = engine.read([output.staged("concordance")], CONCORDANCE).where_between(
        "rank", 0, EXAMPLES - 1
    )
    examples = lines.select(*_EXAMPLE, *_PARTS).lists_by("target")
    senses = words.select("target", "summaries").join(examples, "target", how="left")
    senses = senses.map(_senses, SENSES).join(glosses, "target", "sense", how="left")
    senses.write(output.staged("senses"))

    sizes = induced.words.select("target", "senses", "capped").collect()
    total = pc.sum(sizes["senses"]).as_py()
    return {
        "targets": len(sizes),
        "senses": total,
        "senses_per_target": total / len(sizes),
        "capped_targets": sorted(sizes["target"].filter(sizes["capped"]).to_pylist()),
    }


def _examples(batches: Batches) -> Iterator[pa.Table]:
    """A row for each example of each sense, with its document's id and its position there."""
    for words in regroup(batches):
        lists = words["summaries"].combine_chunks()
        senses, targets = lists.flatten(), words["target"].take(pc.list_parent_indices(lists))
        examples, owners = (
            senses.field("examples"),
            pc.list_parent_indices(senses.field("examples")),
        )
        columns = {"target": targets.take(owners), "sense": senses.field("sense").take(owners)}
        columns["rank"] = np.arange(len(owners)) - np.searchsorted(owners, owners)
        lengths = words["example_lengths"].combine_chunks()  # 0 where it is not known
        has_length = lengths.is_valid().take(pc.list_parent_indices(lists)).take(owners)
        columns["length"] = np.zeros(len(owners), np.int32)
        columns["length"][np.asarray(has_length)] = lengths.flatten()
        yield with_columns(pa.Table.from_struct_array(examples.flatten()), **columns)


def _leading(batches: Batches) -> Iterator[pa.Table]:
    for words in regroup(batches):
        lists = words["summaries"].combine_chunks()
        senses, targets = lists.flatten(), words["target"].take(pc.list_parent_indices(lists))
        yield pa.table({"target": targets} | {n: senses.field(n) for n in ("sense", "top_words")})


def _quotes(batches: Batches) -> Iterator[pa.Table]:
    """The sentence around each example, from documents joined with the examples wanted of them."""
    for batch in batches:
        found = []
        for row in batch.to_pylist():
            for *example, position, length in zip(
                *(row[f"wanted_{n}"] for n in (*_EXAMPLE, *_PLACE)), strict=True
            ):
                line = (*example, str(row["id"]), position, *quotes.around(row, position, length))
                found.append(dict(zip(CONCORDANCE.names, line, strict=True)))
        yield pa.Table.from_pylist(found, CONCORDANCE)


def _distinct(batches: Batches) -> Iterator[pa.Table]:
    """Each sense's lines without repeats, ranked anew with the best examples first."""
    for batch in batches:
        found: list[dict[str, Any]] = []
        for row in batch.to_pylist():
            lines = [
                row | {n: row[n][at] for n in CONCORDANCE.names[2:]}
                for at in range(len(row["rank"]))
            ]
            lines.sort(key=lambda line: line["rank"])
            texts = ["".join(line[part] for part in _PARTS) for line in lines]
            order = quotes.best_first(texts, row["top_words"], EXAMPLES)
            found += (lines[at] | {"rank": rank} for rank, at in enumerate(order))
        yield pa.Table.from_pylist(found, CONCORDANCE)


def _senses(batches: Batches) -> Iterator[pa.Table]:
    """Rows of the ``senses`` table, from each word's summaries and first lines."""
    for words in regroup(batches):
        found = []
        for word in words.sort_by("target").to_pylist():
            lines = sorted(zip(*(word[n] or () for n in ("sense", "rank", *_PARTS)), strict=True))
            for summary in word["summaries"]:
                quoted = [line[2:] for line in lines if line[0] == summary["sense"]]
                spans = [[len(before), len(before + use)] for before, use, _ in quoted]
                examples = {"examples": list(map("".join, quoted)), "example_spans": spans}
                found.append(summary | {"target": word["target"], **examples})
        yield pa.Table.from_pylist(found, SENSES)
