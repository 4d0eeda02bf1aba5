"""Time and memory of reading text files: at a usual size, at ten times it, and as one document."""

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.processes import job
from benchmarks.reporting import Options, show


def run(options: Options) -> None:
    texts = pq.read_table(options.file("newsgroups.parquet"), columns=["text"])
    whole = " ".join(pq.read_table(options.file("wikipedia.parquet"))["text"].to_pylist())
    inputs = {
        "newsgroups": texts,
        "newsgroups ten times": pa.concat_tables([texts] * 10),
        "one document": pa.table({"text": [whole.encode()[: 50 * 10**6].decode(errors="ignore")]}),
    }
    rows = []
    for name, table in inputs.items():
        pyarrow.csv.write_csv(table, source := options.work / "sizes.csv")
        usage = job(
            "topics", options.work / "sizes", input=source, master="local[2]", sweeps=10
        ).usage
        size = source.stat().st_size / 1e6
        rows.append(
            {"one CSV file of": name, "MB": size, "seconds": usage.seconds, "GB": usage.peak()}
        )
    show("Whole process, 10 sweeps", rows)
