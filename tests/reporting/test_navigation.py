"""The page's address, its keys, and what is in sight."""

import pytest

from tests import jobs
from tests.reporting.pages import (
    SAVED,
    heading,
    is_in_sight,
    listed,
    names,
    search,
    state,
    texts,
    topic_with,
    values,
)


def test_the_address_is_what_is_on_screen_and_back_retraces_each_step(browse, news):
    page = browse(news)
    steps = [
        lambda: page.click(f"#list a[href='#topic={topic_with(news, 'crude')}']"),
        lambda: page.type("#search", "orbit"),
        lambda: page.click("#chosen .path a"),
        lambda: page.keyboard.press("j"),
        lambda: page.keyboard.press("j"),
        lambda: page.select_option("#sort", "least-coherent"),
        lambda: page.click("#tabs a:has-text('Training')"),
    ]
    seen = []
    for step in steps:
        seen.append((state(page), page.inner_text("main"), page.input_value("#search")))
        step()
    assert seen[2][0] == {"topics": "orbit"}
    for earlier in reversed(seen):
        page.go_back()
        assert (state(page), page.inner_text("main"), page.input_value("#search")) == earlier
    assert heading(browse(news, "topics=orbit")) == names(news)[topic_with(news, "orbit")]


def test_a_copied_address_keeps_the_order_the_slider_and_the_passages(browse, news):
    page = browse(news, "topic=1")
    page.select_option("#sort", "documents")
    page.press("#chosen input", "Home")
    page.click(".quotes .more")
    shown, address = page.inner_text("main"), page.evaluate("location.hash")
    assert set(values(address)) == {"topic", "sort", "relevance", "documents"}
    assert browse(news, address[1:]).inner_text("main") == shown


@pytest.mark.parametrize(
    ("model", "view", "query"), [("knowledge", "relations", "eat"), ("senses", "words", "bank")]
)
def test_a_search_of_cards_is_in_the_address(browse, model, view, query):
    page = browse(SAVED / model, f"{view}=zebra")
    assert not texts(page, f"#{view} .card")
    page.press("#search", "ControlOrMeta+a")
    page.keyboard.type(query)
    assert state(page) == {view: query}
    assert query in texts(page, f"#{view} .card h3")[0]
    page.go_back()
    assert (page.input_value("#search"), texts(page, f"#{view} .card")) == ("zebra", [])


def test_a_second_click_on_a_link_goes_there_again(browse, crowded):
    page = browse(crowded, "topic=3")
    page.set_viewport_size({"width": 1280, "height": 400})
    steps = page.evaluate("history.length")
    page.evaluate("scrollTo(0, 400)")
    assert not is_in_sight(page, "#chosen h2")
    page.click("#list [aria-current]")
    assert is_in_sight(page, "#chosen h2")
    assert page.evaluate("history.length") == steps


def test_an_address_of_nothing_says_so(browse, news):
    page = browse(news)
    for name, value in ("topic", "999"), ("topic", "-1"), ("topic", "x"), ("theme", "0"):
        page.goto(f"{page.url.partition('#')[0]}#{name}={value}")
        assert heading(page) == f"There is no {name} {value}"
        assert not texts(page, "#list [aria-current]")


def test_a_phone_shows_the_name_and_terms_and_charts_that_can_be_read(browse, news):
    page = browse(news, f"topic={topic_with(news, 'crude')}", width=390)
    assert is_in_sight(page, "#chosen h2") and is_in_sight(page, ".terms a")
    page.click(".related a")
    assert heading(page) == names(news)[topic_with(news, "olive")]
    assert is_in_sight(page, "#chosen h2") and is_in_sight(page, ".terms a")
    for address in "topic=0", "topics=", "about=":
        page.goto(f"{page.url.partition('#')[0]}#{address}")
        sizes = page.eval_on_selector_all(
            "svg:visible text",
            """(all) => all.map((text) =>
              parseFloat(getComputedStyle(text).fontSize)
              * text.closest("svg").getScreenCTM().a)""",
        )
        assert min(sizes) >= 11
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_phone_lists_what_a_search_finds(browse, news):
    page = browse(news, "topics=oil", width=390)
    assert is_in_sight(page, "#list a")
    page.click("#list a >> nth=1")
    assert is_in_sight(page, "#chosen h2")
    page.go_back()
    assert is_in_sight(page, "#list a")


def test_a_few_keys_reach_the_detail_and_the_list_follows(browse, crowded):
    page = browse(crowded)
    page.keyboard.press("/")
    for _ in range(6):
        page.keyboard.press("Tab")
    assert page.locator("#chosen :focus").count() == 1

    order = listed(page)
    page = browse(crowded, f"topic={order[50]}")
    assert is_in_sight(page, "#list [aria-current]")
    for key in "j" * 16 + "k":
        page.keyboard.press(key)
    assert state(page) == {"topic": str(order[65])}
    assert is_in_sight(page, "#list [aria-current]") and is_in_sight(page, "#chosen h2")
    page.select_option("#sort", "documents")
    assert page.evaluate("document.querySelector('#list').scrollTop") == 0

    page.keyboard.press("/")
    page.keyboard.type("x3")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert state(page) == {"topics": "x3", "topic": str(listed(page)[1]), "sort": "documents"}
    page.select_option("#sort", label="Best match")
    search(page, "aword7")
    page.keyboard.press("Enter")
    assert "aword7" in texts(page, "#chosen:focus .terms a")


def test_each_label_on_the_map_opens_its_own_topic(browse, crowded):
    page = browse(crowded)
    page.locator(".map").scroll_into_view_if_needed()
    labels = page.eval_on_selector_all(
        ".map text",
        """(all) => all.map((label) => {
          const { x, y, width, height } = label.getBoundingClientRect();
          const hit = (part) => document.elementFromPoint(x + part * width, y + height / 2);
          const links = [0.1, 0.5, 0.9].map((part) => hit(part).closest("a").getAttribute("href"));
          return [label.textContent, links];
        })""",
    )
    assert len(labels) > 10
    called = names(crowded)
    for text, links in labels:
        assert all(called[int(values(own)["topic"])].startswith(text.strip("…")) for own in links)
    page.click(".map text >> nth=5")
    assert state(page) == values(labels[5][1][0])


def test_the_page_opens_with_themes_that_hold_every_topic_once(browse, crowded):
    page = browse(crowded)
    assert heading(page) == "Themes" and is_in_sight(page, ".theme h3")
    links = [link.get_attribute("href") for link in page.locator(".theme h3 a").all()]
    assert 4 <= len(links) < 20
    weights, held = [topic["weight"] for topic in jobs.rows(crowded, "topics")], []
    for link in links:
        page.goto(page.url.partition("#")[0] + link)
        members = page.eval_on_selector_all(
            ".map a:not(.faded, .label)", "all => all.map((a) => a.getAttribute('href'))"
        )
        held += (own := [int(values(member)["topic"]) for member in members or [link]])
        share = page.inner_text("#chosen h2 + p").split(" · ")[1].removesuffix("% of tokens")
        assert float(share) == pytest.approx(100 * sum(weights[n] for n in own), abs=0.51)
    assert sorted(held) == list(range(80))


def test_a_printout_has_every_topic_with_its_chart(browse, news):
    page = browse(news, "topic=0")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    charts = page.locator("article:visible .timeline:has(circle)").count()
    page.emulate_media(media="screen")
    assert charts == 4
