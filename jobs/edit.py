"""spark-submit jobs/edit.py takes the options of ``spark-lda edit``."""

import sys

from spark_lda.cli import run

if __name__ == "__main__":
    run(["edit", *sys.argv[1:]])
