"""wikipedia from Parquet to Parquet, with tomotopy or MALLET on two threads.

Arguments: the peer, topics, sweeps, and the folders for data, MALLET and work.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import corpora
from benchmarks.reporting import Options
from benchmarks.samplers import Mallet, Tomotopy
from spark_lda.batches import release_memory


def main(name: str, topics: int, sweeps: int, options: Options) -> None:
    corpus = corpora.load(options, "wikipedia")
    peer = (
        Mallet(corpus, topics, options, 2, heap="1g")  # what its own launcher gives it
        if name == "MALLET"
        else Tomotopy(corpus, topics, 2)
    )
    release_memory()
    peer.advance(sweeps)
    assigned = peer.assignments()
    documents = np.repeat(corpus.bags.documents(), corpus.bags.counts)
    for key, values in (("term", corpus.token_terms()), ("id", documents)):
        tokens = pa.table({key: values, "topic": assigned})
        counts = tokens.group_by([key, "topic"]).aggregate([([], "count_all")])
        pq.write_table(counts, options.work / f"{name}-{key}.parquet")
    print(peer.log_likelihood())
    peer.close()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Options(*map(Path, sys.argv[4:])))
