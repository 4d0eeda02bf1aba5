"""What stale counts cost: held-out bits by the sampler, its shards and the sweeps between syncs."""

from typing import Any

from benchmarks.processes import job
from benchmarks.reporting import Options, show, spread

SEEDS = 2
CASES: list[dict[str, Any]] = [
    {"sampler": "exact", "shards": 1, "sync_every": 1},
    {"sampler": "exact", "shards": 4, "sync_every": 1},
    {"sampler": "exact", "shards": 32, "sync_every": 1},
    {"sampler": "frozen", "shards": 32, "sync_every": 1},
    {"sampler": "exact", "shards": 8, "sync_every": 5},
]


def run(options: Options) -> None:
    settings: dict[str, Any] = {"input": options.file("newsgroups.parquet"), "engine": "process"}
    settings |= {"topics": 48, "alpha": 0.1, "sweeps": 200, "held_out": 0.1}
    settings |= {"tokenizer": "plain", "min_document_count": 1, "max_document_share": 1}
    rows = []
    for case in CASES:
        runs = [
            job("topics", options.work / "shards", seed=seed, **settings | case).manifest["metrics"]
            for seed in range(SEEDS)
        ]
        names = ("cross_entropy", "log_likelihood")
        bits = ", ".join(f"{own['cross_entropy']:.3f}" for own in runs)
        rows.append(case | spread([{n: own[n] for n in names} for own in runs]) | {"by seed": bits})
    show("newsgroups, 48 topics, 200 sweeps. A seed also chooses the held-out tokens", rows)
