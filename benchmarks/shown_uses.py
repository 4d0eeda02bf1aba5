"""A language model that sees a sample of each word's uses, against one that sees them all."""

import re
import sys
import time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.optimize import linear_sum_assignment

from benchmarks import senses
from benchmarks.reporting import ABSENT, Options, show, spread
from spark_lda import RunError, UsageError
from spark_lda.pretrained import running
from spark_lda.pretrained.hub import Reference
from spark_lda.settings.senses import InductionSettings
from spark_lda.word_senses import language_model

WORDS = ("party", "power", "force")  # with about 5,000 uses each in wikipedia
AROUND = 200  # characters on each side
SHOWN = InductionSettings().context_model_uses
SEEDS = 3


def run(options: Options) -> None:
    title = f"A model that sees {SHOWN} uses of each word, against all: {SEEDS} seeds"
    try:
        language_model.load(Reference(senses.MODEL))
    except (UsageError, RunError) as error:  # no PyTorch, or no hub
        print(error, file=sys.stderr)
        show(title, [{senses.MODEL: ABSENT}])
        return
    sets = {
        "wikipedia": _instances(pq.read_table(options.file("wikipedia.parquet"))),
        "senseval": pq.read_table(options.file("senseval.parquet")),
    }
    with running.on_one_core():
        show(title, [{"set": n} | row for n, table in sets.items() for row in _compared(table)])


def _instances(articles: pa.Table) -> pa.Table:
    """Every use of WORDS, with no real labels."""
    pattern, rows = re.compile(rf"(?i)\b(?:{'|'.join(WORDS)})\b"), list[dict[str, Any]]()
    for text in articles["text"].to_pylist():
        for use in pattern.finditer(text):
            first = max(0, use.start() - AROUND)
            span = {"start": use.start() - first, "end": use.end() - first}
            passage = text[first : use.end() + AROUND]
            rows.append({"target": use[0].lower(), "text": passage, **span, "label": ""})
    return pa.Table.from_pylist(rows)


def _compared(table: pa.Table) -> list[dict[str, Any]]:
    """The time is processor time, for the substitutes, the contexts, fitting and tagging."""
    words, seconds, rows = {}, {}, []
    for shown in (0, SHOWN):
        settings = senses.settled(context_model=senses.MODEL, context_model_uses=shown)
        began = time.process_time()
        words[shown] = senses.words_of(table, senses.rule_for(settings))
        seconds[shown] = time.process_time() - began
    for granularity in ("coarse", "fine"):
        settings = senses.settled(context_model=senses.MODEL, granularity=granularity)
        senses.induced(words[SHOWN][0], settings, 0)  # compiles
        runs, took = {}, {}
        for shown, own in words.items():
            began = time.process_time()
            runs[shown] = [[senses.induced(w, settings, s)[0] for w in own] for s in range(SEEDS)]
            took[shown] = seconds[shown] + (time.process_time() - began) / SEEDS
        scores = []
        for seed in range(SEEDS):
            every, some, again = runs[0][seed], runs[SHOWN][seed], runs[0][seed - 1]
            row = {"time": took[SHOWN] / took[0], "agreement": _agreement(every, some)}
            row["that of two seeds that see all"] = _agreement(every, again)
            if len(table["label"].unique()) > 1:
                for name, tags in (("adjusted Rand", some), ("seeing all", every)):
                    row[name] = senses.mean_scores(words[0], tags)["adjusted_rand"]
            scores.append(row)
        uses = len(table) // len(words[0])
        rows.append({"uses a word": uses, "granularity": granularity, **spread(scores)})
    return rows


def _agreement(first: list[np.ndarray], second: list[np.ndarray]) -> float:
    """The share of uses with the same sense, where each word's senses are matched one to one."""
    same = 0
    for one, other in zip(first, second, strict=True):
        counts = np.zeros((one.max() + 1, other.max() + 1), int)
        np.add.at(counts, (one, other), 1)
        same += counts[linear_sum_assignment(-counts)].sum()
    return same / sum(map(len, first))
