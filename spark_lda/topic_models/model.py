"""A topic model, from a folder or fitted in memory. Asking it questions needs no Spark."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.arrays import largest
from spark_lda.corpus.reading import frames, in_memory
from spark_lda.corpus.reading.in_memory import Documents
from spark_lda.errors import UsageError
from spark_lda.lda.model import document_topics, labels
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.models import display, lookup, order
from spark_lda.models.base import Model
from spark_lda.printable import flagged, quoted, stability, typical
from spark_lda.settings import TopicsSettings
from spark_lda.settings.inference import SWEEPS
from spark_lda.settings.introspection import takes_options_of
from spark_lda.settings.keywords import TopicsKeywords
from spark_lda.storage.saved import Saved
from spark_lda.topic_models import pyldavis, summary

if TYPE_CHECKING:
    import pandas as pd

    from spark_lda.topic_models.documents import DocumentTopics
    from spark_lda.topic_models.local_inference import Local


def check_count(value: int, name: str) -> None:
    if value < 1:
        raise UsageError(f"{name} cannot be {quoted(value)}: it should be 1 or more.")


class TopicModel(Model):
    """A topic model. Train one with ``TopicModel.fit``, or open a saved one by its path.

    Asking it questions needs no Spark. The examples of its methods continue the one below.

    Parameters
    ----------
    path : str or path
        The output of ``topics`` or ``generalize``, or a folder written by ``save``.

    Examples
    --------
    >>> import pandas as pd
    >>> from spark_lda import TopicModel
    >>> messages = pd.read_csv("examples/messages.csv")
    >>> model = TopicModel.fit(messages, topics=5, keep_columns=["date", "source"])
    >>> model
    <TopicModel: 5 topics, 149 terms, 300 documents, 150 sweeps>
    """

    _commands: tuple[str, ...] = ("topics", "generalize")
    _term, _unit = "term", "tokens"
    _topic_names = ("topics", "topic")

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._saved = Saved(path, self._commands)

    @classmethod
    @takes_options_of(TopicsSettings)
    def fit(
        cls,
        documents: Documents,
        topics: int | str | Sequence[int] | None = None,
        *,
        terms: Any = None,
        embeddings: Any = None,
        **settings: Unpack[TopicsKeywords],
    ) -> Self:
        """Find the topics in some documents.

        Parameters
        ----------
        documents : list, frame or matrix
            Texts, or anything else that ``infer`` takes. A Spark, pandas, Polars or Arrow frame
            needs a column ``text`` or ``tokens``. A matrix of counts needs ``terms``.
        topics : int, list of int or "auto", optional
            The number of topics, or several numbers to choose among. By default 20, or as many as
            ``init_model`` has.
        terms : list of str, optional
            The term of each column of a matrix. Rare terms are then kept by default.
        embeddings : array of shape (documents, dimensions), optional
            A vector for each document, from any model. The topics then follow their meaning too.
        **settings
            Any of the other parameters below.

        Returns
        -------
        TopicModel
            The model, in memory. ``save`` writes it to a folder.

        Examples
        --------
        >>> TopicModel.fit(messages["text"], topics=3, sweeps=200, extra_stop_words=["please"])
        <TopicModel: 3 topics, 149 terms, 300 documents, 200 sweeps>
        """
        from spark_lda.topic_models import fitting  # It loads the compiler.

        stated = {} if topics is None else {"topics": topics}
        return cls._of(fitting.topics(documents, terms, {**settings, **stated}, embeddings))

    @cached_property
    def _topic_terms(self) -> TopicTerms:
        return TopicTerms.read(self._saved)

    @cached_property
    def _terms(self) -> pa.ChunkedArray:
        return self._saved.table("vocabulary", ["term"])["term"]

    @cached_property
    def _topics(self) -> pa.Table:
        return self._saved.table("topics")

    def topics(self) -> list[dict[str, Any]]:
        """Describe every topic.

        Returns
        -------
        list of dict
            The rows of the ``topics`` table, by topic number. Among the keys are ``topic``,
            ``name``, ``weight``, ``typical_terms``, ``top_terms``, ``stability`` and ``flags``.

        Examples
        --------
        >>> model.topics()[0]["name"]
        'route, bus, timetable'
        """
        return labels.rows(self._topics)

    def summary(self) -> "pd.DataFrame":
        """Describe every topic for a reader.

        Returns
        -------
        DataFrame
            A row for each ``topic``, with its ``name``, ``stability``, ``flags``, ``terms`` and
            three examples. ``share_of_documents`` counts the documents whose main topic it is, and
            ``share_of_tokens`` the words in any document.

        Examples
        --------
        >>> model.summary()[["name", "share_of_documents"]].values.tolist()[0]
        ['route, bus, timetable', 0.26]
        """
        import pandas as pd

        return pd.DataFrame(summary.rows(self._saved))

    def edit(
        self,
        *,
        merge: Any = (),
        drop: Any = (),
        rename: Mapping[int, str] = {},
        split: Any = (),
        reduce: int | None = None,
        naming_model: str | Callable[[dict[str, Any]], str | None] | None = None,
        documents: Documents | None = None,
        seed: int = 0,
    ) -> Self:
        """Make a new model with some topics changed. All numbers are those of this model.

        Parameters
        ----------
        merge : list of lists of int, optional
            Groups of topics, each of which becomes one. A list of numbers is one group.
        drop : int or list of int, optional
            Topics to remove. Their documents then have no topic.
        rename : dict, optional
            Your own names, by topic.
        split : int or list of int, optional
            Topics to divide in two.
        reduce : int, optional
            Merge the topics that are most alike, until this many are left.
        naming_model : str or function, optional
            What names the topics that you have not named: a language model's name or folder, or
            a function from a row of ``summary``, as a dict, to a name.
        documents : list or frame, optional
            For ``split``: the documents as ``fit`` had them. A job's model reads its input again.
        seed : int, default=0
            The random seed of a split.

        Returns
        -------
        TopicModel
            The new model, in memory. ``from_topics`` in its ``topics`` has the old numbers.

        Examples
        --------
        >>> edited = model.edit(merge=[0, 1], rename={0: "Transport"}, drop=4)
        >>> [(topic["name"], topic["from_topics"]) for topic in edited.topics()][0]
        ('Transport', [0, 1])
        """
        from spark_lda.topic_models.editing import in_memory as in_memory_edits

        edits = {"merge": merge, "drop": drop, "rename": rename, "split": split, "reduce": reduce}
        return self._of(
            in_memory_edits.edited(self._saved, edits | {"seed": seed}, naming_model, documents)
        )

    def terms(self) -> list[str]:
        """List the vocabulary.

        Returns
        -------
        list of str
            The term of each column of ``topic_term_matrix``. The commonest comes first, except that
            a model fitted on a matrix keeps that matrix's order.

        Examples
        --------
        >>> model.terms()[:3]
        ['route', 'bus', 'junction']
        """
        return list(self._columns.to_pylist())

    def topic_term_matrix(self) -> np.ndarray:
        """Give P(term | topic) for every topic and term.

        Returns
        -------
        ndarray of shape (topics, terms)
            Each row sums to 1, and ``terms`` labels the columns. If the model was fitted on a
            matrix, a term that it left out has a column of zeros.

        Examples
        --------
        >>> model.topic_term_matrix().shape
        (5, 149)
        """
        matrix = np.zeros((len(self._topics), len(self._columns)))
        is_given = self._saved.has(order.TERMS)
        places = pc.index_in(self._terms, self._columns).to_numpy() if is_given else slice(None)
        matrix[:, places] = self._topic_terms.dense().T
        return matrix

    def document_ids(self) -> list[Any]:
        """List the training documents' ids.

        Returns
        -------
        list
            The id of each row of ``document_topic_matrix``. Documents that were given in a list are
            "1", "2", and so on.

        Examples
        --------
        >>> model.document_ids()[:3]
        [1, 2, 3]
        """
        return list(self._documents(["id"])["id"].to_pylist())

    def document_topic_matrix(self) -> np.ndarray:
        """Give P(topic | document) for every training document.

        After ``fit``, the rows are in the order given. In the output of a job they are sorted by
        id, so that ``a.txt:2`` comes before ``a.txt:10``.

        Returns
        -------
        ndarray of shape (documents, topics)
            Each row sums to 1, and ``document_ids`` labels the rows. An empty document has the
            prior's mix.

        Examples
        --------
        >>> model.document_topic_matrix().shape
        (300, 5)
        """
        rows = self._documents(["id", "distribution"])
        return document_topics.normalized(rows["distribution"], len(self._topics))

    def top_terms(
        self, topic: int, top: int = 10, *, language: str | None = None
    ) -> list[tuple[str, float]]:
        """List a topic's likeliest terms.

        Parameters
        ----------
        topic : int
            The topic's number, from 0.
        top : int, default=10
            How many terms to list.
        language : str, optional
            A code, such as ``"de"``, in a model that has terms for each language. By default the
            terms of all the languages are ranked together.

        Returns
        -------
        list of (str, float)
            Each term with P(term | topic), the likeliest first.

        Examples
        --------
        >>> [term for term, probability in model.top_terms(0, top=3)]
        ['route', 'bus', 'timetable']
        """
        alone = np.arange(len(self._topics)) == self._checked(topic)
        if language is None:
            return self._likeliest(self._topic_terms.mixture(alone), top)
        own = self._topic_terms.languages
        if own is None or language not in own.codes:
            known = ", ".join(own.codes) if own else "no terms by language"
            raise UsageError(f"language cannot be {quoted(language)}: this model has {known}.")
        place = own.codes.index(language)
        terms = np.flatnonzero(own.numbers == place)
        chances = self._topic_terms.in_language(place).mixture(alone)[terms]
        return self._likeliest(chances, top, self._terms.take(terms))

    def topics_of(self, term: str, top: int = 10) -> list[tuple[int, float]]:
        """List a term's likeliest topics.

        Parameters
        ----------
        term : str
            One of ``terms``.
        top : int, default=10
            How many topics to list.

        Returns
        -------
        list of (int, float)
            Each topic with P(topic | term), the likeliest first.

        Examples
        --------
        >>> [(topic, round(share, 2)) for topic, share in model.topics_of("bus", top=1)]
        [(0, 0.99)]
        """
        check_count(top, "top")
        chances = self._topic_terms.topics_of(lookup.position(self._terms, term, self._term))
        return [(int(topic), float(chances[topic])) for topic in largest(chances, top)]

    def infer(
        self, documents: Documents, *, embeddings: Any = None, seed: int = 0, sweeps: int = SWEEPS
    ) -> list[dict[str, Any]]:
        """Find the topics of new documents.

        Parameters
        ----------
        documents : list, series, array or frame
            Each is a text, a list of tokens, ``{term: count}`` or a list of (term, count) pairs.
            None and NaN are empty documents. From a pandas, Polars or Arrow frame, the model reads
            the column that it was trained on, or else ``tokens`` or ``text``. A model that was
            fitted on a matrix also takes a matrix with the same columns.
        embeddings : array of shape (documents, dimensions), optional
            For a model that was trained on vectors of your own. A frame may have them in the same
            column as in training.
        seed : int, default=0
            The random seed.
        sweeps : int, default=50
            Passes of the sampler over each document.

        Returns
        -------
        list of dict
            For each document: its main ``topic`` and that topic's ``name``, its ``distribution``
            over all topics, its numbers of known ``tokens`` and of ``unknown_tokens``, and
            ``is_novel``, which is true if no topic fits it.

        Examples
        --------
        >>> [row] = model.infer(["The bus driver refused my ticket."])
        >>> row["name"]
        'route, bus, timetable'
        """
        rows = self._inferred(documents, seed, sweeps, False, embeddings)
        hidden = [name for name in ("id", document_topics.VECTOR) if name in rows.column_names]
        return list(rows.drop_columns(hidden).to_pylist())

    def perplexity(
        self, documents: Documents, *, embeddings: Any = None, seed: int = 0, sweeps: int = SWEEPS
    ) -> float:
        """Measure how well the model predicts new documents.

        Parameters
        ----------
        documents : list, series, array or frame
            As for ``infer``.
        embeddings : array, optional
            As for ``infer``.
        seed : int, default=0
            The random seed.
        sweeps : int, default=50
            Passes of the sampler over each document.

        Returns
        -------
        float
            The perplexity of a random half of each document's known tokens, given the other half.
            Lower is better.

        Examples
        --------
        >>> round(model.perplexity(pd.read_csv("examples/january.csv")))
        39
        """
        if self._saved.has("senses"):
            raise UsageError("A model over senses has no perplexity: its tags see both halves.")
        rows = self._inferred(documents, seed, sweeps, True, embeddings)
        if not (tokens := rows["held_out_tokens"].to_numpy().sum()):
            raise UsageError("These documents have too few known terms for a perplexity.")
        return float(np.exp(-rows["held_out_log_likelihood"].to_numpy().sum() / tokens))

    def shares(
        self,
        by: str,
        period: str | None = None,
        *,
        topic: int | None = None,
        date_format: str | None = None,
    ) -> list[dict[str, Any]]:
        """Compare the topics' shares across groups of documents, or over time.

        Parameters
        ----------
        by : str
            The column to group by: one of the ``keep_columns`` of training.
        period : {"day", "week", "month", "quarter", "year"}, optional
            The period into which dates are grouped.
        topic : int, optional
            Give only this topic's rows.
        date_format : str, optional
            Such as ``%d/%m/%Y``, for dates that are not written year first.

        Returns
        -------
        list of dict
            A row for each ``group`` and ``topic``. ``share`` is the mean of P(topic | document)
            over the group's ``documents``, and ``low`` to ``high`` is its 95% interval.

        Examples
        --------
        >>> [(row["group"], round(row["share"], 2)) for row in model.shares("source", topic=0)]
        [('letter', 0.16), ('phone', 0.19), ('web', 0.4)]
        """
        return self._document_topics.shares(by, period, date_format, topic)

    def differences(
        self,
        by: str,
        between: Sequence[Any],
        period: str | None = None,
        *,
        topic: int | None = None,
        date_format: str | None = None,
    ) -> list[dict[str, Any]]:
        """Find how far each topic's share differs between two groups of documents.

        Parameters
        ----------
        by : str
            The column to group by: one of the ``keep_columns`` of training.
        between : pair
            The two groups to compare.
        period : {"day", "week", "month", "quarter", "year"}, optional
            The period into which dates are grouped.
        topic : int, optional
            Give only this topic's row.
        date_format : str, optional
            Such as ``%d/%m/%Y``, for dates that are not written year first.

        Returns
        -------
        list of dict
            A row for each ``topic``. ``shares`` has the mean of P(topic | document) over each
            group's ``documents``. ``difference`` is the second minus the first, and ``low`` to
            ``high`` is its 95% interval. That includes doubt about the topics if
            ``has_topic_doubt``.

        Examples
        --------
        >>> [row] = model.differences("source", between=["letter", "web"], topic=0)
        >>> round(row["difference"], 2), row["low"] > 0
        (0.24, True)
        """
        return self._document_topics.differences(by, between, period, date_format, topic)

    def similar_documents(
        self, document: Any = None, top: int = 10, *, text: Any = None, embedding: Any = None
    ) -> list[dict[str, Any]]:
        """Find the training documents whose topics are most like a given document's.

        Parameters
        ----------
        document : str or int, optional
            The id of a training document.
        top : int, default=10
            How many documents to list.
        text : str, optional
            A new document, in place of ``document``. It may have any form that ``infer`` takes.
        embedding : list of float, optional
            That text's vector, for a model that was trained on vectors of your own.

        Returns
        -------
        list of dict
            Each document's ``id``, ``similarity`` (0 to 1), ``topic`` and kept columns.

        Examples
        --------
        >>> [nearest] = model.similar_documents(text="The bus was late.", top=1)
        >>> model.topics()[nearest["topic"]]["name"]
        'route, bus, timetable'
        """
        check_count(top, "top")
        if (document is None) == (text is None):
            raise UsageError("Give either a document's id or a text.")
        if text is None:
            return self._document_topics.like(document, top)
        return self._document_topics.like_text(self._row_of(text, embedding), top)

    def _row_of(self, text: Any, embedding: Any = None) -> dict[str, Any]:
        embeddings = None if embedding is None else [embedding]
        return dict(self._inferred([text], 0, SWEEPS, False, embeddings).to_pylist()[0])

    @cached_property
    def _document_topics(self) -> "DocumentTopics":
        from spark_lda.topic_models.documents import DocumentTopics

        return DocumentTopics(self._saved)

    def pyldavis_arguments(self, *, layout: bool = False) -> dict[str, Any]:
        """Give the arguments for ``pyLDAvis.prepare(**arguments)``. The topics keep their numbers.

        Parameters
        ----------
        layout : bool, default=False
            Add an ``mds`` that draws pyLDAvis's usual map. It also works where pyLDAvis's own
            fails: on one topic, or on topics that are alike.

        Returns
        -------
        dict
            Keyword arguments.

        Examples
        --------
        >>> model.pyldavis_arguments()["topic_term_dists"].shape
        (5, 149)
        """
        return pyldavis.arguments(self._saved, self._topic_terms, layout)

    @cached_property
    def _columns(self) -> pa.Array:
        is_given = self._saved.has(order.TERMS)
        return (self._saved.table(order.TERMS)[0] if is_given else self._terms).combine_chunks()

    def _documents(self, columns: list[str]) -> pa.Table:
        if not self._saved.has("document_topics"):
            raise UsageError("This model was saved without its documents. Use infer on them.")
        rows = self._saved.table("document_topics", columns)
        return rows.take(order.of_documents(self._saved, rows["id"]))

    def _sizes(self) -> list[str]:
        kept, manifest = self.manifest["input"]["kept"], self.manifest
        unit = "relations" if "relations" in kept else "documents"
        return [
            display.counted(manifest["settings"]["topics"], *self._topic_names),
            display.counted(manifest["model"]["terms"], f"{self._term}s"),
            display.counted(kept[unit], unit),
            display.counted(manifest["metrics"]["sweeps"], "sweeps"),
        ]

    def _glance(self) -> display.Glance:
        plural, singular = self._topic_names
        shown = self._topics.sort_by([("weight", "descending")])[: display.ROWS].sort_by("topic")
        topics = shown.to_pylist()
        columns = {
            singular: [str(topic["topic"]) for topic in topics],
            f"share of {self._unit}": [f"{topic['weight']:.1%}" for topic in topics],
            "stability": list(map(stability, topics)),
            f"typical {self._term}s": [flagged(t) + display.words(typical(t)) for t in topics],
        }
        if not labels.has_stability(topics):
            del columns["stability"]
        rows = list(zip(*columns.values(), strict=True))
        note = f"These are the {len(rows)} largest {plural}. topics() has them all."
        left_out = note * (len(rows) < len(self._topics))
        return display.Glance(list(columns), rows, left_out, labels.legend(topics))

    def _inferred(
        self, documents: Documents, seed: int, sweeps: int, completes: bool, embeddings: Any = None
    ) -> pa.Table:
        check_count(sweeps, "sweeps")
        if (
            embeddings is None
            and frames.is_frame(documents)
            and not frames.is_from(documents, "pyspark", "DataFrame")
        ):
            name = self.manifest["settings"].get("embedding_column")
            embeddings = dict(frames.columns(documents)).get(name) if name else None
        documents = documents if in_memory.is_matrix(documents) else self._listed(documents)
        return self._local.rows(documents, seed, sweeps, completes, embeddings)

    @cached_property
    def _local(self) -> "Local":
        from spark_lda.topic_models.local_inference import Local  # It loads the compiler.

        return Local(self._saved)

    def _checked(self, topic: int) -> int:
        return lookup.topic(topic, len(self._topics))

    def _likeliest(
        self, values: np.ndarray, top: int, names: pa.ChunkedArray | None = None
    ) -> list[tuple[str, float]]:
        check_count(top, "top")
        chosen = largest(values, top)
        found = (self._terms if names is None else names).take(chosen).to_pylist()
        return list(zip(found, values[chosen].tolist(), strict=True))
