"""Which language's terms a new document's words are, in a model where each has its own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.lda.model.languages import TermLanguages

_UNKNOWN_CHANCE = 1e-7  # of a word that a language lacks
_LABEL_NATS = 3  # in favour of the language that was stated or detected


class Lexicon:
    """A document is read in the language under whose terms' shares it is likeliest.

    A detector alone is often wrong on a query of a few words.
    """

    def __init__(self, words: pa.Array, counts: np.ndarray, languages: TermLanguages) -> None:
        encoded = words.dictionary_encode()
        self._words, self._codes = encoded.dictionary, pa.array(languages.codes)
        # By language and word. A last column takes the -1 of a word that none has.
        self._numbers = np.full((len(languages.codes), len(self._words) + 1), -1, np.int32)
        self._numbers[languages.numbers, encoded.indices.to_numpy()] = np.arange(len(words))
        shares = counts / np.bincount(languages.numbers, counts).clip(1)[languages.numbers]
        self._nats = np.log(np.append(shares, 0) + _UNKNOWN_CHANCE).round(3)

    def numbers(
        self,
        documents: int,
        dictionary: pa.Array,
        owners: np.ndarray,
        terms: np.ndarray,
        counts: np.ndarray,
        labels: pa.Array | None,
    ) -> np.ndarray:
        """The model's term for each entry, or -1. The arguments are those of ``Predictor.bags``."""
        words = pc.index_in(dictionary, self._words).fill_null(-1).to_numpy()[terms]
        scores = np.array(
            [
                np.bincount(owners, counts * self._nats[own[words]], documents)
                for own in self._numbers
            ],
            np.float64,
        ).round(3)
        if labels is not None:
            places = pc.index_in(labels, self._codes).fill_null(-1).to_numpy()
            scores += _LABEL_NATS * (places == np.arange(len(scores))[:, None])
        return np.asarray(self._numbers[scores.argmax(axis=0)[owners], words])
