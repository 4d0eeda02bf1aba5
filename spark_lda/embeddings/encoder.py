"""Texts to vectors, by a model of sentence-transformers."""

import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spark_lda.engines import stopping
from spark_lda.pretrained import running
from spark_lda.pretrained.hub import Purpose, Reference

MOST_PIECES = 512  # A longer text's cost grows as its square, and its start shows its subject.
CHARACTERS = 16 * MOST_PIECES  # which is more than those take
_BATCH_PIECES = 1024  # on a processor; a GPU takes 32 times as many
_PURPOSE = Purpose(
    "embedding_model",
    "sentence-transformers model",
    (
        "modules.json",
        "sentence_bert_config.json",
        "config_sentence_transformers.json",
        "1_Pooling/config.json",
    ),
)


def load(reference: Reference) -> "Encoder":
    return running.load(Encoder, reference)


class Encoder:
    """``pieces`` is how many of a text's first word pieces it reads."""

    def __init__(self, reference: Reference) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise running.missing_extra(_PURPOSE, "embeddings") from None
        with running.fetched(reference, _PURPOSE) as (self.reference, given):
            cache = str(given["cache_dir"]) if given else None
            self._model = SentenceTransformer(
                reference.name, device="cpu", revision=given.get("revision"), cache_folder=cache
            ).float()
        self._device, self._tokenizing = running.prepared(self._model), threading.Lock()
        self.pieces = self._model.max_seq_length = min(self._model.max_seq_length, MOST_PIECES)
        self.dimensions = len(self._model.encode("a"))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """float32 (texts, dimensions). A blank text has zeros.

        A batch holds texts of one length. With no padding, a text's vector does not depend on the
        others.
        """
        import torch

        found, by_length = np.zeros((len(texts), self.dimensions), np.float32), defaultdict(list)
        for number, text in enumerate(texts):
            if text := text[:CHARACTERS].strip():
                with self._tokenizing:  # It sets the tokeniser's limits in each call.
                    features = self._model.preprocess([text])
                by_length[features["input_ids"].shape[1]].append((number, features))
        most = _BATCH_PIECES * (1 if self._device == "cpu" else 32)
        for length, own in by_length.items():
            for first in range(0, len(own), size := max(1, most // length)):
                stopping.check()
                numbers, each = zip(*own[first : first + size], strict=True)
                batch = dict(each[0])
                for name in (name for name, value in batch.items() if torch.is_tensor(value)):
                    batch[name] = torch.cat([one[name] for one in each]).to(self._device)
                with torch.inference_mode():
                    found[list(numbers)] = self._model(batch)["sentence_embedding"].cpu().numpy()
        return found
