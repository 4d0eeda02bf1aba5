"""The senses of every common word, as whole processes: time on reuters20, memory on wikipedia."""

import sys

from benchmarks.processes import job, watch
from benchmarks.reporting import Options, show


def run(options: Options) -> None:
    source, work = options.file("reuters20.parquet"), options.work
    job("senses", work / "senses-warm", input=source, targets="bank")  # Fills the kernels' cache.
    ours = job("senses", work / "senses-reuters20", input=source, master="local[2]")
    rows = [{"system": "spark-lda, 2 cores", "seconds": ours.usage.seconds, "times as long": 1.0}]
    for processes in (1, 2):
        command = [
            sys.executable,
            "-m",
            "benchmarks.hdp_peer",
            source,
            work / "peer.parquet",
            processes,
        ]
        seconds = watch(command, work / "peer.log").seconds
        ratio = seconds / ours.usage.seconds
        rows.append(
            {
                "system": f"tomotopy, {processes} at a time",
                "seconds": seconds,
                "times as long": ratio,
            }
        )
    show(f"reuters20: {ours.manifest['metrics']['targets']:,} words", rows)

    large = job(
        "senses",
        work / "senses-wikipedia",
        input=options.file("wikipedia.parquet"),
        master="local[2]",
    )
    metrics = large.manifest["metrics"]
    row = {
        "words": metrics["targets"],
        "senses a word": metrics["senses_per_target"],
        "at the cap": len(metrics["capped_targets"]),
        "seconds": large.usage.seconds,
        "all processes, GB": large.usage.peak(),
    }
    show("wikipedia", [row])
