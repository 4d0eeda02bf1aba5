"""spark-submit jobs/infer.py takes the options of ``spark-lda infer``."""

import sys

from spark_lda.cli import main

if __name__ == "__main__":
    sys.exit(main(["infer", *sys.argv[1:]]))
