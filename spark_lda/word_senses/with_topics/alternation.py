"""Senses and topics in turn.

In a turn, senses are drawn given the last turn's topics, and then topics given those senses. The
standalone model is one turn. The collaborative model starts with a turn on plain words. Each turn
has a folder of checkpoints: ``senses``, ``chain``, and the ``topics`` that it hands on.
"""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from spark_lda.corpus.text import sense_terms, token_labels
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines import durable
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.settings import TopicsSettings, resolved
from spark_lda.storage.location import Location
from spark_lda.topic_models.training.chain import Progress
from spark_lda.topic_models.training.setup import Finished, Training
from spark_lda.word_senses.induction.inducer import Induced, Inducer
from spark_lda.word_senses.with_topics import documents
from spark_lda.word_senses.word_model import Recipe

log = logging.getLogger(__name__)


def recipe(settings: TopicsSettings, turn: int) -> Recipe:
    """Turn 0 has no topics to go by, and so two levels."""
    sweeps = settings.sense_sweeps if turn <= 1 else settings.alternation_sweeps
    two_levels = Recipe.of(settings, settings.seed, sweeps)
    if not turn:
        return two_levels
    (gamma, _, kappa), priors = two_levels.concentrations, two_levels.priors
    return replace(
        two_levels,
        concentrations=(gamma, settings.rho, kappa),
        priors=(priors[0], settings.rho_prior or (0, 0), priors[2]),
        topics=settings.topics,
        turn=turn,
    )


class _Handover(NamedTuple):
    """What a turn starts from."""

    turn: int
    progress: Progress
    rows: Dataset  # the documents, with ``marks.TOPICS`` after the first turn
    words: Dataset | None  # the state of each word's chain


@dataclass(frozen=True)
class Alternation:
    settings: TopicsSettings
    training: Training
    rows: Dataset
    words: pa.Table  # the vocabulary before senses
    tokenizer: Tokenizer

    def over(self, occurrences: Dataset) -> contextlib.AbstractContextManager[Finished]:
        """A whole chain over these senses."""
        return self._chain(_Handover(0, self.training.start, self.rows, None), occurrences)

    @contextlib.contextmanager
    def standalone(self, inducer: Inducer) -> Iterator[tuple[Finished, Induced]]:
        self.training.output.begin()
        induced = inducer.run(self.rows, recipe(self.settings, 0), self._folder(0) / "senses")
        with self.over(induced.occurrences) as finished:
            yield finished, induced

    @contextlib.contextmanager
    def collaborative(self, inducer: Inducer) -> Iterator[tuple[Finished, Induced]]:
        last, every = self.settings.alternations, resolved(self.settings)["alternate_every"]
        if last * every >= (first := min(self.training.plan.schedule.snapshot_sweeps())):
            raise UsageError(
                f"{last} alternations every {every} sweeps must end before the first snapshot, "
                f"at sweep {first}. Raise --sweeps, or lower --alternations or --alternate-every."
            )
        self.training.output.begin()
        at = self._resume(inducer)
        while True:
            induced = None
            if at.turn:
                log.info("Alternation %d of %d.", at.turn, last)
                folder = self._folder(at.turn) / "senses"
                induced = inducer.run(at.rows, recipe(self.settings, at.turn), folder, at.words)
            until = (at.turn + 1) * every if at.turn < last else None
            with self._chain(at, induced.occurrences if induced else None, until) as finished:
                if induced and until is None:
                    yield finished, induced
                    return
                at = self._hand_over(at.turn, finished, induced)

    @property
    def _topics_schema(self) -> pa.Schema:
        return token_labels.schema(self.rows.schema.field("id").type, token_labels.TOPICS)

    def _folder(self, turn: int) -> Location:
        return self.training.output.checkpoints / f"turn-{turn}"

    def _chain(
        self, at: _Handover, occurrences: Dataset | None, until: int | None = None
    ) -> contextlib.AbstractContextManager[Finished]:
        vocabulary, rows = self.words, at.rows
        if occurrences is not None:
            counts = (
                occurrences.select("target", "sense")
                .sum_by("target", "sense", count="count")
                .collect()
            )
            vocabulary = sense_terms.vocabulary(self.words, counts)
            rows = documents.with_senses(rows, occurrences)
        encode, folder = partial(documents.encode, rows, self.tokenizer), self._folder(at.turn)
        return self.training.chain(vocabulary, encode, folder / "chain", at.progress, until)

    def _hand_over(self, turn: int, finished: Finished, induced: Induced | None) -> _Handover:
        progress, folder = finished.result.progress, self._folder(turn)
        self.training.output.check_claim()
        (folder / "topics").delete()
        topics = documents.token_topics(finished.result, self.rows.schema.field("id").type)
        durable.write(topics, folder / "topics", progress.to_json())
        (folder / "chain").delete()
        self._folder(turn - 2).delete()
        return self._after(turn, progress, induced)

    def _after(self, turn: int, progress: Progress, induced: Induced | None) -> _Handover:
        schema = self._topics_schema
        topics = durable.read(self.training.engine, self._folder(turn) / "topics", schema)
        return _Handover(
            turn + 1,
            progress,
            self.rows.join(topics, "id", how="inner"),
            induced.words if induced else None,
        )

    def _resume(self, inducer: Inducer) -> _Handover:
        id_type = self.rows.schema.field("id").type
        for turn in reversed(range(self.settings.alternations)):
            folder, schema = self._folder(turn), self._topics_schema
            if note := durable.recover(self.training.engine, folder / "topics", schema):
                induced = inducer.finished(folder / "senses", id_type) if turn else None
                if induced or not turn:
                    log.info("Going on from the topics at sweep %d.", note["sweep"])
                    return self._after(turn, Progress.from_json(note), induced)
        return _Handover(0, self.training.start, self.rows, None)
