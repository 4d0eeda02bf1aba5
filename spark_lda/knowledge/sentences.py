"""The sentences that state what a relation takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spark_lda.knowledge.estimates import top_classes
from spark_lda.knowledge.extraction.trees import word_set

_UNCOUNTED = word_set(
    "access advice aid air alcohol ammunition anger applause attention bacon baggage barley beef "
    "beer blood bread butter carbon cash cattle cement cheese chess chocolate clay clothes "
    "clothing coal coffee cognition concrete copper corn cotton courage cream cutlery damage data "
    "dirt dough dust education electricity employment energy entertainment equipment evidence "
    "feedback flesh flour fog food freight fuel fun furniture garbage garlic gasoline gold grass "
    "gravel gravity hardware hay health heat help homework honey housing hydrogen ice information "
    "ink iron jewelry jewellery juice justice knowledge laughter laundry leather legislation "
    "lightning literature livestock luck luggage machinery mail matter meat media milk money mud "
    "music news nitrogen oil oxygen pasta patience peace personnel petrol poetry police pollution "
    "pork poultry poverty progress rain research rice rubbish safety salt sand scenery sewage "
    "silk silver smoke snow soap software soil soup steam steel stuff sugar sunlight tea thunder "
    "timber tobacco traffic trash unemployment vegetation violence water wealth weather wheat "
    "wildlife wine wisdom wood wool"
)
# As the name of a kind, these are not counted either, though "a hair" and "a fear" are English.
_MASS_CONCEPTS = word_set(
    "apparel beauty care commerce communication fear footwear fruit glassware growth hair "
    "headgear land love merchandise nourishment pain permission precipitation produce property "
    "radiation retaliation seafood speech tableware time transport transportation travel underwear "
    "waste weaponry work writing"
)
_UNCOUNTED_ENDING = re.compile(
    r"(?<!organ)(?<!mechan)(?<!pr)(?<!sch)ism$|(?<!busi)(?<!wit)(?<!ill)(?<!har)ness$|ics$|ology$"
)
# By the first sound: a utopia, a unit and a ewe, but an uncle, an uninvited guest and an hour.
_VOWEL = re.compile(
    r"(?!u[^aeioun][aeiou]|uni(?![dmn])|unanim|eu|ewe|on(?:e\b|ce))[aeiou]|hour|hono|hones|heir|x-"
)


def with_article(noun: str) -> str:
    """ "an apple", "a utopia", "rice". A compound is counted as its last word is."""
    head = noun.rpartition(" ")[2]
    if head in _UNCOUNTED or _UNCOUNTED_ENDING.search(head):
        return noun
    return f"{'an' if _VOWEL.match(noun) else 'a'} {noun}"


DEFAULT_K = 3  # The paper finds most of the predictive power in the first two or three.
NAME_TERMS = 3
_OPEN_SLOT = re.compile(r"(?<!\S)X(?!\S)")


Named = Mapping[str, Any]  # a class, with ``arguments``, ``probability`` and perhaps a ``concept``


def statement(
    relation: str, classes: Sequence[Named], other: float, thin: int | None = None
) -> str:
    """``thin`` is the number of observations, where they are few."""
    options = [f"{_called(named)} ({_details(named)})" for named in classes]
    rest = f"something else ({other:.0%})"
    if not options:
        said = "of no particular kind"
    elif other > 0.5:
        said = f"sometimes {_either(options)}, and otherwise {rest}"
    else:
        said = f"probably {_either([*options, rest] if other > 0.005 else options)}"
    return f"{_opening(relation)} {said}.{_caution(thin)}"


def _either(options: Sequence[str]) -> str:
    return ", or ".join(filter(None, [", ".join(options[:-1]), options[-1]]))


def joint_statement(predicate: str, pairs: Sequence[Mapping[str, Any]], thin: int | None) -> str:
    """Which kind of subject goes with which kind of object: a person may write a document."""
    first = predicate.partition(" ")[0]
    is_finite = re.fullmatch(r"is|are|was|were|has|had|.+[^su]s|..+[^e]ed", first)
    verb = predicate if is_finite else f"may {predicate}"

    def noun(named: Named) -> str:
        if named["concept"]:
            return " ".join([_called(named), *(f"({examples})" for examples in _examples(named))])
        return f"something {_called(named)}" if len(named["arguments"]) > 1 else _called(named)

    said = [
        f"{noun(p['subject'])} {verb} {noun(p['object'])}: {p['probability']:.0%}" for p in pairs
    ]
    text = "; ".join(said) or f"anything {verb} anything"
    return f"{text[0].upper()}{text[1:]}.{_caution(thin)}"


def _called(named: Named) -> str:
    concept = named.get("concept")
    if not concept:
        words = named["arguments"]
        return f'"{words[0]}"' if len(words) == 1 else f"like {'/'.join(words)}"
    head, of, rest = concept.partition(" of ")  # "A body of water" is counted as a body is.
    return concept if head.rpartition(" ")[2] in _MASS_CONCEPTS else with_article(head) + of + rest


def _details(named: Named) -> str:
    return ": ".join([*_examples(named), f"{named['probability']:.0%}"])


def _examples(named: Named) -> list[str]:
    """Of a concept, in one string or none."""
    others = [argument for argument in named["arguments"] if argument != named.get("concept")]
    return [", ".join(others)] if others and named.get("concept") else []


def _caution(thin: int | None) -> str:
    return "" if thin is None else f" The evidence is thin: {thin} observation{'s' * (thin != 1)}."


def generalization(
    relation: str, mix: np.ndarray, typical: Sequence[Sequence[str]], k: int
) -> dict[str, Any]:
    """The paper's statement: a relation's top ``k`` classes, each by itself.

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
    sentence = statement(relation, classes, other)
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
