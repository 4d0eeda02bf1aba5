"""What the page says of topics."""

import re
from collections import Counter

import pytest

import spark_lda
from spark_lda.cli import main
from spark_lda.lda.model import labels
from spark_lda.reporting.training import verdict
from tests import jobs
from tests.reporting.pages import (
    FORMATS,
    heading,
    is_in_sight,
    listed,
    names,
    search,
    texts,
    topic_with,
)
from tests.word_senses import test_translations

HOSTILE = ["</script><script>document.body.remove()</script>", "<img src=x>", "<!--", "a&amp;b"]


def test_a_reader_finds_a_topic_and_reads_it(browse, messages):
    page = browse(messages, "topic=2", names=jobs.ROOT / "examples/names.csv")
    assert heading(page) == "Noise"
    assert len(listed(page)) == 5
    assert "stab" not in page.inner_text("#topics").lower()
    assert "Highways" in page.inner_text("#list")
    assert {"noise", "loud"} & set(texts(page, "#chosen mark"))
    assert page.locator(".timeline circle").count() == 12
    assert "phone" in texts(page, ".shares")[-1]
    search(page, "highways")
    assert heading(page) == "Highways"


def test_a_search_finds_whole_words_in_any_form_with_their_shares(browse, news):
    page = browse(news, "topics=crude oil")
    oil, farm = topic_with(news, "crude"), topic_with(news, "olive")
    assert listed(page)[:2] == [oil, farm]
    counts = {c["topic"]: c["count"] for c in jobs.rows(news, "topic_terms") if c["term"] == "oil"}
    share = re.fullmatch(r"(\d+)% of the tokens of “oil”", texts(page, "#list small")[1])[1]
    assert int(share) == pytest.approx(100 * counts[farm] / sum(counts.values()), abs=0.6)
    assert "all 23 terms" in page.inner_text("#status")

    search(page, "Astronauts")
    assert listed(page) == [topic_with(news, "astronaut")]
    search(page, "fork")
    assert listed(page) == []
    assert "No term is “fork”. Did you mean forklift?" in page.inner_text("#status")


def test_a_search_finds_a_term_that_no_topic_lists(browse, model):
    rarest = min(jobs.rows(model, "vocabulary"), key=lambda row: row["count"])["term"]
    page = browse(model, f"topics={rarest}&relevance=1")
    assert listed(page)[0] == topic_with(model, rarest)
    assert rarest not in texts(page, ".terms a")


def test_the_list_sorts_and_explains_its_figure(browse, news):
    page, topics = browse(news), jobs.rows(news, "topics")
    page.select_option("#sort", label="Least coherent")
    coherences = [topics[number]["npmi"] for number in listed(page)]
    assert coherences == pytest.approx(sorted(coherences), abs=1e-3)
    assert "How often its top terms share documents" in page.inner_text("#meaning")

    page.select_option("#sort", label="Rose most by date")
    assert [listed(page)[n] for n in (0, -1)] == [topic_with(news, t) for t in ("orbit", "crate")]
    assert float(texts(page, "#list .gauge")[0]) == pytest.approx(25, abs=2)

    page.select_option("#sort", label="Most documents")
    mains = Counter(row["topic"] for row in jobs.rows(news, "document_topics"))
    shares = [float(text.strip("%")) for text in texts(page, "#list .gauge")]
    assert shares == pytest.approx([mains[n] / 1.28 for n in listed(page)], abs=0.51)
    assert "share of all documents" in page.inner_text("#meaning")


def test_a_timeline_has_months_and_leaves_a_gap(browse, news):
    page = browse(news, "topic=0")
    ticks = page.locator(".timeline .tick, .timeline .year").all_text_contents()
    assert ticks == ["Apr", "1987", "May", "Jun", "Jul", "Aug", "Sep"]
    lines = [line.get_attribute("points") for line in page.locator(".timeline polyline").all()]
    assert [len(line.split()) for line in lines] == [8, 8]
    assert page.text_content(".timeline circle").startswith("Week of 2 Mar 1987: ")


def test_more_documents_come_with_their_titles_and_columns(browse, news):
    topic = topic_with(news, "crude")
    page = browse(news, f"topic={topic}")
    assert len(texts(page, ".quotes blockquote")) == 3
    page.click(".quotes .more")
    rows = {row["id"]: row for row in jobs.rows(news, "document_topics")}
    quoted = [rows[own["id"]] for own in jobs.rows(news, "snippets") if own["topic"] == topic]
    assert len(quoted) == 20
    assert texts(page, ".quotes cite") == [row["title"] for row in quoted]
    assert texts(page, "blockquote small") == [f"date: {r['date']} · id: {r['id']}" for r in quoted]
    typical = jobs.rows(news, "topics")[topic]["typical_documents"]
    assert typical == [row["id"] for row in quoted[:5]]


def test_the_verdict_on_training_is_at_the_top(browse, crowded):
    page = browse(crowded)
    assert is_in_sight(page, "#verdict")
    assert "Run the job again with --sweeps 40" in page.inner_text("#verdict")


@pytest.mark.parametrize(
    ("level", "gain", "said"),
    [
        (190, 0.01, "It trained long enough. The fit levelled off by sweep 190 of 300."),
        (None, 0.07, "--sweeps 600, which would gain about 0.07 bits"),
        (None, None, "It may need more training."),
    ],
)
def test_the_verdict_follows_the_metrics(level, gain, said):
    found = verdict({"sweeps": 300, "level_from_sweep": level, "doubling_gain": gain})
    assert said in f"{found.finding} {found.advice}" and found.is_good == bool(level)


def test_stability_and_flags_are_shown_and_explained(browse, tmp_path, monkeypatch):
    jobs.give_stability(monkeypatch, [None, 0.0, 0.91])
    subjects = ("otter heron " * 9, "anvil rivet " * 9, "flute oboe " * 9)
    source = jobs.write(tmp_path / "in.parquet", [{"text": text} for text in subjects * 30])
    jobs.topics(source, tmp_path / "m", topics=3)
    page = browse(tmp_path / "m", "topic=1&sort=least-stable")
    assert texts(page, "#list .gauge") == ["0.00", "0.91", "none"]
    assert texts(page, "#list .flag").count("unstable") == 1
    assert f"unstable {labels.FLAGS['unstable']}" in texts(page, ".doubt")
    assert texts(page, ".stability") == [f"Stability 0.00. {labels.STABILITY} It ranks 2 of 2."]


def test_an_edited_model_has_its_page(browse, news, tmp_path):
    oil, farm, depot = (topic_with(news, term) for term in ("crude", "olive", "crate"))
    edits = jobs.flags(model=news, output=tmp_path / "m", merge=f"{oil},{farm}", drop=depot)
    assert main(["edit", *edits]) == 0
    page = browse(tmp_path / "m", "topics=oil&sort=least-coherent")
    assert listed(page) == [topic_with(tmp_path / "m", "olive")]
    assert page.inner_text("#chosen h2 + p").endswith("50% of documents")
    assert {title.split()[-1] for title in texts(page, "cite")} == {"oil", "farm"}


def test_the_slider_ranks_the_terms(browse, model):
    page, orders = browse(model, "topic=0"), []
    for key in ("Home", "End"):
        page.press("#chosen input", key)
        orders.append(texts(page, ".terms a"))
    assert orders[0][:10] != orders[1][:10] == jobs.rows(model, "topics")[0]["top_terms"][:10]


def test_each_language_has_its_terms(browse, tmp_path):
    source = jobs.write(tmp_path / "in.parquet", test_translations.documents(12)[:-2])
    jobs.topics(source, tmp_path / "m", link_column="pair")
    by_language = jobs.rows(tmp_path / "m", "topics")[0]["terms_by_language"]
    expected = [f"{code}: {', '.join(terms[:10])}" for code, terms in by_language]
    assert texts(browse(tmp_path / "m", "topic=0"), ".language") == expected != []


@pytest.mark.parametrize("saved", FORMATS, ids=lambda saved: saved.name)
@pytest.mark.parametrize("kind", ["topics", "knowledge", "sense-topics"])
def test_every_view_of_a_stored_output_opens(browse, saved, kind):
    page = browse(saved / kind)
    assert texts(page, ".theme")
    page.keyboard.press("j")
    assert texts(page, ".terms a")
    for tab in page.locator("#tabs a").all()[1:]:
        tab.click()
        assert texts(page, ".card:visible, figure:visible")


@pytest.mark.parametrize(
    "label", ["shop {}".format, lambda n: str(1990 + n)], ids=["names", "years"]
)
def test_a_topics_chart_has_its_own_highest_groups(browse, tmp_path, monkeypatch, label):
    monkeypatch.setattr("spark_lda.reporting.series.MOST_POINTS", 15)
    monkeypatch.setattr("spark_lda.lda.model.shares._MEANS_AT_ONCE", 1)
    rows = [  # The topic of otters lives in the first groups, which are also the smallest.
        {"text": "otter heron " * (20 - n) + "anvil rivet " * n, "group": label(n)}
        for n in range(20)
        for _ in range(3 if n == 0 else 5 + n)
    ]
    rows += [
        {"text": text, "group": label(10)} for text in ("otter heron " * 9, "anvil rivet " * 9) * 30
    ]
    jobs.topics(jobs.write(tmp_path / "in.parquet", rows), tmp_path / "m", keep_columns="group")
    peaks = set()
    for topic in range(2):
        answer = spark_lda.TopicModel(tmp_path / "m").shares("group", topic=topic)
        expected = sorted(answer, key=lambda row: -row["share"])[:12]
        page = browse(tmp_path / "m", f"topic={topic}")
        chart = page.locator(".shares")
        assert "its top 12 of 20" in chart.inner_text()
        titles = chart.locator(".measured").evaluate_all("bars => bars.map((bar) => bar.title)")
        for title, row in zip(titles, expected, strict=True):
            group, share, documents = re.match(r"(.*): ([\d.]+)%.* in (\d+)", title).groups()
            assert (group, int(documents)) == (row["group"], row["documents"])
            assert float(share) == pytest.approx(100 * row["share"], abs=0.51)
        peaks.add(expected[0]["group"])
    assert peaks == {label(0), label(19)}


def test_text_that_looks_like_html_stays_text(browse, tmp_path):
    rows = [{"id": f"{n}{t}", "tokens": HOSTILE, "<i>": t} for t in HOSTILE for n in range(5)]
    source = jobs.write(tmp_path / "<b>.parquet", rows)
    jobs.topics(source, tmp_path / "m", topics=1, keep_columns="<i>")
    given = jobs.put(tmp_path / "names.csv", "topic,name\n0,<u>x")
    page = browse(tmp_path / "m", names=given)
    assert texts(page, ".theme h3") == ["<u>x"] != names(tmp_path / "m")
    search(page, HOSTILE[1])
    assert texts(page, "#chosen mark") == HOSTILE
    assert all(text in page.inner_text("#chosen") for text in ("<i>", "<u>x"))
    assert (page.locator("script").count(), page.locator("img, b, i, u").count()) == (2, 0)
