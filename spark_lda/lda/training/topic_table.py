"""Write ``topic_terms``: a finished chain's counts, averaged over its snapshots.

The driver writes it for a model that is whole. For a split one, each task writes a range of topics.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.batches import Batches, from_bytes, pack, release_memory, to_bytes, unpack
from spark_lda.engines.base import Shared
from spark_lda.errors import RunError
from spark_lda.lda.model import dropped, topic_parts
from spark_lda.lda.model.split_topics import SplitTopics
from spark_lda.lda.model.topic_parts import Matrix
from spark_lda.lda.model.topic_terms import CELLS_SCHEMA, TopicTerms
from spark_lda.lda.training import state
from spark_lda.lda.training.plan import Plan
from spark_lda.lda.training.result import Result, summed_counts
from spark_lda.sampling.lda.counts import Counts
from spark_lda.storage.location import Location


def averaged(result: Result) -> TopicTerms:
    """The whole model, on the driver."""
    counts = _mean(result.plan, _matrix(result.plan, result.term_counts()), slice(None))
    return TopicTerms(counts, result.progress.priors.beta, result.plan.languages)


def written(
    result: Result, terms: Shared[pa.Array], words: pa.Array, folder: Location
) -> tuple[TopicTerms, TopicTerms]:
    """Write the table to ``folder``. Returns the model, and that abridged and ranked.

    ``words`` is ``polylingual.words_of`` the ``terms``, which differ only in a model that is whole.
    """
    plan, beta = result.plan, result.progress.priors.beta
    if not plan.is_split:
        model = averaged(result)
        folder.write_table((ranked := model.ranked()).cells(words))
        return model, ranked
    ranges = topic_parts.topic_ranges(plan.topics, plan.slices)
    rows = result.rows.map(partial(_by_topics, plan, ranges), state.SCHEMA)
    rows = rows.place("shard", len(ranges))
    rows.map(partial(_cells, plan, ranges, beta, terms), CELLS_SCHEMA).write(folder, None, 2**23)

    def read() -> Iterator[topic_parts.Part]:
        return topic_parts.parts_of(
            folder.row_groups(topic_parts.COLUMNS), ranges, plan.vocabulary_size, RunError
        )

    stored = SplitTopics(read, (plan.vocabulary_size, plan.topics), beta)
    return stored.spilled(), stored.abridged()


def written_apart(
    result: Result, words: pa.Array, kept: int, folders: tuple[Location, Location]
) -> tuple[TopicTerms, TopicTerms]:
    """As ``written``, with the first ``kept`` topics in one folder and the rest in the other."""
    model = averaged(result)
    for part, folder in zip(dropped.parted(model, kept), folders, strict=True):
        folder.write_table(chain([CELLS_SCHEMA.empty_table()], part.ranked().cells(words)))
    return model, model.ranked()


def _matrix(plan: Plan, sums: Counts) -> sparse.csr_array:
    offsets = sums.over(0, plan.vocabulary_size).offsets
    offsets = offsets.astype(np.int32 if sums.size < 2**31 else np.int64)
    shape = (plan.vocabulary_size, plan.topics)
    return sparse.csr_array((sums.values, sums.topics.astype(np.int32), offsets), shape)


def _mean(plan: Plan, sums: Matrix, topics: slice) -> Matrix:
    """From some topics' sums over the snapshots. It includes any counts that the prior adds."""
    values = sums.data / len(plan.schedule.snapshot_sweeps())
    counts = type(sums)((values, sums.indices, sums.indptr), sums.shape)
    if plan.prior.tokens and plan.prior.is_evidence:
        counts = counts + plan.prior.matrix((plan.vocabulary_size, plan.topics))[:, topics]
    return counts


def _by_topics(plan: Plan, ranges: list[slice], batches: Batches) -> Batches:
    """A task's sums, as a row for each range of topics."""
    sums = _matrix(plan, summed_counts(plan, batches)).tocsc()
    for number, topics in enumerate(ranges):
        part = sums[:, topics]
        arrays = pack([part.data, part.indices, part.indptr])
        yield state.row(number, state.RESULT, 0, to_bytes(arrays))
    release_memory()


def _cells(
    plan: Plan, ranges: list[slice], beta: float, terms: Shared[pa.Array], batches: Batches
) -> Iterator[pa.Table]:
    """The table's rows for the one range of topics that this task is sent."""
    numbers: set[int] = set()

    def parts() -> Iterator[sparse.csc_array]:
        for batch in batches:
            numbers.update(batch["shard"].to_pylist())
            for cell in batch["data"]:
                *cells, edges = unpack(from_bytes(cell.as_buffer()))
                yield sparse.csc_array((*cells, edges), (plan.vocabulary_size, len(edges) - 1))

    sums = _sum(parts())
    [topics] = [ranges[number] for number in numbers]
    yield from TopicTerms(_mean(plan, sums, topics), beta).ranked().cells(terms.value, topics.start)
    release_memory()


def _sum(parts: Iterable[sparse.csc_array]) -> sparse.csc_array:
    """Like is added to like, as an addition copies both its terms."""
    waiting: list[sparse.csc_array] = []
    for part in parts:
        while waiting and waiting[-1].nnz <= 2 * part.nnz:
            part = part + waiting.pop()
        waiting.append(part)
    return sum(reversed(waiting[:-1]), waiting[-1])
