"""A model of senses, from a folder or fitted in memory. Asking it questions needs no Spark."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.reading import checks
from spark_lda.corpus.reading.in_memory import Documents, as_table
from spark_lda.errors import UsageError
from spark_lda.models import display, lookup
from spark_lda.models.base import Model
from spark_lda.printable import cut, quoted
from spark_lda.settings import SensesSettings
from spark_lda.settings.inference import SWEEPS
from spark_lda.settings.introspection import takes_options_of
from spark_lda.settings.keywords import SensesKeywords
from spark_lda.storage.saved import Saved

if TYPE_CHECKING:
    from spark_lda.lda.inference.predictor import Predictor
    from spark_lda.word_senses.tagged_uses import TaggedUses
    from spark_lda.word_senses.tagger import Tagger


class SenseModel(Model):
    """The senses of words. Find them with ``SenseModel.fit``, or open saved ones by their path.

    The examples of its methods continue the one below.

    Parameters
    ----------
    path : str or path
        The output of ``senses``, or of ``topics`` with senses, or a folder written by ``save``.
    context_model : str, optional
        The new location of the model's language model, if it has moved.

    Examples
    --------
    >>> import pandas as pd
    >>> from spark_lda import SenseModel
    >>> texts = pd.read_csv("examples/bank.csv")
    >>> model = SenseModel.fit(texts, targets=["bank"], keep_columns=["label"])
    >>> model
    <SenseModel: 1 target, 2 senses>
    """

    _context_model: str | None = None

    def __init__(self, path: str | os.PathLike[str], *, context_model: str | None = None) -> None:
        self._context_model = context_model
        self._saved = Saved(path, ["senses", "topics"])
        if not self._saved.has("senses"):
            raise UsageError(
                f"{cut(path)} is the wrong kind of output: its topics are over plain words."
            )

    @classmethod
    @takes_options_of(SensesSettings)
    def fit(cls, documents: Documents, **settings: Unpack[SensesKeywords]) -> Self:
        """Find the senses of words in some documents.

        Parameters
        ----------
        documents : list or frame
            Texts, lists of tokens, or a frame with a column ``text`` or ``tokens``. With
            ``instances=True``, a list of (target, text, start, end), or a frame with those columns.
        **settings
            Any of the other parameters below.

        Returns
        -------
        SenseModel
            The model, in memory. ``save`` writes it to a folder.

        Examples
        --------
        >>> SenseModel.fit(texts["text"], targets=["bank"], window=5).targets()
        ['bank']
        """
        from spark_lda.word_senses.job import fitted  # It loads the compiler.

        return cls._of(fitted(documents, settings))

    @cached_property
    def _targets(self) -> pa.Array:
        return self._saved.table("sense_models", ["target"])[0].combine_chunks().sort()

    def targets(self) -> list[str]:
        """List the words that the model has senses for.

        Returns
        -------
        list of str
            The words, sorted.

        Examples
        --------
        >>> model.targets()
        ['bank']
        """
        return list(self._targets.to_pylist())

    def senses(self, target: str) -> list[dict[str, Any]]:
        """Describe a word's senses.

        Parameters
        ----------
        target : str
            One of ``targets``.

        Returns
        -------
        list of dict
            Its rows of the ``senses`` table, the commonest sense first. Among the keys are
            ``sense``, ``share``, ``top_words`` and ``examples``. A model with a ``link_column``
            also has ``translations``: a list of words for each language's code.

        Examples
        --------
        >>> [sense["top_words"][:3] for sense in model.senses("bank")]
        [['account', 'money', 'interest'], ['river', 'water', 'boat']]
        """
        found = self._saved.rows_with("senses", "target", lookup.checked(target, "target"))
        if not len(found):
            raise lookup.unknown(self._targets, target, "target")
        rows: list[dict[str, Any]] = found.sort_by("sense").to_pylist()
        if "translations" in found.column_names:
            return [row | {"translations": dict(row["translations"] or ())} for row in rows]
        return rows

    def concordance(self, target: str, sense: int) -> list[dict[str, Any]]:
        """Show typical occurrences of a sense, in context.

        Parameters
        ----------
        target : str
            One of ``targets``.
        sense : int
            The sense's number, from 0.

        Returns
        -------
        list of dict
            Up to 20 lines, each with the text ``before``, the ``use`` itself and the text
            ``after``.

        Examples
        --------
        >>> model.concordance("bank", 0)[0]["use"]
        'bank'
        """
        if sense not in range(count := len(self.senses(target))):
            raise UsageError(
                f"{quoted(target)} has no sense {quoted(sense)}: use 0 to {count - 1}."
            )
        if not (self._saved.has("concordance") and self._saved.row_count("concordance")):
            raise UsageError(f"{self._saved.path} has no concordance. Run its job with --snippets.")
        lines = self._saved.rows_with("concordance", "target", target).sort_by("rank")
        return list(
            lines.filter(pc.equal(lines["sense"], sense))
            .drop_columns(["target", "sense", "rank"])
            .to_pylist()
        )

    def shares(
        self, target: str, by: str, period: str | None = None, *, date_format: str | None = None
    ) -> list[dict[str, Any]]:
        """Compare a word's senses across groups of documents, or over time.

        Parameters
        ----------
        target : str
            One of ``targets``.
        by : str
            The column to group by: one of the ``keep_columns`` of training.
        period : {"day", "week", "month", "quarter", "year"}, optional
            The period into which dates are grouped.
        date_format : str, optional
            Such as ``%d/%m/%Y``, for dates that are not written year first.

        Returns
        -------
        list of dict
            A row for each ``group`` and ``sense``, with that sense's ``share`` of the word's
            ``uses`` in the group.

        Examples
        --------
        >>> rows = model.shares("bank", by="label")
        >>> [(row["group"], row["sense"]) for row in rows if row["share"] > 0.5]
        [('money', 0), ('river', 1)]
        """
        return self._uses.shares(target, by, period, date_format)

    def differences(
        self,
        by: str,
        between: Sequence[Any],
        period: str | None = None,
        *,
        date_format: str | None = None,
        top: int = 10,
    ) -> list[dict[str, Any]]:
        """Find the words whose senses differ most between two groups of documents.

        Parameters
        ----------
        by : str
            The column to group by: one of the ``keep_columns`` of training.
        between : pair
            The two groups to compare.
        period : {"day", "week", "month", "quarter", "year"}, optional
            The period into which dates are grouped.
        date_format : str, optional
            Such as ``%d/%m/%Y``, for dates that are not written year first.
        top : int, default=10
            How many words to list.

        Returns
        -------
        list of dict
            A row for each ``target``, the most different first.

        Examples
        --------
        >>> model.differences("label", between=["money", "river"])[0]["target"]
        'bank'
        """
        return self._uses.differences(by, between, period, date_format, top)

    def key(self, *, graded: bool = False) -> list[str]:
        """Give the senses of the training data in the format of a SemEval key file.

        Parameters
        ----------
        graded : bool, default=False
            Give every sense of an occurrence with its weight, and not just the best.

        Returns
        -------
        list of str
            A line for each occurrence.

        Examples
        --------
        >>> SenseModel.fit(texts, instances=True).key()[0]
        'bank 1 bank.0'
        """
        return sorted(self._uses.key(graded))

    @cached_property
    def _uses(self) -> "TaggedUses":
        from spark_lda.word_senses.tagged_uses import TaggedUses

        return TaggedUses(self._saved)

    def tag(self, documents: Documents) -> list[list[dict[str, Any]]]:
        """Find the model's words in new documents, and give each occurrence its sense.

        Parameters
        ----------
        documents : list, series, array or frame
            Texts or lists of tokens, in any collection that ``TopicModel.infer`` takes.

        Returns
        -------
        list of list of dict
            For each document, its occurrences in order. Each is a row of the ``occurrences`` table
            without the ``id``: ``target``, ``sense``, ``probability`` and more.

        Examples
        --------
        >>> tagged = model.tag(["The bank raised the interest on my loan.", "No such word here."])
        >>> [[(use["target"], use["sense"]) for use in uses] for uses in tagged]
        [[('bank', 0)], []]
        """
        if self.manifest["settings"].get("instances"):
            raise UsageError("This model is from --instances. Use tag_use, which marks the word.")
        table = as_table(self._listed(documents), ids_are_terms=True)
        if "counts" in table.column_names:
            raise UsageError("Senses need words in order. Give texts or tokens.")
        found: list[list[dict[str, Any]]] = [[] for _ in range(len(table))]
        for use in self._tagged(table).to_pylist():
            found[use.pop("row")].append(use)
        return found

    def tag_use(self, target: str, text: str, start: int, end: int) -> dict[str, Any]:
        """Give one marked occurrence its sense.

        Parameters
        ----------
        target : str
            One of ``targets``.
        text : str
            The passage that it occurs in.
        start, end : int
            Its place: the word is ``text[start:end]``.

        Returns
        -------
        dict
            Its ``sense``, and that sense's ``probability``.

        Examples
        --------
        >>> model.tag_use("bank", "We fished from the bank of the river.", 19, 23)["sense"]
        1
        """
        lookup.position(self._targets, target, "target")
        lookup.checked(text, "text")
        if not 0 <= start < end <= len(text):
            span = f"{quoted(start)} to {quoted(end)}"
            raise UsageError(f"{span} is no span of a text of {len(text)} characters.")
        if not checks.can_be_use(target, text, start, end):
            raise UsageError(f"{quoted(text[start:end])} is not {quoted(target)}. {checks.ADVICE}")
        table = pa.table({"target": [target], "text": [text], "start": [start], "end": [end]})
        return dict(self._tagged(table).drop_columns("row").to_pylist()[0])

    def _sizes(self) -> list[str]:
        return [display.counted(self.manifest["metrics"][n], n) for n in ("targets", "senses")]

    def _glance(self) -> display.Glance:
        """The senses of the commonest words, those with several senses first."""
        senses = self._saved.table("senses", ["target", "sense", "count", "share", "top_words"])
        words = senses.group_by("target").aggregate([("count", "sum"), ("sense", "max")])
        words = words.append_column("is_single", pc.equal(words["sense_max"], 0))
        keys = [("is_single", "ascending"), ("count_sum", "descending"), ("target", "ascending")]
        ranks = pc.index_in(senses["target"], words.sort_by(keys)["target"].combine_chunks())
        ranked = senses.append_column("rank", ranks)
        shown = ranked.sort_by([("rank", "ascending"), ("sense", "ascending")])[: display.ROWS]
        rows = [
            (
                display.words([sense["target"]]),
                str(sense["sense"]),
                f"{sense['share']:.0%}",
                display.words(sense["top_words"]),
            )
            for sense in shown.to_pylist()
        ]
        note = f"These are {len(rows)} senses of the commonest words. senses(target) has the rest."
        columns = ("target", "sense", "share", "top words")
        return display.Glance(columns, rows, note * (len(rows) < len(senses)))

    def _tagged(self, table: pa.Table) -> pa.Table:
        return self._tagger.uses(table, self._predictor)

    # These two load the compiler, which listing senses has no need of.
    @cached_property
    def _tagger(self) -> "Tagger":
        from spark_lda.word_senses.tagger import Tagger

        return Tagger(self._saved, self._context_model)

    @cached_property
    def _predictor(self) -> "Predictor | None":
        from spark_lda.lda.inference.predictor import Predictor

        return Predictor.read(self._saved, 0, SWEEPS) if self._tagger.needs_topics else None
