import sys

from spark_lda.cli import main

sys.exit(main())
