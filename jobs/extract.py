"""spark-submit jobs/extract.py takes the options of ``spark-lda extract``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["extract", *sys.argv[1:]]))
