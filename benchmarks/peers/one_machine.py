"""wikipedia from Parquet to Parquet, with tomotopy on two threads.

Arguments: topics, sweeps, and the folders for data and work.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import corpora
from benchmarks.reporting import Options
from benchmarks.samplers import Tomotopy
from spark_lda.batches import release_memory


def main(topics: int, sweeps: int, options: Options) -> None:
    corpus = corpora.load(options, "wikipedia")
    peer = Tomotopy(corpus, topics, 2)
    release_memory()
    peer.advance(sweeps)
    assigned = peer.assignments()
    documents = np.repeat(corpus.bags.documents(), corpus.bags.counts)
    for key, values in (("term", corpus.token_terms()), ("id", documents)):
        tokens = pa.table({key: values, "topic": assigned})
        counts = tokens.group_by([key, "topic"]).aggregate([([], "count_all")])
        pq.write_table(counts, options.work / f"tomotopy-{key}.parquet")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Options(Path(sys.argv[3]), None, Path(sys.argv[4])))
