"""What stale counts cost: the fit by the number of shards and by sweeps between syncs."""

from benchmarks import corpora
from benchmarks.reporting import Options, show
from benchmarks.samplers import Ours

CASES = [(2**power, 1) for power in range(7)] + [(8, every) for every in (2, 5, 10, 25)]


def run(options: Options) -> None:
    corpus, rows = corpora.load(options, "newsgroups"), []
    for shards, sync_every in CASES:
        chain = Ours(corpus, 48, shards, threads=2, sync_every=sync_every, alpha=0.1)
        row: dict[str, float] = {"shards": shards, "sync every": sync_every}
        for sweeps in (50, 200):
            chain.advance(sweeps - chain.sweeps)
            row[f"after {sweeps} sweeps"] = chain.log_likelihood()
        rows.append(row)
        chain.close()
    show("Log-likelihood per token: newsgroups, 48 topics, alpha 0.1", rows)
