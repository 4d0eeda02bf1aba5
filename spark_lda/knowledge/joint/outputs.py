"""What ``--joint`` adds to an output: its tables, and the cost of the held-out triples."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, regroup
from spark_lda.engines.base import Compute, Dataset, Shared
from spark_lda.engines.sums import UNIT, in_units, summed
from spark_lda.knowledge import sentences, statements
from spark_lda.knowledge.joint import coupling, triples
from spark_lda.knowledge.joint.coupling import Joint
from spark_lda.knowledge.statements import Stating
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.training.outputs import Trained
from spark_lda.storage.folder import OutputFolder

STATEMENTS = "joint_generalizations"
TABLES = (coupling.COUPLINGS, coupling.LINKS, coupling.AFFINITIES, STATEMENTS)
_MOST_AFFINITIES = 5_000_000  # With more triples than this, the rarest pairs are not kept.
_NUMBERED = pa.schema(
    {
        "predicate": pa.string(),
        "subject": pa.int32(),
        "object": pa.int32(),
        "count": pa.int64(),
        "held_out": pa.int64(),
    }
)
_MIXES = pa.schema({"id": pa.string(), "distribution": pa.list_(pa.float32())})
_SUMS = pa.schema({"cell": pa.int64(), "seen": pa.int64(), "expected": pa.int64()})
_SIDE = pa.struct(statements.NODE)
_STATEMENTS = pa.schema(
    {
        "predicate": pa.string(),
        "pairs": pa.list_(
            pa.struct({"subject": _SIDE, "object": _SIDE, "probability": pa.float64()})
        ),
        "sentence": pa.string(),
        "observations": pa.int64(),
        "is_thin": pa.bool_(),
    }
)


def write(
    engine: Compute,
    output: OutputFolder,
    model: Trained,
    stating: Shared[Stating],
    rows: Dataset,
) -> None:
    """Stage TABLES from the ``rows`` of ``triples.split``, once ``document_topics`` is written."""
    numbered = rows.map(partial(_numbered, model.terms), _NUMBERED)
    mixes = engine.read([output.staged("document_topics")], _MIXES)
    together = numbered.select("subject", "object", "count").sum_by("subject", "object")
    least = 1 + int(model.topic_terms.value.totals.sum()) // 2 // _MOST_AFFINITIES
    affinities = together.where_between("count", least, 2**62).collect()
    affinities = affinities.sort_by([("subject", "ascending"), ("object", "ascending")])
    with numbered.lists_by("predicate").cached() as predicates:
        known = predicates
        for column, slot in triples.SLOTS.items():
            schema = pa.schema({"predicate": pa.string(), f"{column}_mix": _MIXES.types[1]})
            known = known.join(
                mixes.map(partial(_of_slot, slot, schema), schema), "predicate", how="inner"
            )
        folder = output.staged(coupling.COUPLINGS)
        known.map(partial(_counted, model.topic_terms), coupling.SCHEMA).write(
            folder, group_bytes=2**22
        )
        couplings = engine.read([folder], coupling.SCHEMA)
        joint = _joint(model.topic_terms.value, couplings, affinities)
        model.tables |= {coupling.LINKS: joint.links(), coupling.AFFINITIES: affinities}
        with engine.share(joint) as shared:
            both = predicates.join(couplings, "predicate", how="inner")
            both.map(partial(_stated, stating), _STATEMENTS).write(output.staged(STATEMENTS))
            sums = summed(both, partial(_costs, shared))
    held = model.metrics["held_out_triples"] = sums["triples"]
    for name in ("joint", "product"):
        model.metrics[f"{name}_cross_entropy"] = sums[name] / UNIT / held if held else None


def _numbered(terms: Shared[pa.Array], batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        sides = [pc.index_in(table[column], terms.value) for column in triples.SLOTS]
        columns = [table["predicate"], *sides, table["count"], table["held_out"]]
        yield pa.table(columns, _NUMBERED.names).drop_null()


def _of_slot(slot: str, schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    for batch in batches:
        of_slot = batch.filter(pc.ends_with(batch["id"], slot))
        yield pa.table(
            [pc.utf8_slice_codeunits(of_slot["id"], 0, -len(slot)), of_slot[1]], schema.names
        )


def _triples(row: dict[str, Any], counts: str) -> tuple[np.ndarray, np.ndarray]:
    """A predicate's pairs of terms in order, as (2, triples), and their column ``counts``."""
    cells = np.array([row["subject"], row["object"], row[counts]])
    cells = cells[:, np.lexsort(cells)]
    return cells[:2, cells[2] > 0], cells[2, cells[2] > 0]


def _counted(model: Shared[TopicTerms], batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches, 2**18):
        found = []
        for row in table.to_pylist():
            mixes = np.array([row["subject_mix"], row["object_mix"]])
            shared_out = coupling.counted(model.value, mixes, *_triples(row, "count"))
            found.append({"predicate": row["predicate"], **shared_out})
        yield pa.Table.from_pylist(found, coupling.SCHEMA)


def _joint(model: TopicTerms, couplings: Dataset, affinities: pa.Table) -> Joint:
    topics = len(model.scales)
    sums = couplings.map(partial(_sums, topics), _SUMS).sum_by("cell").collect().sort_by("cell")
    both = np.zeros((2, topics**2))
    both[:, sums["cell"].to_numpy()] = [sums[name].to_numpy() / 1000 for name in _SUMS.names[1:]]
    seen, expected = both.reshape(2, topics, topics)
    return Joint(
        model, seen, (seen + coupling.LINK_PRIOR) / (expected + coupling.LINK_PRIOR), affinities
    )


def _sums(topics: int, batches: Batches) -> Iterator[pa.Table]:
    """In thousandths of a triple, which add up alike in any order."""
    seen, expected = np.zeros((2, topics**2), np.int64)
    for row in (row for table in regroup(batches, 2**20) for row in table.to_pylist()):
        seen[np.array(row["cells"], int)] += np.rint(np.array(row["counts"]) * 1000).astype(
            np.int64
        )
        apart = row["observations"] * np.outer(row["subject_mix"], row["object_mix"]).ravel()
        expected += np.rint(1000 * apart * (apart >= coupling.LEAST_COUNT)).astype(np.int64)
    cells = np.flatnonzero(seen | expected)
    yield pa.table([cells, seen[cells], expected[cells]], schema=_SUMS)


def _costs(joint: Shared[Joint], table: pa.Table) -> dict[str, int]:
    sums = dict.fromkeys(("triples", "joint", "product"), 0)
    for row in (row for batch in table.to_batches(64) for row in batch.to_pylist()):
        terms, times = _triples(row, "held_out")
        if len(times):
            bits = -times * np.log2(joint.value.probabilities(row, terms))
            for name, amount in zip(sums, (times.sum(), *map(in_units, bits)), strict=True):
                sums[name] += int(amount)
    return sums


def _stated(stating: Shared[Stating], batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        for some in table.to_batches(64):
            rows = some.to_pylist()
            for row in rows:
                row["pairs"] = sorted(_pairs(stating.value, row), key=lambda p: -p["probability"])
                row["is_thin"] = row["observations"] < statements.THIN
                thin = row["observations"] if row["is_thin"] else None
                row["sentence"] = sentences.joint_statement(row["predicate"], row["pairs"], thin)
            yield pa.Table.from_pylist(rows, _STATEMENTS)


def _pairs(stating: Stating, row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Up to three kinds of a predicate's subjects, each with the commonest kind of its objects."""
    (subjects, objects), times = _triples(row, "count")

    def kinds(side: str, terms: np.ndarray, counts: np.ndarray, most: int) -> list[dict[str, Any]]:
        distinct, places = np.unique(terms, return_inverse=True)
        summed = np.bincount(places, counts).astype(np.int64)
        return stating.stated(distinct, summed, np.array(row[f"{side}_mix"]), most)

    for one in kinds("subject", subjects, times, sentences.DEFAULT_K):
        theirs = np.isin(subjects, one["members"])
        for other in kinds("object", objects[theirs], times[theirs], 1):
            share = one["probability"] * other["probability"]
            yield {"subject": one, "object": other, "probability": share}
