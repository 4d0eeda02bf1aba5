"""The steps that links and embeddings add to the ``topics`` job."""

import contextlib
import logging
from dataclasses import dataclass, replace
from typing import Any

from spark_lda.corpus import excerpt, polylingual
from spark_lda.corpus.language_choice import languages_of
from spark_lda.corpus.polylingual import Counting
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.problems import warn
from spark_lda.corpus.reading.rows import Rows, checked_rows
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, recounted
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.corpus.vectors import Means
from spark_lda.embeddings import embedding, encoder, sizes
from spark_lda.errors import UsageError
from spark_lda.job.starting import Job
from spark_lda.lda.inference.initial_model import InitialModel
from spark_lda.lda.model import embedding_space
from spark_lda.lda.model.embedding_space import Space
from spark_lda.lda.training.outputs import Trained
from spark_lda.lda.training_run import Run
from spark_lda.option_names import flag
from spark_lda.pretrained.hub import Reference
from spark_lda.settings import TopicsSettings
from spark_lda.storage.manifest import WORK

log = logging.getLogger(__name__)


def apply_to(job: Job[TopicsSettings]) -> bool:
    """A run that builds on a model with terms for each language has them too."""
    return job.settings._has_conditions or "term_languages" in job.stored.model


@dataclass
class Conditions:
    """A ``training_job.Extension``."""

    job: Job[TopicsSettings]
    source: Source
    model: Reference | None
    dimensions: int  # 0 without embeddings
    _rows: Rows | None = None  # which the model is to embed

    @classmethod
    def of(cls, job: Job[TopicsSettings]) -> "Conditions":
        """Opens the input, and loads any model."""
        settings, shape = job.settings, shapes.DOCUMENTS.with_language()
        shape = shape.requiring("link") if settings.link_column else shape
        model, dimensions = None, 0
        if settings.embedding_column:
            shape = shape.requiring("embedding")
            dimensions = sizes.commonest(job.source(shape))
        elif name := settings.embedding_model:  # A rerun has the stored run's revision.
            stored = job.stored.model.get("embeddings", {}).get("model")
            loaded = encoder.load(
                Reference(*stored) if stored and stored[0] == name else Reference(name)
            )
            model, dimensions = loaded.reference, loaded.dimensions
        return cls(job, job.source(replace(shape, dimensions=dimensions)), model, dimensions)

    @property
    def tables(self) -> tuple[str, ...]:
        return embedding_space.TABLES if self.dimensions else ()

    def rules(self, plain: Rules, tokenizer: Tokenizer, facts: dict[str, Any]) -> Rules:
        """Each language has its own terms, unless the run builds on a model where they had not."""
        settings, stored = self.job.settings, self.job.stored.model
        is_keyed = "term_languages" in stored or not settings.init_model
        codes = tuple(stored.get("term_languages") or self._languages(tokenizer))
        facts |= {"term_languages": codes} if is_keyed else {}
        facts |= {"embeddings": {"model": self.model}} if self.dimensions else {}
        counting = Counting(tokenizer, codes, is_keyed, bool(settings.link_column))
        return replace(plain, count_terms=counting, is_keyed=is_keyed, language=None)

    def _languages(self, tokenizer: Tokenizer) -> tuple[str, ...]:
        if not self.source.may_have_text:
            return (polylingual.UNKNOWN,)
        if tokenizer.languages:
            return tokenizer.languages
        if not len(sample := excerpt.of(self.source, self.job.engine.cores)):
            return (polylingual.UNKNOWN,)
        stream = tokenizer.stream(sample["text"].combine_chunks(), False, False)
        return languages_of(sample, stream, tokenizer)

    def before_admission(self, run: Run, stack: contextlib.ExitStack) -> None:
        if self.job.settings.link_column:
            linked = polylingual.linked_documents(run.corpus.term_counts, self.source.id_type)
            run.corpus = replace(run.corpus, linked=linked)
            run.corpus.report["linked_documents"] = linked
            if not linked:
                warn(
                    run.corpus.report, f"No two documents have one value of {flag('link_column')}."
                )
        if self.model:  # It reads the words that the survey's hash leaves out, and their order.
            self._rows = stack.enter_context(
                checked_rows(self.source, embedding.columns(self.source))
            )
            run.identity |= {"embedder": self.model.revision, "texts": self._rows.report["hash"]}

    def before_training(
        self, run: Run, rules: Rules, earlier: InitialModel | None, stack: contextlib.ExitStack
    ) -> None:
        if not self.dimensions:
            return
        space = earlier.space if earlier else None
        revisions = [own and own.revision for own in (space and space.model, self.model)]
        if space and (space.means.dimensions != self.dimensions or revisions[0] != revisions[1]):
            raise UsageError(
                f"{flag('init_model')} has other embeddings. Embed the documents as it did."
            )
        counted = run.corpus.term_counts
        if self.model and self._rows:
            run.output.begin()
            folder = run.output.root / WORK / embedding.FOLDER
            source = embedding.embedded(run.engine, self.source, self._rows, self.model, folder)
            counted = stack.enter_context(recounted(source, rules))
        means = Means.of(counted, self.dimensions)
        means = space.means.with_others(means) if space else means
        run.corpus = replace(run.corpus, term_counts=counted, means=means)

    def complete(self, run: Run, model: Trained) -> None:
        directions = model.result.progress.priors.directions
        if run.corpus.means and directions:
            space = Space(run.corpus.means, directions, self.model)
            model.tables |= space.tables()
            model.facts["embeddings"] = space.facts()

    def after_publishing(self, run: Run) -> None:
        """A vector gives away much of its text, so none is kept where no passage is."""
        if not self.job.settings.snippets:
            (run.output.root / WORK / embedding.FOLDER).delete()
