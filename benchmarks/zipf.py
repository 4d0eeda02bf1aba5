"""Seeded relation data of any size, with Zipf-shaped relations and arguments."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

RELATIONS, ARGUMENTS, CLASSES = 140_000, 500_000, 300
PAPER = 20_000_000  # observations
CHUNK = 4_000_000


def generate(work: Path, observations: int, largest_share: float = 0, seed: int = 0) -> Path:
    """Write pairs with counts, unless ``work`` has them. Each relation favours three classes.

    Every argument occurs, and every relation ten times or more. ``largest_share`` of the
    observations go to one relation, on top of its own.
    """
    folder = work / f"zipf-{observations // 10**6}M-{largest_share:.1f}"
    if (folder / "_done").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    weights = 1 / (np.arange(RELATIONS) + 10)
    weights *= (1 - largest_share) / weights.sum()
    weights[0] += largest_share
    ends = np.cumsum(10 + random.multinomial(observations - 10 * RELATIONS, weights))
    favourites = random.integers(CLASSES, size=(RELATIONS, 3))
    shifts = random.integers(ARGUMENTS, size=CLASSES)
    spacing = observations // ARGUMENTS
    for start in range(0, observations, CHUNK):
        numbers = np.arange(start, min(start + CHUNK, observations))
        relations = np.searchsorted(ends, numbers, side="right")
        classes = favourites[relations, random.choice(3, len(numbers), p=[0.6, 0.3, 0.1])]
        ranks = (ARGUMENTS ** random.random(len(numbers))).astype(np.int64) - 1
        # A third of the draws ignore the class, which gives the arguments their common head.
        arguments = ranks + np.where(random.random(len(numbers)) < 1 / 3, 0, shifts[classes])
        arguments = np.where(numbers % spacing, arguments, numbers // spacing * 7) % ARGUMENTS
        pairs, counts = np.unique(relations << 32 | arguments, return_counts=True)
        columns = [_names("relation", pairs >> 32), _names("argument", pairs & 0xFFFFFFFF), counts]
        table = pa.table(columns, names=["relation", "argument", "count"])
        pq.write_table(table, folder / f"part-{start // CHUNK:05d}.parquet")
    (folder / "_done").touch()
    return folder


def _names(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), " ")
