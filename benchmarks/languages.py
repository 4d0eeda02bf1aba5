"""Topics across languages: from a multilingual model alone, and from links alone."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import normalized_mutual_info_score

from benchmarks import embeddings
from benchmarks.peers import recipes
from benchmarks.reporting import Options, show, spread
from spark_lda import TopicModel
from spark_lda.corpus.text import languages
from spark_lda.corpus.text.tokenizer import Tokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The language of the queries, that of their translations, and the number of topics.
CORPORA = {"office_help": ("en", "de", 100), "kyoto": ("en", "ja", 200)}
SEEDS, UNSEEN, PEER_SWEEPS = 3, 500, 150
SOME = 0.2  # of the links, which are kept in one run


def run(options: Options) -> None:
    for title, rows in (("With a multilingual model", _embedded), ("With links", _linked)):
        found = [{"corpus": name} | row for name in CORPORA for row in rows(options, name)]
        show(f"{title}, over {SEEDS} seeds", found)


def _embedded(options: Options, name: str) -> Iterator[dict[str, Any]]:
    table = pq.read_table(file := embeddings.with_vectors(options, name, MODEL))
    topics, vectors = len(table["label"].unique()), _units(embeddings.vectors_of(table))
    for code in table["language"].unique().to_pylist():
        is_own = table["language"].to_numpy() == code
        vectors[is_own] -= vectors[is_own].mean(axis=0)

    def ours(seed: int, **given: str) -> np.ndarray:
        return embeddings.trained(options, file, topics=topics, seed=seed, **given)[0]

    systems = {
        "words alone": ours,
        "k-means": lambda seed: recipes.k_means(_units(vectors), topics, seed),
        "spark-lda": lambda seed: ours(seed, embedding_column="embedding"),
    }
    for system, fit in systems.items():
        scores = [
            {
                f"NMI with {by}": normalized_mutual_info_score(table[by], found)
                for by in ("language", "label")
            }
            for found in map(fit, range(SEEDS))
        ]
        yield {"system": system} | spread(scores)


def _units(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))


def _linked(options: Options, name: str) -> Iterator[dict[str, Any]]:
    *codes, topics = CORPORA[name]
    frame = pd.read_parquet(options.file(f"{name}.parquet"), columns=["pair", "language", "text"])
    pairs = frame.pivot(index="pair", columns="language", values="text")[codes].dropna()
    detected = languages.detected(pa.array(pairs[codes[1]].tolist()))
    pairs = pairs[[code == codes[1] for code, _ in detected]]  # The others are untranslated.
    scores: dict[str, list[dict[str, float]]] = {}
    for seed in range(SEEDS):
        unseen = pairs.sample(UNSEEN, random_state=seed)
        seen = pairs.drop(unseen.index)
        model, found = _ours(seen, unseen, topics, seed, 1)
        runs = {
            "spark-lda": found,
            f"with {SOME:.0%} of the links": _ours(seen, unseen, topics, seed, SOME)[1],
        }
        if seed == 0:  # It takes minutes.
            runs["topica"] = _topica(model, seen, unseen, topics, seed)
        for system, own in runs.items():
            scores.setdefault(system, []).append(own)
    for system, each in scores.items():
        yield {"system": system} | spread(each)


def _ours(
    seen: pd.DataFrame, unseen: pd.DataFrame, topics: int, seed: int, share: float
) -> tuple[TopicModel, dict[str, float]]:
    links = np.where(np.random.default_rng(seed).random(len(seen)) < share, seen.index, None)
    rows = seen.assign(pair=links).melt("pair", var_name="language", value_name="text")
    began = time.perf_counter()
    model = TopicModel.fit(rows, topics, link_column="pair", seed=seed, engine="process")
    seconds = time.perf_counter() - began
    mixes = [[row["distribution"] for row in model.infer(unseen[code])] for code in unseen]
    return model, {"found": _found(*mixes), "seconds": seconds}


def _topica(
    model: TopicModel, seen: pd.DataFrame, unseen: pd.DataFrame, topics: int, seed: int
) -> dict[str, float]:
    """It has the product's tokens and priors. Its time leaves out the tokenising."""
    import topica

    tokenizer, known = Tokenizer.of_model(model.manifest["model"]), set(model.terms())

    def tokens(texts: pd.Series) -> list[list[str]]:
        words = tokenizer.split(pa.array(texts.tolist()), pa.repeat(texts.name, len(texts)))
        found: list[list[str]] = [[] for _ in texts]
        for row, word in zip(words.texts, words.dictionary.take(words.terms).tolist(), strict=True):
            found[row] += [word] * (word in known)
        return found

    alpha = model.manifest["settings"]["alpha"]
    peer = vars(topica)["PolylingualLDA"](
        topics, alpha=alpha, iters=PEER_SWEEPS, optimize_alpha=False, seed=seed
    )
    data, began = {code: tokens(seen[code]) for code in seen}, time.perf_counter()
    peer.fit(data, progress=False)
    seconds = time.perf_counter() - began
    empty = {code: [list[str]()] * len(unseen) for code in unseen}
    mixes = [peer.transform(empty | {code: tokens(unseen[code])}) for code in unseen]
    return {"found": _found(*mixes), "seconds": seconds}


def _found(queries: Any, translations: Any) -> float:
    """The share of the queries whose own translation is the nearest, by Hellinger's distance."""
    nearest = (np.sqrt(queries) @ np.sqrt(translations).T).argmax(axis=1)
    return float(np.mean(nearest == np.arange(len(nearest))))
