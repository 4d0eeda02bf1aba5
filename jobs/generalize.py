"""spark-submit jobs/generalize.py takes the options of ``spark-lda generalize``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["generalize", *sys.argv[1:]]))
