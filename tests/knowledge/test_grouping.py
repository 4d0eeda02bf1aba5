"""The kinds of one relation's arguments, under a model whose counts are planted."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from spark_lda.knowledge.classes.grouping import Grouping
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.storage.location import Location
from tests import jobs

EVENTS, LIMBS = ["meeting", "talk", "vote", "party"], ["hand", "arm", "leg", "foot"]
WORDS = [*EVENTS, *LIMBS, "tongue", "something", "car"]
HELD = dict.fromkeys(EVENTS, 60) | dict.fromkeys(LIMBS, 40)


def kinds(seen, taxonomy=None):
    """Of a relation that has class 0 to itself. Each word has another class elsewhere."""
    counts = np.zeros((len(WORDS), 4))
    counts[:, 0] = [seen.get(word, 0) for word in WORDS]
    counts[:4, 1], counts[4:8, 2], counts[8, 2], counts[9:, 3] = 500, 500, 30, 5000
    grouping = Grouping.of(TopicTerms(sparse.csc_array(counts), 0.01), pa.array(WORDS), taxonomy)
    terms, times = np.array([WORDS.index(word) for word in seen]), np.array([*seen.values()])
    return [
        ({WORDS[term] for term in terms[kind.members]}, kind.share, kind.concept[0])
        for kind in grouping.kinds(terms, times, np.array([1 - 3e-6, 1e-6, 1e-6, 1e-6]), 3)
    ]


def test_senses_in_one_class_are_stated_apart_in_any_order():
    expected = [(set(EVENTS), 240 / 401, None), (set(LIMBS), 160 / 401, None)]
    assert kinds(HELD) == kinds(dict(reversed(HELD.items()))) == expected


def test_an_idiom_is_no_evidence_but_a_literal_use_is():
    assert kinds(HELD | {"tongue": 70})[1][0] == set(LIMBS)
    assert kinds(HELD | {"tongue": 3})[1][0] == {*LIMBS, "tongue"}


def test_words_that_say_nothing_leave_no_kind_behind():
    found = kinds(HELD | {"something": 400, "car": 2})
    assert [share for _, share, _ in found] == pytest.approx([240 / 803, 160 / 803])
    assert kinds({"something": 50}) == []


def test_one_word_is_a_kind_only_if_it_is_common():
    assert len(kinds(HELD | {"car": 50})) == 2
    assert len(kinds(HELD | {"tongue": 40})) == 2
    assert kinds(HELD | {"tongue": 70})[2][0] == {"tongue"}
    assert kinds(HELD | {"car": 600})[0][0] == {"car"}


def test_a_concept_needs_several_words_and_keeps_only_its_own(tmp_path):
    lines = "child,parent\nhand,limb\narm,limb\nleg,limb\nmeeting,assembly\ncar,vehicle\n"
    taxonomy = Taxonomy.read(Location.of(str(jobs.put(tmp_path / "kinds.csv", lines))), "utf-8")
    found = kinds(HELD | {"meeting": 400}, taxonomy)
    assert [(words, concept) for words, _, concept in found if concept] == [
        ({"hand", "arm", "leg"}, "limb")
    ]


def test_a_small_kind_is_stated_only_if_it_is_commoner_here_than_usual():
    events = dict.fromkeys(EVENTS, 100)
    assert len(kinds(events | dict.fromkeys(LIMBS, 20))) == 1  # 17%, and 14% in the corpus
    assert len(kinds(events | dict.fromkeys(LIMBS, 30))) == 2
