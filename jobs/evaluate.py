"""spark-submit jobs/evaluate.py takes the options of ``spark-lda evaluate``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
