"""Where some observations lie in the tree of classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spark_lda.lda.model import tree


@dataclass(frozen=True)
class Tree:
    parents: np.ndarray
    size: int  # the number of classes

    @cached_property
    def members(self) -> sparse.csr_array:
        """1 for each class under each node, as (nodes, classes)."""
        return tree.members(self.parents, self.size)

    def holding(self, by_class: np.ndarray) -> int:
        """The lowest node with over half of some observations."""
        return int((self.members @ by_class > by_class.sum() / 2).argmax())

    def classes(self, node: int) -> list[int]:
        start, end = self.members.indptr[node : node + 2]
        return sorted(self.members.indices[start:end].tolist())
