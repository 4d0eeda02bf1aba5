"""A hierarchy of concepts: WordNet's nouns, or the user's own table of child and parent."""

import hashlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from spark_lda.corpus.reading import small_tables
from spark_lda.corpus.text.spelling import lemmatizer
from spark_lda.errors import UsageError
from spark_lda.knowledge.extraction.trees import word_set
from spark_lda.storage.location import Location

_FILES = ("data.noun", "index.noun")
_COUNTS = "cntlist.rev"  # how often each sense was found in tagged text
_RARE = 0.1  # of a word's uses; a rarer sense would fit it anywhere
_CLEAR = 0.45  # of a word's uses, for it to be the name of that sense
PRONOUNS = ("somebody", "someone", "nobody", "anybody", "anyone", "everybody", "everyone")
_PEOPLE = ("people", "folk", "folks", *PRONOUNS)
# WordNet's upper concepts, in words that a reader would use.
_PLAINLY = {
    "beverage": "drink",
    "location": "place",
    "topographic point": "place",
    "nutriment": "food",
    "foodstuff": "food",
    "written communication": "piece of writing",
    "time period": "period of time",
    "time unit": "period of time",
    "external body part": "body part",
    "monetary unit": "money",
    "medium of exchange": "money",
    "happening": "event",
    "social group": "group of people",
}
# Those that cover so much, or such unlike things, that they say nothing.
_EMPTY = frozenset(
    name.replace("_", " ")
    for name in word_set(
        "entity physical_entity object whole point instrumentality causal_agent thing abstraction "
        "psychological_feature solid matter part relation attribute unit measure artifact act "
        "event state cognition content group living_thing organism standard extremity vertebrate "
        "adult ancestor agent commodity representation phenomenon physical_phenomenon group_action"
    )
)


@dataclass(frozen=True)
class Taxonomy:
    """A concept has a key. Several may have one name, as WordNet's two kinds of food do."""

    senses: dict[str, list[str]]  # by word in lower case: its concepts, commonest first
    parents: dict[str, list[str]]
    names: dict[str, str]  # empty for a concept that is not to be said
    digest: str
    shares: dict[str, list[float]]  # by word: the share of its uses that each of its senses has

    @classmethod
    def read(cls, path: Location, encoding: str) -> "Taxonomy":
        if not path.is_folder() and not path.name.lower().endswith(".zip"):
            return _of_table(small_tables.rows(path, "--taxonomy", ("child", "parent"), encoding))
        try:
            return _of_wordnet(*_wordnet_files(path))
        except (ValueError, IndexError, KeyError, StopIteration, zipfile.BadZipFile):
            raise UsageError(
                f"--taxonomy cannot be {path}: it has no whole {' and '.join(_FILES)}. Name "
                "WordNet's database, such as /usr/share/wordnet, or a table of child and parent."
            ) from None

    def senses_of(self, word: str) -> list[str]:
        return self.senses.get(self._entry(word), [])

    def _entry(self, word: str) -> str:
        """The word, or else its lemma or its last word. It is empty if none is known."""
        word = word.lower().replace("_", " ").strip()
        for form in filter(None, (word, word.rpartition(" ")[2])):
            if self.senses.get(form) or self.senses.get(form := lemmatizer("en")(form)):
                return form
        return ""

    def above(self, concept: str) -> Iterator[str]:
        """The concept and all that it is a kind of, nearest first."""
        waiting = [concept]
        for lower in waiting:
            yield lower
            waiting += [parent for parent in self.parents.get(lower, ()) if parent not in waiting]

    def kinds_of(self, word: str) -> dict[str, float]:
        """The name of each concept that covers a word, and the share of its uses that it covers."""
        entry, found = self._entry(word), dict[str, float]()
        for sense, share in zip(
            self.senses.get(entry, ()), self.shares.get(entry, ()), strict=True
        ):
            for name in dict.fromkeys(self.names[concept] for concept in self.above(sense)):
                found[name] = found.get(name, 0) + share
        return {name: share for name, share in found.items() if name and share >= _RARE}


def _of_table(rows: list[list[str]]) -> Taxonomy:
    parents, names = defaultdict(list), dict[str, str]()
    for row in sorted(rows):
        child, parent = (name.lower().replace("_", " ") for name in row)
        parents[child].append(parent)
        names |= {child: row[0], parent: row[1]}
    digest = _digest(repr(sorted(rows)).encode())
    senses, shares = {key: [key] for key in names}, {key: [1.0] for key in names}
    return Taxonomy(senses, dict(parents), names, digest, shares)


def _wordnet_files(path: Location) -> list[bytes]:
    if path.is_folder():
        folders = (path, path / "dict", path / "wordnet")
        folder = next(place for place in folders if all((place / name).exists() for name in _FILES))
        counts = (folder / _COUNTS).read_if_there() or b""
        return [*((folder / name).read() for name in _FILES), counts]
    with zipfile.ZipFile(io.BytesIO(path.read_if_there() or b"")) as archive:
        members = {name.rpartition("/")[2]: name for name in archive.namelist()}
        counts = archive.read(members[_COUNTS]) if _COUNTS in members else b""
        return [*(archive.read(members[name]) for name in _FILES), counts]


def _of_wordnet(data: bytes, index: bytes, counts: bytes) -> Taxonomy:
    """The format is that of wndb(5). Named individuals are left out: a bush is no president."""
    parents, words, uses = {}, {}, {}
    tagged = {key: int(count) for key, _, count in _entries(counts)}
    for fields in _entries(data):
        if "@i" not in fields:
            key, end = fields[0], 4 + 2 * int(fields[3], 16)
            parents[key] = [fields[at + 1] for at, field in enumerate(fields) if field == "@"]
            words[key] = fields[4].replace("_", " ")
            for word, number in zip(fields[4:end:2], fields[5:end:2], strict=True):
                sense_key = f"{word.lower()}%1:{fields[1]}:{int(number, 16):02}::"
                uses[word.lower(), key] = tagged.get(sense_key, 0)
    senses, shares, familiar = {}, {}, set()
    for fields in _entries(index):
        word, (attested, *offsets) = fields[0].replace("_", " "), fields[-1 - int(fields[2]) :]
        keys = senses[word] = [key for key in offsets if key in words]
        # Senses are listed commonest first, which is all there is to go by for an untagged word.
        weights = [uses.get((fields[0], key), 0) + rank**-2 for rank, key in enumerate(keys, 1)]
        shares[word] = [weight / sum(weights) for weight in weights]
        for key, share in zip(keys, shares[word], strict=True):
            if int(attested) and words[key] == word and share >= _CLEAR:
                familiar.add(key)
    person = senses.get("person", [])[:1]
    senses |= dict.fromkeys(_PEOPLE, person)
    shares |= {word: [1.0] * len(person) for word in _PEOPLE}
    # A name such as "placental", or a rare sense of "structure", would tell a reader nothing.
    names = {
        key: "" if word in _EMPTY else _PLAINLY.get(word, word if key in familiar else "")
        for key, word in words.items()
    }
    parents = {
        key: [parent for parent in above if parent in names] for key, above in parents.items()
    }
    if not any(senses.values()):
        raise ValueError
    # The data and the index identify a release, so the digest needs no more.
    return Taxonomy(senses, parents, names, _digest(data + index), shares)


def _entries(content: bytes) -> Iterator[list[str]]:
    """Without the licence, whose lines begin with a space, and without glosses."""
    lines = content.decode().splitlines()
    return (line.partition("|")[0].split() for line in lines if line[:1].strip())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
