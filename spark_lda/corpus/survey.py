"""The one pass over the input: its problems, its size, its hash and its vocabulary.

Pieces are shuffled so that each id is whole in one task. Beside them travel rows of sums, by name.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from spark_lda.cluster import frames, jvm
from spark_lda.cluster.frames import Batches
from spark_lda.corpus.pieces import Pieces, Read
from spark_lda.corpus.sharding import BUCKETS, buckets
from spark_lda.errors import UsageError
from spark_lda.reading.documents import repeated_id
from spark_lda.reading.source import Source
from spark_lda.tokenizer import DROP_REASONS

TASK_BYTES = 2**24  # of the input's files

# A row holds pieces, or else a value to sum by its kind and name.
_TERM, _BUCKET, _TOTAL, _REPEATED, _RARE = range(5)
_FIELDS: dict[str, types.DataType] = {
    "task": types.IntegerType(),
    "data": types.BinaryType(),
    "kind": types.IntegerType(),
    "name": types.StringType(),
    "value": types.LongType(),
}


@dataclass(frozen=True)
class Rules:
    """What makes pairs differ from documents."""

    unit: str  # "relations" or "documents"
    to_pieces: Callable[[pa.Table], Read]
    min_length: int = 0
    min_term_count: int = 1


@dataclass(frozen=True)
class Survey:
    pieces: DataFrame  # ``data``: those that are kept
    bucket_tokens: np.ndarray  # int64 (BUCKETS,), before rare terms go
    vocabulary: pa.Table  # term, count; commonest first, so a term's number is its row
    report: dict[str, Any]  # the manifest's ``input``


def read_pieces(source: Source, rules: Rules) -> DataFrame:
    """The rows for ``survey``. The caller unpersists them."""
    tasks = min(BUCKETS // 4, math.ceil((source.files.size + 1) / TASK_BYTES))
    frame = source.map(partial(_scatter, rules, tasks), _FIELDS)
    gather = partial(_gather, rules, to_arrow_schema(frame.schema))
    gathered = frames.place(frame, "task", tasks).mapInArrow(gather, frame.schema)
    return gathered.persist(StorageLevel.DISK_ONLY)


def _sums(kind: int, names: Any, values: Any) -> pa.Table:
    return pa.table({"kind": np.full(len(names), kind), "name": names, "value": values})


def _totals(digest: int, **totals: int) -> pa.Table:
    # In halves, whose sums cannot overflow.
    totals |= {"digest_low": digest & 0xFFFFFFFF, "digest_high": digest >> 32}
    return _sums(_TOTAL, list(totals), list(totals.values()))


def _scatter(rules: Rules, tasks: int, table: pa.Table) -> Iterator[pa.Table]:
    pieces, dropped = rules.to_pieces(table)
    yield _totals(pieces.digest(), rows=len(table), **dict(zip(DROP_REASONS, dropped, strict=True)))
    for task, own in pieces.split(buckets(pieces.keys) % tasks):
        yield pa.table({"task": [task], "data": [own.to_bytes()]})


def _gather(rules: Rules, schema: pa.Schema, batches: Batches) -> Batches:
    parts = []
    for batch in batches:
        parts += [Pieces.from_bytes(cell.as_buffer()) for cell in batch["data"].drop_null()]
        yield batch.filter(batch["data"].is_null())
    if parts:
        for table in _whole_ids(rules, *Pieces.join(parts)):
            yield from frames.widened(table, schema)


def _whole_ids(rules: Rules, pieces: Pieces, joined: np.ndarray) -> Iterator[pa.Table]:
    if rules.unit == "documents" and joined.max() > 1:
        yield _sums(_REPEATED, [min(map(str, pieces.ids.filter(joined > 1).to_pylist()))], [1])
    lengths = np.bincount(pieces.owners, pieces.counts, len(joined)).astype(np.int64)
    is_kept = lengths >= rules.min_length
    # The ids are hashed apart from their entries, since a document may have none.
    digest = int(pieces.keys.view(np.int64).sum())
    yield _totals(digest, tokens=lengths.sum(), ids=len(joined), kept_ids=is_kept.sum())
    for _, kept in pieces.split(is_kept - 1):
        for kind, names, values in (
            (_TERM, kept.dictionary, np.bincount(kept.terms, kept.counts)),
            (
                _BUCKET,
                np.arange(BUCKETS),
                np.bincount(buckets(kept.keys), lengths[is_kept], BUCKETS),
            ),
        ):
            yield _sums(kind, names, values.astype(np.int64)).filter(values > 0)
        yield pa.table({"data": [kept.to_bytes()]})


def survey(source: Source, frame: DataFrame, rules: Rules) -> Survey:
    report, sums = _collect(source, frame, rules.min_term_count)
    total = Counter(dict(zip(*sums[_TOTAL].to_pydict().values(), strict=True)))
    if len(sums[_REPEATED]):
        raise repeated_id(pc.min(sums[_REPEATED]["name"]).as_py())
    if not total["rows"]:
        raise UsageError("The input has no usable rows. Check --input.")
    if not total["kept_ids"]:
        raise UsageError(
            f"None of the {total['ids']:,} relations has {rules.min_length} observations. "
            "Lower --min-relation-count."
        )

    bucket_tokens = np.zeros(BUCKETS, np.int64)
    bucket_tokens[sums[_BUCKET]["name"].cast(pa.int64())] = sums[_BUCKET]["value"]
    vocabulary = sums[_TERM].rename_columns(["term", "count"])
    vocabulary = vocabulary.sort_by([("count", "descending"), ("term", "ascending")])
    tokens = int(vocabulary["count"].to_numpy().sum())
    dropped = {reason: total[reason] for reason in DROP_REASONS} | {
        "rare_relations": total["tokens"] - int(bucket_tokens.sum()),
        "rare_terms": int(bucket_tokens.sum()) - tokens,
    }
    dropped = {reason: count for reason, count in dropped.items() if count}
    if not tokens:
        raise UsageError(
            f"No term is left to model; tokens dropped: {dropped or 'none, the texts are empty'}. "
            "Lower --min-term-count, or check --stop-words and --text-column."
        )

    digest = (total["digest_high"] << 32) + total["digest_low"]
    report |= {
        "hash": f"{digest % 2**64:016x}-{source.id_type.simpleString()}",
        "read": {
            "rows": total["rows"],
            rules.unit: total["ids"],
            "tokens": tokens + sum(dropped.values()),
            "terms": len(vocabulary) + sum(sums[_RARE]["value"].to_pylist()),
        },
        "kept": {rules.unit: total["kept_ids"], "tokens": tokens, "terms": len(vocabulary)},
        "dropped_tokens": dropped,
    }
    pieces = frame.where(sql.col("data").isNotNull()).select("data")
    return Survey(pieces, bucket_tokens, vocabulary.combine_chunks(), report)


def _collect(
    source: Source, frame: DataFrame, min_count: int
) -> tuple[dict[str, Any], list[pa.Table]]:
    """The source's report, and (name, value) for each kind. Rare terms never reach the driver."""
    sums = frame.groupBy("kind", "name").agg(sql.sum("value").alias("value"))
    if min_count > 1:
        is_rare = sql.coalesce((sums.kind == _TERM) & (sums.value < min_count), sql.lit(False))
        rare = (
            sums.where(is_rare)
            .agg(sql.count("*").alias("value"))
            .withColumn("kind", sql.lit(_RARE))
        )
        sums = sums.where(~is_rare).unionByName(rare, allowMissingColumns=True)
    # Apart from the sums, as gathering lists would cost those Spark's quick aggregation.
    report = source.judge(jvm.collect(frame.agg(*source.problem_totals())))
    table = jvm.collect(sums)
    kinds = [table.filter(pc.equal(table["kind"], kind)) for kind in range(_RARE + 1)]
    return report, [kind.drop_columns("kind") for kind in kinds]
