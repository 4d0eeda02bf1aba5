"""Run benchmarks by name; each prints Markdown. Run nothing else on the machine meanwhile."""

import argparse
import importlib
import os
from collections.abc import Sequence
from pathlib import Path

from benchmarks.reporting import Options, machine

NAMES = (
    *("race", "kernel", "spark_ml", "startup", "tokenizing"),  # speed
    *("default_job", "first_answer", "choosing", "steering", "batches", "shards"),  # quality
    *("embeddings", "languages", "themes", "novelty", "differences"),
    *("cores", "executors", "exchange", "large_inputs", "split_model"),  # scaling
    *("knowledge", "statements"),
    *("senses", "real_words", "shown_uses", "clustering", "sense_retrieval"),
)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", choices=NAMES)
    parser.add_argument("--data", type=Path, help="The corpora; see docs/benchmarks.md.")
    parser.add_argument("--mallet", type=Path, help="A folder with the jars of MALLET and Trove.")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="For outputs.")
    given = parser.parse_args(arguments)
    if given.mallet and not any(given.mallet.rglob("mallet*.jar")):
        parser.error(f"{given.mallet} has no mallet*.jar. docs/benchmarks.md says how to fetch it.")
    given.work.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    print(machine())
    for name in given.names:
        options = Options(given.data, given.mallet, given.work.resolve())
        importlib.import_module(f"benchmarks.{name}").run(options)


if __name__ == "__main__":
    main()
