"""Named classes, their tree, the statements, and what was never seen."""

import zipfile

import numpy as np
import pyarrow as pa
import pytest

import spark_lda
from spark_lda import KnowledgeModel, ScoreSettings, UsageError
from spark_lda.cli import main
from spark_lda.knowledge import backoff
from spark_lda.knowledge.classes import tree
from spark_lda.knowledge.classes.taxonomy import Taxonomy
from spark_lda.knowledge.sentences import statement
from spark_lda.storage.location import Location
from tests import jobs

KINDS = {
    "fruit": ["apple", "pear", "plum"],
    "pastry": ["bun", "tart", "pie"],
    "tool": ["hammer", "saw", "drill"],
    "person": ["person", "friend", "guest"],
    None: ["idea", "plan", "hope"],
}
PARENTS = [("fruit", "food"), ("pastry", "food"), ("quince", "fruit")]
PARENTS += [(word, kind) for kind, words in KINDS.items() for word in words if kind]
TAKES = {"peel": ["fruit"], "bake": ["pastry"], "eat": ["fruit", "pastry"], "wield": ["tool"]}
TAKES |= {"greet": ["person"], "ponder": [None]}


def observations():
    rows = [
        (f"{who} may {verb} X", word, 90 // len(KINDS[kind]))
        for who in ("a cook", "a child", "a nun", "a poet")
        for verb, kinds in TAKES.items()
        for kind in kinds
        for word in KINDS[kind]
    ]
    rows += [(relation, "thing", 40) for relation in sorted({row[0] for row in rows})]
    return [*rows, ("a goat may peel X", "apple", 12)]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    lines = ["child,parent", *map(",".join, PARENTS)]
    taxonomy = jobs.put(folder / "taxonomy.csv", "\n".join(lines))
    settings = {"sweeps": 200, "held_out": 0, "taxonomy": taxonomy, "alpha": 0.05}
    KnowledgeModel.fit(observations(), 8, **settings).save(folder / "model")
    return folder / "model"


def test_a_statement_takes_the_level_that_suits_its_relation(named):
    model = KnowledgeModel(named)
    said = {verb: model.generalization(f"a cook may {verb} X") for verb in TAKES}
    firsts = {verb: row["classes"][0] for verb, row in said.items()}
    assert [firsts[verb]["concept"] for verb in ("peel", "bake", "greet", "ponder")] == [
        "fruit", "pastry", "person", None,
    ]  # fmt: skip
    assert {own["concept"] for own in said["eat"]["classes"]} in ({"food"}, {"fruit", "pastry"})
    assert said["greet"]["sentence"].startswith(
        "If a cook greets something, it is probably a person ("
    )
    assert firsts["peel"]["observed"] == [{"argument": a, "count": 30} for a in KINDS["fruit"]]
    assert (said["peel"]["observations"], said["peel"]["is_thin"]) == (130, False)
    assert model.generalization("a goat may peel X")["sentence"].endswith("thin: 12 observations.")


def test_shares_are_those_seen_and_no_name_is_vague_or_repeated(named):
    for row in jobs.rows(named, "generalizations"):
        words = [word for own in row["classes"] for word in own["arguments"]]
        names = [own["name"] for own in row["classes"]]
        assert (len(set(words)), len(set(names))) == (len(words), len(names))
        assert "thing" not in words
        assert all(own["observed"] and own["topic"] in own["topics"] for own in row["classes"])
        things = 0 if "goat" in row["relation"] else 40
        assert row["other"] == pytest.approx((things + 1) / (row["observations"] + 1))
    names = [topic["name"] for topic in jobs.rows(named, "topics")]
    assert len(set(names)) == 8
    assert not any("thing" in name for name in names)


def test_the_tree_is_whole_and_is_printed(named, capsys):
    *nodes, root = KnowledgeModel(named).class_tree()
    assert len({node["name"] for node in [*nodes, root]}) == len(nodes) + 1
    assert (root["parent"], root["weight"]) == (None, pytest.approx(1))
    for parent in [*nodes[8:], root]:
        below = [node["weight"] for node in nodes if node["parent"] == parent["node"]]
        assert (len(below) > 1, sum(below)) == (True, pytest.approx(parent["weight"]))
    assert main(["query", f"--model={named}", "--tree"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == len(nodes) + 1


def test_a_kind_is_placed_at_the_lowest_node_with_most_of_it():
    grown = tree.Tree(np.array([3, 3, 4, 4, -1]), 3)
    places = [grown.holding(np.array(seen)) for seen in ([1, 9, 2], [4, 4, 2], [3, 2, 5])]
    assert [grown.classes(node) for node in places] == [[1], [0, 1], [0, 1, 2]]


DATA = """  1 A licence.
00000001 03 n 01 entity 0 001 ~ 00000002 n 0000 | anything
00000002 03 n 01 food 0 001 @ 00000001 n 0000 | what is eaten | or drunk
00000003 03 n 02 ice_cream 0 gelato 0 001 @ 00000002 n 0000 | cold
00000004 03 n 01 Gelato 0 001 @i 00000001 n 0000 | a made-up town
"""
INDEX = """  1 A licence.
entity n 1 1 ~ 1 1 00000001
food n 1 2 @ ~ 1 1 00000002
gelato n 2 1 @ 2 0 00000004 00000003
ice_cream n 1 1 @ 1 0 00000003
"""


def test_wordnet_is_read_from_a_folder_or_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        for name, text in (("data.noun", DATA), ("index.noun", INDEX)):
            archive.write(jobs.put(tmp_path / "wordnet" / name, text), f"wordnet/{name}")
    for path in ("", "wordnet", "wordnet.zip"):
        taxonomy = Taxonomy.read(Location.of(str(tmp_path / path)), "utf-8")
        for word in ("Ice cream", "gelato", "dog foods"):
            assert taxonomy.kinds_of(word) == {"food": 1}
    jobs.put(tmp_path / "wordnet/index.noun", INDEX[:20])
    with pytest.raises(UsageError, match=r"no whole data\.noun"):
        Taxonomy.read(Location.of(str(tmp_path)), "utf-8")


def test_a_rare_sense_covers_nothing_and_names_nothing(tmp_path):
    data = """00000001 06 n 01 tool 0 000 | for work
00000002 18 n 01 tool 1 000 | a dupe
00000003 06 n 01 saw 0 001 @ 00000001 n 0000 | cuts
00000004 18 n 01 saw 0 001 @ 00000002 n 0000 | made up
00000005 18 n 01 stooge 0 001 @ 00000002 n 0000 | a dupe
"""
    index = "tool n 2 0 2 2 00000001 00000002\nsaw n 2 0 2 0 00000003 00000004\n"
    jobs.put(tmp_path / "data.noun", data)
    jobs.put(tmp_path / "index.noun", index + "stooge n 1 0 1 0 00000005\n")
    counts = "tool%1:06:00:: 1 30\ntool%1:18:01:: 2 1\nsaw%1:06:00:: 1 8\nsaw%1:18:00:: 2 3\n"
    jobs.put(tmp_path / "cntlist.rev", counts)
    taxonomy = Taxonomy.read(Location.of(str(tmp_path)), "utf-8")
    assert taxonomy.kinds_of("saw") == {"tool": pytest.approx(9 / 12.25)}
    assert taxonomy.kinds_of("stooge") == {}


@pytest.mark.parametrize(
    ("family", "relations"),
    [
        ("eat:obj", ["eats:obj", "an ice cream man may eat X", "X may be eaten", "goats ate X"]),
        ("eat:subj", ["X may eat an apple", "X may eat", "X ate grass"]),
        ("eat:in", ["a cat may eat something in X", "a bun may be eaten in X", "cats eat in X"]),
        ("dig up:obj", ["a dog may dig up X", "X may be dug up"]),
        ("cold:adj", ["X may be cold"]),
        (None, ["r7", "X", " "]),
    ],
)
def test_relatives_share_a_verb_and_a_slot(family, relations):
    assert {backoff.family(relation, "en") for relation in relations} == {family}


def test_each_row_says_how_it_was_scored(named, tmp_path):
    asked = {
        ("a cook may peel X", "plum"): ("itself", "itself", None),
        ("X may be peeled", "Plums"): ("relatives", "lemma", "plum"),
        ("peel:obj", "ripe pears"): ("relatives", "head", "pear"),
        ("a cook may peel X", "quince"): ("itself", "taxonomy", "apple"),
        ("a cook may fly X", "plum"): ("corpus", "itself", None),
        ("a cook may peel X", "zeppelin"): ("itself", None, None),
    }
    data = pa.table(list(map(list, zip(*asked, strict=True))), ["relation", "argument"])

    def scored(**settings):
        spark_lda.score(
            ScoreSettings(model=named, output=tmp_path, overwrite=True, **settings), data=data
        )
        rows = {(row["relation"], row["argument"]): row for row in jobs.rows(tmp_path, "scores")}
        return [rows[pair] for pair in asked]

    model, rows = KnowledgeModel(named), scored(back_off="all")
    assert [(r["relation_by"], r["argument_by"], r["scored_as"]) for r in rows] == [*asked.values()]
    for pair, row in zip(list(asked)[:4], rows, strict=False):
        assert row["probability"] == pytest.approx(model.probability(*pair, back_off="all"))
        assert 1 < row["association"] == pytest.approx(model.association(*pair, back_off="all"))
    assert rows[4]["association"] == pytest.approx(0, abs=0.05)
    assert [row["probability"] is None for row in scored()] == [
        False,
        True,
        True,
        True,
        False,
        True,
    ]
    assert scored(back_off="none")[1]["relation_by"] == "corpus"


def test_chains_are_averaged(pairs, tmp_path):
    metrics = jobs.generalize(pairs, tmp_path / "three", chains=3)["metrics"]
    alone = jobs.generalize(pairs, tmp_path / "one")["metrics"]
    assert metrics["kneser_ney_cross_entropy"] == alone["kneser_ney_cross_entropy"]
    assert metrics["cross_entropy"] < alone["cross_entropy"]
    model = KnowledgeModel(tmp_path / "three")
    held = [row for row in jobs.rows(tmp_path / "three", "observations") if row["held_out"]]
    known = {name: dict(model.arguments(name, 999)) for name in {row["relation"] for row in held}}
    bits = [-np.log2(known[row["relation"]][row["argument"]]) for row in held]
    times = [row["held_out"] for row in held]
    assert metrics["cross_entropy"] == pytest.approx(np.average(bits, weights=times))
    assert (len(model.topics()), sum(known["r3"].values())) == (5, pytest.approx(1))
    assert (
        jobs.generalize(pairs, tmp_path / "three", chains=3, sweeps=48)["metrics"]["sweeps"] == 48
    )


@pytest.mark.parametrize(
    ("kinds", "other", "ending"),
    [
        ({"tea/ale": 0.7, "milk": 0.3}, 0.001, 'probably like tea/ale (70%), or "milk" (30%).'),
        (
            {"tea/ale": 0.2},
            0.8,
            "sometimes like tea/ale (20%), and otherwise something else (80%).",
        ),
        ({}, 1, "is of no particular kind."),
    ],
)
def test_a_sentence_is_as_sure_as_its_shares(kinds, other, ending):
    classes = [{"arguments": k.split("/"), "probability": share} for k, share in kinds.items()]
    assert statement("drink:obj", classes, other).endswith(ending)


@pytest.mark.parametrize("phrase", ["produce", "a body of water", "an animal", "clothing"])
def test_a_concept_has_its_article(phrase):
    concept = phrase.removeprefix("a ").removeprefix("an ")
    classes = [{"concept": concept, "arguments": [concept], "probability": 1}]
    assert statement("see:obj", classes, 0).endswith(f"probably {phrase} (100%).")
