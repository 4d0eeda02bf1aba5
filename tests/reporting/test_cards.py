"""What the page says of relations, predicates and senses."""

import re

import pyarrow as pa
import pytest

import spark_lda
from spark_lda.cli import main
from spark_lda.knowledge import sentences
from spark_lda.reporting import relations
from tests import jobs
from tests.reporting.pages import SAVED, heading, search, state, texts
from tests.word_senses import test_translations

EXAMPLES = jobs.ROOT / "examples"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """The manual's classes, with their templates and their taxonomy."""
    output = tmp_path_factory.mktemp("classes") / "m"
    options = {"topics": 8, "shards": 1, "sweeps": 100, "taxonomy": EXAMPLES / "kinds.csv"}
    jobs.generalize(EXAMPLES / "pairs.tsv", output, **options)
    return output


def test_a_template_is_found_by_any_form_of_its_verb(browse, classes):
    page = browse(classes, "relations=eaten")
    expected = {
        row["relation"]
        for row in jobs.rows(classes, "generalizations")
        if re.search(r"\beat", row["relation"])
    }
    assert set(texts(page, ".card:visible h3 a")) == expected != set()
    search(page, "a person may feed X")
    assert texts(page, ".sentence")[0].startswith("If a person feeds something, it is probably")


def test_an_argument_is_found_in_classes_and_in_relations(browse, classes):
    page = browse(classes, "topics=soups")
    assert "of the observations of “soup”" in texts(page, "#list a")[0]
    page.click("#tabs a:has-text('Relations')")
    assert state(page) == {"relations": "soups"}
    seen = jobs.rows(classes, "observations")
    pairs = [row for row in seen if row["argument"] == "soup" and row["count"]]
    assert texts(page, "#tabs [aria-current] small") == [str(min(len(pairs), 10))]
    first = texts(page, ".card:visible h3 a")[0]
    sizes = {row["id"]: row["tokens"] for row in jobs.rows(classes, "document_topics")}
    typicality = {row["relation"]: row["count"] / sizes[row["relation"]] ** 0.5 for row in pairs}
    assert typicality[first] == max(typicality.values())
    [count] = [row["count"] for row in pairs if row["relation"] == first]
    share = count / sizes[first]
    said = re.fullmatch(r"“soup” is (.*)% of its observations: (\d+)\.", texts(page, ".why")[0])
    assert (float(said[1]), int(said[2])) == (pytest.approx(100 * share, abs=0.51), count)


def test_a_class_in_a_statement_opens_its_node_with_all_its_relations(browse, tmp_path):
    # With more classes than kinds, a kind is spread over several.
    options = {"topics": 24, "shards": 1, "sweeps": 30, "taxonomy": EXAMPLES / "kinds.csv"}
    jobs.generalize(EXAMPLES / "pairs.tsv", classes := tmp_path / "m", **options)
    statements, tree = jobs.rows(classes, "generalizations"), jobs.rows(classes, "class_tree")
    stated = {named["node"]: (row, named) for row in statements for named in row["classes"]}
    assert max(stated) >= 24, "No statement has a group of classes."
    for node in min(stated), max(stated):
        row, named = stated[node]
        page = browse(classes, f"relations={row['relation']}")
        page.locator("#relations .card").first.get_by_text(named["name"], exact=True).click()
        assert heading(page) == tree[node]["name"]
        assert f"{row['relation']} calls it “{named['name']}”" in page.inner_text("#chosen .why")
        while page.locator(".using.at .more:visible").count():
            page.click(".using.at .more")
        users = [r["relation"] for r in statements if node in [c["node"] for c in r["classes"]]]
        assert sorted(texts(page, ".using.at a")) == sorted(users)


def test_a_sentence_with_no_figure_has_no_row():
    sentence = sentences.statement("get:obj", [], 1)
    row = {"relation": "get:obj", "classes": [], "other": 1.0, "sentence": sentence}
    assert relations._card(row, 50)[3:5] == [[], 0]


def test_a_sentence_and_its_rows_have_the_same_figures(browse, classes):
    cards = browse(classes, "relations=&cards=1000").eval_on_selector_all(
        "#relations .card",
        "all => all.map(c => [...c.querySelectorAll('.sentence, .gauge')].map(e => e.innerText))",
    )
    assert len(cards) == len(jobs.rows(classes, "generalizations"))
    for sentence, *figures in cards:
        assert re.findall(r"\d+%", sentence) == figures


@pytest.mark.parametrize("share", [0.1346, 0.125, 0.135, 0.005, 0.0051, 0.9951])
def test_a_share_is_rounded_once(share):
    named = [{"topic": 0, "arguments": ["tea"], "probability": 1 - share}]
    sentence = sentences.statement("drink:obj", named, share)
    row = {"relation": "drink:obj", "classes": named, "other": share, "sentence": sentence}
    *_, [stated], other, _ = relations._card(row, 100)
    assert re.findall(r"(\d+)%", sentence) == [str(stated[2]), *[str(other)] * bool(other)]


def test_joint_statements_are_listed_and_searched(browse):
    rows = jobs.rows(SAVED / "joint", "joint_generalizations")
    page = browse(SAVED / "joint")
    page.click("#tabs a:has-text('Subjects and objects')")
    assert sorted(texts(page, "#predicates .sentence")) == sorted(row["sentence"] for row in rows)
    search(page, rows[0]["predicate"])
    assert texts(page, "#predicates .sentence") == [rows[0]["sentence"]]


def test_a_relation_quotes_its_sources(browse, tmp_path):
    pairs = jobs.flags(input=EXAMPLES / "sentences.conllu", output=tmp_path / "pairs")
    assert main(["extract", *pairs]) == 0
    jobs.generalize(tmp_path / "pairs", tmp_path / "m", topics=2, shards=1, min_relation_count=1)
    row = max(jobs.rows(tmp_path / "m", "generalizations"), key=lambda row: len(row["sources"]))
    card = browse(tmp_path / "m", f"relations={row['relation']}").locator("#relations .card").first
    assert texts(card, "blockquote") == row["sources"] != []


def test_what_was_left_out_is_said(browse, classes, monkeypatch):
    monkeypatch.setattr("spark_lda.reporting.gathering.LIST_BYTES", 9000)
    page = browse(classes, "relations=may", overwrite=True)
    total = len(jobs.rows(classes, "generalizations"))
    kept = int(re.search(rf"commonest (\d+) of {total} relations", page.inner_text("#status"))[1])
    note = f"Left out: {total - kept} of the {total} relations."
    assert any(text.startswith(note) for text in texts(page, "footer .note:visible"))


def test_a_sense_has_more_uses_each_with_its_source(browse, tmp_path):
    paths = {"input": EXAMPLES / "bank.csv", "output": tmp_path / "m"}
    spark_lda.senses(spark_lda.SensesSettings(**paths, targets="bank", keep_columns="label"))
    sense = browse(tmp_path / "m", "words=banks").locator(".sense").first
    assert texts(sense, "mark") == ["bank"] * 2
    sense.locator(".more").click()
    labels = {row["id"]: row["label"] for row in jobs.rows(tmp_path / "m", "occurrences")}
    ids = [r["id"] for r in jobs.rows(tmp_path / "m", "concordance", "rank") if r["sense"] == 0]
    assert texts(sense, "small") == [f"label: {labels[own]} · id: {own}" for own in ids]
    assert len(ids) > 5


def test_senses_show_their_translations(browse, tmp_path):
    rows = pa.Table.from_pylist(test_translations.documents())
    model = spark_lda.SenseModel.fit(rows, targets=["bank"], link_column="pair", neighbours=0)
    model.save(tmp_path / "m")
    shown = texts(browse(tmp_path / "m"), ".language")
    assert shown == ["de: ufer", "es: orilla", "de: sparkasse", "es: banco"]


def test_topics_over_senses_explain_each_sense(browse):
    page = browse(SAVED / "sense-topics", "topics=bank")
    assert re.search(r"bank#\d \(\w+", page.inner_text(".terms"))
    page.click("#tabs a:has-text('Senses')")
    assert texts(page, ".sense strong") == ["bank#0", "bank#1"]
    page.click("#tabs a:has-text('Training')")
    assert "avgpr@N" in page.inner_text("#diagnostics")
