"""A relation's generalisation: its top classes, and the sentence that states them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from spark_lda.knowledge.estimates import top_classes

DEFAULT_K = 3  # The paper finds most of the predictive power in the first two or three.
NAME_TERMS = 3
_OPEN_SLOT = re.compile(r"(?<!\S)X(?!\S)")


def generalization(
    relation: str, mix: np.ndarray, typical: Sequence[Sequence[str]], k: int
) -> dict[str, Any]:
    """A relation's row of ``generalizations``: its top ``k`` classes, and their sentence.

    ``mix`` is P(class | relation), and ``typical`` holds each class's typical arguments.
    """
    chosen = np.flatnonzero(top_classes(mix, k))
    if len(chosen) > k:
        # The classes that the relation never uses all tie. Naming them would say nothing.
        chosen = chosen[mix[chosen] > mix.min()]
    classes = [
        {"topic": int(z), "probability": float(mix[z]), "arguments": list(typical[z][:NAME_TERMS])}
        for z in chosen[np.argsort(-mix[chosen], kind="stable")]
    ]
    other = max(0.0, 1 - float(mix[chosen].sum(dtype=np.float64)))
    options = [
        f"like {'/'.join(named['arguments'])} ({named['probability']:.0%})"  # type: ignore[arg-type]
        for named in classes
    ]
    options.append(f"{'or something else' if classes else 'anything'} ({other:.0%})")
    sentence = f"{_opening(relation)} probably {', '.join(options)}."
    return {"relation": relation, "classes": classes, "other": other, "sentence": sentence}


def proposition(relation: str, argument: str) -> str:
    """The relation with ``[argument]`` in its open slot X, or after it if it has none."""
    filled, slots = _OPEN_SLOT.subn(lambda _: f"[{argument}]", relation, count=1)
    return filled if slots else f"{relation} [{argument}]"


def _opening(relation: str) -> str:
    has_slot = _OPEN_SLOT.search(relation)
    if has_slot and (template := re.fullmatch(r"(.+?) may ([a-z-]+)\b(.*)", relation)):
        subject, verb, rest = template.groups()
        clause = f"{subject} {_third_person(verb)}{rest}"
        if "something" in clause.split():
            return f"If {clause}, X is"
        return f"If {_OPEN_SLOT.sub('something', clause)}, it is"
    if has_slot:
        return f'In "{relation}", X is'
    lemma, _, slot = relation.rpartition(":")
    if role := {"obj": "object", "subj": "subject"}.get(slot if lemma else ""):
        return f'The {role} of "{lemma}" is'
    return f'The argument of "{relation}" is'


def _third_person(verb: str) -> str:
    if verb in ("be", "have"):
        return {"be": "is", "have": "has"}[verb]
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if re.search("([sxz]|[cs]h|[^aeiou]o)$", verb) else "s")
