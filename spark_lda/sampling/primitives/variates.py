"""Draws from the uniform, gamma, beta and Dirichlet distributions, and of table counts.

A ``stream`` is uint64 (2,): a key, and a counter that each draw advances. Gamma and beta draws are
returned as logarithms, since a small shape gives values too small for a float.
"""

import math

import numpy as np

from spark_lda.sampling.primitives.jit import allocating_kernel, inlined, not_inlined
from spark_lda.sampling.primitives.random import random_bits, uniform


def stream(key: np.uint64) -> np.ndarray:
    """A new stream, with its counter at zero."""
    return np.array([key, 0], np.uint64)


@allocating_kernel
def keyed_uniforms(keys: np.ndarray, counters: np.ndarray) -> np.ndarray:
    """For each i, the float64 in [0, 1) at position ``counters[i]`` of the stream ``keys[i]``."""
    values = np.empty(len(keys))
    for place, key in enumerate(keys):
        values[place] = uniform(key, counters[place])
    return values


@inlined
def next_key(stream: np.ndarray) -> np.uint64:
    """Draw 64 random bits, to serve as the key of another stream."""
    stream[1] += np.uint64(1)
    return random_bits(stream[0], stream[1])


@not_inlined
def next_uniform(stream: np.ndarray) -> float:
    """Draw a float64 in (0, 1]."""
    stream[1] += np.uint64(1)
    return 1 - uniform(stream[0], stream[1])


@not_inlined
def log_gamma(shape: float, stream: np.ndarray) -> float:
    """The log of a Gamma(shape, 1) draw, by Marsaglia and Tsang's method."""
    shrink = 0.0
    if shape < 1:
        shrink = math.log(next_uniform(stream)) / max(shape, 1e-300)
        shape += 1
    centre = shape - 1 / 3
    while True:
        radius = math.sqrt(-2 * math.log(next_uniform(stream)))
        normal = radius * math.cos(2 * math.pi * next_uniform(stream))
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        if cube > 0:
            bound = normal**2 / 2 + centre * (1 - cube + math.log(cube))
            if math.log(next_uniform(stream)) < bound:
                return math.log(centre * cube) + shrink


@not_inlined
def log_beta(first: float, second: float, stream: np.ndarray) -> float:
    """The log of a Beta(first, second) draw."""
    odds = log_gamma(second, stream) - log_gamma(first, stream)
    return -max(odds, 0.0) - math.log1p(math.exp(-abs(odds)))


@not_inlined
def dirichlet(shapes: np.ndarray, stream: np.ndarray) -> None:
    """Overwrite ``shapes`` with a Dirichlet(shapes) draw. A shape of 0 gives a weight of 0."""
    largest, total = -np.inf, 0.0
    for part, shape in enumerate(shapes):
        shapes[part] = log_gamma(shape, stream) if shape > 0 else -np.inf
        largest = max(largest, shapes[part])
    for part, value in enumerate(shapes):
        shapes[part] = math.exp(value - largest) if value > -np.inf else 0.0
        total += shapes[part]
    for part in range(len(shapes)):
        shapes[part] /= total


@inlined
def tables(customers: int, concentration: float, key: np.uint64) -> int:
    """Draw the number of tables that a Chinese restaurant process gives its customers.

    To save random numbers, one uniform is compared with the probability that every customer since
    the last new table has joined an old one. A table opens when that falls below the uniform.
    """
    count, joined, bar = min(customers, 1), 1.0, uniform(key, 0)
    for seated in range(1, customers):
        joined, bar = joined * seated, bar * (concentration + seated)
        if joined < bar or joined > 1e200:
            count += joined < bar
            joined, bar = 1.0, uniform(key, seated)
    return count
