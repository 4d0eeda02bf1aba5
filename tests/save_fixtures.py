"""Save the fixtures of a new format version: ``python -m tests.save_fixtures``."""

import contextlib
import shutil
from pathlib import Path

import spark_lda
from spark_lda.cluster.session import session
from spark_lda.ml import LDA
from spark_lda.output.manifest import FORMAT_VERSION
from spark_lda.settings import ReadingSettings
from tests import jobs

FIXTURES = jobs.ROOT / "tests/fixtures"
DOCUMENTS = "documents.jsonl"


def save(spark):
    shutil.copy(jobs.ROOT / "examples/pairs.tsv", ".")
    shutil.copy(FIXTURES / DOCUMENTS, ".")
    pairs = {"input": "pairs.tsv", "output": "knowledge", "topics": 8, "sweeps": 60}
    spark_lda.generalize(spark_lda.GeneralizeSettings(**pairs))
    jobs.topics(DOCUMENTS, "topics", sweeps=40, snapshots=1)
    turns = {"senses": "collaborative", "alternations": 1, "alternate_every": 20}
    turns |= {"min_target_count": 85, "snapshots": 1, "alpha": 0.5}
    jobs.topics(DOCUMENTS, "sense-topics", sweeps=40, **turns)
    words = {"targets": "bank,pool,unicorn", "neighbours": 1, "max_contexts": 60}
    spark_lda.senses(spark_lda.SensesSettings(input=DOCUMENTS, output="senses", **words))
    tokens = [[["mud", "fish"] * 5], [["cash", "loan"] * 5]] * 5
    frame = spark.createDataFrame(tokens, "features array<string>")
    LDA(k=2, maxIter=40, docConcentration=0.1).fit(frame).save("ml")
    for name in ("pairs.tsv", DOCUMENTS, *Path().rglob("*.crc")):
        Path(name).unlink()


if __name__ == "__main__":
    folder = FIXTURES / f"format-{FORMAT_VERSION}"
    folder.mkdir()  # A saved version is never written again.
    with contextlib.chdir(folder), session("tests", ReadingSettings(master="local[2]")) as spark:
        save(spark)
