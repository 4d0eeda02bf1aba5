"""spark-submit jobs/senses.py takes the options of ``spark-lda senses``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["senses", *sys.argv[1:]]))
