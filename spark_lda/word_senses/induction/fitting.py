"""One task's work on a group of words: fit each, tag all its uses, and describe its senses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lda.arrays import largest
from spark_lda.engines import stopping
from spark_lda.engines.threads import in_threads
from spark_lda.sampling.hdp.chain import State
from spark_lda.word_senses import word_model
from spark_lda.word_senses.contexts import IN_ITS_PLACE, NEARBY, ROLES
from spark_lda.word_senses.word_groups import EncodedUses, WordGroup, by_target, sorted_dictionary
from spark_lda.word_senses.word_model import Contexts, HdpParameters, WordModel
from spark_lda.word_senses.word_space import WordSpace

TOP_WORDS = 10
SHOWN = 5  # substitutes of a sense, and words of a subject
EXAMPLES = 20  # of each sense, from which its concordance is made


def best_examples(chances: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The indices of the EXAMPLES uses with the highest ``chances``.

    They come from different ``documents`` if there are enough, as uses that stand close together
    would give the same quote.
    """
    order = np.argsort(-chances, kind="stable")
    is_repeat = np.ones(len(order), bool)
    is_repeat[np.unique(documents[order], return_index=True)[1]] = False
    return order[np.argsort(is_repeat, kind="stable")[:EXAMPLES]]


class GroupFitter:
    """Fits a model to each word in ``sample``. Then call ``tagged``, and last ``described``.

    ``sample`` holds every use to fit on, each with its document's ``id`` and that id's hash as
    ``key``. The list is emptied, to free its memory. ``earlier`` has the states, by target, from
    which chains go on. ``space`` is the corpus's, if it has one.
    """

    def __init__(
        self,
        sample: list[EncodedUses],
        targets: pa.Array,
        parameters: HdpParameters,
        earlier: Mapping[str, State],
        threads: int = 1,
        space: WordSpace | None = None,
    ) -> None:
        dictionary = sorted_dictionary([encoded.dictionary for encoded in sample])
        uses = pa.concat_tables(encoded.recoded(dictionary) for encoded in sample)
        sample.clear()
        uses = uses.sort_by([(name, "ascending") for name in ("target", "key", "position")])
        self._has_substitutes = parameters.has_substitutes
        self._lookup = space.for_codes(dictionary) if space else None

        def fit(word: tuple[int, slice, Contexts]) -> tuple[int, WordModel]:
            stopping.check()
            number, _, contexts = word
            target = targets[number].as_py()
            state = earlier.get(target)
            return number, word_model.fit(target, contexts, parameters, state, self._lookup)

        models = dict(in_threads(fit, by_target(uses), threads))
        self._targets, self._group = targets, WordGroup(dictionary, models)
        self._uses = {n: np.zeros(m.sense_count, np.int64) for n, m in self._group.models.items()}
        self._sample = self._group.tag(uses)
        senses = self._sample["sense"].to_numpy()
        self._substitutes = {
            number: self._nearest(number, contexts, senses[rows])
            for number, rows, contexts in by_target(uses)
        }

    def _nearest(self, number: int, contexts: Contexts, senses: np.ndarray) -> list[list[str]]:
        """For each sense, the words of the corpus that fill the same slots as its uses."""
        size = self._group.models[number].sense_count
        if self._lookup is None:
            return [[]] * size
        target = self._targets[number].as_py()
        found = self._lookup.space.nearest(contexts.slots(self._lookup, senses, size), SHOWN + 1)
        return [[word for word in words if word != target][:SHOWN] for words in found]

    def tagged(self, others: Iterable[EncodedUses]) -> Iterator[pa.Table]:
        """The sample and then ``others``, tagged. Their senses are not yet numbered by size."""
        yield self._counted(self._sample)
        for encoded in others:
            yield self._counted(self._group.tag(encoded.recoded(self._group.dictionary)))

    def _counted(self, tagged: pa.Table) -> pa.Table:
        for row in tagged.group_by(["target", "sense"]).aggregate([([], "count_all")]).to_pylist():
            self._uses[row["target"]][row["sense"]] += row["count_all"]
        return tagged

    def described(self) -> Iterator[dict[str, Any]]:
        """A checkpoint row for each word: its model, and a summary of each sense.

        Senses are now numbered from the most used, so ``tagged`` must have run to its end.
        ``ranks[s]`` is the new number of the sense that ``tagged`` called ``s``.
        """
        numbers, senses = self._sample["target"].to_numpy(), self._sample["sense"].to_numpy()
        # A typical use is plainly of its sense, and has that sense's common words.
        chances = self._sample["probability"].to_numpy() ** 4 * self._sample["fit"].to_numpy()
        keys = self._sample["key"].to_numpy()
        for number, model in self._group.models.items():
            uses = self._uses[number]
            order = np.argsort(-uses, kind="stable")
            model = model.reordered(
                np.concatenate([order, np.arange(len(order), len(model.state.weights))])
            )
            sampled = np.arange(*np.searchsorted(numbers, [number, number + 1]))
            summaries, lengths = [], []
            for sense, tag in enumerate(order):
                rows = sampled[senses[sampled] == tag]
                examples = self._sample.take(rows[best_examples(chances[rows], keys[rows])])
                lengths += examples["length"].to_pylist()
                summaries.append(
                    {
                        "sense": sense,
                        "count": int(uses[tag]),
                        "share": uses[tag] / uses.sum(),
                        "top_words": self._distinctive(model.codes, model.counts, sense),
                        "examples": examples.select(["id", "position"]).to_pylist(),
                    }
                )
            yield self._group.row(self._targets[number].as_py(), model) | {
                "components": model.state.components.tobytes(),
                "capped": model.capped,
                "ranks": np.argsort(order).astype(np.int32),
                "summaries": summaries,
                "example_lengths": lengths,
                "substitutes": [self._substitutes[number][tag] for tag in order],
                "subjects": [self._subjects(model, senses[sampled] == tag) for tag in order],
            }

    def _subjects(self, model: WordModel, is_of_sense: np.ndarray) -> list[list[str]]:
        """The words of each subject that is mostly in this sense, largest first, if several are."""
        if model.subjects is None:
            return []
        of_uses, counts = model.subjects
        within = np.bincount(of_uses, is_of_sense)
        chosen = np.flatnonzero(2 * within > np.bincount(of_uses))
        chosen = chosen[np.argsort(-within[chosen], kind="stable")]
        found = [self._distinctive(model.codes, counts, n)[:SHOWN] for n in chosen.tolist()]
        return found if len(found) > 1 and all(found) else []

    def _distinctive(self, codes: np.ndarray, every: np.ndarray, column: int) -> list[str]:
        """Words that are common in this column of counts, and that the others mostly lack."""
        role = IN_ITS_PLACE if self._has_substitutes and IN_ITS_PLACE in codes % ROLES else NEARBY
        counts = np.where(codes % ROLES == role, every[:, column], 0)
        chosen = largest(counts**2 / np.maximum(every.sum(axis=1), 1), TOP_WORDS)
        codes = codes[chosen[counts[chosen] > 0]]
        return list(self._group.dictionary.take(codes // ROLES).to_pylist())
