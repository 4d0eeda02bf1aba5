"""Real words of one sense and real homonyms, model-labelled before any run.

A homonym here has two unrelated meanings that an encyclopedia should both use often. A name counts
as a meaning.
"""

import shutil
import time
from collections import Counter
from typing import Any
from unittest import mock

import pyarrow.parquet as pq

import spark_lda
from benchmarks.reporting import Options, show, spread
from spark_lda import SensesSettings
from spark_lda.word_senses.induction import slot_counts

SEEDS = 3
CORPUS, PART = "wikipedia.parquet", "reported"
WORDS = {
    "tuning": {
        "one sense": """
            oxygen guitar airport poem bacteria rainfall treaty telescope wheat novelist museum
            algorithm wife railway enzyme election album alphabet hospital software tax theorem
            painter missile journalist planet university aircraft dialect prison electron wine
            festival equation daughter island philosopher fuel newspaper tournament molecule actor
            forest tourism century temperature husband education
        """,
        "homonyms": """
            bank apple mercury bass java cell plant spring bar rock mass court ring pitch crane
            jaguar lead minister operation organ party scale stock tank turkey wave solution power
            record volume bill capital character chip club compound current degree drive film
        """,
    },
    "reported": {
        "one sense": """
            highway poet inflation lake piano protein invasion beer helicopter village hydrogen
            baseball compiler parliament earthquake song weapon verb hotel uranium priest database
            income integer sculpture physicist student infection murder river
        """,
        "homonyms": """
            bat bow mouse mole seal palm pole port march china python amazon jordan georgia saturn
            key match mine note net plane race root spirit staff strike suit temple interest matter
        """,
    },
}


def run(options: Options) -> None:
    rows = []
    # A job that finds its corpus too small merges senses by their contexts alone.
    for system, least in (("substitutes", slot_counts.LEAST_TOKENS), ("contexts", 2**62)):
        with mock.patch.object(slot_counts, "LEAST_TOKENS", least):
            rows.append({"merged by": system, **spread([_job(options, s) for s in range(SEEDS)])})
    show(f"Real words: the mean of {SEEDS} seeds, and half their range", rows)


def _job(options: Options, seed: int) -> dict[str, Any]:
    plain, homonyms = (WORDS[PART][kind].split() for kind in ("one sense", "homonyms"))
    output, began = options.work / "real_words", time.perf_counter()
    shutil.rmtree(output, ignore_errors=True)  # A job would not repeat a finished run.
    settings = SensesSettings(
        input=str(options.file(CORPUS)),
        output=str(output),
        targets=(*plain, *homonyms),
        seed=seed,
        engine="process",
    )
    spark_lda.senses(settings)
    senses = Counter(pq.read_table(output / "senses")["target"].to_pylist())
    return {
        "words of one sense that get one": sum(senses[w] == 1 for w in plain) / len(plain),
        "homonyms that get several": sum(senses[w] > 1 for w in homonyms) / len(homonyms),
        "senses": senses.total() / len(senses),
        "seconds": time.perf_counter() - began,
    }
