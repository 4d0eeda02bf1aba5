"""Lists of words that the user names: a file of them, or one of Spark's stop lists."""

from pyspark.sql import SparkSession

from spark_lda.cluster import jvm
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.reading.text_files import decode

LANGUAGES = (
    *("danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian"),
    *("norwegian", "portuguese", "russian", "spanish", "swedish", "turkish"),
)


def stop_words(spark: SparkSession, choice: str, encoding: str) -> list[str]:
    if choice.lower() == "none":
        return []
    if choice.lower() in LANGUAGES:
        java = jvm.java(spark)
        words = java.org.apache.spark.ml.feature.StopWordsRemover.loadDefaultStopWords(
            choice.lower()
        )
        return list(words)
    file = Location.of(spark, choice)
    if not file.exists() or file.is_folder():
        raise UsageError(
            f"--stop-words cannot be {choice!r}: there is no such file. Give a file of words, "
            f"none, or one of {', '.join(LANGUAGES)}."
        )
    lines = decode(str(file), file.read(), encoding).splitlines()
    return [line for line in lines if not line.lstrip().startswith("#")]
