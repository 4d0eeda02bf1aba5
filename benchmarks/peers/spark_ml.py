"""Spark's own LDA. Arguments: Parquet of (id, tokens), a folder to write, settings as JSON."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizer
from pyspark.ml.functions import vector_to_array
from pyspark.sql import SparkSession
from pyspark.sql.functions import col


def main(source: str, output: Path, settings: str) -> None:
    builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "8g")
    spark = builder.config("spark.ui.enabled", False).getOrCreate()
    spark.sparkContext.setCheckpointDir(str(output / "checkpoints"))
    documents = spark.read.parquet(source).repartition(spark.sparkContext.defaultParallelism)
    counter = CountVectorizer(inputCol="tokens", outputCol="features").fit(documents)
    vectors = counter.transform(documents).drop("tokens").cache()
    model = LDA(seed=0, **json.loads(settings)).fit(vectors)
    mixes = vector_to_array(col("topicDistribution")).alias("distribution")
    model.transform(vectors).select("id", mixes).write.parquet(str(output / "document_topics"))
    weights = list(model.topicsMatrix().toArray())
    pq.write_table(pa.table({"term": counter.vocabulary, "weights": weights}), output / "terms")
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
