"""A theme is held back from training. Do ``infer`` and ``--remember`` notice it, and only it?"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import spark_lda
from benchmarks import embeddings
from benchmarks.reporting import Options, show
from spark_lda import CompareSettings, InferSettings, TopicsSettings

# The corpus, the topics, whether it has embeddings, and the held-back theme under each seed.
# Those of stackoverflow are Haskell, Excel and Magento.
CASES = (
    ("bbc", 8, False, ("sport", "sport", "sport")),
    ("newsgroups", 19, False, ("rec.sport.hockey", "sci.space", "sci.med")),
    ("newsgroups", 19, True, ("rec.sport.hockey", "sci.space", "sci.med")),
    ("stackoverflow", 19, False, ("19", "5", "20")),
    ("stackoverflow", 19, True, ("19", "5", "20")),
)
TRAINING, OLD, NEW = 6_000, 600, 150  # documents, at most: the batch has old themes and the new


def _tagged(model: Path, batch: pa.Table, output: Path) -> tuple[dict[str, Any], np.ndarray]:
    settings = InferSettings(model=str(model), output=str(output), overwrite=True)
    metrics = spark_lda.infer(settings, data=batch)["metrics"]
    return metrics, pq.read_table(output / "document_topics")["is_novel"].to_numpy()


def _updated(model: Path, batch: pa.Table, output: Path, seed: int) -> tuple[int, pa.Table]:
    """The topics that ``compare`` says appeared, and the batch's rows."""
    given: dict[str, Any] = {
        "init_model": model,
        "remember": 1,
        "keep_columns": ["label"],
        "seed": seed,
    }
    spark_lda.topics(TopicsSettings(output=str(output), overwrite=True, **given), data=batch)
    changes = spark_lda.compare(CompareSettings(model=(str(model), str(output))))["summary"]
    return changes["appeared"], pq.read_table(output / "document_topics")


def _trial(work: Path, table: pa.Table, topics: int, late: str, seed: int) -> dict[str, Any]:
    table = table.take(np.random.default_rng(seed).permutation(len(table)))
    is_late = table["label"].to_numpy() == late
    old, new, size = table.filter(~is_late), table.filter(is_late), min(OLD, sum(~is_late) // 3)
    usual, new = old[:size], new[: min(NEW, size // 4)]
    column = "embedding" if "embedding" in table.column_names else None
    given: dict[str, Any] = {
        "topics": topics,
        "seed": seed,
        "embedding_column": column,
        "overwrite": True,
    }
    model, output, both = work / "novelty", work / "novelty-new", pa.concat_tables([usual, new])
    spark_lda.topics(TopicsSettings(output=str(model), **given), data=old[size : size + TRAINING])
    (quiet, alarms), (loud, _), (_, found) = (_tagged(model, b, output) for b in (usual, both, new))
    needless, _ = _updated(model, usual, output, seed)
    appeared, rows = _updated(model, both, output, seed)
    is_added, is_new = (
        rows["topic"].fill_null(0).to_numpy() >= topics,
        rows["label"].to_numpy() == late,
    )
    return {
        "held back": late,
        "novel, of it": found.mean(),
        "novel, of old themes": alarms.mean(),
        **{
            n: quiet[n] / max(quiet[f"training_{n}"], 1e-9) for n in ("unknown_share", "perplexity")
        },
        "drift without it": quiet["has_drifted"],
        "drift with it": loud["has_drifted"],
        "appeared without it": needless,
        "appeared with it": appeared,
        "of it in new topics": is_added[is_new].mean(),
        "of those in it": (is_added & is_new).sum() / max(1, is_added.sum()),
    }


def run(options: Options) -> None:
    rows = []
    for name, topics, is_embedded, themes in CASES:
        if is_embedded:
            table = pq.read_table(embeddings.with_vectors(options, name, embeddings.MODEL))
        else:
            table = pq.read_table(options.file(f"{name}.parquet"), columns=["id", "text", "label"])
        for seed, late in enumerate(themes):
            case = {"corpus": name, "embeddings": is_embedded}
            rows.append(case | _trial(options.work, table, topics, late, seed))
    show("A seed to a row; unknown_share and perplexity are ratios to training's", rows)
