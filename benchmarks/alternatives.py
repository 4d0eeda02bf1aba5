"""Other readings of CO-SLDA, on reuters20 alone: the corpus on which its settings are chosen."""

from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import snowballstemmer

from benchmarks.clustering import CORPORA, load, scores, study
from benchmarks.corpora import english
from benchmarks.reporting import Options, show

PAPER = {"gamma_prior": (8, 0.1), "rho_prior": (5, 1), "kappa_prior": (0.1, 0.028), "epsilon": 0.1}
VARIANTS: dict[str, dict[str, Any]] = {
    "the paper's priors, 20 alternations over the burn-in": PAPER
    | {
        "alternations": 20,
        "alternation_sweeps": 5,
        "sense_sweeps": 40,
        "neighbours": 0,
        "context": "sentence",
    },
    "20 alternations over the burn-in": {"alternations": 20, "alternation_sweeps": 5},
    "defaults": {},
    "stems": {},
    "sentences, no neighbours": {"context": "sentence", "neighbours": 0},
    "a window of 3": {"window": 3},
    "at most 3 senses": {"max_senses": 3},
    "rho 0.1": {"rho": 0.1},
}


def _stemmed(table: pa.Table) -> pa.Table:
    """Texts with each content word as its Snowball stem."""
    tokenizer = english()
    words = tokenizer.locate(table)
    stems = snowballstemmer.stemmer("english").stemWords(words.dictionary.to_pylist())
    spelt = pc.if_else(words.is_content, stems, words.dictionary).take(words.terms)
    offsets = words.texts.searchsorted(range(len(table) + 1))
    texts = pc.binary_join(pa.ListArray.from_arrays(offsets, spelt), " ")
    return pa.table({"text": texts, "label": table["label"]})


def _variant(options: Options, name: str) -> dict[str, Any]:
    table = load(options, "reuters20")
    own = study(
        _stemmed(table) if name == "stems" else table, **CORPORA["reuters20"] | VARIANTS[name]
    )
    fit, senses = own.collaborative()
    plain = scores(table, own.topics())["nmi"] if name in ("defaults", "stems") else ""
    return {
        "CO-SLDA with": name,
        "senses": own.senses_per_word(senses),
        **scores(table, fit),
        "LDA's nmi": plain,
    }


def run(options: Options) -> None:
    with ProcessPoolExecutor() as pool:
        show("One seed", list(pool.map(_variant, [options] * len(VARIANTS), VARIANTS)))
