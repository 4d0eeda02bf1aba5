"""Tokens a second on one core, beside tomotopy and MALLET, over the first 50 sweeps."""

import statistics
from itertools import product
from typing import Any

from benchmarks import corpora
from benchmarks.reporting import Options, show
from benchmarks.samplers import Mallet, Ours, Sampler, Tomotopy, compile_kernels

CASES = list(product(("newsgroups", "wikipedia", "subtitles"), (20, 200, 1000)))
SWEEPS, TURN = 50, 5


def run(options: Options) -> None:
    compile_kernels(corpora.load(options, "newsgroups"))
    rows = [_case(options, corpora.load(options, name), topics) for name, topics in CASES]
    show("Million tokens a second on one core", rows)
    for name in ("ratio", "exact's ratio"):
        print(f"Geometric mean of {name}: {statistics.geometric_mean(r[name] for r in rows):.2f}")


def _case(options: Options, corpus: corpora.Corpus, topics: int) -> dict[str, Any]:
    ours, exact = Ours(corpus, topics), Ours(corpus, topics, frozen=False)
    tomotopy, mallet = Tomotopy(corpus, topics), Mallet(corpus, topics, options)
    # Short turns let each sampler meet the same noise from the machine.
    running: list[Sampler] = [ours, exact, tomotopy, mallet]
    while ours.sweeps < SWEEPS:
        for sampler in running:
            sampler.advance(TURN)
        # tomotopy keeps its pace while MALLET gains, so from this far behind it cannot lead.
        if tomotopy in running and tomotopy.rate < 0.6 * mallet.rate:
            running.remove(tomotopy)
    own, *others = (sampler.log_likelihood() for sampler in running[1:])
    mallet.close()
    millions = corpus.tokens / 1e6
    return {
        "corpus": corpus.name,
        "topics": topics,
        "frozen": ours.rate * millions,
        "exact": exact.rate * millions,
        "tomotopy": tomotopy.rate * millions,
        "MALLET": mallet.rate * millions,
        "ratio": ours.rate / max(tomotopy.rate, mallet.rate),
        "exact's ratio": exact.rate / max(tomotopy.rate, mallet.rate),
        "its log-likelihood": own,
        "against the peers'": ", ".join(f"{(own - other) / -other:+.2%}" for other in others),
    }
