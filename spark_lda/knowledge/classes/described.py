"""A trained model's classes as a tree of named nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.batches import Batches, regroup, with_columns
from spark_lda.engines.base import Dataset
from spark_lda.knowledge.classes import naming
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.knowledge.classes.tree import Tree
from spark_lda.lda.model import document_topics, labels, tree
from spark_lda.lda.model.topic_terms import TOP_TERMS, TYPICAL_TERMS, TopicTerms
from spark_lda.topic_models import changes

TABLE = "class_tree"
_BROADEST = 0.5  # of the corpus, for a group of unlike classes to be stated
_VAGUE = 0.6  # A node with more of its tokens in words that fit anywhere is "something else".
_PRODUCTS = pa.schema({"cell": pa.int64(), "product": pa.int64()})


@dataclass(frozen=True)
class Classes:
    tree: Tree
    nodes: pa.Table  # the output's ``class_tree``
    typical: sparse.csr_array  # (classes, arguments): P(argument | class), of the typical ones
    fits_anywhere: np.ndarray  # by argument
    concepts: naming.Concepts | None

    @classmethod
    def of(
        cls, model: TopicTerms, terms: pa.Array, relations: Dataset, taxonomy: Taxonomy | None
    ) -> "Classes":
        """``relations`` has the ``tokens`` and ``distribution`` of each."""
        is_vague = naming.fit_anywhere(terms)
        is_vague &= not is_vague.all()
        counts = (model.counts.T @ sparse.diags_array(1.0 - is_vague)).tocsr()
        counts.eliminate_zeros()
        concepts = naming.Concepts(taxonomy, terms, counts.sum(axis=0)) if taxonomy else None
        parents, is_part = _grown(counts, model.weights, relations, concepts)
        members = Tree(parents, model.weights, is_part).members
        by_node, weights = members @ counts, members @ model.weights
        is_one_class = np.arange(len(parents)) < counts.shape[0]
        is_one_class[parents[is_part]] = True
        may_be_stated = ~is_part & (is_one_class | (weights <= _BROADEST))
        may_be_stated &= by_node.sum(axis=1) > (1 - _VAGUE) * (members @ model.counts.sum(axis=0))

        typical = naming.typical(by_node, model.term_totals)
        arguments = naming.leading(typical, terms, TOP_TERMS)
        size = counts.shape[0]
        names = labels.names(arguments[:size], model.weights, {})
        names += [", ".join(typical[: labels.NAME_TERMS]) for typical in arguments[size:]]
        found: list[naming.Concept] = [(None, None)] * len(names)
        if concepts:
            found = concepts.best(concepts.coverage(by_node), by_node.sum(axis=1))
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
        leading = (counts * typical[:size].sign()).multiply(
            1 / np.maximum(model.totals, 1)[:, None]
        )
        class_tree = Tree(parents, model.weights, may_be_stated)
        return cls(class_tree, pa.table(nodes), leading.tocsr(), is_vague, concepts)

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


def _grown(
    counts: sparse.csr_array,
    weights: np.ndarray,
    relations: Dataset,
    concepts: naming.Concepts | None,
) -> tuple[np.ndarray, np.ndarray]:
    """As ``tree.grown``. Two classes are alike if relations, arguments and concepts have both."""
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
    return tree.widened(*tree.grown(np.mean(views, axis=0), sameness), chosen, len(weights))


def _products(topics: int, chosen: np.ndarray, batches: Batches) -> Iterator[pa.Table]:
    """The sum over relations of the root of n_rk n_rj. Whole numbers add up alike in any order."""
    products = np.zeros((len(chosen), len(chosen)))
    for table in regroup(batches):
        mixes = document_topics.matrix(table["distribution"], topics)[:, chosen]
        roots = np.floor(2 * np.sqrt(mixes * table["tokens"].to_numpy()[:, None]))
        products += roots.T @ roots
    cells = np.flatnonzero(products)
    yield pa.table([cells, products.ravel()[cells].astype(np.int64)], schema=_PRODUCTS)
