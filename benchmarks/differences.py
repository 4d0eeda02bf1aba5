"""How often the interval of ``query --between`` covers a planted difference."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.optimize import linear_sum_assignment

from benchmarks.reporting import Options, show
from spark_lda import TopicModel

TOPICS, TERMS, CORPORA, SEEDS = 5, 500, 30, 5
# Documents, their tokens, and the Dirichlet parameter of the topics. A larger one blurs them.
CASES = ((400, 60, 0.05), (400, 12, 0.05), (400, 30, 0.5), (3000, 20, 0.2))
PRIOR, EFFECT = 0.3, 0.12  # The second group has so much more of topic 0, and less of topic 1.
RESAMPLES = 1000


def _trial(documents: int, length: int, blur: float, seed: int) -> dict[str, np.ndarray]:
    """Each method's bounds less the true differences, as (2, topics)."""
    random = np.random.default_rng(seed)
    topics, groups = random.dirichlet(np.full(TERMS, blur), TOPICS), np.arange(documents) % 2
    true = np.pad([EFFECT, -EFFECT], (0, TOPICS - 2))
    priors = PRIOR * (1 + TOPICS * np.outer([-0.5, 0.5], true))
    mixes = np.array([random.dirichlet(priors[group]) for group in groups])
    tokens = [[f"w{w}" for w in random.choice(TERMS, length, p=mix @ topics)] for mix in mixes]
    frame = pa.table({"tokens": tokens, "group": groups})
    model = TopicModel.fit(frame, TOPICS, keep_columns=["group"], seed=seed, snippets=False)
    planted = topics[:, [int(term[1:]) for term in model.terms()]]
    order = linear_sum_assignment(np.sqrt(planted) @ np.sqrt(model.topic_term_matrix().T), True)[1]
    rows, found = model.differences("group", [0, 1]), model.document_topic_matrix()
    first, second = (
        random.dirichlet(np.ones(documents // 2), RESAMPLES) @ found[groups == own]
        for own in (0, 1)
    )
    bounds = {
        "bootstrap": np.percentile(second - first, [2.5, 97.5], axis=0),
        "spark-lda": np.array([[row[side] for row in rows] for side in ("low", "high")]),
    }
    return {name: own[:, order] - true for name, own in bounds.items()}


def _coverage(case: tuple[int, int, float]) -> list[dict[str, Any]]:
    trials, rows = [_trial(*case, seed) for seed in range(CORPORA)], []
    for name in trials[0]:
        lows, highs = np.stack([trial[name] for trial in trials], axis=1)
        covers = (lows <= 0) & (highs >= 0)
        rows.append(
            dict(zip(("documents", "tokens", "blur"), case, strict=True))
            | {"interval": name, "covers an effect": covers[:, :2].mean()}
            | {"covers none": covers[:, 2:].mean(), "width": (highs - lows).mean()}
            | {"finds the effect": np.mean([lows[:, 0] > -EFFECT, highs[:, 1] < EFFECT])}
        )
    return rows


def run(options: Options) -> None:
    show(f"{CORPORA} planted corpora to a case", [row for case in CASES for row in _coverage(case)])
    answers, rows = pq.read_table(options.file("gadarian.parquet")), []
    for seed in range(SEEDS):
        model = TopicModel.fit(answers, 3, keep_columns=["treatment"], seed=seed)
        best = max(model.differences("treatment", [0, 1]), key=lambda row: row["difference"])
        rows.append({"seed": seed} | {n: best[n] for n in ("name", "difference", "low", "high")})
    show("gadarian: the topic that the treatment raises most", rows)
