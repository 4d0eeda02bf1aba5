"""The one pass over the input: its problems, its size, its hash and its vocabulary.

Term counts are shuffled so that each id is whole in one task. Rows of sums travel beside them.
"""

import contextlib
import logging
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches
from spark_lda.corpus import cautions, polylingual, shards, vocabulary
from spark_lda.corpus.reading import column_types
from spark_lda.corpus.reading.problems import warn
from spark_lda.corpus.reading.rows import repeated_id
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.shards import BUCKETS, buckets
from spark_lda.corpus.term_counts import Read, TermCounts
from spark_lda.corpus.text.tokenizer import DROP_REASONS
from spark_lda.corpus.vectors import Means
from spark_lda.corpus.vocabulary import Limits
from spark_lda.engines.base import Dataset, Shared
from spark_lda.errors import RunError, UsageError
from spark_lda.option_names import flag

log = logging.getLogger(__name__)

TASK_BYTES = 2**23  # of the input's files
_MANY_TASKS = 512
FAN_OUT = 64  # tasks that one table may send cells to. With more, the cells go by way of a relay.

# A row holds term counts, or else a value to sum by its kind and name.
_TERM, _BUCKET, _TOTAL, _REPEATED, _BAG, _RARE = range(6)
_SCHEMA = pa.schema(
    {
        "task": pa.int32(),
        "data": pa.binary(),
        "kind": pa.int32(),
        "name": pa.string(),
        "value": pa.int64(),
        "documents": pa.int64(),  # of a term
    }
)
_BAG_TERMS = 3  # Shorter documents are often alike by chance.


@dataclass(frozen=True)
class Rules:
    """How a job turns its rows into term counts, and which ids and terms it keeps."""

    unit: str  # "relations" or "documents"
    count_terms: Callable[[pa.Table], Read]
    min_length: int = 0
    min_term_count: int | None = 1  # None where no vocabulary is wanted
    may_lower: bool = False  # that limit, where it would drop too much of a running text
    limits: Limits = field(default_factory=Limits)
    language: str | None = None  # of the stop list, where it is a language's
    known_terms: Shared[pa.Array] | None = None  # which stay, whatever the limits
    is_keyed: bool = False  # whether the terms are ``polylingual`` keys


@dataclass(frozen=True)
class Survey:
    """What one pass over the input found."""

    term_counts: Dataset  # ``data``: those that are kept
    bucket_tokens: np.ndarray  # int64 (BUCKETS,), before rare terms go
    vocabulary: pa.Table  # term, count; commonest first, so a term's number is its row
    report: dict[str, Any]  # the manifest's ``input``
    min_term_count: int | None
    limits: Limits  # with their defaults
    common_terms: list[str]  # those that were in too many documents
    common_words: list[str]  # in their place, where that was in one language's documents
    is_bags: bool  # whether the input was counts, and not words in order
    narrow_terms: pa.ChunkedArray  # as in ``vocabulary.Chosen``
    linked: int = 0  # documents that share their link with another
    means: Means | None = None  # where the documents have embeddings

    def encode(self, terms: Shared[pa.Array], bucket_shards: np.ndarray) -> Dataset:
        """See ``shards.encode``."""
        stop_words = () if self.is_bags else self.common_terms
        return shards.encode(self.term_counts, self.means, terms, bucket_shards, stop_words)

    @property
    def spare_uses(self) -> np.ndarray:
        """For each term: how many uses one document may take away, and leave it a term."""
        is_narrow = pc.is_in(self.vocabulary["term"], self.narrow_terms).to_numpy()
        spare = self.vocabulary["count"].to_numpy() - (self.min_term_count or 1)
        return np.where(is_narrow, 0, spare)


@contextlib.contextmanager
def surveyed(source: Source, rules: Rules, least_tasks: int = 1) -> Iterator[Survey]:
    """Read the input once. Stops at its first problem, and where nothing is left to model."""
    log.info("Reading %s", source.name)
    with _gathered(source, rules, least_tasks) as (gathered, tasks):
        yield _survey(source, gathered, tasks, rules)


@contextlib.contextmanager
def recounted(source: Source, rules: Rules, least_tasks: int = 1) -> Iterator[Dataset]:
    """``Survey.term_counts`` alone, for rows that have gained a column since their survey."""
    with _gathered(source, rules, least_tasks) as (gathered, _):
        yield gathered.where_null("data", False).select("data")


@contextlib.contextmanager
def _gathered(source: Source, rules: Rules, least_tasks: int) -> Iterator[tuple[Dataset, int]]:
    tasks = min(BUCKETS // 4, max(least_tasks, _tasks_for(source.files.size)))
    rows = source.map(partial(_scatter, rules, tasks), _SCHEMA)
    if tasks > FAN_OUT:
        rows = rows.place("task", tasks).map(partial(_relay, tasks), rows.schema)
    with rows.place("task", tasks).map(partial(_gather, rules), rows.schema).cached() as gathered:
        yield gathered, tasks


def _tasks_for(size: int) -> int:
    """Spark's shuffle has a block for each pair of tasks, so each of many takes 4 times more."""
    wanted = math.ceil(size / TASK_BYTES)
    return min(wanted, max(_MANY_TASKS, wanted // 4))


def _sums(kind: int, names: Any, values: Any) -> pa.Table:
    return pa.table({"kind": np.full(len(names), kind), "name": names, "value": values})


def _totals(digest: int, **totals: int) -> pa.Table:
    # In halves, whose sums cannot overflow.
    totals |= {"digest_low": digest & 0xFFFFFFFF, "digest_high": digest >> 32}
    return _sums(_TOTAL, list(totals), list(totals.values()))


def _scatter(rules: Rules, tasks: int, table: pa.Table) -> Iterator[pa.Table]:
    """First step: count a table's terms, and label each id's counts with the task that gets it."""
    counted, counts = rules.count_terms(table)
    hashes = counted.term_hashes()
    yield _totals(counted.digest(hashes), rows=len(table), sent=counted.counts.sum(), **counts)
    if "texts" in counts and rules.min_term_count is not None:
        bags, copies = np.unique(counted.bag_hashes(hashes, _BAG_TERMS), return_counts=True)
        yield _sums(_BAG, pa.array(bags).cast(pa.string()), copies)
    owners = buckets(counted.keys) % tasks
    if tasks > FAN_OUT:  # Tasks form teams, and any one of a team relays for all of it.
        team = math.isqrt(tasks)
        owners = np.minimum(owners // team * team + int(counted.keys.sum()) % team, tasks - 1)
    yield _cells(counted, owners)


def _cells(counted: TermCounts, owners: np.ndarray) -> pa.Table:
    cells = {task: part.cell() for task, part in counted.split(owners)}
    return pa.table({"task": list(cells), "data": pa.chunked_array(cells.values(), pa.binary())})


def _received(batches: Batches, parts: list[TermCounts]) -> Batches:
    """Add the cells of counts to ``parts``, and pass the other rows through."""
    for batch in batches:
        parts += [TermCounts.from_bytes(cell.as_buffer()) for cell in batch["data"].drop_null()]
        yield batch.filter(batch["data"].is_null())


def _relay(tasks: int, batches: Batches) -> Iterator[pa.Table | pa.RecordBatch]:
    """Pass on the counts that were sent to a team, in one cell for each of its tasks.

    Without this step the cells, each with its dictionary, would grow as the input's size squared.
    """
    parts: list[TermCounts] = []
    yield from _received(batches, parts)
    if parts:
        counted = TermCounts.stack(parts)
        yield _cells(counted, buckets(counted.keys) % tasks)


def _gather(rules: Rules, batches: Batches) -> Iterator[pa.Table | pa.RecordBatch]:
    """Second step: join each id's counts, and add rows of sums. Other rows pass through."""
    parts: list[TermCounts] = []
    yield from _received(batches, parts)
    if parts:
        whole = TermCounts.stack(parts).merged()
        parts.clear()
        yield from _whole_ids(rules, *whole)


def _whole_ids(rules: Rules, counted: TermCounts, joined: np.ndarray) -> Iterator[pa.Table]:
    """The counts of the ids that are kept, and sums by term, by bucket and in total."""
    if joined.max() > 1:
        yield _sums(_REPEATED, [min(map(str, counted.ids.filter(joined > 1).to_pylist()))], [1])
    lengths = np.bincount(counted.owners, counted.counts, len(joined)).astype(np.int64)
    is_kept = lengths >= rules.min_length
    # The ids are hashed apart from their entries, since a document may have none.
    digest = int(counted.keys.view(np.int64).sum())
    yield _totals(digest, tokens=lengths.sum(), ids=len(joined), kept_ids=is_kept.sum())
    for _, kept in counted.split(is_kept - 1):
        by_bucket = np.bincount(buckets(kept.keys), lengths[is_kept], BUCKETS)
        yield _sums(_BUCKET, np.arange(BUCKETS), by_bucket.astype(np.int64)).filter(by_bucket > 0)
        if rules.min_term_count is not None:
            sums = _sums(_TERM, kept.dictionary, np.bincount(kept.terms, kept.counts).astype(int))
            terms = kept.terms
            if joined.max() > 1 and rules.unit == "documents":  # A pair may then come twice.
                terms = np.unique(kept.owners.astype(np.int64) << 32 | terms).astype(np.int32)
            yield sums.append_column("documents", [np.bincount(terms)])
        yield pa.table({"data": kept.cell()})


def _survey(source: Source, gathered: Dataset, tasks: int, rules: Rules) -> Survey:
    """Collect the sums, refuse an input that cannot be modelled, and build the vocabulary."""
    with source.blaming_files():
        problems, sums = _collect(gathered, tasks, rules)
    total = Counter({row["name"]: row["value"] for row in sums[_TOTAL].to_pylist()})
    if rules.may_lower and total["texts"]:
        rare = sums[_RARE].group_by("name").aggregate([("value", "sum")])
        lost = {int(row["name"]): row["value_sum"] for row in rare.to_pylist()}
        if (least := vocabulary.min_term_count(lost, total["tokens"])) != rules.min_term_count:
            rules = replace(rules, min_term_count=least)
            sums = _collect(gathered, tasks, rules)[1]
    total["repeats"] = sum(sums[_BAG]["value"].to_pylist())
    report = source.judge(problems, total["rows"])
    if total["tokens"] != total["sent"]:
        raise RunError(
            f"{total['sent']:,} tokens were read, and {total['tokens']:,} came through the "
            "shuffle. Run the same command again."
        )
    if len(sums[_REPEATED]) and not total["entries"]:
        raise repeated_id(pc.min(sums[_REPEATED]["name"]).as_py())
    if not total["kept_ids"]:
        raise UsageError(
            f"None of the {total['ids']:,} relations has {rules.min_length} observations. "
            f"Lower {flag('min_relation_count')}."
        )

    bucket_tokens = np.zeros(BUCKETS, np.int64)
    bucket_tokens[sums[_BUCKET]["name"].cast(pa.int64())] = sums[_BUCKET]["value"]
    terms = sums[_TERM].rename_columns(["term", "count", "documents"])
    has_terms, is_text = rules.min_term_count is not None, bool(total["texts"])
    terms = terms.append_column("is_known", [_is_known(terms["term"], rules.known_terms)])
    among = _documents_in(terms, total) if rules.is_keyed else None
    limited = (rules.limits, rules.min_term_count or 1, is_text, among)
    chosen = vocabulary.choose(terms, total["ids"], *limited)
    common_words = []
    if rules.is_keyed:  # A term that is too common in one language is no stop word in the others.
        common = polylingual.with_languages(
            pa.table({"term": pa.array(chosen.common_terms, pa.string())})
        )
        common_words = polylingual.words_of(common).to_pylist()
        keyed = polylingual.with_languages(chosen.vocabulary)
        chosen = chosen._replace(vocabulary=keyed, common_terms=[])
    tokens = int((terms["count"].to_numpy() if has_terms else bucket_tokens).sum())
    dropped = {reason: total[reason] for reason in DROP_REASONS} | {
        "rare_relations": total["tokens"] - int(bucket_tokens.sum()),
        "rare_terms": int(bucket_tokens.sum()) - tokens,
    }
    dropped = {reason: count for reason, count in (dropped | chosen.dropped).items() if count}
    tokens -= sum(chosen.dropped.values())
    read = tokens + sum(dropped.values())
    warnings = list(cautions.about_text(total, tokens, dropped))
    if is_text and rules.language:
        warnings += cautions.about_language(rules.language, terms, total["stop_words"], read)
    named = ((name.partition(":"), count) for name, count in total.items() if count)
    if languages := {code: count for (kind, _, code), count in named if kind == "language"}:
        report["languages"] = dict(sorted(languages.items(), key=lambda own: (-own[1], own[0])))
        warnings += cautions.about_lists(report["languages"]) if has_terms else ()
    for warning in warnings:
        warn(report, warning)
    if has_terms and not tokens:
        causes = " ".join(
            f"{count:,} tokens went as {reason.replace('_', ' ')}. {cautions.remedy(reason)}"
            for reason, count in dropped.items()
        )
        empty = f"The texts are empty. Check {flag('text_column')}."
        raise UsageError(f"No term is left to model. {causes or empty}")

    digest = (total["digest_high"] << 32) + total["digest_low"]
    report |= {
        "hash": f"{digest % 2**64:016x}-{column_types.name_of(source.id_type)}",
        "read": {
            "rows": total["rows"],
            rules.unit: total["ids"],
            "tokens": read,
            "terms": len(terms) + sum(sums[_RARE]["value"].to_pylist()),
        },
        "kept": {rules.unit: total["kept_ids"], "tokens": tokens, "terms": len(chosen.vocabulary)},
        "dropped_tokens": dropped,
    }
    if not has_terms:
        del report["read"]["terms"], report["kept"]["terms"]
    kept = gathered.where_null("data", False).select("data")
    found = (chosen.vocabulary, report, rules.min_term_count, chosen.limits, chosen.common_terms)
    return Survey(
        kept, bucket_tokens, *found, common_words, bool(total["entries"]), chosen.narrow_terms
    )


def _documents_in(terms: pa.Table, total: Counter[str]) -> np.ndarray:
    """For each key, the documents in its language; or all, if those are too few to judge it by."""
    codes = polylingual.with_languages(terms)["language"].combine_chunks().dictionary_encode()
    counts = np.array(
        [total[polylingual.DOCUMENTS_IN + code] for code in codes.dictionary.tolist()], int
    )
    counts = np.where(counts < vocabulary.COMMON_FROM_DOCUMENTS, total["ids"], counts)
    return np.asarray(counts[codes.indices.to_numpy()])


def _is_known(terms: pa.ChunkedArray, known: Shared[pa.Array] | None) -> np.ndarray:
    return np.asarray(pc.is_in(terms, known.value)) if known else np.zeros(len(terms), bool)


def _collect(gathered: Dataset, tasks: int, rules: Rules) -> tuple[pa.Table, list[pa.Table]]:
    """The rows that report problems, and (name, value, documents) for each kind, in one pass."""
    rows = gathered.where_null("data").select(*_SCHEMA.names[2:], "problem", "bad_rows")
    rows = rows.shuffle("name", tasks) if tasks > 1 else rows
    table = rows.map(partial(_add_up, rules, rows.schema), rows.schema).collect()
    kinds = [table.filter(pc.equal(table["kind"], kind)) for kind in range(_RARE + 1)]
    return table.filter(table["kind"].is_null()), [sums.select(_SCHEMA.names[3:]) for sums in kinds]


def _add_up(rules: Rules, schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    """Last step: sum by kind and name. Rare terms and bags are counted, and not passed on."""
    rows = pa.Table.from_batches([batch.cast(schema) for batch in batches], schema)
    yield rows.filter(rows["kind"].is_null())
    groups = rows.filter(rows["kind"].is_valid()).group_by(["kind", "name"], use_threads=False)
    sums = groups.aggregate([("value", "sum"), ("documents", "sum")])
    sums = sums.rename_columns({"value_sum": "value", "documents_sum": "documents"})
    kinds, values = sums["kind"].to_numpy(), sums["value"].to_numpy()
    is_rare, is_bag = (kinds == _TERM) & (values < (rules.min_term_count or 1)), kinds == _BAG
    is_rare &= ~_is_known(sums["name"], rules.known_terms)
    yield sums.filter(~(is_rare | is_bag))
    uses, terms = np.unique(np.minimum(values[is_rare], vocabulary.RARE), return_counts=True)
    yield _sums(_RARE, pa.array(uses).cast(pa.string()), terms)
    yield _sums(_BAG, ["repeats"], [(values[is_bag] - 1).sum()])
