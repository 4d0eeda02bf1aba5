"""Two one-core executors against one, under both exchanges, and a large cluster estimated."""

import numpy as np
import pyarrow.parquet as pq

from benchmarks.processes import Job, job
from benchmarks.reporting import Options, show
from spark_lda.corpus.sharding import default_shards

TOPICS = 200


def run(options: Options) -> None:
    jobs = {}
    for exchange, sweeps in (("resident", 60), ("rounds", 20)):
        for executors in (1, 2):
            jobs[exchange, executors] = job(
                "topics",
                options.work / f"wikipedia-{exchange}-{executors}",
                input=options.file("wikipedia.parquet"),
                master=f"local-cluster[{executors},1,1024]",
                topics=TOPICS,
                alpha=50 / TOPICS,
                sweeps=sweeps,
                warm_up=5,
                exchange=exchange,
            )
    base = _pace(jobs["resident", 1])
    rows = [
        {
            "exchange": exchange,
            "executors": executors,
            "s/sweep": _pace(done),
            "rate / one resident executor's": base / _pace(done),
        }
        for (exchange, executors), done in jobs.items()
    ]
    show(f"Wikipedia, {TOPICS} topics, a sync every sweep", rows)
    _estimate(jobs["resident", 1], jobs["resident", 2])


def _pace(done: Job) -> float:
    return done.seconds_per_sweep(10, done.manifest["settings"]["sweeps"])


def _estimate(one: Job, two: Job) -> None:
    """An upper bound: every term's row is full, and every task changes every cell in a sweep."""
    manifest = two.manifest
    tokens = manifest["input"]["kept"]["tokens"]
    sent = manifest["metrics"]["exchanged_bytes"] / manifest["settings"]["sweeps"] / 2
    # All that two executors lose against twice one's rate is put down to the exchange.
    seconds_per_byte = max(0.0, _pace(two) - _pace(one) / 2) / sent
    cells = np.minimum(pq.read_table(two.output / "vocabulary")["count"], TOPICS).sum()
    show("Measured", [{"MB sent by a task per sweep": sent / 1e6, "most cells": int(cells)}])

    large_tokens, executors, terms, link = 10**10, 100, 500_000, 10e9 / 8
    rows = []
    for cores in (1, 4):
        sampling = large_tokens / (executors * cores) * _pace(one) / tokens
        traffic = 2 * 6 * terms * TOPICS  # changes out and rows out, at 6 bytes a cell
        exchange = traffic * (seconds_per_byte + 1 / link)
        rows.append(
            {
                "cores per executor": cores,
                "sampling, s": sampling,
                "GB sent per task": traffic / 1e9,
                "exchange, s": exchange,
                "hours for 1,000 sweeps": (sampling + exchange) / 3.6,
            }
        )
    shards = default_shards(large_tokens, "frozen")
    title = (
        f"{executors} executors, 10 billion tokens ({shards} shards by default), {terms:,} terms"
    )
    show(f"An estimate, not a measurement: {title}, 10 Gbit/s", rows)
