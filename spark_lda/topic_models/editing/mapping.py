"""Where each of a model's topics goes in the edited model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from spark_lda.arrays import unit_vectors
from spark_lda.batches import with_columns
from spark_lda.errors import UsageError
from spark_lda.lda.model import document_topics, dropped, tree
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.models import lookup
from spark_lda.option_names import flag
from spark_lda.settings import EditSettings
from spark_lda.topic_models import themes


@dataclass(frozen=True)
class TopicMap:
    """A *part* is a topic of the old model, a dropped one of it, or the second half of a split one.

    They are in that order. The new topics keep the order of their first parts.
    """

    topics: int  # of the old model
    split: Sequence[int]
    targets: np.ndarray  # each part's new topic; the dropped ones come last
    kept: int  # new topics
    preference: np.ndarray | None = None  # where each document chooses its main topic afresh

    @classmethod
    def of(
        cls,
        edits: EditSettings,
        model: TopicTerms,
        topics: int,
        directions: np.ndarray | None,
        rule: str,
    ) -> "TopicMap":
        """``model`` and ``directions`` have any dropped topics. ``rule`` is ``document_topic``."""
        for topic in (
            *np.concatenate([[], *edits.merge]),
            *edits.drop,
            *edits.rename,
            *edits.split,
        ):
            lookup.topic(int(topic), topics)
        split = sorted(set(edits.split))
        parts = np.arange(model.shape[1] + len(split))
        is_dropped = np.isin(parts, [*edits.drop, *range(topics, model.shape[1])])
        if is_dropped.all():
            raise UsageError(f"{flag('drop')} would leave no topic.")
        pairs = np.array([(group[0], own) for group in edits.merge for own in group], int).reshape(
            -1, 2
        )
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), (len(parts),) * 2)
        found = cls._numbered(topics, split, connected_components(links, False)[1], is_dropped)
        if edits.reduce is None or edits.reduce == found.kept:
            return found
        if edits.reduce > found.kept or found.kept > tree.CLUSTERED:
            raise UsageError(
                f"{flag('reduce', str(edits.reduce))} needs a model of more topics, and of at "
                f"most {tree.CLUSTERED:,}. This one has {found.kept:,}."
            )
        merged = TopicTerms(model.counts @ found.matrix, model.beta)
        units = None if directions is None else unit_vectors(found.matrix.T @ directions)
        alike = themes.cosines(merged, units, np.arange(found.kept))
        groups = np.append(tree.cut(*alike, edits.reduce), np.arange(found.kept, found.size))
        found = cls._numbered(topics, split, groups[found.targets], is_dropped)
        weights = model.weights @ found.matrix
        return replace(found, preference=document_topics.preference(weights, rule))

    @classmethod
    def _numbered(
        cls, topics: int, split: Sequence[int], groups: np.ndarray, is_dropped: np.ndarray
    ) -> "TopicMap":
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        numbers = np.argsort(np.lexsort((firsts, is_dropped[firsts])))
        return cls(topics, split, numbers[groups], int((~is_dropped[firsts]).sum()))

    @property
    def size(self) -> int:
        """The new topics, with the dropped ones."""
        return int(self.targets.max()) + 1

    @property
    def moves_nothing(self) -> bool:
        return not self.split and self.kept == self.topics

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """1 for each part's new topic, as (parts, size)."""
        cells = (np.arange(len(self.targets)), self.targets)
        return sparse.csr_array((np.ones(len(self.targets)), cells))

    @cached_property
    def origins(self) -> np.ndarray:
        """The old number of each part."""
        return np.append(np.arange(len(self.targets) - len(self.split)), self.split).astype(int)

    @cached_property
    def sources(self) -> list[list[int]]:
        """The old numbers behind each new topic."""
        found: list[list[int]] = [[] for _ in range(self.size)]
        for origin, target in zip(self.origins.tolist(), self.targets.tolist(), strict=True):
            found[target].append(origin)
        return found

    def halved(self, values: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The last axis by part, and not by old topic, given each second half's share."""
        moved = values[..., self.split] * seconds
        values = np.concatenate([values, moved], axis=-1)
        values[..., self.split] -= moved
        return values

    def documents(self, rows: pa.Table, seconds: np.ndarray | None = None) -> pa.Table:
        """Rows of ``document_topics``. With no ``preference``, a main topic follows its topic.

        ``seconds``, (documents, split topics), is how much of each goes to its second half.
        """
        old = len(self.targets) - len(self.split)
        mixes = document_topics.matrix(rows["distribution"], self.topics).astype(np.float64)
        mixes, main = (
            np.pad(mixes, ((0, 0), (0, old - self.topics))),
            rows["topic"].fill_null(-1).to_numpy(),
        )
        if seconds is not None:
            mixes = self.halved(mixes, seconds)
            for place, topic in enumerate(self.split):
                main = np.where((main == topic) & (seconds[:, place] > 0.5), old + place, main)
        mixes, chosen = mixes @ self.matrix, self.targets[main]
        chosen = chosen if self.preference is None else (mixes * self.preference).argmax(axis=1)
        topics = pa.array(chosen, pa.int32(), mask=main < 0)
        distribution = document_topics.lists(mixes.astype(np.float32))
        return dropped.hidden(
            with_columns(rows, topic=topics, distribution=distribution), self.size, self.kept
        )

    def names(
        self, renamed: Mapping[int, str], earlier: Mapping[int, str], weights: np.ndarray
    ) -> dict[int, str]:
        """The user's names, by new topic. An ``earlier`` one lasts if its topic is most of that."""
        names: dict[int, str] = {}
        for topic, name in renamed.items():
            if names.setdefault(int(self.targets[topic]), name) != name:
                raise UsageError(
                    f"{flag('rename')} gives two names to the topic that {topic} becomes part of."
                )
        for topic, name in earlier.items():
            target = int(self.targets[topic])
            is_most = weights[topic] >= weights[self.sources[target]].sum() / 2
            if (
                is_most
                and target < self.kept
                and topic not in self.split
                and name not in renamed.values()
            ):
                names.setdefault(target, name)
        if len(set(names.values())) < len(names):
            raise UsageError(
                f"{flag('rename')} gives two topics one name. Merge them, or change one."
            )
        return names
