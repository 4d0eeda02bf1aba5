"""Whole processes on two cores, to the held-out perplexity that Spark's own LDA reaches.

Both read the same Parquet file of tokens, which lacks a tenth of each document. That tenth is
scored by one function, under each system's own topics and mixes.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import corpora
from benchmarks.processes import job, watch
from benchmarks.reporting import Options, show
from benchmarks.samplers import ALPHA_SUM, BETA
from spark_lda import TopicModel
from spark_lda.sampling.bags import Bags
from spark_lda.topic_models.model.document_topics import matrix

TOPICS = 100
ALPHA = ALPHA_SUM / TOPICS
_ONLINE = {
    "optimizer": "online",
    "docConcentration": [ALPHA],
    "topicConcentration": BETA,
    "maxIter": 10,
    "learningOffset": 1,
}
PEERS: dict[str, dict[str, Any]] = {
    "online, two batches": _ONLINE | {"subsamplingRate": 0.5},
    "online, one batch": _ONLINE | {"subsamplingRate": 1.0},
    # EM finds a mode, so the same priors are written one higher.
    "EM": {"optimizer": "em", "docConcentration": [1 + ALPHA], "topicConcentration": 1 + BETA}
    | {"maxIter": 50},
}
SWEEPS = (10, 20, 40, 80, 160, 320, 640)


def run(options: Options) -> None:
    source, output = options.work / "tokens.parquet", options.work / "spark-ml"
    held_out = _split(corpora.load(options, "wikipedia"), source)
    peers = {name: _peer(source, output, held_out, settings) for name, settings in PEERS.items()}

    settings: dict[str, Any] = {"topics": TOPICS, "alpha": ALPHA, "beta": BETA, "snapshot_every": 1}
    job("topics", output, input=options.file("bbc.parquet"), sweeps=2, **settings)  # compiles
    rows = []
    for sweeps in SWEEPS:
        ours = job("topics", output, input=source, sweeps=sweeps, min_term_count=1, **settings)
        model = TopicModel(output).pyldavis_arguments()
        reached = _perplexity(held_out, output, model["vocab"], model["topic_term_dists"].T)
        for name in [name for name in peers if reached <= peers[name][1]]:
            seconds, perplexity = peers.pop(name)
            rows.append(
                {
                    "Spark's LDA": name,
                    "its seconds": seconds,
                    "its perplexity": perplexity,
                    "sweeps to pass it": sweeps,
                    "perplexity there": reached,
                    "seconds": ours.usage.seconds,
                    "of which sampling": ours.manifest["metrics"]["sampling_seconds"],
                    "times sooner": seconds / ours.usage.seconds,
                }
            )
        if not peers:
            break
    show(f"wikipedia, {TOPICS} topics", rows)
    for name, (seconds, perplexity) in peers.items():
        print(f"Not reached: {name}, {perplexity:.0f} in {seconds:.0f} s")


def _split(corpus: corpora.Corpus, file: Path) -> Bags:
    """Write the training tokens. Returns the rest, but for terms that training lacks."""
    ids = np.arange(len(corpus.bags.offsets) - 1)
    training, held_out = corpus.bags.split(ids.astype(np.uint64), 0.1, np.uint64(0))
    terms = np.repeat(training.terms, training.counts)
    tokens = pa.ListArray.from_arrays(training.token_offsets(), pa.array(terms).cast(pa.string()))
    pq.write_table(pa.table({"id": ids, "tokens": tokens}), file, row_group_size=500)
    is_known = np.bincount(terms, minlength=len(corpus.term_counts)) > 0
    return held_out._replace(counts=held_out.counts * is_known[held_out.terms]).without_zeros()


def _peer(
    source: Path, output: Path, held_out: Bags, settings: dict[str, Any]
) -> tuple[float, float]:
    """Its seconds and its perplexity."""
    shutil.rmtree(output, ignore_errors=True)
    program = [sys.executable, "-m", "benchmarks.peers.spark_ml", source, output]
    usage = watch([*program, json.dumps(settings | {"k": TOPICS})], output.with_suffix(".log"))
    terms = pq.read_table(output / "terms")
    weights = matrix(terms["weights"], TOPICS) + (BETA if settings["optimizer"] == "em" else 0)
    result = usage.seconds, _perplexity(held_out, output, terms["term"].to_pylist(), weights)
    print(settings, *result, file=sys.stderr)
    return result


def _perplexity(held_out: Bags, output: Path, terms: list[str], weights: np.ndarray) -> float:
    mixes = matrix(pq.read_table(output / "document_topics").sort_by("id")["distribution"], TOPICS)
    numbers = np.array(terms).astype(int)
    topics = np.zeros((numbers.max() + 1, TOPICS))
    topics[numbers] = weights / weights.sum(axis=0)
    chances = np.einsum("ik,ik->i", mixes[held_out.documents()], topics[held_out.terms])
    return float(np.exp(-held_out.counts @ np.log(chances) / held_out.counts.sum()))
