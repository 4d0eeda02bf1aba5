import openpyxl
import pytest

from spark_lda import JudgeSettings, UsageError, judge
from spark_lda.knowledge import sheets
from tests import jobs


def fill(path, rate):
    book = openpyxl.load_workbook(path)
    for item, text, rating in book.active.iter_rows(min_row=3):
        rating.value = rate(item.value, text.value)
    book.save(path)


def test_the_two_sheets_from_blank_to_results(reference, finished, tmp_path):
    first, second, key = (str(tmp_path / f"{name}.xlsx") for name in ("first", "second", "key"))
    start = JudgeSettings(step="relations", model=str(reference), output=first, size=20)
    judge(start)
    blank = sheets.read(first, ["item", "relation", "rating"])
    assert len({row["relation"] for row in blank}) == 20
    assert {row["rating"] for row in blank} == {None}
    with pytest.raises(UsageError, match="may hold ratings"):
        judge(start)

    fill(first, lambda item, _: [None, 1, " 2 ", 3.0, 5][item % 5])
    results = judge(JudgeSettings(step="results", ratings=first))
    assert (results["mean"], results["unrated"], results["counts"]["3"]) == (2.75, 4, 4)

    models = [str(reference), str(finished)]
    judge(JudgeSettings(step="arguments", model=models, ratings=first, output=second, key=key))
    entries = sheets.read(key, ["item", "model", "relation", "argument"])
    good = [row["relation"] for row in blank if row["item"] % 5 in (1, 2)]
    assert sorted(entry["relation"] for entry in entries) == sorted(good * 2)
    assert len({entry["model"] for entry in entries[:8]}) == 2  # shuffled
    assert "model" not in str(list(openpyxl.load_workbook(second).active.values))

    fill(second, lambda item, _: 1 if entries[item - 1]["model"] == models[0] else 4)
    results = judge(JudgeSettings(step="results", ratings=second, key=key))["models"]
    assert [results[model]["mean"] for model in models] == [1, 4]
    fill(second, lambda item, _: 6)
    with pytest.raises(UsageError, match="row 3: the rating 6"):
        judge(JudgeSettings(step="results", ratings=second, key=key))


def test_cells_stay_text(tmp_path):
    texts = ["=1+1", "007", "-x", "1/2", "#N/A", "a\x07b"]
    header = ["item", "relation", "rating"]
    sheets.write(sheets.Sheet(str(tmp_path / "s.xlsx"), "?", header, [*enumerate(texts)]))
    cells = openpyxl.load_workbook(tmp_path / "s.xlsx").active["B"][2:]
    assert [cell.value for cell in cells] == [*texts[:-1], "a\\x07b"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_options_that_a_step_cannot_use_are_warned_of(tmp_path, caplog):
    model, sheet = str(jobs.ROOT / "tests/fixtures/format-1/knowledge"), tmp_path / "s.xlsx"
    options = {"model": model, "output": sheet, "size": 3, "seed": 1, "overwrite": True}
    judge(JudgeSettings(step="relations", **options))
    judge(JudgeSettings(step="results", ratings=sheet))
    assert not caplog.messages
    judge(JudgeSettings(step="results", ratings=sheet, **options))
    assert {message.split()[0] for message in caplog.messages} == {f"--{n}" for n in options}
    caplog.clear()
    options |= {"model": [model, model], "key": "key.xlsx", "ratings": "rated.xlsx"}
    judge(JudgeSettings(step="relations", **options))
    assert caplog.messages == [
        "--ratings does nothing with --step relations.",
        "--key does nothing with --step relations.",
        "--step relations uses only the first --model.",
    ]
