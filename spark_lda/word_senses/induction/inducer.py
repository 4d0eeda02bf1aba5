"""Induce the senses of many words.

The words are divided into groups of about equal cost, and a task fits one group. A checkpoint is
written after every so many groups.
"""

import contextlib
import itertools
import logging
import math
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import ranges
from spark_lda.batches import Batches, regroup, schema_of, with_columns
from spark_lda.corpus.shards import balance
from spark_lda.engines.base import Compute, Dataset, Shared
from spark_lda.engines.checkpoints import CheckpointStore
from spark_lda.sampling.primitives.random import stream_key
from spark_lda.storage.location import Location
from spark_lda.word_senses.contexts import ContextRule
from spark_lda.word_senses.induction import routing, slot_counts
from spark_lda.word_senses.induction.fitting import GroupFitter
from spark_lda.word_senses.induction.routing import GROUP_USES, GroupInput, Routes
from spark_lda.word_senses.induction.tagging import OCCURRENCE, occurrence_schema, with_names
from spark_lda.word_senses.word_groups import MODEL, read_state
from spark_lda.word_senses.word_model import HdpParameters
from spark_lda.word_senses.word_space import WordSpace

log = logging.getLogger(__name__)

CHECKPOINT_GROUPS = 8  # for each core, which gives a checkpoint every minute or two
TAGGING_SWEEPS = 10  # what tagging a use costs, in sweeps of fitting it
SUBSTITUTES = "substitutes"  # the folder of their checkpoints, beside these
_WORDS = pa.list_(pa.string())
_GLOSSES = {"substitutes": _WORDS, "subjects": pa.list_(_WORDS)}  # of a sense


class FinishedWords:
    """The sound checkpoints in ``folder``. ``targets`` holds the words that they cover.

    Rows are stored apart by their ``kind``: "use" or "word".
    """

    def __init__(self, engine: Compute, folder: Location, schema: pa.Schema) -> None:
        self._folder, self._store = folder, CheckpointStore(engine, schema, partition_by="kind")
        batches = (batch for batch in folder.children() if batch.name != SUBSTITUTES)
        self._saved = list(filter(None, map(self._store.recover, batches)))
        self.targets = {target for saved in self._saved for target in saved.progress["targets"]}

    def add(self, rows: Dataset, targets: Sequence[str]) -> None:
        """Compute ``rows``, the results for ``targets``, and write them as one more checkpoint."""
        batch = self._folder / secrets.token_hex(6)
        self._saved.append(self._store.save(rows, batch, {"targets": targets}))
        self.targets.update(targets)

    def rows(self, kind: str, columns: Sequence[str]) -> Dataset:
        """These columns of the rows of one kind, from all the checkpoints."""
        return self._store.read(self._saved, [kind], columns)


def _checkpoint_schema(id_type: pa.DataType) -> pa.Schema:
    """Rows of the ``kind`` "use" are occurrences; those of the kind "word" fill the rest."""
    summary = {"sense": pa.int32(), "count": pa.int64(), "share": pa.float64()}
    summary["top_words"] = pa.list_(pa.string())
    summary["examples"] = pa.list_(pa.struct({"id": id_type, "position": pa.int32()}))
    more = {"components": pa.binary(), "capped": pa.bool_(), "kind": pa.string()}
    more |= {"ranks": pa.list_(pa.int32()), "summaries": pa.list_(pa.struct(summary))}
    more["example_lengths"] = pa.list_(pa.int32())  # of all its summaries' examples, in order
    more |= {name: pa.list_(kind) for name, kind in _GLOSSES.items()}
    return schema_of(occurrence_schema(id_type), list(MODEL)[1:], more)


@dataclass(frozen=True)
class Induced:
    """The result of induction: a row for each word, and a row for each tagged use."""

    words: Dataset  # MODEL, with each word's ``components``, ``capped`` and ``summaries``
    occurrences: Dataset
    glosses: Dataset  # target, sense, and that sense's substitutes and subjects

    @classmethod
    def of(cls, finished: FinishedWords) -> "Induced":
        """Read the checkpoints, and number the senses of the uses as the words' models do."""
        words = finished.rows(
            "word", [*MODEL.names, "components", "capped", "summaries", "example_lengths"]
        )
        ranks = finished.rows("word", ["target", "ranks"]).collect().combine_chunks()
        uses = finished.rows("use", OCCURRENCE)
        schema = pa.schema({"target": pa.string(), "sense": pa.int32(), **_GLOSSES})
        glosses = finished.rows("word", ["target", "senses", *_GLOSSES])
        glosses = glosses.map(partial(_by_sense, schema), schema)
        return cls(words, uses.map(partial(_renumbered, ranks), uses.schema), glosses)


def _by_sense(schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    """A checkpoint of an earlier release has no glosses."""
    for words in regroup(batches):
        rows: list[dict[str, Any]] = [
            {"target": word["target"], "sense": sense}
            | {name: word[name][sense] if word[name] else [] for name in _GLOSSES}
            for word in words.to_pylist()
            for sense in range(word["senses"])
        ]
        yield pa.Table.from_pylist(rows, schema)


def _renumbered(ranks: pa.Table, batches: Batches) -> Iterator[pa.Table]:
    """The uses, with each word's senses numbered from its largest."""
    lists = ranks["ranks"].combine_chunks()
    for uses in regroup(batches):
        firsts = lists.offsets.take(pc.index_in(uses["target"], ranks["target"])).to_numpy()
        shares = uses["distribution"].combine_chunks()  # Null in a checkpoint from format 1.
        sizes = pc.list_value_length(shares).fill_null(0).to_numpy()
        offsets, moved = np.append(0, np.cumsum(sizes)), np.empty(sizes.sum(), np.float32)
        moved[np.repeat(offsets[:-1], sizes) + lists.values.to_numpy()[ranges(firsts, sizes)]] = (
            shares.flatten()
        )
        shares = pa.ListArray.from_arrays(offsets.astype(np.int32), moved, mask=shares.is_null())
        senses = lists.values.take(firsts + uses["sense"].to_numpy())
        yield with_columns(uses, sense=senses, distribution=shares)


@dataclass(frozen=True)
class Inducer:
    """Induces the senses of ``targets``, fitting each on about ``max_contexts`` uses at most."""

    engine: Compute
    rule: ContextRule
    targets: pa.Table  # target, count
    max_contexts: int
    checkpoint_every: int | None = None  # words
    space: WordSpace | None = None

    def with_space(self, rows: Dataset, folder: Location) -> "Inducer":
        """With the word space of ``rows``, if the rule asks for it. ``folder`` is as in ``run``."""
        if not self.rule.learns_substitutes:
            return self
        folder = folder / SUBSTITUTES / "corpus"
        space = slot_counts.learned(self.engine, rows, self.rule.tokenizer, folder)
        return replace(self, space=space)

    def run(
        self,
        rows: Dataset,
        parameters: HdpParameters,
        folder: Location,
        earlier: Dataset | None = None,
    ) -> Induced:
        """Fit every target on its uses in ``rows``, and tag them all.

        Checkpoints go to ``folder``, and words that it holds are not redone. ``earlier`` is the
        ``Induced.words`` of the alternation before, from which the chains go on.
        """
        schema = _checkpoint_schema(rows.schema.field("id").type)
        finished = FinishedWords(self.engine, folder, schema)
        names = self.targets["target"].combine_chunks()
        is_done = pc.is_in(names, pa.array(sorted(finished.targets), pa.string()))
        if finished.targets:
            log.info("Going on from %d finished words.", len(finished.targets))
        counts, cores = self.targets["count"].to_numpy(), self.engine.cores
        groups, edges = self._group_words(
            counts, parameters.sweeps, is_done.to_numpy(zero_copy_only=False), cores
        )
        sample_rates = np.minimum(1, self.max_contexts / counts)
        with contextlib.ExitStack() as stack:
            routes = Routes(names, groups, sample_rates, stream_key(parameters.seed, "sample"))
            shared = stack.enter_context(self.engine.share(routes))
            routed = routing.use_rows(rows, self.rule, shared)
            if earlier is not None:
                states = earlier.select(
                    "target", "weights", "topic_weights", "concentrations", "components"
                )
                routed = routed.union(routing.model_rows(states, shared))
            if len(edges) > 2:
                routed = stack.enter_context(routed.cached())
            space = stack.enter_context(self.engine.share(self.space))
            work = partial(_fit, shared, space, parameters, schema, self.engine.task_cores)
            for first, end in self._checkpoints(edges, cores):
                own = routed.where_between("word_group", first, end - 1)
                targets = names.filter((first <= groups) & (groups < end)).to_pylist()
                finished.add(routing.by_group(own, end - first).map(work, schema), targets)
                log.info("Senses: %d of %d words are done.", len(finished.targets), len(names))
        return Induced.of(finished)

    def finished(self, folder: Location, id_type: pa.DataType) -> Induced | None:
        """What ``run`` left in ``folder``, if every word is there."""
        finished = FinishedWords(self.engine, folder, _checkpoint_schema(id_type))
        return Induced.of(finished) if len(finished.targets) == len(self.targets) else None

    def _checkpoints(self, edges: list[int], cores: int) -> Iterator[tuple[int, int]]:
        """The range of groups in each. A cluster that has outgrown ``cores`` takes several as one.

        So there are always more tasks than cores, and dynamic allocation goes on adding executors.
        """
        while len(edges) > 1:
            joined = 1 if self.checkpoint_every else max(1, self.engine.cores // cores)
            first, edges = edges[0], edges[min(joined, len(edges) - 1) :]
            yield first, edges[0]

    def _group_words(
        self, counts: np.ndarray, sweeps: int, is_done: np.ndarray, cores: int
    ) -> tuple[np.ndarray, list[int]]:
        """Each word's group (-1 if it is done), and the edges between checkpoints on ``cores``.

        Checkpoint ``i`` has the groups ``edges[i]:edges[i + 1]``. The costliest words go first.
        """
        fitted = np.minimum(counts, self.max_contexts)
        costs = fitted * sweeps + counts * TAGGING_SWEEPS
        order = np.flatnonzero(~is_done)[np.argsort(-costs[~is_done], kind="stable")]
        if self.checkpoint_every:
            checkpoints = np.arange(len(order)) // self.checkpoint_every
        else:
            checkpoints = np.cumsum(fitted[order]) // (CHECKPOINT_GROUPS * cores * GROUP_USES)
        groups, edges = np.full(len(counts), -1), [0]
        for checkpoint in np.unique(checkpoints):
            words = order[checkpoints == checkpoint]
            size = min(len(words), cores * math.ceil(fitted[words].sum() / GROUP_USES / cores))
            groups[words] = edges[-1] + balance(costs[words], size)
            edges.append(edges[-1] + size)
        return groups, edges


def _fit(
    routes: Shared[Routes],
    space: Shared[WordSpace | None],
    parameters: HdpParameters,
    schema: pa.Schema,
    threads: int,
    batches: Batches,
) -> Batches:
    """The step that turns one group's routed rows into its checkpoint rows."""
    received, targets = GroupInput(batches), routes.value.targets
    earlier = {
        target: read_state(table, row)
        for table in received.models
        for row, target in enumerate(table["target"].to_pylist())
    }
    fitter = GroupFitter(received.sample, targets, parameters, earlier, threads, space.value)
    for tagged in fitter.tagged(received.others):
        uses = with_names(tagged, targets).append_column("kind", pa.repeat("use", len(tagged)))
        yield from uses.to_batches()
    words = (word | {"kind": "word"} for word in fitter.described())
    while some := list(itertools.islice(words, 100)):
        yield pa.RecordBatch.from_pylist(some, schema)
