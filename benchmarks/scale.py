"""Whole jobs at the first paper's size and at ten times it: time per sweep, and peak memory."""

from typing import Any

from benchmarks import zipf
from benchmarks.processes import job
from benchmarks.reporting import Options, show

PAPER = 20_000_000
CLUSTER = "local-cluster[2,1,2048]"
CASES = [
    (PAPER, 0.0, 200, "local[2]"),
    (PAPER, 0.0, 2000, "local[2]"),
    (PAPER, 0.2, 200, "local[2]"),
    (PAPER, 0.0, 200, CLUSTER),
    (10 * PAPER, 0.0, 200, CLUSTER),
]


def run(options: Options) -> None:
    rows = []
    for observations, largest, topics, master in CASES:
        name = f"zipf-{observations // 10**6}M-{largest}"
        pairs = zipf.generate(options.work / name, observations, largest)
        conf = ["spark.driver.memory=1g", "spark.executor.memory=2g"] if master == CLUSTER else []
        # Twenty sweeps with a snapshot at each of the last ten hold as much as a long run does.
        settings: dict[str, Any] = {"topics": topics, "sweeps": 20, "snapshot_every": 1}
        output = options.work / f"{name}-{topics}"
        done = job("generalize", output, *conf, input=pairs, master=master, **settings)
        driver = done.usage.peak("driver_python")
        rows.append(
            {
                "observations": f"{observations // 10**6}M",
                "largest relation": f"{largest:.0%}" if largest else "",
                "topics": topics,
                "master": master,
                "shards": done.manifest["settings"]["shards"],
                "s/sweep": done.seconds_per_sweep(10, 20),
                "whole job, s": done.usage.seconds,
                "all processes, GB": done.usage.peak(),
                "driver's Python, GB": driver,
                "driver's JVM, GB": done.usage.peak("driver_jvm") if master == CLUSTER else "",
            }
        )
    show(f"{zipf.RELATIONS:,} relations by {zipf.ARGUMENTS:,} arguments", rows)
