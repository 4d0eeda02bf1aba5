"""A model of relations and their arguments. Asking it questions needs no Spark."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, Unpack, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.corpus.text.spelling import lemma_code
from spark_lda.errors import UsageError
from spark_lda.knowledge import backoff, estimates, sentences
from spark_lda.knowledge.estimates import Discounts, Seen, constrained, shares
from spark_lda.knowledge.joint import coupling
from spark_lda.lda.model import document_topics
from spark_lda.models import lookup
from spark_lda.printable import quoted
from spark_lda.settings import GeneralizeSettings
from spark_lda.settings.introspection import takes_options_of
from spark_lda.settings.keywords import GeneralizeKeywords
from spark_lda.settings.knowledge import BackOff, Smoothing
from spark_lda.storage.location import Location
from spark_lda.topic_models.model import TopicModel, check_count


class KnowledgeModel(TopicModel):
    r"""A model of which arguments go with which relations, such as what a person may eat.

    It is a ``TopicModel`` whose documents are relations, whose terms are arguments, and whose
    topics are classes of arguments. An unknown name raises ``UsageError``. The examples of its
    methods continue the one below.

    Parameters
    ----------
    path : str or path
        The output of ``generalize``, or a folder written by ``save``.

    Examples
    --------
    >>> import pandas as pd
    >>> from spark_lda import KnowledgeModel
    >>> model = KnowledgeModel.fit(pd.read_csv("examples/pairs.tsv", sep="\t"), topics=8)
    >>> model
    <KnowledgeModel: 8 classes, 81 arguments, 37 relations, 290 sweeps>
    """

    _commands = ("generalize",)
    _term, _unit = "argument", "observations"
    _topic_names = ("classes", "class")

    @classmethod
    @takes_options_of(GeneralizeSettings)
    def fit(  # type: ignore[override]
        cls,
        documents: Any,
        topics: int | str | Sequence[int] | None = None,
        **settings: Unpack[GeneralizeKeywords],
    ) -> Self:
        """Learn classes of arguments from observations.

        Parameters
        ----------
        documents : frame, list or Counter
            A frame with the columns ``relation``, ``argument`` and perhaps ``count``. Or a list or
            ``Counter`` of (relation, argument) or (subject, predicate, object) tuples. In a list, a
            tuple may end in a count.
        topics : int, list of int or "auto", optional
            The number of classes, or several numbers to choose among. By default it follows from
            the size of the data, up to 200.
        **settings
            Any of the other parameters below.

        Returns
        -------
        KnowledgeModel
            The model, in memory. Its documents are the relations that it kept: for pairs in memory
            in the order in which they first appear, and otherwise sorted by name.

        Examples
        --------
        >>> pairs = [("eat X", "rice", 30), ("eat X", "figs", 20), ("ride X", "bike", 40)]
        >>> KnowledgeModel.fit(pairs, topics=2, held_out=0)
        <KnowledgeModel: 2 classes, 3 arguments, 2 relations, 290 sweeps>
        """
        from spark_lda.knowledge.generalize import fitted  # It loads the compiler.

        stated = {} if topics is None else {"topics": topics}
        return cls._of(fitted(documents, {**settings, **stated}))

    def arguments(
        self,
        relation: str,
        top: int = 10,
        *,
        top_k: int | None = None,
        smoothing: Smoothing = "topics",
        back_off: BackOff = "none",
        language: str = "english",
    ) -> list[tuple[str, float]]:
        """List a relation's likeliest arguments.

        Parameters
        ----------
        relation : str
            Such as "a person may eat X".
        top : int, default=10
            How many arguments to list.
        top_k, smoothing, back_off, language
            As for ``probability``.

        Returns
        -------
        list of (str, float)
            Each argument with P(argument | relation), the likeliest first.

        Examples
        --------
        >>> [argument for argument, probability in model.arguments("a person may eat X", top=3)]
        ['bread', 'soup', 'apple']
        """
        return self._likeliest(
            self._distribution(relation, top_k, smoothing, back_off, language), top
        )

    def probability(
        self,
        relation: str,
        argument: str,
        *,
        top_k: int | None = None,
        smoothing: Smoothing = "topics",
        back_off: BackOff = "none",
        language: str = "english",
    ) -> float:
        """Say how likely an argument is for a relation.

        Parameters
        ----------
        relation : str
            Such as "a person may eat X".
        argument : str
            Such as "soup".
        top_k : int, optional
            Use only the relation's k likeliest classes. The remaining probability follows the
            classes' sizes in the corpus.
        smoothing : {"topics", "interpolated"}, default="topics"
            Use the model alone, or mix it with the relation's own discounted counts.
        back_off : {"none", "relations", "all"}, default="none"
            "relations" answers for an unknown relation from related ones. "all" does so for an
            unknown argument too.
        language : str, default="english"
            The language whose lemmas ``back_off`` uses.

        Returns
        -------
        float
            P(argument | relation).

        Examples
        --------
        >>> round(model.probability("a person may eat X", "soup"), 2)
        0.14
        """
        term = self._term_of(argument, back_off, language)
        return float(self._distribution(relation, top_k, smoothing, back_off, language)[term])

    def association(self, relation: str, argument: str, **estimate: Any) -> float:
        """Say how much likelier an argument is with this relation than in general.

        Parameters
        ----------
        relation : str
            Such as "a person may eat X".
        argument : str
            Such as "soup".
        **estimate
            ``top_k``, ``smoothing``, ``back_off`` and ``language``, as for ``probability``.

        Returns
        -------
        float
            log2 of P(argument | relation) over the argument's share of all observations.

        Examples
        --------
        >>> round(model.association("a person may eat X", "soup"), 1)
        2.9
        """
        how = (estimate.get("back_off", "none"), estimate.get("language", "english"))
        given = self.probability(relation, argument, **estimate), self._term_of(argument, *how)
        return float(self._predictive(estimate.get("top_k")).association(*map(np.array, given)))

    def sample(
        self,
        relation: str,
        size: int = 10,
        *,
        seed: int = 0,
        top_k: int | None = None,
        smoothing: Smoothing = "topics",
        back_off: BackOff = "none",
        language: str = "english",
    ) -> list[str]:
        """Draw random arguments for a relation.

        Parameters
        ----------
        relation : str
            Such as "a person may eat X".
        size : int, default=10
            How many to draw.
        seed : int, default=0
            The random seed.
        top_k, smoothing, back_off, language
            As for ``probability``.

        Returns
        -------
        list of str
            Independent draws from P(argument | relation).

        Examples
        --------
        >>> model.sample("a person may eat X", size=3)
        ['cheese', 'soup', 'bread']
        """
        check_count(size, "size")
        chances = self._distribution(relation, top_k, smoothing, back_off, language)
        drawn = np.random.default_rng(seed % 2**64).choice(len(chances), size, p=chances)
        return list(self._terms.take(drawn).to_pylist())

    def generalization(self, relation: str, *, top_k: int | None = None) -> dict[str, Any]:
        """Sum up a relation's arguments as a few classes, and as a sentence.

        Parameters
        ----------
        relation : str
            Such as "a person may eat X".
        top_k : int, optional
            Give just its k likeliest classes, without the evidence for them.

        Returns
        -------
        dict
            Its row of the ``generalizations`` table, with ``classes`` and ``sentence``.

        Examples
        --------
        >>> model.generalization("a person may eat X")["sentence"]
        'If a person eats something, it is probably like bread/apple/soup (100%).'
        """
        if top_k is None and self._saved.has("class_tree"):
            return dict(
                self._row("generalizations", "relation", relation, "relation").to_pylist()[0]
            )
        k = min(sentences.DEFAULT_K, len(self._topics)) if top_k is None else top_k
        typical = self._topics["typical_terms"].to_pylist()
        return sentences.generalization(
            relation, self._mix("document_topics", relation), typical, k
        )

    def class_tree(self) -> list[dict[str, Any]]:
        """Give the tree that joins similar classes into broader ones.

        Returns
        -------
        list of dict
            The rows of the ``class_tree`` table, with ``node``, ``parent``, ``name`` and
            ``weight``. The first nodes are the classes, and the last is the root.

        Examples
        --------
        >>> [node["name"] for node in model.class_tree()[:2]]
        ['water, tea, coffee', 'dog, cat, horse']
        """
        if not self._saved.has("class_tree"):
            raise UsageError(f"{self._saved.path} has no tree. Extend it with more --sweeps.")
        return list(self._saved.table("class_tree").to_pylist())

    def joint_generalization(self, predicate: str) -> dict[str, Any]:
        """Say which subjects go with which objects. The model must be trained with ``joint``.

        Parameters
        ----------
        predicate : str
            Such as "eat".

        Returns
        -------
        dict
            Its row of the ``joint_generalizations`` table, with ``pairs`` and ``sentence``.

        Examples
        --------
        >>> joint = KnowledgeModel.fit(pd.read_csv("examples/triples.csv"), topics=4, joint=True)
        >>> print(joint.joint_generalization("eat")["sentence"])
        Something like hawk/cat/fox may eat something like sparrow/rabbit/mouse: 51%; something like
        goat/sheep/cow may eat something like hay/grass/oats: 48%.
        """
        self._check_joint()
        return dict(
            self._row("joint_generalizations", "predicate", predicate, "predicate").to_pylist()[0]
        )

    def triple_probability(self, subject: str, predicate: str, object: str) -> float:
        """Say how likely a triple is. The model must be trained with ``joint``.

        Parameters
        ----------
        subject, predicate, object : str
            The triple.

        Returns
        -------
        float
            P(subject, object | predicate).

        Examples
        --------
        >>> joint = KnowledgeModel.fit(pd.read_csv("examples/triples.csv"), topics=4, joint=True)
        >>> round(joint.triple_probability("cow", "eat", "grass"), 2)
        0.03
        """
        self._check_joint()
        [row] = self._row(coupling.COUPLINGS, "predicate", predicate, "predicate").to_pylist()
        terms = [[lookup.position(self._terms, own, "argument")] for own in (subject, object)]
        return float(self._joint.probabilities(row, np.array(terms))[0, 0])

    def top_relations(self, topic: int, top: int = 10) -> list[tuple[str, float]]:
        """List the relations that use a class most.

        Parameters
        ----------
        topic : int
            The class's number, from 0.
        top : int, default=10
            How many relations to list.

        Returns
        -------
        list of (str, float)
            Each relation with P(relation | class), the likeliest first.

        Examples
        --------
        >>> [relation for relation, probability in model.top_relations(0, top=2)]
        ['a person may spill X', 'a person may pour X']
        """
        alpha, (names, tokens, mixes) = self._topics["alpha"].to_numpy(), self._relations
        counts = mixes[:, self._checked(topic)] * (tokens + alpha.sum()) - alpha[topic]
        counts = np.where(counts > 1e-4, counts, 0)  # Below that, it is float32's rounding.
        found = self._likeliest(counts / max(counts.sum(), 1e-4), top, names)
        return [(relation, chance) for relation, chance in found if chance]

    def similar_relations(self, relation: str, top: int = 10) -> list[tuple[str, float]]:
        """List the relations that take the same kinds of arguments as this one.

        Parameters
        ----------
        relation : str
            Such as "a person may eat X".
        top : int, default=10
            How many relations to list.

        Returns
        -------
        list of (str, float)
            Each with the cosine between its counts of classes and this relation's.

        Examples
        --------
        >>> [(relation, cosine)] = model.similar_relations("a person may eat X", top=1)
        >>> model.arguments(relation)[0][0], round(cosine, 2)
        ('bread', 1.0)
        """
        alpha, (names, tokens, mixes) = self._topics["alpha"].to_numpy(), self._relations
        own = lookup.position(names, relation, "relation")
        # Without the prior, which makes all rare relations look alike.
        counts = np.outer((-1 / (tokens + alpha.sum())).astype("f4"), alpha.astype("f4"))
        counts += mixes
        lengths = np.sqrt(np.einsum("ij,ij->i", counts, counts)) + 1e-6
        cosines = counts @ counts[own] / lengths / lengths[own]
        cosines[own] = -np.inf
        return self._likeliest(cosines, top, names)[: len(names) - 1]

    @cached_property
    def _relations(self) -> tuple[pa.ChunkedArray, np.ndarray, np.ndarray]:
        table = self._saved.table("document_topics", ["id", "tokens", "distribution"])
        mixes = document_topics.matrix(table["distribution"], len(self._topics))
        return table["id"], table["tokens"].to_numpy(), mixes

    def _check_joint(self) -> None:
        if not self._saved.has(coupling.COUPLINGS):
            raise UsageError(f"{self._saved.path} knows no triples. Train it with --joint.")

    @cached_property
    def _joint(self) -> coupling.Joint:
        return coupling.Joint.read(self._saved)

    @cached_property
    def _pooled(self) -> estimates.Predictive:
        return estimates.Predictive.read(self._saved, None)

    def _predictive(self, top_k: int | None) -> estimates.Predictive:
        if top_k is None and self._saved.has(estimates.CHAIN_TERMS):
            return self._pooled
        return estimates.Predictive(self._topic_terms, "document_topics")

    def _row(self, table: str, column: str, name: str, kind: str) -> pa.Table:
        if not len(found := self._saved.rows_with(table, column, lookup.checked(name, kind))):
            raise lookup.unknown(self._saved.table(table, [column])[0], name, kind)
        return found

    def _relatives(self, relation: str, language: str) -> list[str]:
        """None for a relation that is known itself."""
        names, code = self._relations[0].to_pylist(), lemma_code(language, "--language")
        family = (
            None
            if relation in names
            else backoff.family(lookup.checked(relation, "relation"), code)
        )
        return sorted(own for own in names if family and backoff.family(own, code) == family)

    def _mix(self, table: str, relation: str, relatives: Sequence[str] = ()) -> np.ndarray:
        if not relatives:
            return np.asarray(
                self._row(table, "id", relation, "relation")["distribution"][0].values
            )
        wanted, parts = (
            pa.array(relatives),
            self._saved.row_groups(table, ["id", "tokens", "distribution"]),
        )
        rows = [
            row for part in parts for row in part.filter(pc.is_in(part["id"], wanted)).to_pylist()
        ]
        counts = np.sum(
            [backoff.weighed(row["distribution"], row["tokens"]) for row in rows], axis=0
        )
        return np.asarray(counts / counts.sum(), np.float32)

    def _term_of(self, argument: str, back_off: BackOff, language: str) -> int:
        if (
            back_off == "all"
            and pc.index(self._terms, lookup.checked(argument, "argument")).as_py() < 0
        ):
            code = lemma_code(language, "--language")
            if code not in self._stand_ins:
                self._stand_ins[code] = backoff.StandIns.of_model(self._saved, code, Location.of)
            if found := self._stand_ins[code].of(argument):
                return found[0]
        return lookup.position(self._terms, argument, "argument")

    @cached_property
    def _stand_ins(self) -> dict[str, backoff.StandIns]:
        return {}

    def _distribution(
        self,
        relation: str,
        top_k: int | None,
        smoothing: Smoothing,
        back_off: BackOff,
        language: str,
    ) -> np.ndarray:
        for name, value, kind in (
            ("smoothing", smoothing, Smoothing),
            ("back_off", back_off, BackOff),
        ):
            if value not in get_args(kind):
                raise UsageError(
                    f"{name} cannot be {quoted(value)}: use {' or '.join(get_args(kind))}."
                )
        topic_terms, table = self._predictive(top_k)
        relatives = [] if back_off == "none" else self._relatives(relation, language)
        mix = constrained(self._mix(table, relation, relatives), topic_terms.weights, top_k)
        chances = topic_terms.mixture(mix)
        if smoothing == "topics":
            return chances
        own = self._saved.rows_with("observations", "relation", relation)
        counts = np.zeros(len(chances), np.int64)
        counts[own["term_id"].to_numpy()] = own["count"].to_numpy()
        relations = self._saved.table("vocabulary", ["relations"])[0].to_numpy()
        discounts = Discounts(**self.manifest["model"]["interpolation"])
        return discounts.smooth(Seen.of(counts, np.zeros_like(counts)), chances, shares(relations))
