"""Words that could replace a use, from a masked language model (Amrami and Goldberg 2019)."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spark_lda.engines import stopping
from spark_lda.errors import UsageError
from spark_lda.pretrained import running
from spark_lda.pretrained.hub import Purpose, Reference
from spark_lda.printable import quoted

PIECES = 9  # on each side of a use
CHARACTERS = 16 * PIECES  # of text on each side, which is more than those take
PROPOSED = 100
_BATCH = 16  # uses, on a processor; a GPU takes sixteen times as many
_PURPOSE = Purpose("context_model", "masked language model")


class Passage(NamedTuple):
    before: str
    use: str
    after: str


class Proposal(NamedTuple):
    words: list[str]  # up to PROPOSED, likeliest first
    is_seen: bool  # whether the model saw the use, or a mask


def load(reference: Reference) -> "LanguageModel":
    return running.load(LanguageModel, reference)


class LanguageModel:
    def __init__(self, reference: Reference) -> None:
        try:
            import torch
            import transformers
        except ImportError:
            raise running.missing_extra(_PURPOSE, "context") from None
        name = reference.name
        with running.fetched(reference, _PURPOSE) as (self.reference, given):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **given)
            model, loading = transformers.AutoModelForMaskedLM.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **given
            )
        if loading["missing_keys"] or self._tokenizer.mask_token_id is None:
            raise UsageError(f"--context-model cannot be {quoted(name)}, which fills in no masks.")
        self._model, self._device, self._batch = model, running.prepared(model), threading.local()
        self._words = self._whole_words(model.config.vocab_size)
        model.base_model.register_forward_hook(self._at_the_uses)

    def _whole_words(self, size: int) -> np.ndarray:
        """Each piece as a word in lower case, or "" if it is not one."""
        pieces = self._tokenizer.backend_tokenizer
        pieces.no_padding()
        pieces.no_truncation()
        spelt = [piece.strip() for piece in pieces.decode_batch([[n] for n in range(size)])]
        again = pieces.encode_batch([f" {word}" for word in spelt], add_special_tokens=False)
        is_whole = (
            encoding.ids[-1:] == [n] and len(encoding.ids) == 1 for n, encoding in enumerate(again)
        )
        words = zip(spelt, is_whole, strict=True)
        return np.array([w.lower() if whole and w.isalpha() else "" for w, whole in words], object)

    def _at_the_uses(self, module: Any, given: Any, output: Any) -> None:
        """Spares the head, which scores every word, all the other places."""
        hidden = output.last_hidden_state
        output.last_hidden_state = hidden[range(len(hidden)), self._batch.places][:, None]

    def substitutes(self, passages: Sequence[Passage]) -> list[Proposal]:
        """For each use."""
        import torch

        found = [Proposal([], False)] * len(passages)
        no_word = torch.tensor(self._words == "", device=self._device)
        for numbers, pieces, places in self._batches(passages):
            stopping.check()
            self._batch.places = list(places)
            with torch.inference_mode():
                scores = self._model(torch.tensor(pieces, device=self._device)).logits[:, 0]
                best = scores.masked_fill(no_word, -torch.inf).topk(min(PROPOSED, len(no_word)))
            for row, likeliest in enumerate(best.indices.cpu().numpy()):
                is_seen = pieces[row][places[row]] != self._tokenizer.mask_token_id
                found[numbers[row]] = Proposal(list(filter(None, self._words[likeliest])), is_seen)
        return found

    def _batches(self, passages: Sequence[Passage]) -> Iterator[tuple[Any, ...]]:
        """(numbers of passages, their pieces, the use's place in each), all of one length.

        With no padding, a use's result does not depend on the others. A use that is one piece stays
        in sight, and any other is masked.
        """
        tokenizer, by_length = self._tokenizer, defaultdict(list)
        texts = ["".join(passage) for passage in passages]
        for number, whole in enumerate(tokenizer.backend_tokenizer.encode_batch(texts)):
            start, ids = len(passages[number].before), whole.ids
            spans = [
                span
                for span, is_mark in zip(whole.offsets, whole.special_tokens_mask, strict=True)
                if not is_mark
            ]
            lead = whole.special_tokens_mask.index(0) if spans else len(ids) // 2
            first = lead + sum(end <= start for _, end in spans)
            last = lead + sum(begin < start + len(passages[number].use) for begin, _ in spans)
            is_seen = last == first + 1 and self._words[ids[first]]
            before = ids[:lead] + ids[max(lead, first - PIECES) : first]
            end = lead + len(spans)
            shown = [*before, ids[first] if is_seen else tokenizer.mask_token_id]
            shown += ids[last : min(end, last + PIECES)] + ids[end:]
            by_length[len(shown)].append((number, shown, len(before)))
        size = _BATCH if self._device == "cpu" else 16 * _BATCH
        for uses in by_length.values():
            for start in range(0, len(uses), size):
                yield tuple(zip(*uses[start : start + size], strict=True))
