"""Induced senses against labelled ones, with a language model and without, and beside tomotopy."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import corpora, pseudo_words
from benchmarks.peers import hdp
from benchmarks.reporting import ABSENT, Options, show, spread
from spark_lda import RunError, UsageError
from spark_lda.evaluation.clusters import FOLDS, sense_scores
from spark_lda.pretrained import running
from spark_lda.pretrained.hub import Reference
from spark_lda.settings.senses import InductionSettings, dependent_defaults
from spark_lda.word_senses import language_model, substitutes, word_model
from spark_lda.word_senses.contexts import ContextRule, TokenizedTexts
from spark_lda.word_senses.language_model import CHARACTERS, Passage
from spark_lda.word_senses.word_groups import EncodedUses, by_target, sorted_dictionary
from spark_lda.word_senses.word_model import Contexts, HdpParameters

SEEDS, SWEEPS = 3, 100
MODEL = "distilbert/distilbert-base-uncased"
SENSEVAL_EVERY = 4  # of its uses, one is given to the language model
PAPER = InductionSettings(
    gamma=1, kappa=1, gamma_prior=(1, 0.001), kappa_prior=(0.01, 0.028), epsilon=0.1, max_senses=127
)


class Word(NamedTuple):
    target: str
    contexts: Contexts
    labels: np.ndarray


def run(options: Options) -> None:
    semeval = pq.read_table(options.file("semeval2010.parquet"))
    senseval = pq.read_table(options.file("senseval.parquet"))
    has_model = _time_substitutes(semeval)
    # The other half of SemEval's words served to choose the defaults.
    semeval = semeval.filter(pc.is_in(semeval["target"], semeval["target"].unique().sort()[1::2]))
    sets = {
        "semeval2010": semeval,
        "pseudo-words": pseudo_words.instances(options, "reported"),
        "senseval": senseval.take(np.arange(0, len(senseval), SENSEVAL_EVERY)),
    }
    for name, table in sets.items():
        rows = list(_by_granularity(table, has_model))
        show(f"{name}: the mean of {SEEDS} seeds, and half their range", rows)
    for name, table in (("senseval", senseval), ("semeval2010", semeval)):
        show(f"The sampler alone, on {name}", _beside_tomotopy(table))


def _time_substitutes(table: pa.Table) -> bool:
    """Show the language model's uses a second, and return whether it could be loaded."""
    title = "Uses a second that the language model proposes for, on one core"
    try:
        model = language_model.load(Reference(MODEL))
    except (UsageError, RunError) as error:  # no PyTorch, or no hub
        print(error, file=sys.stderr)
        show(title, [{MODEL: ABSENT}])
        return False
    rows = table.to_pylist()[::10]
    passages = [
        Passage(text[max(0, a - CHARACTERS) : a], text[a:b], text[b : b + CHARACTERS])
        for text, a, b in ((row["text"], row["start"], row["end"]) for row in rows)
    ]
    with running.on_one_core():
        model.substitutes(passages[:32])
        began = time.perf_counter()
        model.substitutes(passages)
    show(title, [{MODEL: len(passages) / (time.perf_counter() - began)}])
    return True


def settled(**stated: Any) -> InductionSettings:
    """As a job would complete them."""
    return InductionSettings(**dependent_defaults(InductionSettings(**stated)) | stated)


def rule_for(settings: InductionSettings) -> ContextRule:
    model = Reference(settings.context_model) if settings.context_model else None
    return replace(ContextRule.of(corpora.default(), settings), context_model=model)


def _by_granularity(table: pa.Table, has_model: bool) -> Iterator[dict[str, Any]]:
    for model in (None, MODEL) if has_model else (None,):
        words: list[Word] = []
        for granularity in ("coarse", "fine"):
            settings = settled(context_model=model, granularity=granularity)
            if not (model and words):  # A language model's contexts are the same for both.
                words = words_of(table, rule_for(settings))
            scores = [
                mean_scores(words, [induced(word, settings, seed)[0] for word in words])
                for seed in range(SEEDS)
            ]
            yield {"system": granularity + (", a model" if model else ""), **spread(scores)}
    if not has_model:
        yield {"system": "with a model", "senses": ABSENT}
    for baseline in ("one_sense", "sense_per_use"):
        scores = [mean_scores(words, [0 * word.labels for word in words], baseline)]
        yield {"system": baseline, **spread(scores), "senses": "", "right number": ""}


def _beside_tomotopy(table: pa.Table) -> list[dict[str, Any]]:
    """Both samplers get the same contexts, and no senses are merged afterwards."""
    words = words_of(table, ContextRule.of(corpora.english(), InductionSettings()))
    induced(words[0], InductionSettings(), 0)  # compiles
    systems: dict[str, Callable[[Word, int], tuple[np.ndarray, float]]] = {
        "spark-lda": lambda word, seed: induced(word, InductionSettings(), seed),
        "tomotopy": lambda word, seed: hdp.induce(word.contexts, seed, SWEEPS),
        "the paper's priors": lambda word, seed: induced(word, PAPER, seed),
    }
    tags: dict[tuple[str, int], list[np.ndarray]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    # The systems take turns word by word, so that each meets the same noise.
    for seed, word, (system, induce) in product(range(SEEDS), words, systems.items()):
        senses, took = induce(word, seed)
        tags[system, seed].append(senses)
        seconds[system] += took
    return [
        {
            "system": system,
            **spread([mean_scores(words, tags[system, seed]) for seed in range(SEEDS)]),
            "rate, against tomotopy's": seconds["tomotopy"] / seconds[system],
        }
        for system in systems
    ]


def words_of(table: pa.Table, rule: ContextRule) -> list[Word]:
    targets, counts = table["target"].value_counts().flatten()
    shares = substitutes.shown_shares(rule, counts.to_numpy())
    table = substitutes.added(table, rule, targets, shares)
    tokenized = TokenizedTexts(table, rule)
    uses = tokenized.uses(targets)
    encoded = EncodedUses.of(tokenized, uses, None, label=table["label"].take(uses.rows))
    found = encoded.recoded(sorted_dictionary([encoded.dictionary])).sort_by("target")
    labels = found["label"].to_numpy()
    return [
        Word(targets[number].as_py(), contexts, np.unique(labels[rows], return_inverse=True)[1])
        for number, rows, contexts in by_target(found)
    ]


def induced(word: Word, settings: InductionSettings, seed: int) -> tuple[np.ndarray, float]:
    """Each use's sense, and the seconds."""
    began = time.perf_counter()
    model = word_model.fit(word.target, word.contexts, HdpParameters.of(settings, seed, SWEEPS))
    return model.tag(word.contexts).senses, time.perf_counter() - began


def mean_scores(
    words: list[Word], tags: list[np.ndarray], system: str = "result"
) -> dict[str, float]:
    """Weighted by the words' uses, but for the number of senses and how often that is right."""
    rows = []
    for word, found in zip(words, tags, strict=True):
        senses = np.unique(found, return_inverse=True)[1]
        folds = np.random.default_rng(0).permutation(len(senses)) % FOLDS
        counts = np.zeros((FOLDS, word.labels.max() + 1, senses.max() + 1), np.int64)
        np.add.at(counts, (folds, word.labels, senses), 1)
        rows.append(sense_scores(counts)[system])
    weights = [len(word.labels) for word in words]
    means = {name: float(np.average([row[name] for row in rows], 0, weights)) for name in rows[0]}
    numbers = np.array([len(set(found)) for found in tags])
    is_right = numbers == [word.labels.max() + 1 for word in words]
    return {"senses": float(numbers.mean()), **means, "right number": float(is_right.mean())}
