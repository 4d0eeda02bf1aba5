"""What a reader sees on the page."""

from urllib.parse import parse_qsl, urlsplit

from tests import jobs

FORMATS = sorted((jobs.ROOT / "tests/fixtures").glob("format-*"))
SAVED = FORMATS[-1]


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def heading(page):
    return page.inner_text("#chosen h2")


def values(address):
    return dict(parse_qsl(urlsplit(address).fragment, keep_blank_values=True))


def state(page):
    return values(page.evaluate("location.hash"))


def listed(page):
    """The numbers of the topics in the list."""
    links = page.eval_on_selector_all("#list a", "links => links.map((link) => link.hash)")
    return [int(values(link)["topic"]) for link in links]


def is_in_sight(page, selector):
    """Whether the first match is on the screen, with nothing over it."""
    return page.locator(selector).first.evaluate(
        """(element) => {
          const { x, y, width, height } = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def search(page, query):
    page.fill("#search", query)


def names(model):
    return [topic["name"] for topic in jobs.rows(model, "topics")]


def topic_with(model, term):
    cells = [cell for cell in jobs.rows(model, "topic_terms") if cell["term"] == term]
    return max(cells, key=lambda cell: cell["count"])["topic"]
