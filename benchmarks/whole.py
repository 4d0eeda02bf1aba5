"""A whole job on two cores, Parquet in to Parquet out, beside tomotopy and MALLET."""

import sys
from typing import Any

from benchmarks.processes import Usage, job, watch
from benchmarks.reporting import Options, show
from benchmarks.samplers import ALPHA_SUM, BETA

TOPICS, SWEEPS = 200, 1000


def run(options: Options) -> None:
    options.mallet_classpath()  # Fails now, if it is going to.
    settings: dict[str, Any] = {"topics": TOPICS, "alpha": ALPHA_SUM / TOPICS, "beta": BETA}
    output = options.work / "whole"
    job("topics", output, input=options.file("bbc.parquet"), sweeps=2, **settings)  # compiles
    ours = job("topics", output, input=options.file("wikipedia.parquet"), sweeps=SWEEPS, **settings)
    metrics = ours.manifest["metrics"]

    def row(name: str, usage: Usage, log_likelihood: float) -> dict[str, Any]:
        return {
            "system": name,
            "seconds": usage.seconds,
            "times as long": usage.seconds / ours.usage.seconds,
            "all processes, GB": usage.peak(),
            "the JVM, GB": usage.peak("driver_jvm"),
            "log-likelihood": log_likelihood,
        }

    rows = [row("spark-lda", ours.usage, metrics["log_likelihood"])]
    for name in ("MALLET", "tomotopy"):
        log, folders = options.work / f"{name}.log", (options.data, options.mallet, options.work)
        program = [sys.executable, "-m", "benchmarks.peers.one_machine"]
        usage = watch([*program, name, TOPICS, SWEEPS, *folders], log)
        rows.append(row(name, usage, float(log.read_text().split()[-1])))
    show(f"wikipedia, {TOPICS} topics, {SWEEPS} sweeps", rows)
    print(f"\nspark-lda sampled for {metrics['sampling_seconds']:.0f} s.")
