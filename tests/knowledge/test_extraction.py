import gzip

import pytest

import spark_lda
from spark_lda import ExtractSettings, UsageError
from spark_lda.corpus.reading import treebanks
from spark_lda.corpus.reading.shapes import Problem
from spark_lda.corpus.reading.text_stream import Text
from spark_lda.knowledge.extraction import english, rules, slots
from spark_lda.knowledge.extraction.labels import to_universal
from spark_lda.knowledge.extraction.trees import Word, link
from spark_lda.knowledge.sentences import with_article
from tests import jobs


def entries(sentence):
    """Each word is lemma/TAG/head/relation[/features], and is spelt as its lemma."""
    return [(*word.split("/"), "_")[:5] for word in sentence.split()]


def tree(sentence):
    rows = entries(sentence)
    words = [
        Word(lemma, lemma, tag, relation, features) for lemma, tag, _, relation, features in rows
    ]
    return link(words, [int(row[2]) for row in rows])


def conllu(sentence):
    return "".join(
        f"{n}\t{lemma}\t{lemma}\t{tag}\t_\t{features}\t{head}\t{relation}\t_\t_\n"
        for n, (lemma, tag, head, relation, features) in enumerate(entries(sentence), 1)
    )


def said(words, phrase=english.pairs):
    pairs = (pair for claim in rules.claims(words) for pair in phrase(claim))
    return {f"{relation}={argument}" for relation, argument in pairs}


EATS = "she/PRON/2/nsubj eat/VERB/0/root apple/NOUN/2/obj"
EATING = {"a person may eat X=apple", "X may eat an apple=person"}
CASES = {
    EATS: EATING,
    f"{EATS} and/CCONJ/5/cc egg/NOUN/3/conj": EATING
    | {"a person may eat X=egg", "X may eat an egg=person"},
    f"{EATS} and/CCONJ/5/cc sleep/VERB/2/conj": EATING | {"X may sleep=person"},
    f"{EATS} in/ADP/5/case rome/PROPN/2/obl": EATING
    | {"a person may eat something in X=named entity"},
    "dog/NOUN/2/nsubj dig/VERB/0/root up/ADP/2/compound:prt bone/NOUN/2/obj": {
        "a dog may dig up X=bone",
        "X may dig up a bone=dog",
    },
    "ham/NOUN/3/nsubj:pass be/AUX/3/aux:pass cut/VERB/0/root by/ADP/5/case cook/NOUN/3/obl:agent": {
        "X may be cut=ham",
        "a cook may cut X=ham",
        "X may cut a ham=cook",
    },
    "cat/NOUN/0/root that/PRON/3/nsubj purr/VERB/1/acl:relcl": {"X may purr=cat"},
    "my/PRON/3/nmod:poss old/ADJ/3/amod car/NOUN/0/root": {
        "a person may have X=car",
        "X may have a car=person",
        "X may be old=car",
    },
    "the/DET/2/det coast/NOUN/0/root of/ADP/5/case the/DET/5/det island/NOUN/2/nmod": {
        "X may have a coast=island",
        "an island may have X=coast",
    },
    "cup/NOUN/0/root of/ADP/3/case tea/NOUN/1/nmod": set(),
    "he/PRON/2/nsubj say/VERB/0/root it/PRON/4/nsubj rain/VERB/2/ccomp": set(),
    f"{EATS} not/PART/2/advmod or/CCONJ/6/cc sleep/VERB/2/conj": set(),
    f"{EATS} never/ADV/2/advmod but/CCONJ/6/cc sleep/VERB/2/conj": {"X may sleep=person"},
    f"{EATS} no/DET/3/det": set(),
    "nobody/PRON/2/nsubj eat/VERB/0/root rock/NOUN/2/obj": set(),
    "i/PRON/3/nsubj not/PART/3/advmod want/VERB/0/root eat/VERB/3/xcomp rock/NOUN/4/obj": set(),
    "ice/NOUN/4/nsubj be/AUX/4/cop not/PART/4/advmod hot/ADJ/0/root": set(),
    f"{EATS.replace('/0/root', '/4/csubj')} false/ADJ/0/root": set(),
    f"{EATS.replace('/0/root', '/4/ccomp')} true/ADJ/0/root not/PART/4/advmod": set(),
    f"{EATS.replace('/0/root', '/4/ccomp')} know/VERB/0/root not/PART/4/advmod": EATING,
    f"{EATS.replace('/0/root', '/4/ccomp')} forget/VERB/0/root": EATING,
    f"{EATS.replace('/0/root', '/4/acl')} myth/NOUN/0/root": set(),
    **{
        f"she/PRON/2/nsubj {verb}/VERB/0/root eat/VERB/2/xcomp apple/NOUN/3/obj": found
        for verb, found in {
            **dict.fromkeys(("fail", "refuse", "pretend", "forget"), frozenset()),
            "manage": EATING,
        }.items()
    },
    "cat/NOUN/2/nsubj promise/VERB/0/root dog/NOUN/2/obj leave/VERB/2/xcomp": {"X may leave=cat"},
    "cat/NOUN/2/nsubj ask/VERB/0/root dog/NOUN/2/obj leave/VERB/2/xcomp": {"X may leave=dog"},
    "ice/NOUN/2/compound cream/NOUN/3/nsubj melt/VERB/0/root": {"X may melt=ice cream"},
    f"{EATS.replace('apple', 'lot')} of/ADP/5/case apple/NOUN/3/nmod": EATING,
    "the/DET/2/det number/NOUN/5/nsubj of/ADP/4/case cat/NOUN/2/nmod grow/VERB/0/root": {
        "X may grow=number"
    },
    f"{EATS.replace('apple', 'quinoa')}/Number=Sing": {
        "a person may eat X=quinoa",
        "X may eat quinoa=person",
    },
}


@pytest.mark.parametrize(
    "phrase",
    [
        "rice",
        "brown rice",
        "a utopia",
        "a unit",
        "an uncle",
        "an unease",
        "an hour",
        "a ewe",
        "an ice rink",
    ],
)
def test_articles(phrase):
    assert with_article(phrase.removeprefix("a ").removeprefix("an ")) == phrase


@pytest.mark.parametrize("verb", ["stehen", "aufstehen"])
@pytest.mark.parametrize("label", ["compound:prt", "compound", "svp"])
def test_a_separable_verb_is_spelt_whole(verb, label):
    words = tree(f"kind/NOUN/2/nsubj {verb}/VERB/0/root auf/ADP/2/{label}")
    assert said(words, slots.pairs) == {"aufstehen:subj=kind"}


@pytest.mark.parametrize(("sentence", "expected"), CASES.items())
def test_english_templates(sentence, expected):
    assert said(tree(sentence)) == expected


def test_other_languages_give_slots():
    sentence = "gato/NOUN/2/nsubj comer/VERB/0/root peixe/NOUN/2/obj em/ADP/5/case casa/NOUN/2/obl"
    assert said(tree(sentence), slots.pairs) == {
        "comer:subj=gato",
        "comer:obj=peixe",
        "comer:em=casa",
    }
    assert not said(tree(f"{sentence} não/ADV/2/advmod"), slots.pairs)


@pytest.mark.parametrize(
    ("labelled", "expected"),
    [
        (
            "ham/NOUN/3/nsubjpass be/AUX/3/auxpass cut/VERB/0/ROOT by/ADP/3/agent cook/NOUN/4/pobj",
            {"X may be cut=ham", "a cook may cut X=ham", "X may cut a ham=cook"},
        ),
        (
            "cat/NOUN/2/nsubj sit/VERB/0/ROOT on/ADP/2/prep mat/NOUN/3/pobj",
            {"a cat may sit on X=mat", "X may sit on a mat=cat"},
        ),
        ("ice/NOUN/2/nsubj be/AUX/0/ROOT cold/ADJ/2/acomp", {"X may be cold=ice"}),
        ("ice/NOUN/2/nsubj be/AUX/0/ROOT not/PART/2/neg hot/ADJ/2/acomp", set()),
    ],
)
def test_spacys_english_labels_go_through_the_same_rules(labelled, expected):
    assert said(to_universal(tree(labelled))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu(EATS).replace("\t", " "), "line 2: 1 fields"),
        (conllu(EATS) * 2, "line 5: the id is 1, not 4"),
        (conllu(EATS.replace("/0/", "/3/")), "line 2: the heads go round in a circle"),
        (conllu(EATS.replace("/2/obj", "/9/obj")), "line 4: the heads lead to 9"),
        (conllu(EATS.replace("/2/obj", "/_/obj")), "line 4: the word has no head"),
        (conllu(EATS.replace("/2/obj", "/02/obj")), "line 4: the head '02'"),
        ("2-1" + "\t_" * 9, "line 2: the id '2-1'"),
        (" # indented" + "\t_" * 9, "line 2: the id '# indented'"),
    ],
)
def test_a_malformed_sentence_names_its_line(text, message):
    items = treebanks.parse(Text.of("f", f"# text\n{text}"))
    [problem] = [p for p in items if isinstance(p, Problem)]
    assert problem.message.startswith(f"f, {message}")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_line_ending_gives_the_same_sentences(ending):
    text = f"# a comment\n{conllu(EATS)}\n" * 2
    [table] = treebanks.parse(Text.of("f", text.replace("\n", ending)))
    assert [len(words) for words in table["words"]] == [conllu(EATS).count("\n")] * 2


def test_from_parses_to_answers(tmp_path):
    spans = "1-2\tsheeat" + "\t_" * 8 + "\n"
    good = f"# a comment\n{spans}{conllu(EATS)}3.1\tate\teat\tVERB\t_\t_\t_\t_\t2:conj\t_\n\n"
    source = tmp_path / "in.conllu.gz"
    source.write_bytes(gzip.compress((good * 30 + "broken\n").replace("\n", "\r\n").encode()))
    paths = {"input": source, "output": tmp_path / "pairs"}
    with pytest.raises(UsageError, match=r"in\.conllu\.gz, line 211: .*--skip-bad-rows"):
        spark_lda.extract(ExtractSettings(**paths))
    manifest = spark_lda.extract(ExtractSettings(**paths, skip_bad_rows=True))
    assert manifest["input"]["skipped_rows"]["count"] == 1
    found = jobs.rows(tmp_path / "pairs", "pairs")
    assert {f"{r['relation']}={r['argument']}": r["count"] for r in found} == dict.fromkeys(
        EATING, 30
    )

    jobs.generalize(tmp_path / "pairs", tmp_path / "model", topics=2)
    model = spark_lda.KnowledgeModel(tmp_path / "model")
    assert model.arguments("a person may eat X", 1)[0][0] == "apple"
    statement = model.generalization("a person may eat X")
    assert statement["sources"] == ["she eat apple"]
    assert jobs.rows(tmp_path / "pairs", "triples") == [
        {"subject": "person", "predicate": "eat", "object": "apple", "count": 30}
    ]


def test_a_triple_gives_two_relations(tmp_path):
    (tmp_path / "t.csv").write_text("subject,predicate,object,count\ncats,drink,milk,40\n")
    manifest = jobs.generalize(tmp_path / "t.csv", tmp_path / "m", held_out=0)
    found = {
        (r["relation"], r["argument"], r["count"])
        for r in jobs.rows(tmp_path / "m", "observations")
    }
    assert found == {("cats drink X", "milk", 40), ("X drink milk", "cats", 40)}
    assert manifest["input"]["read"]["rows"] == 1


def test_running_text_needs_a_parser(tmp_path):
    source = jobs.write(tmp_path / "d.parquet", [{"text": "Cats eat fish."}])
    with pytest.raises(UsageError, match="needs a parser"):
        spark_lda.extract(ExtractSettings(input=source, output=tmp_path / "o"))
    with pytest.raises(UsageError, match="spaCy"):
        spark_lda.extract(
            ExtractSettings(input=source, output=tmp_path / "o", spacy_model="none_such")
        )


def test_worker_processes_give_what_one_process_does(tmp_path, monkeypatch):
    from spark_lda.corpus.reading import listing, text_scans, text_stream
    from spark_lda.engines.process import engine, workers
    from spark_lda.knowledge import extract

    sentences = (jobs.ROOT / "examples/sentences.conllu").read_text().strip() + "\n\n"
    source = jobs.put(tmp_path / "in.conllu", sentences * (3 * text_stream.HEAD // len(sentences)))
    spark_lda.extract(ExtractSettings(input=source, output=tmp_path / "one"))
    steps, mapped = set(), workers.mapped
    monkeypatch.setattr(workers, "mapped", lambda s, *given: steps.add(s.func) or mapped(s, *given))
    monkeypatch.setattr(engine, "machine_cores", lambda: 2)
    monkeypatch.setattr(text_scans, "_WORTH_PROCESSES", 1000)
    monkeypatch.setattr(listing, "_TASK_BYTES", (1000, 1000))
    monkeypatch.setattr(extract, "_TASK_SECONDS", 1e-3)
    spark_lda.extract(ExtractSettings(input=source, output=tmp_path / "two"))
    assert len(steps) == 2  # reading, and extracting
    for table, order in (("pairs", ("relation", "argument")), ("sentences", ("relation",))):
        assert jobs.rows(tmp_path / "two", table, *order) == jobs.rows(
            tmp_path / "one", table, *order
        )
