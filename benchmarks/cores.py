"""Two threads against one, beside the most that this machine's two cores can give."""

import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import corpora
from benchmarks.processes import job
from benchmarks.reporting import Options, show
from benchmarks.samplers import Ours, compile_kernels

CASES = (("wikipedia", 20), ("wikipedia", 200), ("subtitles", 200))
SWEEPS, TURN = 40, 4
TREEBANK, COPIES = "ud_english_ewt.conllu.gz", 4


def run(options: Options) -> None:
    rows = []
    for name, topics in CASES:
        corpus = corpora.load(options, name)
        compile_kernels(corpus)
        one, two, *apart = (Ours(corpus, topics, threads) for threads in (1, 2, 1, 1))
        seconds_apart = 0.0
        with ThreadPoolExecutor(2) as pool:
            while one.sweeps < SWEEPS:
                one.advance(TURN)
                two.advance(TURN)
                began = time.perf_counter()
                list(pool.map(Ours.advance, apart, [TURN, TURN]))
                seconds_apart += time.perf_counter() - began
        rows.append(
            {
                "corpus": name,
                "topics": topics,
                "one thread, M tokens/s": one.rate * corpus.tokens / 1e6,
                "two threads / one": two.rate / one.rate,
                "two unrelated chains / one": 2 * one.seconds / seconds_apart,
                "the same likelihood": two.log_likelihood() == one.log_likelihood(),
            }
        )
    show("Two cores", rows)
    show("extract", [_extracting(options)])


def _extracting(options: Options) -> dict[str, float]:
    """The whole command on all the cores, and on one. It needs Linux."""
    source, cores = options.work / "repeated.conllu", os.sched_getaffinity(0)
    source.write_bytes(COPIES * gzip.decompress(options.file(TREEBANK).read_bytes()))
    timed = partial(job, "extract", options.work / "pairs", input=source, engine="process")
    every = timed().usage.seconds
    os.sched_setaffinity(0, [min(cores)])
    try:
        one = timed().usage.seconds
    finally:
        os.sched_setaffinity(0, cores)
    return {"one core, seconds": one, "all cores / one": one / every}
