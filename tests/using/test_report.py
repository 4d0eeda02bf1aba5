"""The page, as a browser shows it."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import quote

import pytest

import spark_lda
from spark_lda import ReportSettings, UsageError
from spark_lda.cli import main
from tests import jobs

SAVED = sorted((jobs.ROOT / "tests/fixtures").glob("format-*"))[-1]
HOSTILE = ["</script><script>document.body.remove()</script>", "<img src=x>", "<!--", "a&amp;b"]


class Page(HTMLParser):
    """The text that a reader sees, and the elements."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data if self.cdata_elem is None else ""


@pytest.fixture
def browse(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Debian's chromium.")

    def shown(model, search=""):
        page = tmp_path / "report.html"
        assert main(["report", *jobs.flags(model=model, output=page)]) == 0
        command = [browser, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}"]
        command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += ["--dump-dom", f"{page.as_uri()}#{quote(search, '=')}"]
        return Page(subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)

    return shown


def test_a_relation_is_looked_up(browse):
    page = browse(SAVED / "knowledge", "relations=PERSON may drink")
    found = page.text.partition("Relations")[2].partition("Classes")[0]
    assert found.count("observations") == 1
    assert "a person may drink X" in found
    assert "water" in found.split("%")[1]
    assert "top k classes" in page.text


def test_senses_come_with_examples_and_the_avgpr_curve(browse):
    page = browse(SAVED / "sense-topics", "words=bank")
    assert all(part in page.text for part in ("bank#0 (", "bank#1", "avgpr@N"))
    assert "q" in page.tags


def test_terms_that_look_like_html_stay_text(browse, tmp_path):
    rows = [{"id": term, "tokens": HOSTILE} for term in HOSTILE]
    jobs.topics(jobs.write(tmp_path / "<b>.parquet", rows), tmp_path / "m", topics=1)
    page = browse(tmp_path / "m")
    assert all(term in page.text for term in HOSTILE)
    assert page.tags.count("script") == 2
    assert not {"img", "b"} & set(page.tags)


def test_a_long_list_is_cut_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("spark_lda.reporting.contents.LIST_BYTES", 300)
    written = spark_lda.report(
        ReportSettings(model=SAVED / "knowledge", output=tmp_path / "r.html")
    )
    assert "relations. The page has the commonest" in written["left_out"][-1]
    assert written["left_out"][-1] in (tmp_path / "r.html").read_text()


def test_another_file_is_not_replaced(tmp_path):
    (tmp_path / "mine.html").write_text("<p>Mine")
    with pytest.raises(UsageError, match="--overwrite"):
        spark_lda.report(ReportSettings(model=SAVED / "senses", output=tmp_path / "mine.html"))


def newer(model):
    (model / "manifest.json").write_text(json.dumps(jobs.manifest(model) | {"format_version": 99}))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda model: (model / "manifest.json").unlink(), "is unfinished"),
        (lambda model: next((model / "topics").glob("*.parquet")).write_text("x"), "is damaged"),
        (newer, "format version 99"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(tmp_path, capsys, harm, message):
    harm(model := jobs.copy(SAVED / "knowledge", tmp_path / "m"))
    assert main(["report", *jobs.flags(model=model, output=tmp_path / "r.html")]) == 2
    assert message in capsys.readouterr().err
