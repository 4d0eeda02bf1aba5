"""The sense paper's Table 1, with a control: do topics over senses group documents better?

``python -m benchmarks.clustering DATA`` runs the short sets alone.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import reuters
from benchmarks.reporting import Options, show, spread
from benchmarks.sense_models import Fit, Study
from spark_lda import TopicsSettings
from spark_lda.evaluation.clusters import document_scores
from spark_lda.settings.senses import InductionSettings, dependent_defaults

SEEDS = 3
PRIORS = {"alpha": 1.5, "beta": 0.1}
CORPORA: dict[str, dict[str, Any]] = {
    "reuters20": {"sweeps": 2200, "snapshot_every": 20},
    "bbc": {"sweeps": 1000},
}
PAPER = {"LDA": 0.496, "SA-SLDA": 0.512, "CO-SLDA": 0.597}  # its F on its Reuters20
SHORT_SETS, SHORT_SEEDS, SHORT_SWEEPS = ("stackoverflow", "clinc", "reuters20 titles"), 5, 500


def load(options: Options, name: str) -> pa.Table:
    if name.startswith("reuters20"):
        part = "TITLE" if name.endswith("titles") else "BODY"
        return reuters.build(options.file("reuters21578.tar.gz"), part)
    table = pq.read_table(options.file(f"{name}.parquet"))
    return pa.table({"text": table["text"].cast(pa.string()), "label": table["label"]})


def study(table: pa.Table, **changes: Any) -> Study:
    fixed: dict[str, Any] = {"input": "-", "output": "-", "senses": "collaborative", "warm_up": 0}
    fixed |= dependent_defaults(InductionSettings())
    return Study(table, TopicsSettings(topics=len(table["label"].unique()), **fixed | changes))


def scores(table: pa.Table, fit: Fit) -> dict[str, float]:
    labels = np.unique(table["label"], return_inverse=True)[1]
    counts = np.zeros((labels.max() + 1, fit.clusters.max() + 2))
    np.add.at(counts, (labels, fit.clusters), 1)
    return document_scores(counts)


def _systems(options: Options, name: str, seed: int) -> dict[str, dict[str, float]]:
    table = load(options, name)
    own = study(table, seed=seed, **PRIORS, **CORPORA[name])
    senses, (collaborative, shaped) = own.senses(0, None, {}), own.collaborative()
    fits = {
        "LDA": (own.topics(), 1.0),
        "SA-SLDA": (own.topics(senses), own.senses_per_word(senses)),
        "SA-SLDA, shuffled": (own.topics(own.shuffled(senses)), own.senses_per_word(senses)),
        "CO-SLDA": (collaborative, own.senses_per_word(shaped)),
    }
    return {system: {"senses": n, **scores(table, fit)} for system, (fit, n) in fits.items()}


def short_rows(options: Options, name: str) -> list[dict[str, Any]]:
    """With the default priors, as the paper's alpha would outweigh a short text's few words."""
    table, found = load(options, name), dict[str, list[dict[str, float]]]()
    for seed in range(SHORT_SEEDS):
        own = study(table, seed=seed, sweeps=SHORT_SWEEPS)
        senses = own.senses(0, None, {})
        systems = {"LDA": 0 * senses, "SA-SLDA": senses, "SA-SLDA, shuffled": own.shuffled(senses)}
        for system, tags in systems.items():
            row = {"senses": own.senses_per_word(tags), **scores(table, own.topics(tags))}
            found.setdefault(system, []).append(row)
    return [{"corpus": name, "model": system, **spread(each)} for system, each in found.items()]


def run_short(options: Options) -> None:
    rows = [row for name in SHORT_SETS for row in short_rows(options, name)]
    show(f"Short texts: the mean of {SHORT_SEEDS} seeds, and half their range", rows)


def run(options: Options) -> None:
    with ProcessPoolExecutor() as pool:
        runs = {key: pool.submit(_systems, options, *key) for key in product(CORPORA, range(SEEDS))}
    rows = []
    for name in CORPORA:
        seeds = [runs[name, seed].result() for seed in range(SEEDS)]
        for system in seeds[0]:
            paper = PAPER.get(system, "") if name == "reuters20" else ""
            found = spread([seed[system] for seed in seeds])
            rows.append({"corpus": name, "model": system, **found, "the paper's F": paper})
    show(f"Clustering: the mean of {SEEDS} seeds, and half their range", rows)
    run_short(options)


if __name__ == "__main__":
    run_short(Options(Path(sys.argv[1]), None, Path()))
