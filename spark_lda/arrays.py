"""Array operations that NumPy lacks."""

import numpy as np


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """``starts[i], starts[i] + 1, ...`` for ``lengths[i]`` numbers, for each i in turn."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def cuts(sizes: np.ndarray, room: int) -> list[int]:
    """Places from 0 to the end, between which the sizes add up to ``room`` and one more at most."""
    blocks = (np.cumsum(sizes) - sizes) // room
    return [0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), len(sizes)]


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the ``count`` largest values, largest first; ties go to the earlier."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def largest_by_row(values: np.ndarray, count: int) -> np.ndarray:
    """``largest`` for each row of finite floats, where ``count`` is small."""
    left, found = values.copy(), np.empty((len(values), min(count, values.shape[1])), np.int64)
    for column in found.T:
        column[:] = left.argmax(axis=1)
        left[np.arange(len(left)), column] = -np.inf
    return found


def sorted_together(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys in order, and the value of each, as int64. Both are whole numbers from 0."""
    values = values.astype(np.int64, copy=False)
    shift = int(values.max(initial=0)).bit_length()
    if int(keys.max(initial=0)) << shift >= 2**63:
        order = np.argsort(keys)
        return keys[order].astype(np.int64), values[order]
    # Sorting one array that holds both takes a third of the time.
    both = np.left_shift(keys, shift, dtype=np.int64)
    both |= values
    both.sort()
    return both >> shift, both & 2**shift - 1


def within(values: np.ndarray, end: float) -> bool:
    """Whether every value is from 0 and below ``end``, which NaN is not."""
    return not values.size or bool(values.min() >= 0 and values.max() < end)


def some_of(values: np.ndarray | None, rows: slice | np.ndarray) -> np.ndarray | None:
    """These rows of an array that may be absent."""
    return None if values is None else values[rows]


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """Of length 1 along the last axis. A vector of zeros stays so."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))
