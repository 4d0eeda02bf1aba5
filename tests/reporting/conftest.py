"""One browser tab for all tests of the page, and the models that it shows."""

import datetime
import os
import random
import shutil

import pytest
from playwright.sync_api import sync_playwright

from spark_lda.cli import main
from tests import jobs

QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
SUBJECTS = {
    "oil": "crude oil barrel refinery pipeline tanker oil",
    "space": "astronaut orbit shuttle rocket launch moon",
    "farm": "olive oil harvest grove soil farmer oil",
    "depot": "forklift truck pallet crate warehouse ramp",
}


@pytest.fixture(scope="package")
def tab():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Debian's chromium.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
        page.set_default_timeout(10_000)
        yield page


@pytest.fixture(scope="package")
def reports():
    """The file of each model's report, so that each is made once."""
    return {}


@pytest.fixture
def browse(tab, reports, tmp_path):
    """Opens a model's report afresh, at an address. Any error of its script fails the test."""

    def opened(model, address="", width=1280, **options):
        if (key := (model, *options.items())) not in reports:
            reports[key] = tmp_path / f"{len(reports)}.html"
            assert main(["report", *jobs.flags(model=model, output=reports[key], **options)]) == 0
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(f"{reports[key].as_uri()}{'#' * bool(address)}{address}")
        return tab

    def note(error):
        errors.append(error)

    errors = []
    tab.on("pageerror", note)
    yield opened
    tab.remove_listener("pageerror", note)
    assert not errors


@pytest.fixture(scope="package")
def news(tmp_path_factory):
    """Stories from 8 weeks, and from 8 more after a gap of 15. Only the later tell of space."""
    chance, rows, folder = random.Random(0), [], tmp_path_factory.mktemp("news")
    for week in (*range(8), *range(23, 31)):
        for day, subject in enumerate([*SUBJECTS] * 2):
            subject = "depot" if subject == "space" and week < 8 else subject
            date = datetime.date(1987, 3, 2) + datetime.timedelta(7 * week + day % 7)
            text = " ".join(chance.choices(SUBJECTS[subject].split(), k=30))
            title = f"Story {len(rows)} on {subject}"
            rows.append({"id": f"s{len(rows)}", "title": title, "date": date, "text": text})
    source = jobs.write(folder / "in.parquet", rows)
    seeds = {name: words.split()[:5:2] for name, words in SUBJECTS.items()}
    jobs.topics(
        source, folder / "m", topics=4, sweeps=200, keep_columns="title,date", seed_words=seeds
    )
    return folder / "m"


@pytest.fixture(scope="package")
def crowded(tmp_path_factory):
    """A model with 80 topics, which is more than fit in the window or can have labels."""
    chance, folder = random.Random(0), tmp_path_factory.mktemp("crowded")
    rows = [
        {
            "tokens": [f"{chance.choice('abcdef')}word{n % 80}" for _ in range(20)]
            + [f"x{n % 8}"] * 4
        }
        for n in range(400)
    ]
    jobs.topics(jobs.write(folder / "in.parquet", rows), folder / "m", topics=80)
    return folder / "m"
