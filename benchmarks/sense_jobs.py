"""Topics over senses as whole processes: time on reuters20, and memory on wikipedia."""

from typing import Any

from benchmarks.processes import job
from benchmarks.reporting import Options, show

MODELS = ("none", "standalone", "collaborative")
# Memory does not depend on the number of sweeps, once there are enough for every snapshot.
SHORT: dict[str, Any] = {
    "sweeps": 40,
    "snapshot_every": 1,
    "sense_sweeps": 5,
    "alternation_sweeps": 2,
    "alternations": 2,
}


def run(options: Options) -> None:
    source, output = options.file("reuters20.parquet"), options.work / "sense-topics"
    # This fills the kernels' cache.
    job("topics", output, input=source, senses="standalone", min_target_count=5000, sweeps=20)
    seconds = [
        job("topics", output, input=source, master="local[2]", senses=m).usage.seconds
        for m in MODELS
    ]
    rows = [
        {"--senses": m, "seconds": s, "times LDA's": s / seconds[0]}
        for m, s in zip(MODELS, seconds, strict=True)
    ]
    show("reuters20, default settings", rows)

    source, rows = options.file("wikipedia.parquet"), []
    for model in MODELS[1:]:
        usage = job("topics", output, input=source, master="local[2]", senses=model, **SHORT).usage
        rows.append(
            {
                "--senses": model,
                "all processes, GB": usage.peak(),
                "driver's Python, GB": usage.peak("driver_python"),
            }
        )
    show("wikipedia, a short schedule", rows)
