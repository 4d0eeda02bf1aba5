"""Find an input's files and their format."""

from typing import NamedTuple

from pyspark.sql import SparkSession

from spark_lda import limits
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.output.manifest import MANIFEST, WORK
from spark_lda.output.stored import Stored

_FORMATS = {
    "parquet": "parquet",
    "pq": "parquet",
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "conllu": "conllu",
}


class Files(NamedTuple):
    roots: list[Location]
    format: str
    count: int  # type: ignore[assignment]
    size: int


def find(spark: SparkSession, path: str, stated_format: str | None) -> Files:
    roots = [_table_of(spark, root) for root in Location.of(spark, path).matches()]
    if not roots:
        raise UsageError(f"The input {path} does not exist. Check its path.")
    entries = [entry for root in roots for entry in root.files()]
    if not entries:
        raise UsageError(
            f"The input {path} has no files to read. Spark skips names that start with _ or a dot."
        )
    examples = {stated_format or _format_of(entry.location): entry.location for entry in entries}
    if len(examples) > 1:
        raise UsageError(
            f"The input mixes formats: {' and '.join(map(str, examples.values()))}. "
            "Choose one kind with a glob, such as 'folder/*.csv'."
        )
    [file_format] = examples
    largest = max(entries, key=lambda entry: entry.size)
    if file_format != "parquet" and largest.size > limits.FILE_BYTES:
        raise too_large(str(largest.location))
    return Files(roots, file_format, len(entries), sum(entry.size for entry in entries))


def _table_of(spark: SparkSession, root: Location) -> Location:
    """The output of extract stands for its pairs."""
    if not root.is_folder() or not ((root / MANIFEST).exists() or (root / WORK).exists()):
        return root
    return root / Stored(spark, root.uri, ["extract"]).folder("pairs")


def too_large(name: str) -> UsageError:
    return UsageError(
        f"{name} is past the limit of {limits.FILE_BYTES >> 30} GiB for a text file, which one "
        "task reads whole. Split it into several files, or convert it to Parquet."
    )


def _format_of(file: Location) -> str:
    extension = file.name.lower().removesuffix(".gz").rpartition(".")[2]
    if extension not in _FORMATS:
        raise UsageError(
            f"{file} is not named as Parquet, CSV, TSV, JSON Lines or CoNLL-U. Save it as one of "
            "those, or say which it is with --format."
        )
    return _FORMATS[extension]
