"""1,000 sweeps under each exchange: time per sweep, memory and disk, early and late."""

import statistics

from benchmarks.processes import job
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
        sampling = done.manifest["metrics"]["sampling_seconds"]
        for first, last in ((100, 300), (400, 600), (700, 900)):
            # Reading comes before the sweeps and writing after, so this placing is approximate.
            span = max(sampling, done.usage.seconds - 20)
            start = (done.usage.seconds - span) * 0.7
            window = (start + span * first / SWEEPS, start + span * last / SWEEPS)
            samples = [s for s in done.usage.samples if window[0] <= s.seconds <= window[1]]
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
