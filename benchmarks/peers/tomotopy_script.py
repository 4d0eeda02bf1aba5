"""A short script that does a job's work with tomotopy, as its user would write it.

Arguments: "pairs" or "texts", the input, the file to write, topics, sweeps, and a stop list. The
last line printed is the seconds spent sampling.
"""

import csv
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import tomotopy


def _relations(path: str) -> Iterable[list[str]]:
    arguments: dict[str, list[str]] = defaultdict(list)
    with open(path, newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            arguments[row["relation"]] += [row["argument"]] * int(row["count"])
    return arguments.values()


def _texts(path: str, stop_list: str) -> Iterable[list[str]]:
    import pyarrow.parquet as pq

    stop_words, word = set(Path(stop_list).read_text().split()), re.compile(r"[^\W_]{2,}")
    for text in pq.ParquetFile(path).read(["text"])[0].to_pylist():
        yield [w for w in word.findall(text.lower()) if w not in stop_words and not w.isdigit()]


def main(kind: str, source: str, output: str, topics: str, sweeps: str, stop_list: str) -> None:
    is_pairs = kind == "pairs"
    alpha = (50 if is_pairs else 5) / int(topics)
    model = tomotopy.LDAModel(k=int(topics), alpha=alpha, min_cf=0 if is_pairs else 5, seed=0)
    if is_pairs:
        model.optim_interval = 0
    for tokens in _relations(source) if is_pairs else _texts(source, stop_list):
        model.add_doc(tokens)
    model.train(0, workers=1)
    began = time.perf_counter()
    model.train(int(sweeps), workers=1)
    seconds = time.perf_counter() - began
    with open(output, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerows(model.get_topic_words(topic) for topic in range(model.k))
        writer.writerows(document.get_topic_dist().tolist() for document in model.docs)
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
