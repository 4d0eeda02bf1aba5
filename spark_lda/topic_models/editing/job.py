"""The command ``edit``. Only a split reads the corpus, or loads the compiler."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda.arrays import unit_vectors
from spark_lda.batches import Batches, regroup, with_columns
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.parquet import saved_table
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.base import Engine
from spark_lda.errors import UsageError
from spark_lda.job.starting import Data, Session, running
from spark_lda.lda.model import baseline, diagnostics, document_topics, doubt, dropped
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.option_names import flag
from spark_lda.pretrained import running as models
from spark_lda.pretrained.hub import Reference
from spark_lda.settings import EditSettings
from spark_lda.settings.editing import REPEATED
from spark_lda.settings.identity import filled_from
from spark_lda.storage import copying, formats
from spark_lda.storage.location import Location
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import snippets, summary, themes
from spark_lda.topic_models.editing import tables
from spark_lda.topic_models.editing.mapping import TopicMap
from spark_lda.topic_models.editing.naming import Namer, NamingModel

if TYPE_CHECKING:
    from spark_lda.topic_models.editing.splitting import Halves

_DIRECTIONS, _DOCUMENTS = "topic_directions", "document_topics"
_OF_TRIALS = ("topic_choices", "plots")  # They explain a number of topics that no longer holds.
_READING = ("format", "columns", "encoding", "skip_bad_rows")


def edit(settings: EditSettings, *, spark: Session = None, data: Data = None) -> dict[str, Any]:
    """Merge, drop, rename, split or reduce a model's topics, and write the result as a new model.

    Parameters
    ----------
    settings : EditSettings
        The model, the output and the edits.
    spark : SparkSession, optional
        The session on which a split reads the corpus.
    data : frame, optional
        That corpus, in place of ``settings.input``.

    Returns
    -------
    dict
        The new model's manifest.

    Examples
    --------
    >>> from spark_lda import EditSettings, TopicsSettings, edit, topics
    >>> _ = topics(TopicsSettings(input="examples/messages.csv", output="out/model", topics=5))
    >>> edits = EditSettings(model="out/model", output="out/edited", merge=[(0, 1)])
    >>> edit(edits)["settings"]["topics"]
    4
    """
    with running("edit", settings, spark, data) as engine:
        editor = Editor.of(engine, Saved(engine.locate(settings.model), ["topics"]), settings, data)
        root, inputs = engine.locate(settings.output, to_write=True), filter(None, [editor.source])
        engine.check_output(root)
        made = (editor.run, editor.table_names, editor.write)
        return copying.publish_derived(root, settings, [editor.saved, *inputs], *made)


@dataclass
class Editor:
    engine: Engine
    saved: Saved
    edits: EditSettings
    source: Source | None
    namer: Namer | None
    mapping: TopicMap
    model: TopicTerms  # with its dropped topics, as are ``alpha`` and ``sums``
    alpha: np.ndarray
    sums: np.ndarray | None  # of each topic's vectors

    @classmethod
    def of(
        cls,
        engine: Engine,
        saved: Saved,
        edits: EditSettings,
        data: Data,
        namer: Namer | None = None,
    ) -> "Editor":
        """Refuses edits that the model does not allow."""
        (model, alpha), sums = dropped.whole(saved), None
        if saved.has(_DIRECTIONS):
            rows = saved.table(_DIRECTIONS)
            units = document_topics.matrix(rows["direction"], len(rows["direction"][0]))
            sums = units.astype(np.float64) * rows["weight"].to_numpy()[:, None]
        rule = saved.manifest["settings"]["document_topic"]
        mapping = TopicMap.of(edits, model, saved.row_count("topics"), sums, rule)
        if (
            saved.manifest["settings"].get("senses") == "collaborative"
            and not mapping.moves_nothing
        ):
            raise UsageError(
                "This model's senses depend on its topics, so they can only be renamed."
            )
        is_multilingual = model.languages and len(model.languages.codes) > 1
        if edits.split and (saved.has("senses") or is_multilingual):
            raise UsageError(
                f"{flag('split')} cannot divide a topic over senses or across languages. "
                "Train with more topics."
            )
        source = _corpus(engine, saved, edits, data) if edits.split else None
        if edits.naming_model:
            namer = models.load(NamingModel, Reference(edits.naming_model))
        return cls(engine, saved, edits, source, namer, mapping, model, alpha, sums)

    @property
    def record(self) -> dict[str, Any]:
        """The manifest's ``edits``."""
        return self.edits.model_dump(
            mode="json", include={*REPEATED, "reduce", "naming_model", "seed"}
        )

    @property
    def run(self) -> str:
        described = [self.saved.identity, self.saved.manifest.get("quoted"), self.record]
        if self.namer and not self.edits.naming_model:  # Two functions cannot be told apart.
            described.append(secrets.token_hex())
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def table_names(self) -> list[str]:
        names = {*self.saved.manifest["tables"], themes.TABLE} - set(_OF_TRIALS)
        names |= set(self._as_trained)
        return sorted(names | ({dropped.TABLE} if self.mapping.size > self.mapping.kept else set()))

    @cached_property
    def _terms(self) -> pa.Array:
        return self.saved.table("vocabulary", ["term"])[0].combine_chunks()

    @cached_property
    def _as_trained(self) -> dict[str, Iterable[pa.Table]]:
        """The tables that keep the baseline's topics, if this is the first edit to change them."""
        saved, is_same = self.saved, self.mapping.size == len(self.alpha) and not self.mapping.split
        if is_same or saved.has(baseline.TERMS) or not saved.has(baseline.TABLE):
            return {}
        found = {baseline.TERMS: self.model.ranked().cells(self._terms)}
        if saved.has(_DIRECTIONS):
            found[baseline.DIRECTIONS] = saved.row_groups(_DIRECTIONS)
        return dict(found)

    def write(self, folder: Location) -> dict[str, Any]:
        """Write the tables there. Returns the manifest, but for its account of those."""
        saved, mapping, kept = self.saved, self.mapping, self.mapping.kept
        halved = [n for n, own in enumerate(mapping.sources) if own[0] in mapping.split]
        documents = tables.Documents(kept, halved)
        halves = self._write_documents(folder / _DOCUMENTS, documents)
        edited = self._edited(halves)
        old = saved.table("topics").to_pylist()
        earlier = {n: old[n]["name"] for n in formats.named_topics(saved.manifest, old)}
        names = mapping.names(self.edits.rename, earlier, self.model.weights)
        agreed = {
            int(mapping.targets[part]): float(min(own, old[topic]["stability"] or 1))
            for second, (topic, half) in enumerate(
                zip(mapping.split, halves, strict=True), len(self.alpha)
            )
            for part, own in zip((topic, second), half.stability, strict=True)
        }
        made = {"topics": edited.topics(names, documents, agreed)}
        if saved.has(snippets.TABLE):
            made[snippets.TABLE] = edited.snippets(saved.table(snippets.TABLE))
            if self.source and saved.row_count(snippets.TABLE):  # Bags have none.
                tokenizer = Tokenizer.of_model(saved.manifest["model"])
                ids = pa.array(documents.typical(n, diagnostics.EXAMPLES) for n in halved)
                quoted = with_columns(made["topics"].take(halved), typical_documents=ids)
                more = snippets.table(self.source, quoted, tokenizer)
                made[snippets.TABLE] = pa.concat_tables([made[snippets.TABLE], more])
        if self.namer:
            names = self._written_names(self.namer, made, names)
            made["topics"] = edited.topics(names, documents, agreed)
        units = None
        if self.sums is not None:
            made[_DIRECTIONS], units = self._directions(self.sums, halves)
        made[themes.TABLE] = themes.table(edited.part(slice(kept)), units, made["topics"])
        if saved.has(doubt.TABLE):  # The chain never sampled the halves of a split.
            draws = saved.table(doubt.TABLE)
            made[doubt.TABLE] = draws[:0] if mapping.split else mapping.documents(draws)
        parts = {"topic_terms": edited.cells(slice(kept))} | self._as_trained
        parts |= {name: [table] for name, table in made.items()}
        parts |= {dropped.TABLE: edited.cells(slice(kept, None))} if mapping.size > kept else {}
        for name in set(self.table_names) - {_DOCUMENTS}:
            if name in parts:
                (folder / name).write_table(parts[name])
            else:
                copying.copy_table(saved, name, folder)
        manifest = tables.manifest(edited, made["topics"], names)
        manifest["model"]["edits"] = [*saved.manifest["model"].get("edits", ()), self.record]
        if self._as_trained:
            manifest["model"]["baseline_alpha"] = self.alpha.tolist()
        return manifest

    def _write_documents(self, folder: Location, documents: tables.Documents) -> list["Halves"]:
        if not self.saved.has(_DOCUMENTS):
            raise UsageError("This model was saved without its documents, so it cannot be edited.")
        if self.source is None:
            rows = self.saved.row_groups(_DOCUMENTS)
            folder.write_table(documents.seen(map(self.mapping.documents, rows)))
            return []
        from spark_lda.topic_models.editing import splitting

        given = (self.engine, self.saved, self.source, self.mapping.split, self.edits.seed)
        with splitting.divided(*given) as (halves, seconds):
            old = saved_table(self.engine, self.saved, _DOCUMENTS)
            if old.schema.field("id").type != self.source.id_type:
                raise UsageError(f"The ids of {self.source.name} are not of the model's type.")
            schema = self.mapping.documents(
                old.schema.empty_table(), np.zeros((0, len(halves)))
            ).schema
            joined = old.join(seconds, "id", how="left")
            joined.map(partial(_halved, self.mapping, splitting.SECONDS), schema).write(
                folder, None, 2**23
            )
        for _ in documents.seen(folder.row_groups()):
            pass
        return halves

    def _edited(self, halves: list["Halves"]) -> tables.Edited:
        counts, mapping = sparse.csc_array(self.model.counts), self.mapping
        for topic, half in zip(mapping.split, halves, strict=True):
            second = counts[:, [topic]].multiply(half.term_shares[:, None])
            before, first, after = (
                counts[:, :topic],
                counts[:, [topic]] - second,
                counts[:, topic + 1 :],
            )
            counts = sparse.hstack([before, first, after, second], "csc")
        whole = TopicTerms(counts @ mapping.matrix, self.model.beta, self.model.languages)
        alpha = (
            mapping.halved(self.alpha, np.array([half.share for half in halves])) @ mapping.matrix
        )
        return tables.Edited(self.saved, mapping, whole, alpha, self._terms)

    def _directions(self, sums: np.ndarray, halves: list["Halves"]) -> tuple[pa.Table, np.ndarray]:
        """Two halves share their topic's direction, so their words decide between them."""
        parts = self.mapping.halved(sums.T, np.array([half.share for half in halves]))
        sums = (parts @ self.mapping.matrix).T
        units, weights = unit_vectors(sums), np.linalg.norm(sums, axis=1)
        rows = {
            "topic": np.arange(len(units), dtype=np.int32),
            "direction": document_topics.lists(units.astype(np.float32)),
            "weight": weights.astype(np.float32),
        }
        return pa.table(rows), units

    def _written_names(
        self, namer: Namer, made: dict[str, pa.Table], given: dict[int, str]
    ) -> dict[int, str]:
        """A topic keeps its automatic name if it gets none, or one that a larger topic has."""
        names, rows = dict(given), summary.of_tables(made["topics"], made.get(snippets.TABLE))
        for row in sorted(rows, key=lambda own: -own["share_of_tokens"]):
            if row["topic"] not in names and (name := " ".join(str(namer(row) or "").split())):
                names |= {} if name in names.values() else {row["topic"]: name}
        return names


def _corpus(engine: Engine, saved: Saved, edits: EditSettings, data: Data) -> Source:
    """The model's input, read as training did unless the settings say otherwise."""
    trained = saved.manifest["settings"]
    if (given := data if data is not None else edits.input or trained["input"]) is None:
        raise UsageError(
            f"{flag('split')} needs the documents that the model was trained on. Give them too."
        )
    reading = filled_from(
        edits, {name: trained[name] for name in (*_READING, "vocabulary") if name in trained}
    )
    is_plain = "term_languages" not in saved.manifest["model"] and not saved.has(_DIRECTIONS)
    shape = (shapes.DOCUMENTS_OR_BAGS if is_plain else shapes.DOCUMENTS).with_language()
    return Source.open(engine, given, reading, shape.as_trained(trained, edits.model_fields_set))


def _halved(mapping: TopicMap, column: str, batches: Batches) -> Iterator[pa.Table]:
    for rows in regroup(batches):
        if rows[column].null_count:
            raise UsageError(
                f"{flag('split')} needs the documents that the model had, with their ids."
            )
        seconds = document_topics.matrix(rows[column], len(mapping.split))
        yield mapping.documents(rows.drop_columns(column), seconds)
