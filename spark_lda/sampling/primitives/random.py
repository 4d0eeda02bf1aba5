"""Random numbers as pure functions of a key and a counter (SplitMix64)."""

import hashlib
from typing import Any

import numpy as np

from spark_lda.sampling.primitives import simd
from spark_lda.sampling.primitives.jit import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def stream_key(*parts: int | str) -> np.uint64:
    """The key of the random stream named by ``parts``, such as (seed, "sweep", shard, sweep)."""
    name = "\0".join(map(str, parts)).encode()
    return np.uint64(int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), "little"))


@inlined
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """64 random bits: the value at position ``counter`` of a stream."""
    bits = key + np.uint64(counter) * GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def high_uniform(bits: np.uint64) -> Any:
    """A float32 in [0, 1) from the top 24 bits."""
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24)


@inlined
def uniform(key: np.uint64, counter: int) -> float:
    """A float64 in [0, 1): the value at position ``counter`` of a stream."""
    return float(np.int64(random_bits(key, counter) >> np.uint64(11))) * 2.0**-53


@inlined
def lane_bits(seed: np.uint64) -> Any:
    """24 random bits in each lane, from the low 32 of a random ``seed``, by MurmurHash3's mixer."""
    bits = simd.ints(seed) + simd.lane_numbers() * simd.ints(0x9E3779B9)
    bits = (bits ^ (bits >> simd.ints(16))) * simd.ints(0x85EBCA6B)
    bits = (bits ^ (bits >> simd.ints(13))) * simd.ints(0xC2B2AE35)
    return (bits ^ (bits >> simd.ints(16))) >> simd.ints(8)
