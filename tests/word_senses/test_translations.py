"""Senses across languages, on planted translations."""

import random

import numpy as np
import pyarrow as pa
import pytest

import spark_lda
from spark_lda import InferSettings, SenseModel, SensesSettings, TopicsSettings, UsageError
from spark_lda.cli import main
from spark_lda.word_senses.translation.linking import _greedy
from tests import jobs

# Each word beside its German and Spanish. Every document of a subject has its first two.
SUBJECTS = {
    "river": "bank ufer orilla, water wasser agua, fish fisch pez, boat boot barco, "
    "mud schlamm lodo, reed schilf junco, flood flut riada, duck ente pato",
    "money": "bank sparkasse banco, loan kredit préstamo, cash bargeld efectivo, "
    "debt schuld deuda, vault tresor bóveda, fee gebühr tarifa, coin münze moneda, "
    "wage lohn sueldo",
}
CODES = ("en", "de", "es")
EXPECTED = [{"de": ["ufer"], "es": ["orilla"]}, {"de": ["sparkasse"], "es": ["banco"]}]


def documents(links=90):
    chance, rows = random.Random(0), []
    for link in range(links):
        subject = SUBJECTS["river" if link % 3 else "money"]
        words = [entry.split() for entry in subject.split(",")]
        chosen = words[:1] * chance.randint(1, 2) + words[1:2] + chance.choices(words[1:], k=8)
        for side, code in enumerate(CODES):
            tokens = [entry[side] for entry in chance.sample(chosen, len(chosen))]
            rows.append({"id": len(rows), "pair": f"p{link}", "language": code, "tokens": tokens})
    return rows


def as_text(rows):
    articles = {"en": " and the ", "de": " und das ", "es": " y el "}
    return [
        {name: row[name] for name in ("id", "pair", "language")}
        | {"text": articles[row["language"]].join(row["tokens"])}
        for row in rows
    ]


def fit(rows, **changes):
    options = {"targets": ["bank"], "link_column": "pair", "neighbours": 0} | changes
    return SenseModel.fit(pa.Table.from_pylist(rows), **options)


def translations(model, target="bank"):
    return [sense["translations"] for sense in model.senses(target)]


def test_each_sense_gets_its_own_translation_and_no_word_of_its_subject(engine, tmp_path, capsys):
    rows = random.Random(1).sample(documents(), 270)
    for part in range(3):
        jobs.write(tmp_path / "in" / f"{part}.parquet", rows[part::3])
    paths = {"input": tmp_path / "in", "output": tmp_path / "m"}
    spark_lda.senses(SensesSettings(**paths, targets="bank,ufer", link_column="pair", neighbours=0))
    assert jobs.manifest(tmp_path / "m")["input"]["warnings"] == []
    model = SenseModel(tmp_path / "m")
    assert translations(model) == EXPECTED
    assert translations(model, "ufer")[0] == {"en": ["bank"], "es": ["orilla"]}
    assert main(["query", *jobs.flags(model=tmp_path / "m", word="bank")]) == 0
    assert "\n  = de: sparkasse; es: banco\n" in capsys.readouterr().out


def test_languages_are_detected_without_a_column():
    assert translations(fit(as_text(documents()), language_column="none")) == EXPECTED


def test_only_some_documents_need_links():
    rows = [row | {"pair": None} if row["id"] >= 90 else row for row in documents()]
    assert translations(fit(rows)) == EXPECTED


def test_an_untranslated_copy_is_no_translation():
    rows = documents()
    for english, german in zip(rows[:120:3], rows[1:120:3], strict=True):
        german["tokens"] = english["tokens"]
    assert translations(fit(rows)) == EXPECTED


def test_long_documents_are_compared_passage_by_passage():
    """Both documents have every word, so only their places can tell."""
    rows = sorted(documents(), key=lambda row: row["id"] // 3 % 3 == 0)
    whole = [
        {"pair": 1, "language": code, "tokens": [t for row in rows[side::3] for t in row["tokens"]]}
        for side, code in enumerate(CODES)
    ]
    assert translations(fit(whole)) == EXPECTED


def test_links_within_one_language_give_a_warning():
    model = fit([row for row in documents() if row["language"] == "en"])
    assert translations(model) == [{}, {}]
    assert "No sense has a translation" in model.manifest["input"]["warnings"][0]


def test_bad_links_are_refused(monkeypatch):
    with pytest.raises(UsageError, match="has no column 'page'"):
        fit(documents(), link_column="page")
    with pytest.raises(UsageError, match="cannot go with"):
        fit(documents(), instances=True)
    monkeypatch.setattr("spark_lda.limits.LINKED", 2)
    with pytest.raises(UsageError, match="3 documents have one value"):
        fit(documents())


def test_translations_pass_into_a_report_and_into_topics(tmp_path):
    fit(rows := as_text(documents())).save(tmp_path / "m")
    assert main(["report", *jobs.flags(model=tmp_path / "m", output=tmp_path / "r.html")]) == 0
    paths = {"input": jobs.write(tmp_path / "in.parquet", rows), "output": tmp_path / "t"}
    over = {"senses": "standalone", "sense_model": tmp_path / "m", "snippets": False}
    spark_lda.topics(TopicsSettings(**paths, **over, topics=2, sweeps=10))
    assert translations(SenseModel(tmp_path / "t")) == EXPECTED


def test_the_language_column_decides_what_is_a_function_word(tmp_path):
    """Alone, "die" could be either: German's article, or a word with senses."""
    short = [
        {"id": 1000 + n, "pair": None, "language": code, "text": "die"}
        for n, code in enumerate(["en", "de"] * 10)
    ]
    source = jobs.write(tmp_path / "in.parquet", as_text(documents(30)) + short)
    spark_lda.senses(SensesSettings(input=source, output=tmp_path / "m", min_target_count=10))
    spark_lda.infer(InferSettings(input=source, output=tmp_path / "o", model=tmp_path / "m"))
    for output in ("m", "o"):
        uses = jobs.rows(tmp_path / output, "occurrences", "id")
        assert [use["id"] for use in uses if use["target"] == "die"] == list(range(1000, 1020, 2))


def test_linking_in_rounds_equals_linking_edge_by_edge():
    left, right = np.random.default_rng(0).integers(40, size=(2, 300))
    taken = []
    for edge in range(300):
        if left[edge] not in left[taken] and right[edge] not in right[taken]:
            taken.append(edge)
    assert np.flatnonzero(_greedy(left, right)).tolist() == taken
