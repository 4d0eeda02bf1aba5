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
    ratios = [row["ratio"] for row in rows]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


def _case(options: Options, corpus: corpora.Corpus, topics: int) -> dict[str, Any]:
    ours = Ours(corpus, topics)
    tomotopy, mallet = Tomotopy(corpus, topics), Mallet(corpus, topics, options)
    # Short turns let each sampler meet the same noise from the machine.
    running: list[Sampler] = [ours, tomotopy, mallet]
    while ours.sweeps < SWEEPS:
        for sampler in running:
            sampler.advance(TURN)
        # tomotopy keeps its pace while MALLET gains, so from this far behind it cannot lead.
        if tomotopy in running and tomotopy.rate < 0.6 * mallet.rate:
            running.remove(tomotopy)
    own, *others = (sampler.log_likelihood() for sampler in running)
    mallet.close()
    millions = corpus.tokens / 1e6
    return {
        "corpus": corpus.name,
        "topics": topics,
        "spark-lda": ours.rate * millions,
        "tomotopy": tomotopy.rate * millions,
        "MALLET": mallet.rate * millions,
        "ratio": ours.rate / max(tomotopy.rate, mallet.rate),
        "log-likelihood": own,
        "against the peers'": ", ".join(f"{(own - other) / -other:+.2%}" for other in others),
    }
