"""How far the kernel is above its floor, and what it loses with AVX2 alone.

The floor is for a sampler that weighs each pair once a sweep, over its term's non-zero topics. It
is the larger of two times, at rates that are measured here:

- bytes, each moved once at the speed of a long copy: 8 for a pair, 4 to read and write a token's
  topic, and 8 to read and write a non-zero count;
- arithmetic, with everything in the nearest cache: a multiply-add for each of a pair's non-zero
  topics, and a random number for each token.
"""

import multiprocessing
import os
import statistics
import timeit
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

import numba
import numpy as np

from benchmarks import corpora
from benchmarks.kernel import CASES, TURN
from benchmarks.reporting import Options, show
from benchmarks.samplers import Ours, compile_kernels
from spark_lda.sampling.primitives.random import high_uniform, random_bits

SWEEPS = 20
# Without the second, Numba would add this processor's features to those of the named one.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
_chain: Ours  # in the process that has AVX2 alone


def run(options: Options) -> None:
    compile_kernels(corpora.load(options, "bbc"))
    costs = _costs()
    show("Nanoseconds", [costs])
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, AVX2), ProcessPoolExecutor(1, spawn) as narrow:
        narrow.submit(compile_kernels, corpora.load(options, "bbc")).result()
        rows = [_case(corpora.load(options, name), k, costs, narrow) for name, k in CASES]
    show(f"Nanoseconds a token over the first {SWEEPS} sweeps", rows)
    print(f"\nAVX2, geometric mean: {statistics.geometric_mean(r['AVX2'] for r in rows):.2f}")


def _case(
    corpus: corpora.Corpus, topics: int, costs: dict[str, float], narrow: ProcessPoolExecutor
) -> dict[str, Any]:
    ours, cells, products = Ours(corpus, topics), [], []
    narrow.submit(_start, corpus, topics).result()
    while ours.sweeps < SWEEPS:
        ours.advance(TURN)
        seconds, log_likelihood = narrow.submit(_advance).result()
        filled = np.diff(ours.table.offsets)
        cells.append(filled.sum())
        products.append(filled[corpus.bags.terms].sum())
    moved = 4 + 8 * (len(corpus.bags.terms) + np.mean(cells)) / corpus.tokens
    multiplied = np.mean(products) / corpus.tokens
    floor = max(moved * costs["byte"], multiplied * costs["multiply-add"] + costs["random number"])
    measured = 1e9 / ours.rate / corpus.tokens
    return {
        "corpus": corpus.name,
        "topics": topics,
        "bytes": moved,
        "multiply-adds": multiplied,
        "floor": floor,
        "measured": measured,
        "times the floor": measured / floor,
        "AVX2": ours.seconds / seconds,
        "same chain": log_likelihood == ours.log_likelihood(),
    }


def _start(corpus: corpora.Corpus, topics: int) -> None:
    global _chain
    _chain = Ours(corpus, topics)


def _advance() -> tuple[float, float]:
    _chain.advance(TURN)
    return _chain.seconds, _chain.log_likelihood()


def _costs() -> dict[str, float]:
    source, target = np.ones((2, 2**27), np.uint8)
    near = np.ones((2, 2048), np.float32)
    works = {
        "byte": (lambda: np.copyto(target, source), 2 * len(source)),
        "multiply-add": (lambda: _multiply_add(*near, 10**5), 10**5 * near.shape[1]),
        "random number": (lambda: _draw(np.uint64(1), 10**7), 10**7),
    }
    return {
        name: min(timeit.repeat(work, number=1, repeat=5)) * 1e9 / units
        for name, (work, units) in works.items()
    }


@numba.njit(fastmath=True)
def _multiply_add(counts: np.ndarray, weights: np.ndarray, repeats: int) -> Any:
    total = np.float32(0)
    for _ in range(repeats):
        for cell in range(len(counts)):
            total += counts[cell] * weights[cell]
    return total


@numba.njit(fastmath=True)
def _draw(key: np.uint64, count: int) -> Any:
    total = np.float32(0)
    for number in range(count):
        total += high_uniform(random_bits(key, number))
    return total
