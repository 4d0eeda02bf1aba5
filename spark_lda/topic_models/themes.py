"""Themes: a tree of ever broader groups of topics."""

from itertools import chain, islice, zip_longest

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.lda.model import labels, tree
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import changes

TABLE = "topic_tree"


def tree_of(saved: Saved) -> pa.Table:
    """A model's ``topic_tree``, which is worked out if it has none."""
    if saved.has(TABLE):
        return saved.table(TABLE)
    return table(TopicTerms.read(saved).abridged(), None, saved.table("topics"))


def table(model: TopicTerms, directions: np.ndarray | None, topics: pa.Table) -> pa.Table:
    """The output's ``topic_tree``. ``directions`` are any unit vectors of the topics."""
    size, chosen = len(topics), tree.clustered(model.weights)
    parents, _ = tree.widened(*tree.grown(*cosines(model, directions, chosen)), chosen, size)
    weights = tree.members(parents, size) @ topics["weight"].to_numpy()
    nodes = {
        "node": pa.array(range(len(parents)), pa.int32()),
        "parent": pa.array(parents, pa.int32(), mask=parents < 0),
    }
    return pa.table(nodes | {"name": _names(parents, weights, topics), "weight": weights})


def _names(parents: np.ndarray, weights: np.ndarray, topics: pa.Table) -> list[str]:
    """A theme takes a phrase from each of its parts in turn, the largest first.

    Its own typical terms would be those that its topics share, such as "people" and "time".
    """
    given, is_vague = topics["name"].to_pylist(), np.zeros(len(parents), bool)
    is_vague[: len(topics)] = [
        bool({"background", "junk"} & set(own)) for own in topics["flags"].to_pylist()
    ]
    phrases, order = [name.split(", ") for name in given], np.lexsort((-weights, is_vague))
    for node in range(len(given), len(parents)):
        turns = zip_longest(*(phrases[child] for child in order[parents[order] == node]))
        phrases.append(list(islice(filter(None, chain(*turns)), 4 * labels.NAME_TERMS)))
    return labels.names(phrases, -weights, dict(enumerate(given)))


def cosines(
    model: TopicTerms, directions: np.ndarray | None, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likeness and the sameness of these topics, as ``tree.grown`` takes them."""
    counts = sparse.csr_array(model.counts.T)[chosen]
    roots = changes.top_roots(counts)
    sameness, every = (roots @ roots.T).toarray(), counts.sqrt()
    likeness = tree.cosines((every @ every.T).toarray())
    if directions is not None:
        likeness = (likeness + directions[chosen] @ directions[chosen].T) / 2
    return likeness, sameness
