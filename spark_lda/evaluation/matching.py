"""Count a result against labels, matched by their ids as text, and score the counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, regroup, schema_of, with_columns
from spark_lda.corpus.reading.row_hashes import hashes
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.evaluation import clusters


def _by_id(rows: Dataset) -> Dataset:
    """The rows, with their ids as text."""
    others = (field for field in rows.schema if field.name != "id")
    return rows.map(_ids_as_text, schema_of({"id": pa.string()}, others))


def _ids_as_text(batches: Batches) -> Iterator[pa.Table]:
    for table in regroup(batches):
        ids = table["id"]
        if pa.types.is_floating(ids.type) or pa.types.is_timestamp(ids.type):
            ids = pa.array([str(value).removesuffix("+00:00") for value in ids.to_pylist()])
        yield with_columns(table, id=ids)


def _matched(counts: pa.Table, label_count: int) -> tuple[pa.Table, dict[str, Any]]:
    """Those of the result's counts that have a label, and a report of the other ids."""
    sizes, is_labelled = counts["count"].to_numpy(), counts["label"].is_valid().to_numpy()
    if not (matched := int(sizes[is_labelled].sum())):
        raise UsageError(
            "No id is in both the result and the labels. Check --labels and --id-column."
        )
    others = {"without_label": int(sizes.sum()) - matched, "without_result": label_count - matched}
    return counts.filter(is_labelled), {"matched": matched, **others}


def _crossed(counts: pa.Table, *columns: str) -> np.ndarray:
    """The counts as an array with an axis for each column."""
    places = [np.unique(counts[name].to_numpy(), return_inverse=True)[1] for name in columns]
    table = np.zeros([axis.max() + 1 for axis in places], np.int64)
    np.add.at(table, tuple(places), counts["count"].to_numpy())
    return table


def topic_scores(documents: Dataset, labels: Dataset, label_count: int) -> dict[str, Any]:
    """The report of ``evaluate`` on topics: the scores, and how many ``ids`` matched.

    ``documents`` has ``id`` and ``topic``; ``labels`` has ``label_count`` rows of ``id`` and
    ``label``.
    """
    joined = _by_id(documents).join(_by_id(labels), "id", how="left").select("label", "topic")
    counts = joined.sum_by("label", "topic", count="count").collect()
    counts, ids = _matched(with_columns(counts, topic=counts["topic"].fill_null(-1)), label_count)
    # Documents with no usable token form one more cluster, so that leaving some out cannot help.
    ids["without_topic"] = int(counts["count"].to_numpy()[counts["topic"].to_numpy() < 0].sum())
    return clusters.document_scores(_crossed(counts, "label", "topic")) | {"ids": ids}


def _folds(batches: Batches) -> Iterator[pa.Table]:
    """Deal each target's labelled uses into folds, in the order of their ids' hashes."""
    for uses in (pa.Table.from_batches(own) for own in [list(batches)] if own):
        yield uses.filter(uses["label"].is_null())
        uses = uses.filter(uses["label"].is_valid())
        uses = with_columns(uses, hash=hashes(uses["id"].combine_chunks()))
        uses = uses.sort_by([(name, "ascending") for name in ("target", "hash", "id")])
        targets = uses["target"].combine_chunks().dictionary_encode().indices.to_numpy()
        ranks = np.arange(len(uses)) - np.searchsorted(targets, targets) + 1
        yield with_columns(uses, fold=ranks % clusters.FOLDS)


def sense_scores(uses: Dataset, labels: Dataset, label_count: int, tasks: int) -> dict[str, Any]:
    """The report of ``evaluate`` on senses: each target's scores, their means and the baselines.

    ``uses`` has ``id``, ``target`` and ``sense``; ``labels`` is as for ``topic_scores``.
    """
    joined = _by_id(uses).join(_by_id(labels), "id", how="left").shuffle("target", tasks)
    schema = schema_of(map(joined.schema.field, ("label", "target", "sense")), {"fold": pa.int64()})
    counts = joined.map(_folds, schema).sum_by(*schema.names, count="count").collect()
    counts, ids = _matched(counts, label_count)
    counts = counts.sort_by("target")
    targets, firsts, sizes = np.unique(counts["target"], return_index=True, return_counts=True)
    tables = [
        _crossed(counts.slice(first, size), "fold", "label", "sense")
        for first, size in zip(firsts, sizes, strict=True)
    ]
    scores, weights = list(map(clusters.sense_scores, tables)), [table.sum() for table in tables]
    means = {
        system: {
            name: float(np.average([s[system][name] for s in scores], 0, weights)) for name in own
        }
        for system, own in scores[0].items()
    }
    return means.pop("result") | {
        "senses_per_target": float(np.mean([table.shape[2] for table in tables])),
        "baselines": means,
        "ids": ids,
        "targets": {
            target: {"instances": int(weight), "senses": table.shape[2], **own["result"]}
            for target, weight, table, own in zip(targets, weights, tables, scores, strict=True)
        },
    }
