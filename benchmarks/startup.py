"""A tiny job with a warm cache, beside a bare PySpark script, and the Spark jobs that it takes."""

import json
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.processes import job, watch
from benchmarks.reporting import Options, show, spread

DOCUMENTS, REPEATS = 100, 3


def run(options: Options) -> None:
    source, output, events = (options.work / name for name in ("tiny.parquet", "tiny", "events"))
    pq.write_table(pq.read_table(options.file("bbc.parquet"))[:DOCUMENTS], source)
    shutil.rmtree(events, ignore_errors=True)
    events.mkdir()
    logged = ("enabled=true", f"dir={events.as_uri()}", "compress=false", "rolling.enabled=false")
    job("topics", output, *(f"spark.eventLog.{entry}" for entry in logged), input=source)
    show("What Spark ran", [_counted(*events.glob("local-*"))])

    bare = [sys.executable, "-m", "benchmarks.peers.bare_spark", source, options.work / "copy"]
    rows = []
    for _ in range(REPEATS):
        theirs = watch(bare, options.work / "bare.log").seconds
        ours = job("topics", output, input=source).usage.seconds
        rows.append({"spark-lda": ours, "bare PySpark": theirs, "ratio": ours / theirs})
    show(f"Seconds for {DOCUMENTS} documents, with the default settings", [spread(rows)])


def _counted(log: Path) -> dict[str, int]:
    events = [json.loads(line) for line in log.read_text().splitlines()]
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    return {
        "jobs": sum(event["Event"] == "SparkListenerJobStart" for event in events),
        "shuffles": len({t["Stage ID"] for t in tasks if t["Task Type"] == "ShuffleMapTask"}),
        "tasks": len(tasks),
    }
