"""Each benchmark from its command line to its tables, shrunk to a made-up corpus.

MALLET takes part if the variable MALLET names a folder with its jars. The model hub is out of
reach, but in one test.
"""

import contextlib
import math
import os
import re
import shutil
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from tests import jobs
from tests.benchmarks import made_up

pytestmark = pytest.mark.benchmarks

MALLET = os.environ.get("MALLET")
THEMES = len(made_up.WORDS)
# A word of a known theme is one of ten, and a word of any theme is one of fifty.
BEST_BITS, UNIGRAM_BITS = math.log2(10), math.log2(50)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    made_up.write(folder := tmp_path_factory.mktemp("corpora"))
    return folder


@pytest.fixture
def run(data, tmp_path, monkeypatch, capsys):
    """Run a benchmark with some of its constants replaced. Returns its tables, as lists of rows."""
    from benchmarks.__main__ import main  # The other tests are collected without the extra.

    monkeypatch.chdir(jobs.ROOT)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))

    def run(name, mallet=MALLET, **constants):
        for constant, value in constants.items():
            monkeypatch.setattr(f"benchmarks.{name}.{constant}", value)
        flags = [f"--mallet={mallet}"] if mallet else []
        main([name, f"--data={data}", f"--work={tmp_path}", *flags])
        return [
            rows_of(table) for table in re.findall(r"(?m)(?:^\|.*\n)+", capsys.readouterr().out)
        ]

    return run


def rows_of(table):
    header, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
    return [dict(zip(header, map(value_of, row), strict=True)) for row in rows]


def value_of(cell):
    """A number without its spread, or else the text."""
    try:
        return float(cell.split(" ± ")[0])
    except ValueError:
        return cell


def column(rows, key, name):
    return {row[key]: row[name] for row in rows}


def test_every_benchmark_has_a_test_and_a_place_in_the_manual():
    from benchmarks.__main__ import NAMES

    page = (jobs.ROOT / "docs/benchmarks.md").read_text()
    assert [name for name in NAMES if f"test_{name}" not in globals()] == []
    assert sorted(re.findall(r"(?m)^### .*\(`(\w+)`\)$", page)) == sorted(NAMES)


def test_race(run):
    sizes = {"TOPICS": 20, "ALPHA": 50 / 20, "TRIAL": (1, 2), "BUDGETS": (5, 8), "STATES": 2}
    [heat], rows = run("race", CORPORA=("newsgroups",), OUR_SWEEPS=(2, 200), **sizes)
    assert (heat["MALLET"] == "absent") == (not MALLET)
    assert "absent" not in (heat["tomotopy"], heat["topica"])
    assert [row["its sweeps"] for row in rows] == [5, 8]
    for row in rows:
        assert 2 <= row["sweeps"] <= 200
        assert BEST_BITS < row["its bits"] < UNIGRAM_BITS + 0.1


def test_default_job(run):
    cases = [("newsgroups", THEMES)]
    [default, chain], [held] = run(
        "default_job", LABELLED=cases, HELD_OUT=cases, SEEDS=2, SWEEPS=100
    )
    assert default["keep their topic"] == default["NMI"] == 1
    assert chain["job"] == "one chain"
    assert BEST_BITS < held["bits"] < BEST_BITS + 0.1
    assert held["measured"] == pytest.approx(held["gain from doubling: predicted"], abs=0.02)


@pytest.mark.parametrize("mallet", [None, MALLET] if MALLET else [None])
def test_kernel(run, mallet):
    [[row]] = run("kernel", mallet, CASES=[("newsgroups", 50)], SWEEPS=200, TURN=100)
    assert (row["MALLET"] == "absent") == (not mallet)
    # The samplers have the same tokens and priors only if they end at the same likelihood.
    gaps = [float(gap.rstrip("%")) for gap in row["against the peers'"].split(", ")]
    assert max(map(abs, gaps)) < 3


def test_a_folder_without_mallet_is_refused(run, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("kernel", tmp_path)
    assert "has no mallet*.jar" in capsys.readouterr().err


def test_spark_ml(run):
    from benchmarks.spark_ml import PEERS

    peers = {name: settings | {"maxIter": 2} for name, settings in PEERS.items()}
    [rows] = run("spark_ml", TOPICS=THEMES, SWEEPS=(40,), PEERS=peers)
    assert [row["Spark's LDA"] for row in rows] == ["online", "EM"]
    for row in rows:
        assert 2**BEST_BITS < row["perplexity there"] < row["its perplexity"] < 2 * 2**UNIGRAM_BITS


def test_startup(run):
    demo, besides, memory, [spark], tiny = run("startup", REPEATS=1, TOPICS=THEMES, SWEEPS=20)
    assert all("ratio" in row for [row] in (demo, besides, tiny))
    assert all(0.02 < row["GB"] < 2 for row in memory)
    assert spark["tasks"] >= spark["jobs"] > spark["shuffles"] == 0


def test_first_answer(run):
    [rows] = run("first_answer", CORPORA=("bbc",), SEEDS=1)
    found = column(rows, "system", "NMI")
    assert found.pop("MiniLM and k-means") == "absent"
    assert list(found) == ["spark-lda", "scikit-learn", "gensim", "tomotopy"]
    assert found["spark-lda"] > 0.95
    assert min(found.values()) > 0.5


def test_embeddings_find_the_themes(data):
    from benchmarks import first_answer

    table = pq.read_table(data / "bbc.parquet")[:60]
    if not (runs := first_answer.embeddings(table)):
        pytest.skip("The model hub is out of reach.")
    assert all(first_answer.scores(table, clusters)["NMI"] > 0.7 for clusters, _ in runs)


def test_choosing(run):
    [[row]] = run("choosing", PLANTED=(5,), SEEDS=1, DOCUMENTS=300, TERMS=500)
    assert (row["planted"], row["found"]) == (5, "[5]")


def test_steering(run):
    [rows] = run("steering", SEEDS=1)
    assert column(rows, "seed words", "named as labelled") == {"common": 1, "rare": 1}


def test_batches(run):
    [[row]] = run("batches", BATCHES=3, LATE_FROM=2, TOPICS=THEMES, LATE_GROUPS=("sport",))
    assert BEST_BITS < row["one fit, bits"] < UNIGRAM_BITS - 1
    assert row["batches, more"] < 0.3
    assert min(row["of it in the new topic"], row["of the new topic in it"]) > 0.9


def test_novelty(run):
    cases = [("bbc", THEMES - 1, False, ["sport"]), ("stackoverflow", THEMES - 1, True, ["tech"])]
    [rows] = run("novelty", CASES=cases)
    for row in rows:
        assert (row["appeared without it"], row["appeared with it"]) == (0, 1)
        assert (row["drift without it"], row["drift with it"]) == ("False", "True")
        assert (
            row["novel, of it"] == row["of it in new topics"] == 1 > 5 * row["novel, of old themes"]
        )


def test_differences(run):
    [plain, ours], [real] = run("differences", CASES=[(400, 30, 0.05)], CORPORA=2, SEEDS=1)
    assert ours["width"] > plain["width"] > 0 and ours["covers an effect"] >= 0.75
    assert 0 < real["low"] < real["difference"] < real["high"]


def test_shards(run):
    [rows] = run("shards", SEEDS=1)
    assert {row["sampler"] for row in rows} == {"exact", "frozen"}
    assert all(BEST_BITS < row["cross_entropy"] < UNIGRAM_BITS - 1 for row in rows)


def test_cores(run):
    [row], [extracting] = run("cores", CASES=[("subtitles", THEMES)], SWEEPS=4)
    assert list(extracting) == ["one core, seconds", "all cores / one"]
    assert (row["corpus"], row["topics"]) == ("subtitles", THEMES)
    assert row["the same likelihood"] == "True"


def test_tokenizing(run):
    [[row]] = run("tokenizing", CORPORA=("bbc",), REPEATS=1)
    assert row["corpus"] == "bbc" and row["new rules"] > 0


def test_executors(run):
    from benchmarks.executors import WAYS

    ways = {"one executor": WAYS["one executor"]}
    timed = {"TIMED": {"frozen": (1, 6)}, "TIMED_BY_ROUNDS": (1, 6)}
    [rows] = run("executors", TOPICS=THEMES, REPEATS=1, WAYS=ways, **timed)
    assert [row["way"] for row in rows] == ["one executor", "two, by rounds"]
    assert rows[0]["log-likelihood"] == rows[1]["log-likelihood"] < 0


def test_split_model(run):
    sizes = {"TERMS": 300, "TOPICS": 40, "DOCUMENTS": 200, "LENGTH": 100, "LARGE_TERMS": 2000}
    runs = {"HELD": ((1, 1), (4, 2), (2, 2)), "EXECUTORS": 1, "RATE_CORPORA": ("newsgroups",)}
    memory, _, [modelled], [rate], job = run("split_model", **sizes, **runs)
    assert memory[0]["M counts"] == memory[1]["M counts"] > 0
    assert 0 < modelled["efficiency"] < 1
    assert rate["split's"] == pytest.approx(rate["leave-one-out bits, whole"], rel=0.05)
    assert [row["command"] for row in job] == ["topics", "infer", "query", "report"]


def test_exchange(run):
    from benchmarks import throttled

    cluster = {"TOKENS": 10**5, "TERMS": 200, "EXECUTORS": 4}
    check = {"CHECKED_TASKS": (2,), "CHECKED_RATES": (1e9,)}
    changes, _, _, _, [checked] = run("exchange", TOPICS=20, WATCHED=(2, 150), **cluster, **check)
    early, late = (row["changed / (terms x topics)"] for row in changes)
    assert 1 > early > late > 0
    if throttled.is_possible():
        assert 0.3 < checked["modelled / measured bytes"] < 3
    else:
        assert list(checked.values()) == ["absent"]


def test_large_inputs(run):
    pairs = {"OBSERVATIONS": (20_000,), "RELATIONS": 100, "ARGUMENTS": 500}
    [grown], [big] = run("large_inputs", **pairs, FILE_BYTES=1, DOCUMENTS=100, TERMS=50)
    # Every argument has a count in one topic or more.
    assert 500 <= grown["M counts in the model"] * 1e6 <= 20_000 * 10
    assert big["documents"] == 100
    assert big["M tokens"] == pytest.approx(100 * 600 / 1e6, rel=0.02)


def test_knowledge(run):
    larger, paper = {"topics": 10, "chains": 2, "sweeps": 50}, {"subtitles": [(THEMES, 0)]}
    bits, ratings, by_paper = run("knowledge", SEEDS=1, LARGER=larger, PAPER_RUNS=paper)
    assert all(row["topics"] < row["unigram"] - 1 for row in bits + by_paper)
    common = [row for row in ratings if row["pairs"] != "rare"]
    assert len(common) == 4
    assert all(row["number"] == 30 * 50 and row["topics"] > 0.5 for row in common)


def test_statements(run, tmp_path):
    from spark_lda.knowledge import sheets

    shrunk = {"CORPORA": ("subtitles",), "SIZE": 10, "SWEEPS": 50, "WORDNET": tmp_path / "none"}
    [model], shares = run("statements", **shrunk)
    assert model["classes without evidence"] == 0
    assert shares[-1]["held out"] == pytest.approx(shares[-1]["stated"], abs=0.1)

    folder = tmp_path / "statements"
    shutil.copytree(folder / "subtitles", folder / "earlier/subtitles")
    (sheet := folder / "sheet.xlsx").unlink()
    run("statements", **shrunk)
    key = sheets.read(str(folder / "key.xlsx"), ["item", "version"])
    claims = sheets.read(str(sheet), ["item", "claim"])
    rows = [
        (row["item"], row["claim"], 5 if entry["version"] == "earlier" else 2)
        for row, entry in zip(claims, key, strict=True)
    ]
    sheets.write(sheets.Sheet(str(sheet), "", ["item", "claim", "rating"], rows))
    ratings = run("statements", **shrunk)[-1]
    assert column(ratings, "version", "rated") == {"earlier": 10, "present": 10}
    assert column(ratings, "version", "useful") == {"earlier": 0, "present": 1}
    assert column(ratings, "version", "wrong") == {"earlier": 1, "present": 0}


def test_senses(run, monkeypatch):
    nouns = {"reported": "ledger ballet mayor umpire router tariff"}
    monkeypatch.setattr("benchmarks.pseudo_words.NOUNS", nouns)
    [model], *by_granularity, senseval, semeval = run("senses", SEEDS=1)
    assert list(model.values()) == ["absent"]
    assert len(by_granularity) == 3
    for rows in by_granularity:
        assert column(rows, "system", "senses")["with a model"] == "absent"
        found = column(rows, "system", "adjusted_rand")
        assert found["fine"] > 0.8
    for rows in (senseval, semeval):
        found = column(rows, "system", "adjusted_rand")
        assert list(found) == ["spark-lda", "tomotopy", "the paper's priors"]
        assert found["spark-lda"] > 0.8


def test_real_words(run, data, monkeypatch):
    from tests.word_senses import test_word_space as planted

    jobs.write(data / "kinds.parquet", planted.documents())
    monkeypatch.setattr("benchmarks.real_words.slot_counts.LEAST_TOKENS", 1000)
    words = {"reported": {"one sense": "oxygen helium", "homonyms": "bank"}}
    [rows] = run("real_words", CORPUS="kinds.parquet", WORDS=words, SEEDS=1)
    found = column(rows, "merged by", "words of one sense that get one")
    assert found == {"substitutes": 1, "contexts": 0}
    assert [row["homonyms that get several"] for row in rows] == [1, 1]


def test_shown_uses(run, monkeypatch):
    from spark_lda.word_senses.language_model import Proposal

    [[row]] = run("shown_uses")
    assert list(row.values()) == ["absent"]

    def substitutes(passages):
        near = ((passage.before + passage.after).split()[4] for passage in passages)
        return [Proposal(next(w for w in made_up.WORDS.values() if n in w), True) for n in near]

    model = SimpleNamespace(substitutes=substitutes)
    monkeypatch.setattr("spark_lda.word_senses.language_model.load", lambda _: model)
    monkeypatch.setattr("spark_lda.pretrained.running.on_one_core", contextlib.nullcontext)
    [rows] = run("shown_uses", WORDS=("ledger",), SHOWN=60, SEEDS=1)
    assert [row["set"] for row in rows] == ["wikipedia"] * 2 + ["senseval"] * 2
    assert min(row["agreement"] for row in rows) > 0.95


def test_sense_retrieval(run, data):
    from tests.word_senses import test_translations as planted

    jobs.write(data / "banks.parquet", planted.as_text(planted.documents()))
    sizes = {"SEEDS": 1, "UNSEEN": 10, "SWEEPS": 50}
    [rows] = run("sense_retrieval", CORPORA={"banks": ("en", "de", 2)}, **sizes)
    found = column(rows, "topics over", "found")
    assert list(found) == ["words", "senses", "senses, shuffled"]
    assert min(found.values()) >= 0.2  # The two subjects, at least, are told apart.
    assert rows[0]["senses"] == 1 < rows[1]["senses"] == rows[2]["senses"]


def test_clustering(run):
    sets = {"SHORT_SETS": ("reuters20 titles", "bbc"), "SHORT_SEEDS": 1, "SHORT_SWEEPS": 100}
    rows, short = run("clustering", SEEDS=1, CORPORA={"reuters20": {"sweeps": 200}}, **sets)
    assert [row["model"] for row in short] == ["LDA", "SA-SLDA", "SA-SLDA, shuffled"] * 2
    assert min(row["nmi"] for row in short) > 0.7
    found = column(rows, "model", "nmi")
    assert list(found) == ["LDA", "SA-SLDA", "SA-SLDA, shuffled", "CO-SLDA"]
    assert min(found.values()) > 0.8


def test_embeddings(run, monkeypatch):
    monkeypatch.setattr("benchmarks.embeddings.find_spec", lambda name: None)  # It takes a minute.
    rows, sizes = run("embeddings", CORPORA=("stackoverflow",), SEEDS=1, SIZES=(200, 700))
    scores = column(rows, "system", "NMI")
    assert scores == {"words alone": 1, "k-means": 1, "BERTopic": "absent", "spark-lda": 1}
    assert rows[-1]["NPMI"] > 0.9
    assert [row["documents"] for row in sizes] == [200, 700]


def test_languages(run):
    cases = {"office_help": ("en", "de", THEMES)}
    embedded, linked = run("languages", CORPORA=cases, SEEDS=1, UNSEEN=20, PEER_SWEEPS=50)
    assert (embedded[-1]["NMI with language"], embedded[-1]["NMI with label"]) == (0, 1)
    assert min(column(linked, "system", "found").values()) > 0.6


def test_themes(run):
    [rows] = run("themes", CORPUS="office_help", BROAD="language", SEEDS=1)
    assert [row["model"] for row in rows] == ["2 topics", f"{THEMES}, reduced to 2"] * 2
    assert rows[-1]["NMI"] == 0  # The vectors tie the languages together.
