"""The least that a PySpark job can do. Arguments: a Parquet file, and where to copy it."""

import sys

from pyspark.sql import SparkSession

if __name__ == "__main__":
    spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", False).getOrCreate()
    spark.read.parquet(sys.argv[1]).write.mode("overwrite").parquet(sys.argv[2])
    spark.stop()
