"""A tree over a model's topics or classes.

Nodes 0 to K - 1 are the topics. Every other node is a group of them, and comes after its children.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from spark_lda.arrays import largest, unit_vectors

SAME = 0.5  # Topics whose terms are this alike, on average, are one topic to a reader.
CLUSTERED = 2000  # of the largest topics; any others hang from the root


def clustered(weights: np.ndarray) -> np.ndarray:
    """The topics that are compared, in order."""
    return np.sort(largest(weights, CLUSTERED))


def grown(likeness: np.ndarray, sameness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's parent, with -1 for the root; and whether it is only part of one topic.

    Both arguments are cosines between topics. Those that are the same are joined first. Ward's
    clustering by ``likeness`` then halves the number of groups at each level.
    """
    size, kinds = len(likeness), _kinds(sameness)
    counts = sorted({max(1, kinds.max() + 1 >> halvings) for halvings in range(1, 13)})[::-1]
    parents, is_part, tops = [-1] * size, np.zeros(2 * size, bool), np.arange(size)
    for depth, level in enumerate([kinds, *_groups(likeness, kinds, counts)]):
        for group in np.unique(level):
            if len(children := np.unique(tops[level == group])) > 1:
                for child in children:
                    parents[child] = len(parents)
                is_part[children], tops[level == group] = depth == 0, len(parents)
                parents.append(-1)
    return np.array(parents), is_part[: len(parents)]


def cut(likeness: np.ndarray, sameness: np.ndarray, count: int) -> np.ndarray:
    """Each topic's group, where the joining that ``grown`` does has left ``count`` groups."""
    from scipy.cluster.hierarchy import cut_tree

    if count > (kinds := _kinds(sameness)).max() + 1:
        return np.asarray(cut_tree(_by_sameness(sameness), count).ravel())
    return _groups(likeness, kinds, [count])[0]


def _by_sameness(sameness: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    return np.asarray(linkage(squareform(np.maximum(1 - sameness, 0), checks=False), "average"))


def _kinds(sameness: np.ndarray) -> np.ndarray:
    """A number for each topic, which those that are the same share."""
    from scipy.cluster.hierarchy import fcluster

    if len(sameness) == 1:
        return np.zeros(1, int)
    return np.asarray(fcluster(_by_sameness(sameness), 1 - SAME, "distance") - 1)


def _groups(likeness: np.ndarray, kinds: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    from scipy.cluster.hierarchy import cut_tree, linkage

    if not kinds.any():
        return [kinds] * len(counts)
    belongs = np.eye(kinds.max() + 1)[kinds]
    means = belongs.T @ likeness @ belongs / np.outer(*[belongs.sum(axis=0)] * 2)
    # Two groups are near if they are like the same others, which is less noisy.
    merges = linkage(unit_vectors(means), "ward")
    return list(cut_tree(merges, counts)[kinds].T)


def widened(
    parents: np.ndarray, is_part: np.ndarray, chosen: np.ndarray, topics: int
) -> tuple[np.ndarray, np.ndarray]:
    """The result of ``grown`` on the ``chosen`` topics, as a tree of all of them."""
    numbers = np.append(chosen, np.arange(len(parents) - len(chosen)) + topics)
    every, parts = np.full(numbers[-1] + 1, numbers[-1]), np.zeros(numbers[-1] + 1, bool)
    every[numbers], parts[numbers] = np.where(parents < 0, -1, numbers[parents]), is_part
    return every, parts


def members(parents: np.ndarray, topics: int) -> sparse.csr_array:
    """1 for each topic under each node, as (nodes, topics)."""
    leaves = nodes = np.arange(topics)
    cells = []
    while len(nodes):
        cells.append((nodes, leaves))
        goes_on = parents[nodes] >= 0
        nodes, leaves = parents[nodes][goes_on], leaves[goes_on]
    nodes, leaves = np.concatenate(cells, axis=1)
    return sparse.csr_array((np.ones(len(nodes)), (nodes, leaves)))


def cosines(products: np.ndarray) -> np.ndarray:
    """From the inner products of some vectors."""
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    return np.asarray(products / np.outer(lengths, lengths))
