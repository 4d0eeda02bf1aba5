"""What a sentence claims, by one set of rules for every Universal Dependencies language."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spark_lda.knowledge.extraction.trees import Word

NOMINAL = ("NOUN", "PROPN", "PRON")
# Treebanks and parsers do not all mark negation with a feature, so the commonest words are listed.
_NEGATIVE = frozenset(
    {"not", "n't", "n’t", "never", "no", "neither", "nor", "none", "nobody", "nothing", "cannot"}
    | {"não", "nunca", "jamais", "jamás", "nem", "ni", "non", "ne", "pas", "nicht", "nie", "niet"}
    | {"nenhum", "ninguém", "nada", "nadie", "ninguno", "aucun", "kein", "geen", "не", "ни"}
)
_WITHOUT = frozenset({"without", "sem", "sin", "sans", "senza", "ohne", "zonder", "без"})
_RELATIVE = frozenset({"who", "whom", "which", "that"})
DEPTH = 50  # of conjuncts and complements, through which a subject or a negation is inherited


class Clause(NamedTuple):
    """A verb with its arguments.

    A passive's subject is among the objects, and its agent among the subjects.
    """

    verb: Word
    particle: str
    is_passive: bool
    subjects: list[Word]
    objects: list[Word]
    obliques: list[tuple[str, Word]]  # with their prepositions
    is_complete: bool  # False where a clause or a lost word fills a slot, as in "said that..."


class Quality(NamedTuple):
    """An adjective said of a noun: "cold ice", "the ice is cold"."""

    noun: Word
    adjective: Word


class Possession(NamedTuple):
    """A noun and its owner: "the dog's tail"."""

    owner: Word
    thing: Word


class Link(NamedTuple):
    """Two nouns joined by a preposition: "the cat in the garden"."""

    noun: Word
    preposition: str
    other: Word


Claim = Clause | Quality | Possession | Link


def claims(words: Sequence[Word]) -> Iterator[Claim]:
    """The claims in one parsed sentence, without those that it negates."""
    for word in words:
        if _is_negated(word):
            continue
        if word.tag == "VERB" and not word.is_a("amod", "case", "mark", "fixed", "compound", "aux"):
            yield _clause(word)
        elif word.tag == "ADJ":
            yield from (Quality(noun, word) for noun in _described_by(word))
        if word.tag in NOMINAL:
            yield from _about_noun(word)


def _is_negative(word: Word) -> bool:
    if word.has("Polarity=Neg") or word.has("PronType=Neg"):
        return True
    return word.lemma in _NEGATIVE and word.tag not in ("NOUN", "PROPN", "ADP", "VERB")


def _denies(word: Word) -> bool:
    """Whether a word carries a negation itself: "not eat", "no cake", "without eating"."""
    if any(child.lemma in ("only", "just") for child in word.below("advmod")) and word.below(
        "conj"
    ):
        return False  # "not only eats but drinks"
    modifiers = word.below("advmod", "aux", "cop", "det", "cc", "neg")
    modifiers += [inner for outer in word.below("advmod") for inner in outer.below("advmod", "det")]
    without = any(child.lemma in _WITHOUT for child in word.below("mark"))
    return without or _is_negative(word) or any(map(_is_negative, modifiers))


def _is_negated(word: Word) -> bool:
    for _ in range(DEPTH):
        if _denies(word) or any(map(_denies, word.below("nsubj", "obj"))):
            return True
        # "does not eat or drink" and "does not want to eat" inherit; "but drinks" does not.
        stands_alone = word.below("nsubj", "aux", "cop") or word.has("VerbForm=Fin")
        contrasts = any(child.lemma in ("but", "mas", "pero", "mais") for child in word.below("cc"))
        shares = word.is_a("conj") and not stands_alone and not contrasts
        if word.head is None or not (shares or word.is_a("xcomp")):
            if word.head and word.is_a("conj") and not word.below("nsubj"):
                return any(map(_denies, word.head.below("nsubj")))  # "nobody eats and drinks"
            return False
        word = word.head
    return True


def _nouns(words: Sequence[Word]) -> list[Word]:
    """The words and their conjuncts, with a relative pronoun replaced by what it stands for."""
    found = []
    for word in map(_antecedent, words):
        if not _denies(word):
            conjuncts = (
                w for w in word.with_conjuncts() if w is word or not w.below("cop", "nsubj")
            )
            found += [w for w in conjuncts if w.tag in NOMINAL and not _denies(w)]
    return found


def _antecedent(word: Word) -> Word:
    clause = word.head
    is_relative = word.tag == "PRON" and (word.has("PronType=Rel") or word.lemma in _RELATIVE)
    if is_relative and clause and clause.relation == "acl:relcl" and clause.head:
        return clause.head
    return word


def _grammatical_subjects(word: Word) -> list[Word]:
    for _ in range(DEPTH):
        own = [child for child in word.below("nsubj") if child.relation != "nsubj:outer"]
        if own or word.head is None or word.below("csubj", "expl"):
            return own
        if word.is_a("xcomp") and (controllers := word.head.below("obj", "iobj")):
            return controllers[:1]
        if not word.is_a("conj", "xcomp"):
            break
        word = word.head
    return []


def _is_passive(verb: Word) -> bool:
    if verb.has("Voice=Pass") or verb.below("aux:pass", "nsubj:pass"):
        return True
    is_bare = verb.has("VerbForm=Part") and not verb.has("Tense=Pres") and not verb.below("obj")
    if not is_bare or verb.below("aux", "nsubj") or verb.head is None:
        return False
    # "a cake baked by Ann", "it was baked and eaten"
    return verb.is_a("acl", "advcl") or (verb.is_a("conj") and bool(verb.head.below("aux:pass")))


def _preposition(word: Word) -> str:
    cases = [case for case in word.below("case") if case.tag != "PART"]
    return " ".join(
        part.form.lower() if case.below("fixed") or case.tag == "VERB" else part.lemma
        for case in cases
        for part in (case, *case.below("fixed"))
    )


def _with_prepositions(words: Sequence[Word]) -> list[tuple[str, Word]]:
    return [
        (_preposition(noun) or _preposition(word), noun)
        for word in words
        if _preposition(word)
        for noun in _nouns([word])
    ]


def _clause(verb: Word) -> Clause:
    is_passive, subjects, objects = (
        _is_passive(verb),
        _grammatical_subjects(verb),
        verb.below("obj"),
    )
    obliques = verb.below("obl")
    if is_passive:
        modified = [verb.head] if verb.head and verb.relation == "acl" else []
        objects = objects or subjects or modified
        agents = [w for w in obliques if w.relation == "obl:agent"]
        subjects = agents or [w for w in obliques if _preposition(w) == "by"]
        obliques = [word for word in obliques if word not in subjects]
    # "cooks and eats fish": a bare verb shares the object of the one that follows it.
    if not objects and not obliques and not is_passive:
        for other in verb.below("conj")[:1]:
            objects = [] if other.below("nsubj", "aux") else other.below("obj")
    has_gap = verb.relation == "acl:relcl" and all(_antecedent(s) is s for s in subjects)
    return Clause(
        verb,
        " ".join(word.lemma for word in verb.below("compound:prt")),
        is_passive,
        _nouns(subjects),
        _nouns(objects),
        _with_prepositions(obliques),
        is_complete=not verb.below("ccomp", "xcomp", "expl", "iobj")
        and not (objects and not _nouns(objects))
        and not (has_gap and not objects),
    )


def _described_by(adjective: Word) -> list[Word]:
    first = adjective.head if adjective.is_a("conj") and adjective.head else adjective
    if adjective.below("xcomp", "ccomp", "obl"):
        return []  # "able to swim" says nothing without its complement.
    if adjective.below("cop") or (first.tag == "ADJ" and first.below("cop")):
        return _nouns(_grammatical_subjects(adjective))
    noun = first.head
    return (
        [noun] if first.is_a("amod") and noun and noun.tag == "NOUN" and not _denies(noun) else []
    )


def _about_noun(noun: Word) -> Iterator[Claim]:
    if noun.below("cop") and (preposition := _preposition(noun)):  # "the cat is in the garden"
        yield from (Link(s, preposition, noun) for s in _nouns(_grammatical_subjects(noun)))
    if noun.tag != "NOUN":
        return
    owners = noun.below("nmod:poss", "det:poss")
    owners += [word for word in noun.below("det") if word.has("Poss=Yes") and word not in owners]
    yield from (Possession(owner, noun) for owner in _nouns(owners))
    others = [word for word in noun.below("nmod") if word not in owners]
    yield from (Link(noun, preposition, other) for preposition, other in _with_prepositions(others))
