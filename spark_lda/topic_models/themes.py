"""Themes: a tree of ever broader groups of topics."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.lda.model import labels, tree
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import changes
from spark_lda.topic_models.spellings import Spellings

TABLE = "topic_tree"


def tree_of(saved: Saved) -> pa.Table:
    """A model's ``topic_tree``, which is worked out if it has none."""
    if saved.has(TABLE):
        return saved.table(TABLE)
    terms = saved.table("vocabulary", ["term"])[0].combine_chunks()
    model = TopicTerms.read(saved).abridged()
    return table(model, None, terms, saved.table("topics"), Spellings.read(saved))


def table(
    model: TopicTerms,
    directions: np.ndarray | None,
    terms: pa.Array,
    topics: pa.Table,
    spellings: Spellings,
) -> pa.Table:
    """The output's ``topic_tree``. ``directions`` are any unit vectors of the topics."""
    size, chosen = len(topics), tree.clustered(model.weights)
    parents, _ = tree.widened(*tree.grown(*cosines(model, directions, chosen)), chosen, size)
    members = tree.members(parents, size)
    weights, names = members @ topics["weight"].to_numpy(), topics["name"].to_pylist()
    if len(parents) > size:
        groups = TopicTerms(model.counts @ members[size:].T, model.beta, model.languages)
        groups.term_totals = model.term_totals
        typical = (terms.take(own).to_pylist() for own in groups.ranked().for_reading().typical)
        ranked = [list[str]()] * size + list(map(spellings.of, typical))
        names = labels.names(ranked, weights, dict(enumerate(names)))
    nodes = {
        "node": pa.array(range(len(parents)), pa.int32()),
        "parent": pa.array(parents, pa.int32(), mask=parents < 0),
    }
    return pa.table(nodes | {"name": names, "weight": weights})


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
