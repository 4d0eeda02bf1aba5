"""Do many topics, reduced to a few, match broad labels as well as a model of that few does?"""

import time
from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks import embeddings
from benchmarks.reporting import Options, show, spread
from spark_lda import TopicModel

CORPUS, NARROW, BROAD = "clinc", "label", "domain"
SEEDS = 3


def run(options: Options) -> None:
    frame = pd.read_parquet(embeddings.with_vectors(options, CORPUS, embeddings.MODEL))
    sources = {"words": {}, "words and embeddings": {"embedding_column": "embedding"}}
    rows = [{"from": name} | row for name, own in sources.items() for row in _rows(frame, own)]
    show(f"Themes of {CORPUS}, over {SEEDS} seeds", rows)


def _rows(frame: pd.DataFrame, given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    many, few = (frame[name].nunique() for name in (NARROW, BROAD))

    def score(model: TopicModel) -> dict[str, float]:
        topics = model._documents(["id", "topic"])["topic"].fill_null(-1)
        return {"NMI": normalized_mutual_info_score(frame[BROAD], topics)}

    flat, reduced = [], []
    for seed in range(SEEDS):
        flat.append(score(TopicModel.fit(frame, few, seed=seed, **given)))
        model = TopicModel.fit(frame, many, seed=seed, **given)
        began = time.perf_counter()
        edited = model.edit(reduce=few)
        reduced.append({"seconds to edit": time.perf_counter() - began} | score(edited))
    yield {"model": f"{few} topics"} | spread(flat)
    yield {"model": f"{many}, reduced to {few}"} | spread(reduced)
