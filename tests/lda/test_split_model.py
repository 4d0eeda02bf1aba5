"""A model that is split among the tasks: its sampling, its tables, and what reads them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet as pq
import pytest

import spark_lda
from spark_lda import KnowledgeModel, TopicModel, TopicsSettings, UsageError
from spark_lda.cli import main
from spark_lda.engines.base import Layout, MemoryLimit
from spark_lda.lda import samplers
from spark_lda.lda.exchange.resident import Resident, exchange_for
from spark_lda.lda.exchange.syncing import unbundle
from spark_lda.lda.inference.folding import FoldIn
from spark_lda.lda.model import diagnostics, mixtures, split_topics
from spark_lda.lda.model.split_topics import SplitTopics
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.lda.samplers import sampler_for
from spark_lda.lda.training import memory
from spark_lda.lda.training.chain import advance
from spark_lda.sampling.lda import packed_rows
from spark_lda.storage.saved import Saved
from tests import jobs
from tests.corpora import (
    bags_of,
    dense,
    match,
    plan_for,
    planted,
    prior_of,
    shards_for,
    table_of,
    train,
    whole_run,
)
from tests.engines.test_peers import connected

SPLIT = {"slices": 3, "sync_every": 1}
OPTIONS = {"topics": 14, "sweeps": 30, "shards": 3, "slices": 3, "held_out": 0.1}


@pytest.mark.parametrize("topics", [5, 70, 300])
def test_packed_rows_hold_the_table(topics):
    random = np.random.default_rng(0)
    cells = random.poisson(random.choice([0, 0.01, 1, 300], (60, 1)), (60, topics))
    cells[7, 0] = 40_000  # too large for a sparse cell
    table = table_of(cells)
    parts = [packed_rows.pack(table.between(*own), topics) for own in ((0, 9), (9, 9), (9, 60))]
    found = packed_rows.counts_of(packed_rows.joined(parts, topics), 0)
    np.testing.assert_array_equal(dense(found, *cells.shape), cells)
    assert found.size == table.size


def owned_counts(exchange, shape):
    """A task's own rows, by slice."""
    for message in exchange.owned:
        arrays = unbundle(message, np.int32)
        pairs = zip(arrays[::2], arrays[1::2], strict=True)
        parts = [packed_rows.Packed(places.view(np.int64), cells) for places, cells in pairs]
        table = packed_rows.counts_of(packed_rows.joined(parts, shape[1]), 0)
        yield dense(table, len(table.terms), shape[1])


@pytest.mark.parametrize(
    ("tasks", "threads", "shards", "slices"),
    [(1, 2, 3, 2), (2, 1, 2, 5), (3, 2, 7, 4), (4, 1, 3, 99)],
)
def test_tasks_share_out_the_counts_that_a_whole_table_reaches(tasks, threads, shards, slices):
    counts, _ = planted(40, 30, terms=600)
    options = {"shards": shards, "sweeps": 21, "learn": True, "held_out": 0.1, "slices": slices}
    if shards == 7:
        options["prior"] = prior_of(np.random.default_rng(0).poisson(0.02, (counts.shape[1], 70)))
    if slices == 99:
        options["sweeps"] = 2
    expected, alone = train(counts, 70, **options)
    plan = plan_for(counts, 70, **options)
    parts = shards_for(counts, plan)

    def work(peers):
        exchange = exchange_for(sampler_for(parts[peers.rank :: tasks], plan, threads), plan, peers)
        progress = advance(exchange, plan, whole_run(plan), lambda sweep: None)
        return list(owned_counts(exchange, expected.shape)), progress

    with connected(tasks) as peers, ThreadPoolExecutor(tasks) as pool:
        owned, progress = zip(*pool.map(work, peers), strict=True)
    in_order = [rows for by_task in zip(*owned, strict=True) for rows in by_task]
    np.testing.assert_array_equal(np.vstack(in_order), expected)
    assert max(sum(map(len, own)) for own in owned) < 1.5 * len(expected) / tasks
    assert all([r[2:] for r in own.trace] == [r[2:] for r in alone.trace] for own in progress)


def test_slices_do_not_change_what_a_state_measures():
    counts, _ = planted(60, 50)
    found = []
    for slices in (1, 4):
        plan = plan_for(counts, 70, 3, held_out=0.2, frozen=True, slices=slices)
        exchange = exchange_for(sampler_for(shards_for(counts, plan), plan, 1), plan)
        assert isinstance(exchange, Resident) == (slices == 1)
        found.append(exchange.measure(whole_run(plan).start.priors).arrays())
    for whole, split in zip(*found, strict=True):
        np.testing.assert_allclose(split, whole, atol=12 * (whole.max(initial=0) > 2**20))


def test_a_split_chain_finds_planted_topics():
    counts, true = planted()
    found, _ = train(counts, 5, shards=4, sweeps=100, warm_up=50, slices=8)
    assert match((found / found.sum(axis=0)).T, true)[1].max() < 0.1


@pytest.mark.parametrize(
    ("settings", "terms", "slices"),
    [
        ({"topics": 100}, 300_000, 1),
        ({"topics": 1000}, 300_000, 16),
        ({"topics": (10, 1000)}, 300_000, 16),
        ({"topics": 10_000}, 1_000_000, 74),
        ({"topics": 1000, "sampler": "exact"}, 300_000, 1),
    ],
)
def test_only_a_large_model_is_split_by_default(settings, terms, slices):
    given = TopicsSettings(input="in", output="out", **settings)
    assert samplers.default_slices(given, np.full(terms, 10_000)) == slices


@pytest.mark.parametrize("other", [{"sampler": "exact"}, {"sync_every": 2}])
def test_slices_need_the_frozen_sampler(other):
    with pytest.raises(UsageError, match="needs the frozen sampler"):
        TopicsSettings(input="in", output="out", slices=2, **other)


def test_more_executors_make_room_for_a_split_model():
    term_counts, tokens = np.full(500_000, 2000), np.full(512, 2_000_000)
    limits = [MemoryLimit(kind, 2**31, "it", "add some") for kind in ("one task", "driver")]

    def check(slices, tasks):
        plan = plan_for(term_counts[None], 1000, 512, frozen=True, slices=slices)
        memory.check_memory(limits, plan, Layout("resident", tasks, 4, ""), term_counts, tokens)

    check(16, 32)
    for slices, tasks in ((1, 32), (16, 4)):
        with pytest.raises(UsageError, match="The model needs about"):
            check(slices, tasks)


@pytest.fixture(scope="module")
def split(articles, tmp_path_factory):
    jobs.topics(articles, output := tmp_path_factory.mktemp("split") / "model", **OPTIONS)
    return output


@pytest.fixture
def never_whole(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("The whole model was loaded.")

    monkeypatch.setattr(SplitTopics, "counts", property(refuse))
    monkeypatch.setattr("spark_lda.lda.training.result.Result.term_counts", refuse)
    monkeypatch.setattr(split_topics, "CELLS_AT_ONCE", 100)


def test_each_engine_writes_the_same_model(engine, articles, split, tmp_path, never_whole):
    jobs.topics(articles, tmp_path / "m", checkpoint_every=22, **OPTIONS)
    assert jobs.model(tmp_path / "m") == jobs.model(split)
    found, expected = (jobs.manifest(own)["metrics"] for own in (tmp_path / "m", split))
    assert found["cross_entropy"] == expected["cross_entropy"]
    assert found["avgpr"] == pytest.approx(expected["avgpr"])
    for model in (split, tmp_path / "m"):
        paths = {"input": articles, "model": model, "output": tmp_path / f"tags-{model.name}"}
        spark_lda.infer(spark_lda.InferSettings(**paths, perplexity=True))
    tags = [
        jobs.rows(tmp_path / name, "document_topics", "id") for name in ("tags-m", "tags-model")
    ]
    assert tags[0] == tags[1]
    assert len({row["topic"] for row in tags[0]}) >= 5


def test_rounds_give_the_same_model(articles, split, tmp_path):
    jobs.topics(articles, tmp_path / "m", exchange="rounds", **OPTIONS)
    assert jobs.model(tmp_path / "m") == jobs.model(split)


def test_a_split_run_is_extended_as_if_it_had_not_stopped(pairs, tmp_path):
    jobs.generalize(pairs, tmp_path / "long", **SPLIT, sweeps=40)
    jobs.generalize(pairs, tmp_path / "short", **SPLIT)
    jobs.generalize(pairs, tmp_path / "short", sync_every=1, sweeps=40)
    assert jobs.manifest(tmp_path / "short")["settings"]["slices"] == 3
    assert jobs.model(tmp_path / "short")[:3] == jobs.model(tmp_path / "long")[:3]


def test_the_parts_answer_as_the_whole_table_does(split, monkeypatch):
    monkeypatch.setattr(split_topics, "LEADING_TERMS", 20)
    monkeypatch.setattr(split_topics, "CELLS_AT_ONCE", 100)
    stored = TopicTerms.read(Saved(split, ["topics"]))
    whole, random = TopicTerms(stored.counts, stored.beta), np.random.default_rng(0)
    mix, bags = random.dirichlet(np.ones(14)), bags_of(random.poisson(0.2, (30, whole.shape[0])))
    terms = random.integers(whole.shape[0], size=50)
    answers = [
        lambda model: model.totals,
        lambda model: model.term_totals,
        lambda model: model.mixture(mix),
        lambda model: model.topics_of(3),
        lambda model: model.rows(terms).toarray(),
        lambda model: mixtures.probabilities(model, terms, mix[None], 0 * terms),
        lambda model: mixtures.avgpr(model, mix),
        lambda model: FoldIn(model, mix, 0, 5).token_topics(bags),
        lambda model: np.concatenate(model.abridged().ranked().typical),
        lambda model: diagnostics.of_topics(model.abridged().ranked())["exclusivity"],
    ]
    for model in (stored, stored.spilled(), pickle.loads(pickle.dumps(stored.spilled()))):
        assert len(list(model.parts())) == 12
        assert model.abridged().counts.nnz < whole.counts.nnz
        for answer in answers:
            np.testing.assert_allclose(answer(model), answer(whole), rtol=1e-12)


def test_tasks_write_the_table_that_the_driver_would(split):
    table, saved = pq.read_table(split / "topic_terms"), Saved(split, ["topics"])
    stored, terms = TopicTerms.read(saved), saved.table("vocabulary")["term"].combine_chunks()
    [expected] = TopicTerms(stored.counts.tocsr(), stored.beta).ranked().cells(terms)
    assert len(saved.files("topic_terms")) > 1
    assert table.to_pydict() == expected.to_pydict()
    documents = jobs.rows(split, "document_topics")
    assert table["count"].to_numpy().sum() == pytest.approx(sum(d["tokens"] for d in documents))


def test_queries_and_the_report_read_it_in_parts(split, tmp_path, never_whole, capsys):
    model = TopicModel(split)
    largest = max(model.topics(), key=lambda topic: topic["weight"])
    assert main(["query", f"--model={split}", f"--topic={largest['topic']}"]) == 0
    assert largest["top_terms"][0] in capsys.readouterr().out
    assert main(["report", f"--model={split}", f"--output={tmp_path / 'page.html'}"]) == 0
    assert largest["top_terms"][0] in (tmp_path / "page.html").read_text()
    assert model.infer([largest["top_terms"][:5] * 9])[0]["topic"] == largest["topic"]


def test_knowledge_is_learned_and_scored_in_parts(engine, pairs, tmp_path, never_whole):
    metrics = jobs.generalize(pairs, tmp_path / "m", **SPLIT)["metrics"]
    assert metrics["cross_entropy"] < metrics["unigram_cross_entropy"] - 0.5
    paths = {"input": pairs, "model": tmp_path / "m", "output": tmp_path / "scores"}
    spark_lda.score(spark_lda.ScoreSettings(**paths))
    model = KnowledgeModel(tmp_path / "m")
    for row in jobs.rows(tmp_path / "scores", "scores")[:5]:
        expected = model.probability(row["relation"], row["argument"])
        assert row["probability"] == pytest.approx(expected)


def test_seed_words_and_a_consensus_steer_a_split_model(tmp_path):
    source, seeds = (jobs.ROOT / "examples" / name for name in ("messages.csv", "seeds.csv"))
    jobs.topics(source, tmp_path / "seeded", topics=5, sweeps=60, slices=2, seed_words=seeds)
    words = [line.split(",") for line in seeds.read_text().splitlines()[1:]]
    tops = {row["name"]: row["top_terms"] for row in jobs.rows(tmp_path / "seeded", "topics")}
    assert all(term in tops[name] for name, term in words)
    jobs.topics(source, tmp_path / "agreed", topics=5, sweeps=None, slices=2)
    assert min(row["stability"] for row in jobs.rows(tmp_path / "agreed", "topics")) > 0.9
