"""The Spark engine. Only this package and ``spark_lda.ml`` import PySpark."""
