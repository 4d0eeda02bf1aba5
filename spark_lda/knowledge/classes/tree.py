"""The level of the tree of classes that suits a relation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spark_lda.lda.model import tree

LEAST_SHARE = 0.05  # of a relation, for a node to be stated
_COVERAGE_WORTH = 1.0  # nats that an observation is worth for being under some stated node


@dataclass(frozen=True)
class Tree:
    parents: np.ndarray
    weights: np.ndarray  # P(class)
    may_be_stated: np.ndarray  # by node

    @cached_property
    def members(self) -> sparse.csr_array:
        """1 for each class under each node, as (nodes, classes)."""
        return tree.members(self.parents, len(self.weights))

    def levels(self, mixes: np.ndarray, most: int) -> np.ndarray:
        """For each P(class | relation): up to ``most`` nodes, none under another, with -1 for none.

        They maximise the sum of p (log(p / q) + _COVERAGE_WORTH), where p is a node's share of the
        relation and q of the corpus. So a statement rises for as long as little is lost by it.
        """
        shares, usual = self.members @ mixes.T, np.maximum(self.members @ self.weights, 1e-9)
        # A cell is a mix and a node with enough of it. Each mix has one more, above its root.
        rows, nodes = np.nonzero(shares.T >= LEAST_SHARE)
        cells = np.empty((len(shares) + 1, len(mixes)), np.int64)
        cells[nodes, rows], cells[-1] = np.arange(len(rows)), len(rows) + np.arange(len(mixes))
        own, above = shares[nodes, rows], cells[self.parents[nodes], rows]
        gains = own * (np.log(own / usual[nodes]) + _COVERAGE_WORTH) * self.may_be_stated[nodes]
        # By cell: the best worth with 0 to ``most`` nodes from under it, and those nodes.
        worth = np.zeros((most + 1, len(rows) + len(mixes)))
        chosen = np.full((*worth.shape, most), -1)
        # All the mixes climb at once, each by one node of its own at a step.
        steps = np.arange(len(rows)) - np.searchsorted(rows, rows)
        for step in range(steps.max(initial=-1) + 1):
            [now] = np.nonzero(steps == step)
            counts, places = np.nonzero(gains[now] > worth[1:, now] + 1e-9)
            counts, better, parents = counts + 1, now[places], above[now]
            worth[counts, better], chosen[counts, better] = gains[better], -1
            chosen[counts, better, :1] = nodes[better, None]
            worth[:, parents], chosen[:, parents] = _together(
                (worth[:, parents], chosen[:, parents]), (worth[:, now], chosen[:, now])
            )
        return chosen[most, len(rows) :]


def _together(
    one: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The best choices from two subtrees, given the best from each."""
    worth, chosen = one[0].copy(), one[1].copy()
    for count in range(1, len(worth)):
        for mine in range(count):
            both = one[0][mine] + other[0][count - mine]
            [rows] = np.nonzero(both > worth[count])
            worth[count, rows], chosen[count, rows] = both[rows], one[1][mine, rows]
            chosen[count, rows, mine:count] = other[1][count - mine, rows, : count - mine]
    return worth, chosen
