"""Writing the page's file."""

import json

import pytest

import spark_lda
from spark_lda import ReportSettings, UsageError
from spark_lda.cli import main
from tests import jobs
from tests.reporting.pages import SAVED


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("topic,name\n9,a", "names the topic '9'. Use 0 to 4"),
        ("topic,name\n1,a\n1,b", "two names"),
        ("topic,label\n1,a", "--names needs a header with topic and name"),
    ],
)
def test_names_that_do_not_fit_are_refused(model, tmp_path, names, message):
    file = jobs.put(tmp_path / "names.csv", names)
    with pytest.raises(UsageError, match=message):
        spark_lda.report(ReportSettings(model=model, output=tmp_path / "r.html", names=file))


def test_a_long_list_is_cut_and_the_page_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("spark_lda.reporting.gathering.LIST_BYTES", 600)
    written = spark_lda.report(
        ReportSettings(model=SAVED / "knowledge", output=tmp_path / "r.html")
    )
    [note] = [n for n in written["left_out"] if "relations. The page has the commonest" in n]
    assert note in (tmp_path / "r.html").read_text()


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
