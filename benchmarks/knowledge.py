"""Knowledge models: their held-out cost, and their agreement with people's ratings."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from scipy.stats import spearmanr

import spark_lda
from benchmarks.reporting import Options, show, spread

SEEDS = 3
RARE = 1  # observations of a rare pair, at most
LARGER: dict[str, Any] = {"topics": 1000, "chains": 3, "sweeps": 300}
PAPER: dict[str, Any] = {"sweeps": 200, "warm_up": 0, "sampler": "exact", "learn_priors": False}
PAPER_RUNS = {  # topics and seed
    "subtitles": [(3, 0), (10, 0), (200, 0), (200, 1), (200, 2)],
    "bnc": [(3, 0), (10, 0), (200, 0)],
}
BITS = {
    "unigram": "unigram_cross_entropy",
    "topics": "cross_entropy",
    "interpolated": "interpolated_cross_entropy",
    "Kneser-Ney": "kneser_ney_cross_entropy",
}


def run(options: Options) -> None:
    outputs = [options.work / f"knowledge-{seed}" for seed in range(SEEDS)]
    scores = [_train(options, output, seed=seed) for seed, output in enumerate(outputs)]
    larger = _train(options, larger_output := options.work / "knowledge-larger", **LARGER)
    models = {"the defaults": scores, "the defaults, seed 0": scores[:1], "larger": [larger]}
    show("Held-out bits", [{"model": name} | spread(own) for name, own in models.items()])

    rows = []
    for name, own in (("the defaults", outputs), ("larger", [larger_output])):
        seeds = [_agreement(options, output) for output in own]
        for pairs in seeds[0]:
            rows.append({"model": name, "pairs": pairs} | spread([seed[pairs] for seed in seeds]))
    show("Spearman's correlation with SP-10K", rows)

    rows, output = [], options.work / "knowledge-paper"
    for corpus, runs in PAPER_RUNS.items():
        for topics, seed in runs:
            bits = _train(options, output, corpus, topics=topics, seed=seed, **PAPER)
            rows.append({"corpus": corpus, "classes": topics, "seed": seed} | spread([bits]))
    show("Held-out bits with the paper's settings", rows)


def _train(
    options: Options, output: Path, corpus: str = "subtitles", **settings: Any
) -> dict[str, float]:
    settings |= {"input": options.file(f"{corpus}.parquet"), "output": output}
    settings |= {"engine": "process", "overwrite": True}
    metrics = spark_lda.generalize(spark_lda.GeneralizeSettings(**settings))["metrics"]
    return {name: metrics[metric] for name, metric in BITS.items()}


def _agreement(options: Options, model: Path) -> dict[str, dict[str, float]]:
    """Spearman's correlation for each slot, and for the rare pairs of both, where it knows them."""
    scores, output = {}, options.work / "scores"
    for smoothing in ("topics", "interpolated"):
        settings: dict[str, Any] = {"model": model, "smoothing": smoothing, "overwrite": True}
        settings |= {"input": options.file("sp10k_ratings.parquet"), "output": output}
        spark_lda.score(spark_lda.ScoreSettings(**settings))
        table = pq.read_table(output / "scores").to_pandas()
        table = table.sort_values(["relation", "argument", "rating"], ignore_index=True)
        scores[smoothing] = table["probability"]
    counts = pq.read_table(model / "observations").to_pandas()
    seen = table.merge(counts, how="left", on=["relation", "argument"])["count"].fillna(0)
    totals = table["relation"].map(counts.groupby("relation")["count"].sum())
    scores = {"raw counts": seen / totals, **scores, "association": table["association"]}
    parts = {slot: table["relation"].str.endswith(f":{slot}") for slot in ("obj", "subj")}
    rows = {}
    for name, own in (parts | {"rare": seen <= RARE}).items():
        own &= table["known_relation"] & table["probability"].notna()
        found = {name: spearmanr(table["rating"][own], s[own])[0] for name, s in scores.items()}
        rows[name] = {"number": int(np.sum(own)), **found}
    return rows
