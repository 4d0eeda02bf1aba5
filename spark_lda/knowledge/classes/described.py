"""A trained model's classes as a tree of named nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.batches import Batches, regroup, with_columns
from spark_lda.engines.base import Dataset
from spark_lda.knowledge.classes import naming
from spark_lda.knowledge.classes.grouping import Grouping
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.knowledge.classes.tree import Tree
from spark_lda.lda.model import document_topics, labels, tree
from spark_lda.lda.model.topic_terms import TOP_TERMS, TYPICAL_TERMS, TopicTerms
from spark_lda.topic_models import changes

TABLE = "class_tree"
_PRODUCTS = pa.schema({"cell": pa.int64(), "product": pa.int64()})


@dataclass(frozen=True)
class Classes:
    tree: Tree
    nodes: pa.Table  # the output's ``class_tree``
    grouping: Grouping

    @classmethod
    def of(
        cls, model: TopicTerms, terms: pa.Array, relations: Dataset, taxonomy: Taxonomy | None
    ) -> "Classes":
        """``relations`` has the ``tokens`` and ``distribution`` of each."""
        grouping = Grouping.of(model, terms, taxonomy)
        counts = (model.counts.T @ sparse.diags_array(1.0 - grouping.fits_anywhere)).tocsr()
        counts.eliminate_zeros()
        size, concepts = counts.shape[0], grouping.concepts
        parents = _grown(counts, model.weights, relations, concepts)
        class_tree = Tree(parents, size)
        by_node, weights = class_tree.members @ counts, class_tree.members @ model.weights

        arguments = naming.leading(naming.typical(by_node, model.term_totals), terms, TOP_TERMS)
        names = labels.names(arguments[:size], model.weights, {})
        names = _with_groups(names, arguments, parents, weights)
        found = concepts.best(by_node) if concepts else [(None, None)] * len(names)
        kinds, coverage = zip(*found, strict=True)
        nodes = {
            "node": pa.array(range(len(parents)), pa.int32()),
            "parent": pa.array(parents, pa.int32(), mask=parents < 0),
            "name": [f"{k} ({name})" if k else name for k, name in zip(kinds, names, strict=True)],
            "concept": pa.array(kinds, pa.string()),
            "coverage": pa.array(coverage, pa.float64()),
            "weight": weights,
            "arguments": pa.array(
                [typical[:TYPICAL_TERMS] for typical in arguments], pa.list_(pa.string())
            ),
        }
        return cls(class_tree, pa.table(nodes), grouping)

    def naming(self, topics: pa.Table) -> pa.Table:
        """The table ``topics``, with these names. A class of few relations is no junk."""
        leaves = self.nodes[: len(topics)]
        named = {name: leaves[name] for name in ("name", "concept", "coverage")}
        flags = [
            [f for f in row if f in ("unstable", "duplicate", "empty")]
            for row in topics["flags"].to_pylist()
        ]
        named["flags"] = pa.array(flags, topics["flags"].type)
        return with_columns(topics, typical_terms=leaves["arguments"], **named)


def _with_groups(
    names: list[str], arguments: list[list[str]], parents: np.ndarray, weights: np.ndarray
) -> list[str]:
    """The classes' ``names``, and then one for each group that no other node has.

    A group's own typical arguments are often those of its largest part. So its parts take turns
    to give one.
    """
    names, taken = list(names), {frozenset(name.split(", ")) for name in names}
    for node in range(len(names), len(parents)):
        parts = np.flatnonzero(parents == node)
        parts = parts[np.argsort(-weights[parts], kind="stable")]
        turns = zip_longest(*(arguments[part] for part in parts))
        words = list(dict.fromkeys(word for turn in turns for word in turn if word))
        first, rest = words[: labels.NAME_TERMS - 1], words[labels.NAME_TERMS - 1 :]
        free = ([*first, word] for word in rest if frozenset([*first, word]) not in taken)
        chosen = next(free, [*words[: labels.NAME_TERMS], f"group {node}"])
        taken.add(frozenset(chosen))
        names.append(", ".join(chosen))
    return names


def _grown(
    counts: sparse.csr_array,
    weights: np.ndarray,
    relations: Dataset,
    concepts: naming.Concepts | None,
) -> np.ndarray:
    """Each node's parent. Two classes are alike if relations, arguments and concepts have both."""
    chosen = tree.clustered(weights)
    roots = changes.top_roots(counts[chosen])
    sameness = (roots @ roots.T).toarray()
    sums = (
        relations.map(partial(_products, len(weights), chosen), _PRODUCTS).sum_by("cell").collect()
    )
    products = np.zeros(sameness.size)
    products[sums["cell"].to_numpy()] = sums["product"].to_numpy()
    views = [tree.cosines(products.reshape(sameness.shape)), sameness]
    views += [concepts.likeness(counts[chosen])] if concepts else []
    return tree.widened(*tree.grown(np.mean(views, axis=0), sameness), chosen, len(weights))[0]


def _products(topics: int, chosen: np.ndarray, batches: Batches) -> Iterator[pa.Table]:
    """The sum over relations of the root of n_rk n_rj. Whole numbers add up alike in any order."""
    products = np.zeros((len(chosen), len(chosen)))
    for table in regroup(batches):
        mixes = document_topics.matrix(table["distribution"], topics)[:, chosen]
        roots = np.floor(2 * np.sqrt(mixes * table["tokens"].to_numpy()[:, None]))
        products += roots.T @ roots
    cells = np.flatnonzero(products)
    yield pa.table([cells, products.ravel()[cells].astype(np.int64)], schema=_PRODUCTS)
