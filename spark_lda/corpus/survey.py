"""The first pass over the input: its problems, its size, its hash and its vocabulary."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import StorageLevel
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from spark_lda.cluster import jvm
from spark_lda.corpus import pieces
from spark_lda.corpus.sharding import BUCKETS
from spark_lda.errors import UsageError
from spark_lda.reading.source import Source, Transform
from spark_lda.tokenizer import DROP_REASONS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rules:
    """What makes pairs differ from documents."""

    unit: str  # "relations" or "documents"
    to_pieces: Transform
    min_length: int = 0
    min_term_count: int = 1


@dataclass(frozen=True)
class Survey:
    pieces: DataFrame  # those that are kept
    bucket_tokens: np.ndarray  # int64 (BUCKETS,), before rare terms go
    vocabulary: pa.Table  # term, count; commonest first, so a term's number is its row
    report: dict[str, Any]  # the manifest's ``input``


def read_pieces(source: Source, rules: Rules) -> DataFrame:
    """Every piece, with the length and the number of pieces of its id. The caller unpersists it."""
    frame = source.map(rules.to_pieces, pieces.fields(source.id_type))
    same_id = Window.partitionBy("id")
    frame = frame.withColumns(
        {"length": sql.sum("tokens").over(same_id), "pieces": sql.count("id").over(same_id)}
    )
    return frame.persist(StorageLevel.DISK_ONLY)


def survey(source: Source, frame: DataFrame, rules: Rules) -> Survey:
    is_kept = sql.col("length") >= rules.min_length
    # Each piece stands for its share of an id, which saves a shuffle to count them.
    share = 1 / sql.when(sql.col("pieces") > 0, sql.col("pieces"))
    totals = jvm.collect(
        frame.groupBy(sql.col("key").bitwiseAND(BUCKETS - 1).alias("bucket")).agg(
            *source.problem_totals(),
            *(sql.sum(name).alias(name) for name in ("rows", "tokens", *DROP_REASONS)),
            sql.sum(sql.when(is_kept, sql.col("tokens"))).alias("kept_tokens"),
            sql.round(sql.sum(share)).cast("long").alias("ids"),
            sql.round(sql.sum(sql.when(is_kept, share))).cast("long").alias("kept_ids"),
            sql.min(sql.when(sql.col("pieces") > 1, sql.col("id").cast("string"))).alias(
                "repeated"
            ),
            sql.sum(sql.col("digest").cast("decimal(38, 0)")).alias("digest"),
            sql.sum(sql.col("key").cast("decimal(38, 0)")).alias("keys"),
        )
    )
    report = source.judge(totals)

    def total(name: str) -> int:
        return int(pc.sum(totals[name]).as_py() or 0)

    if rules.unit == "documents" and (repeated := pc.min(totals["repeated"]).as_py()) is not None:
        raise UsageError(
            f"The id {repeated!r} is on more than one document. Make the ids unique, or name "
            "another column with --id-column."
        )
    if not total("rows"):
        raise UsageError("The input has no usable rows. Check --input.")
    if not total("kept_ids"):
        raise UsageError(
            f"None of the {total('ids'):,} relations has {rules.min_length} observations. "
            "Lower --min-relation-count."
        )

    kept = frame.where(is_kept)
    vocabulary, rare_terms = _vocabulary(kept, rules.min_term_count)
    tokens = int(pc.sum(vocabulary["count"]).as_py() or 0)
    dropped = {reason: total(reason) for reason in DROP_REASONS} | {
        "rare_relations": total("tokens") - total("kept_tokens"),
        "rare_terms": total("kept_tokens") - tokens,
    }
    dropped = {reason: count for reason, count in dropped.items() if count}
    if not tokens:
        raise UsageError(
            f"No term is left to model; tokens dropped: {dropped or 'none, the texts are empty'}. "
            "Lower --min-term-count, or check --stop-words and --text-column."
        )

    # A relation's number of pieces depends on the batches, so only documents hash their ids apart.
    digest = total("digest") + (total("keys") if rules.unit == "documents" else 0)
    report |= {
        "hash": f"{digest % 2**64:016x}-{source.id_type.simpleString()}",
        "read": {
            "rows": total("rows"),
            rules.unit: total("ids"),
            "tokens": tokens + sum(dropped.values()),
            "terms": len(vocabulary) + rare_terms,
        },
        "kept": {rules.unit: total("kept_ids"), "tokens": tokens, "terms": len(vocabulary)},
        "dropped_tokens": dropped,
    }
    buckets = totals.filter(totals["bucket"].is_valid())
    bucket_tokens = np.zeros(BUCKETS, np.int64)
    bucket_tokens[buckets["bucket"].to_numpy()] = buckets["kept_tokens"].fill_null(0).to_numpy()
    return Survey(kept, bucket_tokens, vocabulary, report)


def _vocabulary(frame: DataFrame, min_count: int) -> tuple[pa.Table, int]:
    """The terms to keep, and how many are too rare. Those never reach the driver."""
    entries = frame.select(sql.inline(sql.arrays_zip("terms", "counts")))
    terms = entries.groupBy(sql.col("terms").alias("term")).agg(sql.sum("counts").alias("count"))
    if min_count > 1:
        is_kept = sql.col("count") >= min_count
        terms = terms.groupBy(sql.when(is_kept, sql.col("term")).alias("term")).agg(
            sql.sum(sql.when(is_kept, sql.col("count")).otherwise(1)).alias("count")
        )
    table = jvm.collect(terms)
    rare = pc.sum(table["count"].filter(table["term"].is_null())).as_py() or 0
    table = table.drop_null().sort_by([("count", "descending"), ("term", "ascending")])
    return table.combine_chunks(), rare
