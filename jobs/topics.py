"""spark-submit jobs/topics.py takes the options of ``spark-lda topics``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["topics", *sys.argv[1:]]))
