"""What the process engine costs besides sampling: to start, to compile, to read, and in memory."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import corpora
from benchmarks.processes import Job, Usage, job, watch
from benchmarks.reporting import Options, show, spread
from benchmarks.samplers import ALPHA_SUM, BETA

PAIRS = Path(__file__).parent.parent / "examples/pairs.tsv"
REPEATS = 5
PLAIN = {"tokenizer": "plain", "min-document-count": 1, "max-document-share": 1}  # as the peer
TOPICS, SWEEPS = 200, 200  # for memory: the shortest run that takes all ten snapshots


def run(options: Options) -> None:
    output, stop_list = options.work / "in-process", options.work / "stop.txt"
    stop_list.write_text("\n".join(corpora.english().stop_words))

    def ours(command: str, **settings: Any) -> tuple[float, float]:
        """Seconds in all, and sampling."""
        shutil.rmtree(output, ignore_errors=True)
        flags = [f"--{name}={value}" for name, value in settings.items()]
        seconds, _ = _timed("spark_lda", command, f"--output={output}", *flags)
        return seconds, Job(output, Usage(seconds, [])).manifest["metrics"]["sampling_seconds"]

    def theirs(kind: str, source: Path, topics: int, sweeps: int) -> tuple[float, float]:
        arguments = (kind, source, options.work / "peer.csv", topics, sweeps, stop_list)
        seconds, printed = _timed("benchmarks.peers.tomotopy_script", *arguments)
        return seconds, float(printed.split()[-1])

    rows = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as os.environ["SPARK_LDA_CACHE"]:
            first, cached = (ours("generalize", input=PAIRS, topics=8)[0] for _ in range(2))
        peer = theirs("pairs", PAIRS, 8, 1000)[0]
        rows.append({"cached": cached, "tomotopy": peer, "ratio": cached / peer})
        rows[-1] |= {"more to compile": first - cached}
    del os.environ["SPARK_LDA_CACHE"]
    show("Seconds for the demo's job, as a whole process", [spread(rows)])

    texts, rows = options.file("newsgroups.parquet"), []
    ours("topics", input=texts, sweeps=20)  # compiles
    for _ in range(REPEATS):
        own = ours("topics", input=texts, sweeps=200, **PLAIN)
        peer_times = theirs("texts", texts, 20, 1)
        besides, peer = own[0] - own[1], peer_times[0] - peer_times[1]
        rows.append({"spark-lda": besides, "tomotopy": peer, "ratio": besides / peer})
    show("Seconds for all but sampling: newsgroups, 20 topics", [spread(rows)])
    _memory(options, output)


def _timed(module: str, *arguments: object) -> tuple[float, str]:
    began = time.perf_counter()
    command = [sys.executable, "-m", module, *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - began, printed


def _memory(options: Options, output: Path) -> None:
    """Whole jobs on two cores, from a Parquet file of texts."""
    settings: dict[str, Any] = {"topics": TOPICS, "alpha": ALPHA_SUM / TOPICS, "beta": BETA}
    settings |= {"engine": "process", **PLAIN}
    job("topics", output, input=options.file("bbc.parquet"), sweeps=2, **settings)  # compiles
    own = job("topics", output, input=options.file("wikipedia.parquet"), sweeps=SWEEPS, **settings)
    program = [sys.executable, "-m", "benchmarks.peers.one_machine", TOPICS, SWEEPS]
    peer = watch([*program, options.data, options.work], options.work / "tomotopy.log")
    rows = [
        {"system": name, "seconds": usage.seconds, "GB": usage.peak()}
        | {"against tomotopy": usage.peak() / peer.peak()}
        for name, usage in (("spark-lda", own.usage), ("tomotopy", peer))
    ]
    show(f"Peak memory: wikipedia, {TOPICS} topics, {SWEEPS} sweeps", rows)
