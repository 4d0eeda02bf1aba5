"""spark-submit jobs/score.py takes the options of ``spark-lda score``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["score", *sys.argv[1:]]))
