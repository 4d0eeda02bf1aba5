"""Save what a release must keep to: ``python -m tests.save_fixtures PART``, once for each part.

``models`` and ``runs`` are saved once for each format version, and never written again.
"""

import argparse
import contextlib
import shutil
from pathlib import Path

import spark_lda
from spark_lda.engines.spark.session import session
from spark_lda.ml import LDA
from spark_lda.storage.manifest import FORMAT_VERSION
from tests import jobs, stored_runs

FIXTURES = jobs.ROOT / "tests/fixtures"
DOCUMENTS = "documents.jsonl"


def save_models(spark):
    shutil.copy(jobs.ROOT / "examples/pairs.tsv", ".")
    shutil.copy(FIXTURES / DOCUMENTS, ".")
    pairs = {"input": "pairs.tsv", "output": "knowledge", "topics": 8, "sweeps": 60}
    spark_lda.generalize(spark_lda.GeneralizeSettings(**pairs))
    triples = [("goat", "eat", "hay", 40), ("cat", "eat", "fish", 40), ("cat", "eat", "meat", 20)]
    spark_lda.KnowledgeModel.fit(triples, 4, joint=True, sweeps=40, chains=2).save("joint")
    jobs.topics(DOCUMENTS, "topics", sweeps=40, snapshots=1)
    edits = {"merge": [(1, 2)], "drop": [3], "rename": {0: "First"}}
    spark_lda.TopicModel.fit(list(stored_runs.texts(90, seed=0)), topics=6).edit(**edits).save(
        "edited"
    )
    turns = {"senses": "collaborative", "alternations": 1, "alternate_every": 20}
    turns |= {"min_target_count": 85, "snapshots": 1, "alpha": 0.5}
    jobs.topics(DOCUMENTS, "sense-topics", sweeps=40, **turns)
    words = {"targets": "bank,pool,unicorn", "neighbours": 1, "max_contexts": 60}
    spark_lda.senses(spark_lda.SensesSettings(input=DOCUMENTS, output="senses", **words))
    tokens = [[["mud", "fish"] * 5], [["cash", "loan"] * 5]] * 5
    frame = spark.createDataFrame(tokens, "features array<string>")
    LDA(k=2, maxIter=40, docConcentration=0.1).fit(frame).save("ml")
    for name in ("pairs.tsv", DOCUMENTS):
        Path(name).unlink()


def main():
    version = FIXTURES / f"format-{FORMAT_VERSION}"
    parts = {
        "models": (version, save_models),
        "runs": (version / "runs", lambda spark: stored_runs.make()),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    folder, save = parts[parser.parse_args().part]
    folder.mkdir()
    # Spark starts in the folder, so that the outputs name no path but relative ones.
    with contextlib.chdir(folder), session("tests", "local[2]", {}) as spark:
        save(spark)
    for checksum in list(folder.rglob("*.crc")):
        checksum.unlink()


if __name__ == "__main__":
    main()
