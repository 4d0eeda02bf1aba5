"""Send each use of a word, with its context, to the task that holds that word's group.

Uses and models travel as serialized tables, in *routed rows* of SCHEMA.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.batches import Batches, from_bytes, regroup, to_bytes
from spark_lda.corpus.reading.rows import tables
from spark_lda.corpus.term_counts import stable_hashes
from spark_lda.corpus.text import token_labels
from spark_lda.engines.base import Dataset, Shared
from spark_lda.sampling.primitives.variates import keyed_uniforms
from spark_lda.word_senses.contexts import ContextRule, TokenizedTexts
from spark_lda.word_senses.word_groups import EncodedUses

SCHEMA = pa.schema(
    {"word_group": pa.int32(), "part": pa.int32(), "data": pa.binary(), "words": pa.binary()}
)
# A group's rows are sorted by part: models to tag with or go on from, uses to fit, other uses.
MODELS, SAMPLE, OTHERS = range(3)
GROUP_USES = 150_000  # to fit in one group: some 50 MB and some seconds of work


@dataclass(frozen=True)
class Routes:
    """Which group each target belongs to, and how the uses to fit it on are sampled."""

    targets: pa.Array
    groups: np.ndarray  # by target; -1 for one that is not wanted
    sample_rates: np.ndarray  # by target: the chance that a use is in its word's sample
    key: np.uint64  # of the random stream that draws the samples


def use_rows(rows: Dataset, rule: ContextRule, routes: Shared[Routes]) -> Dataset:
    """Routed rows with the uses in ``rows``, which may carry ``token_labels.TOPICS``."""

    def route(batches: Batches) -> Batches:
        for table in tables(batches):
            yield from _route(table, rule, routes.value)

    return rows.map(route, SCHEMA)


def _route(table: pa.Table, rule: ContextRule, routes: Routes) -> Batches:
    tokenized = TokenizedTexts(table, rule)
    uses = tokenized.uses(routes.targets)
    uses = uses.take(routes.groups[uses.targets] >= 0)
    keys = stable_hashes(table["id"])[uses.rows]
    chances = keyed_uniforms(keys ^ routes.key, uses.positions.astype(np.int64))
    is_sampled = chances < routes.sample_rates[uses.targets]
    if rule.model_uses and routes.sample_rates.any():  # Every use that was paid for is fitted.
        is_sampled |= np.asarray(tokenized.substitutes(uses).is_valid())
    parts = np.where(is_sampled, SAMPLE, OTHERS)
    topics = token_labels.read(table, token_labels.TOPICS, uses.rows, uses.positions)
    destinations = routes.groups[uses.targets] * 3 + parts
    order = np.argsort(destinations, kind="stable")
    found, firsts = np.unique(destinations[order], return_index=True)
    for destination, chosen in zip(found.tolist(), np.split(order, firsts[1:]), strict=False):
        names = {"id": table["id"].take(uses.rows[chosen]), "key": keys[chosen]}
        encoded = EncodedUses.of(tokenized, uses.take(chosen), topics[chosen], **names)
        words = to_bytes(pa.table({"word": encoded.dictionary}))
        yield _row(destination // 3, destination % 3, to_bytes(encoded.uses), words)


def _row(group: int, part: int, data: bytes, words: bytes = b"") -> pa.RecordBatch:
    columns = [pa.array([group], pa.int32()), pa.array([part], pa.int32()), [data], [words]]
    return pa.record_batch(columns, ["word_group", "part", "data", "words"])


def model_rows(models: Dataset, routes: Shared[Routes]) -> Dataset:
    """Routed rows that carry the rows of ``models`` to their targets' groups."""

    def route(batches: Batches) -> Batches:
        for table in regroup(batches):
            numbers = pc.index_in(table["target"], routes.value.targets).fill_null(-1)
            groups = np.append(routes.value.groups, -1)[numbers.to_numpy()]
            for group in np.unique(groups[groups >= 0]).tolist():
                yield _row(group, MODELS, to_bytes(table.filter(groups == group)))

    return models.map(route, SCHEMA)


class GroupInput:
    """One group's routed rows, decoded. They must come in the order that ``by_group`` gives.

    ``models`` and ``sample`` are held in memory. ``others`` is streamed, and can be read once.
    """

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self.models: list[pa.Table] = []
        self.sample: list[EncodedUses] = []
        rows = (cells for batch in batches for cells in zip(*batch.columns[1:], strict=True))
        self.others: Iterator[EncodedUses] = iter(())
        for part, data, words in rows:
            if part.as_py() == MODELS:
                self.models.append(from_bytes(data.as_buffer()))
            elif part.as_py() == SAMPLE:
                self.sample.append(_encoded_uses(data, words))
            else:
                rest = itertools.chain([(part, data, words)], rows)
                self.others = (_encoded_uses(data, words) for _, data, words in rest)
                return


def _encoded_uses(data: pa.Scalar, words: pa.Scalar) -> EncodedUses:
    return EncodedUses(
        from_bytes(data.as_buffer()), from_bytes(words.as_buffer())[0].combine_chunks()
    )


def by_group(routed: Dataset, groups: int) -> Dataset:
    """The routed rows of so many consecutive groups: a partition for each, sorted by part."""
    return routed.place("word_group", groups, order_by="part")
