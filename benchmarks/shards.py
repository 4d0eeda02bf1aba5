"""What stale counts cost: the fit by the number of shards and by sweeps between syncs."""

from collections.abc import Sequence

from benchmarks import corpora
from benchmarks.reporting import Options, show
from benchmarks.samplers import Ours

CASES = [(2**power, 1) for power in range(7)] + [(8, every) for every in (2, 5, 10, 25)]


def run(options: Options) -> None:
    corpus = corpora.load(options, "newsgroups")
    rows = [
        {"shards": shards, "sync every": every}
        | _fit(Ours(corpus, 48, shards, threads=2, sync_every=every, alpha=0.1), (50, 200))
        for shards, every in CASES
    ]
    show("Log-likelihood per token: newsgroups, 48 topics, alpha 0.1", rows)
    corpus = corpora.load(options, "wikipedia")
    rows = [
        {"shards": shards} | _fit(Ours(corpus, 200, shards, threads=2), (200, 1000))
        for shards in (1, 2, 4)
    ]
    show("Log-likelihood per token: wikipedia, 200 topics", rows)


def _fit(chain: Ours, stops: Sequence[int]) -> dict[str, float]:
    fit = {}
    for sweeps in stops:
        chain.advance(sweeps - chain.sweeps)
        fit[f"after {sweeps} sweeps"] = chain.log_likelihood()
    chain.close()
    return fit
