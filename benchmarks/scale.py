"""Peak memory of whole jobs at the first paper's size, in local mode."""

from benchmarks import zipf
from benchmarks.processes import job
from benchmarks.reporting import Options, show


def run(options: Options) -> None:
    rows = []
    for topics, largest in ((200, 0.0), (2000, 0.0), (200, 0.2)):
        pairs = zipf.generate(options.work, zipf.PAPER, largest)
        output = pairs.with_name(f"{pairs.name}-{topics}")
        # Twenty sweeps with a snapshot at each of the last ten hold as much as a long run does.
        done = job(
            "generalize",
            output,
            input=pairs,
            master="local[2]",
            topics=topics,
            sweeps=20,
            warm_up=5,
            snapshot_every=1,
        )
        rows.append(
            {
                "topics": topics,
                "one relation's added share": largest,
                "all processes, GB": done.usage.peak(),
                "driver's Python, GB": done.usage.peak("driver_python"),
            }
        )
    show(f"{zipf.RELATIONS:,} relations, {zipf.ARGUMENTS:,} arguments, 20M observations", rows)
