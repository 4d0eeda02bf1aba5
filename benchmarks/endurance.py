"""1,000 sweeps under each exchange: time per sweep, memory and disk, early and late."""

import re
import statistics
import time

import numpy as np

from benchmarks.processes import Job, job
from benchmarks.reporting import Options, show

SWEEPS = 1000


def run(options: Options) -> None:
    rows = []
    for exchange, corpus in (("resident", "newsgroups"), ("rounds", "bbc")):
        done = job(
            "topics",
            options.work / f"endurance-{exchange}",
            watch_disk=True,
            input=options.file(f"{corpus}.parquet"),
            master="local[2]",
            shards=2,
            sweeps=SWEEPS,
            exchange=exchange,
            checkpoint_every=SWEEPS if exchange == "rounds" else 100,
        )
        for first, last in ((100, 300), (400, 600), (700, 900)):
            start, end = np.interp([first, last], *_timeline(done))
            samples = [s for s in done.usage.samples if start <= s.clock <= end]
            rows.append(
                {
                    "exchange": exchange,
                    "corpus": corpus,
                    "sweeps": f"{first}-{last}",
                    "s/sweep": done.seconds_per_sweep(first, last),
                    "memory, GB": statistics.median(s.memory for s in samples) / 1e9,
                    "disk, MB": statistics.median(s.disk for s in samples) / 1e6,
                }
            )
    show("A long run", rows)


def _timeline(done: Job) -> tuple[list[int], list[float]]:
    """The sweeps in the job's log, and the time of each."""
    log = done.output.with_name(done.output.name + ".log").read_text()
    lines, began = (
        re.findall(r"^(\S+) Sweep (\d+) ", log, re.MULTILINE),
        done.usage.samples[0].clock,
    )

    def of_day(clock: str) -> int:
        return int(np.dot([*map(int, clock.split(":"))], [3600, 60, 1]))

    start = of_day(time.strftime("%H:%M:%S", time.localtime(began)))
    return [int(n) for _, n in lines], [began + (of_day(at) - start) % 86400 for at, _ in lines]
