"""Find an input's files and their format."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from pyspark.errors import PySparkException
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
    "txt": "txt",
    "text": "txt",
}
_SPREADSHEETS = ("xls", "xlsx", "xlsm", "xlsb", "ods", "numbers")


class Files(NamedTuple):
    roots: list[Location]
    format: str
    paths: list[Location]
    size: int
    empty: Sequence[Location] = ()

    @property
    def base(self) -> str:
        """What to take from the front of a file's path, to name it in an id."""
        if len(self.paths) == 1 and self.format != "files":
            return str(self.paths[0])
        names = list(map(str, self.paths)) or [""]
        first, last = min(names).split("/")[:-1], max(names).split("/")[:-1]
        shared = takewhile(lambda parts: parts[0] == parts[1], zip(first, last, strict=False))
        return "".join(part + "/" for part, _ in shared)


def find(spark: SparkSession, path: str, stated_format: str | None) -> Files:
    """A catalog table has the format "table", and no files."""
    matches = [] if stated_format == "table" else Location.of(spark, path).matches()
    if not matches and stated_format in (None, "table") and _is_table(spark, path):
        return Files([], "table", [], 0)
    if stated_format == "table":
        raise UsageError(f"Spark's catalog has no table {path}. Check its name, and the metastore.")
    if not (roots := [_table_of(spark, root) for root in matches]):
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
    empty = [entry.location for entry in entries if not entry.size]
    paths = [entry.location for entry in entries]
    return Files(roots, file_format, paths, sum(entry.size for entry in entries), empty)


def _is_table(spark: SparkSession, name: str) -> bool:
    try:
        return "/" not in name and spark.catalog.tableExists(name)
    except PySparkException:  # It is not even a name.
        return False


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
    if extension in _SPREADSHEETS:
        raise UsageError(f"{file} is a spreadsheet, which is not read. Save it as CSV in UTF-8.")
    if extension not in _FORMATS:
        raise UsageError(
            f"{file} is not named as Parquet, CSV, TSV, JSON, CoNLL-U or plain text, gzipped or "
            "not. Save it as one of those, or say which it is with --format."
        )
    return _FORMATS[extension]
