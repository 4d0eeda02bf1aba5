"""Topics from words and vectors together, beside each alone and beside BERTopic."""

import itertools
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.peers import recipes
from benchmarks.processes import job, watch
from benchmarks.reporting import ABSENT, Options, show, spread
from spark_lda.embeddings import encoder
from spark_lda.lda.model.document_topics import lists, matrix
from spark_lda.pretrained.hub import Reference

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = ("stackoverflow", "clinc", "newsgroups")
SEEDS, BERTOPIC_SEEDS = 3, 1  # It takes minutes.
SIZES = (20_000, 200_000, 1_000_000)  # of the first corpus, repeated
_TOP = 10


def with_vectors(options: Options, name: str, model: str) -> Path:
    """A corpus's file with the column ``embedding``. One that lacks it is embedded once."""
    if "embedding" in pq.read_schema(source := options.file(f"{name}.parquet")).names:
        return source
    if not (file := options.work / f"{name}-embedded.parquet").exists():
        table = pq.read_table(source)
        vectors = encoder.load(Reference(model)).vectors(table["text"].to_pylist())
        pq.write_table(table.append_column("embedding", lists(vectors)), file)
    return file


def vectors_of(table: pa.Table) -> np.ndarray:
    return matrix(table["embedding"], len(table["embedding"][0]))


def trained(options: Options, file: Path, **settings: Any) -> tuple[np.ndarray, list[Any], float]:
    """Each row's main topic, each topic's top terms, and the seconds that the command took."""
    done = job("topics", options.work / "embeddings", input=file, engine="process", **settings)
    found = pq.read_table(done.output / "document_topics", columns=["id", "topic"])
    places = pc.index_in(pq.read_table(file, columns=["id"])["id"], found["id"])
    top = pq.read_table(done.output / "topics")["top_terms"].to_pylist()
    return found["topic"].take(places).fill_null(-1).to_numpy(), top, done.usage.seconds


def run(options: Options) -> None:
    files = {name: with_vectors(options, name, MODEL) for name in CORPORA}
    rows = [
        {"corpus": name} | row for name, file in files.items() for row in _systems(options, file)
    ]
    show(f"Over {SEEDS} seeds", rows)
    show("More documents", [_scaled(options, files[CORPORA[0]], size) for size in SIZES])


def _systems(options: Options, file: Path) -> Iterator[dict[str, Any]]:
    table = pq.read_table(file)
    topics, coherence = len(table["label"].unique()), _Coherence(table["text"].to_pylist())
    trained(options, file, topics=topics, embedding_column="embedding")  # compiles
    systems = {
        "words alone": lambda seed: trained(options, file, topics=topics, seed=seed),
        "k-means": lambda seed: (recipes.k_means(vectors_of(table), topics, seed), None, None),
        "BERTopic": lambda seed: _bertopic(options, file, topics, seed),
        "spark-lda": lambda seed: trained(
            options, file, topics=topics, seed=seed, embedding_column="embedding"
        ),
    }
    for system, fit in systems.items():
        scores = []
        for clusters, top, seconds in filter(None, map(fit, range(SEEDS))):
            scores.append({"NMI": normalized_mutual_info_score(table["label"], clusters)})
            scores[-1] |= {"NPMI": coherence(top), "seconds": seconds} if top else {}
        yield {"system": system} | (spread(scores) if scores else {"NMI": ABSENT})


def _bertopic(
    options: Options, file: Path, topics: int, seed: int
) -> tuple[Any, Any, float] | None:
    if seed >= BERTOPIC_SEEDS or not find_spec("bertopic"):
        return None
    result = options.work / "bertopic.npz"
    command = [sys.executable, "-m", "benchmarks.peers.bertopic_script", file, topics, seed, result]
    watch(command, result.with_suffix(".log"))
    saved = np.load(result)
    return saved["clusters"], saved["top"].tolist(), float(saved["seconds"])


class _Coherence:
    """The mean NPMI of each topic's first ten terms that one tokeniser knows, over documents."""

    def __init__(self, texts: list[str]) -> None:
        counter = CountVectorizer(binary=True, stop_words="english")
        self._has, self._columns = (
            sparse.csc_array(counter.fit_transform(texts)),
            counter.vocabulary_,
        )

    def __call__(self, topics: list[list[str]]) -> float:
        scores = []
        for terms in topics:
            known = [self._columns[term] for term in terms if term in self._columns][:_TOP]
            has = self._has[:, known]
            both = (has.T @ has).toarray() / has.shape[0] + 1e-12
            npmi = np.log(both / np.outer(both.diagonal(), both.diagonal())) / -np.log(both)
            scores += [npmi[np.triu_indices(len(known), 1)].mean()] if len(known) > 1 else []
        return float(np.mean(scores))


def _scaled(options: Options, source: Path, size: int) -> dict[str, Any]:
    table, file = pq.read_table(source), options.work / "repeated.parquet"
    starts = range(0, size, len(table))
    parts = (
        table[: size - start].set_column(0, "id", [np.arange(start, min(size, start + len(table)))])
        for start in starts
    )
    first = next(parts)
    with pq.ParquetWriter(file, first.schema, use_dictionary=False) as writer:
        for part in itertools.chain([first], parts):
            writer.write_table(part)
    given: dict[str, Any] = {
        "engine": "process",
        "embedding_column": "embedding",
        "keep_boilerplate": True,
    }
    done = job("topics", options.work / "embeddings", input=file, **given)
    file.unlink()
    seconds = done.usage.seconds
    return {
        "documents": size,
        "seconds": seconds,
        "microseconds a document": 1e6 * seconds / size,
        "GB": done.usage.peak(),
    }
