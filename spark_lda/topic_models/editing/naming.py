"""Topics' names from a language model that runs on this machine."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from spark_lda.engines import stopping
from spark_lda.pretrained import running
from spark_lda.pretrained.hub import Purpose, Reference

Namer = Callable[[dict[str, Any]], str | None]  # given a row of ``TopicModel.summary``

_PURPOSE = Purpose("naming_model", "model that follows instructions", ("chat_template.jinja",))
_MOST_WORDS, _MOST_PIECES = 6, 16
_QUESTION = "Keywords: {}\nName the subject of these keywords in a short title."
_SHOWN = (  # A small model follows examples far better than it follows rules.
    ("oven, flour, dough, bake, yeast, loaf, knead, crust", "Baking bread"),
    ("mortgage, lender, rate, deposit, loan, repayments, house", "Home loans"),
    ("violin, orchestra, symphony, conductor, concerto, cello", "Classical music"),
)


class NamingModel:
    def __init__(self, reference: Reference) -> None:
        try:
            import transformers
        except ImportError:
            raise running.missing_extra(_PURPOSE, "context") from None
        with running.fetched(reference, _PURPOSE) as (self.reference, given):
            config = transformers.AutoConfig.from_pretrained(reference.name, **given)
            self._continues = not config.is_encoder_decoder
            kind = "AutoModelForCausalLM" if self._continues else "AutoModelForSeq2SeqLM"
            self._model = getattr(transformers, kind).from_pretrained(
                reference.name, dtype="float32", **given
            )
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(reference.name, **given)

    def __call__(self, topic: Mapping[str, Any]) -> str | None:
        """None where the answer is no short title."""
        stopping.check()
        turns = [text for terms, name in _SHOWN for text in (_QUESTION.format(terms), name)]
        turns.append(_QUESTION.format(topic["terms"][:400]))
        if self._tokenizer.chat_template:
            roles = ("user", "assistant")
            chat = [{"role": roles[n % 2], "content": text} for n, text in enumerate(turns)]
            given = self._tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
        else:
            given = self._tokenizer("\n".join([*turns, ""]), return_tensors="pt")
        [pieces] = self._model.generate(**given, max_new_tokens=_MOST_PIECES, do_sample=False)
        answer = pieces[given["input_ids"].shape[1] :] if self._continues else pieces
        text = self._tokenizer.decode(answer, skip_special_tokens=True).strip().partition("\n")[0]
        name = re.sub(r"^[\s\"'*#]+|[\s\"'*.:]+$", "", text)
        return name if 0 < len(name.split()) <= _MOST_WORDS else None
