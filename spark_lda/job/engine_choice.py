"""Which engine carries a job, and why. Nothing here loads PySpark unless the caller already has."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from spark_lda.corpus.reading.files import decoded_size
from spark_lda.corpus.reading.frames import is_from
from spark_lda.corpus.reading.listing import Listing, matches
from spark_lda.engines.machine import machine_memory
from spark_lda.engines.spark.java import java_problem
from spark_lda.errors import UsageError
from spark_lda.option_names import flag
from spark_lda.settings import EditSettings, ReadingSettings, SensesSettings
from spark_lda.storage.location import Location, scheme_of
from spark_lda.storage.manifest import MANIFEST, json_object

_PATHS = ("input", "labels", "output", "model", "result", "init_model", "sense_model")
_LOCAL_BY_DEFAULT = ("stop_words", "targets", "status_file")
_ARROW_SCHEMES = ("file", "s3", "gs")
_TABLE_NAME = r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`)){0,2}"
_FILE_NAME = r"(?i).*\.(parquet|pq|csv|tsv|txt|jsonl?|ndjson|conllu|gz|xls[xm]?|docx?|pdf|eml)"
# Bytes of memory at a job's peak for each byte of text, about as measured on newsgroups.
_MEMORY_FOR_WORDS, _MEMORY_FOR_SENSES = 10, 30
_MEMORY_FOR_TRANSLATIONS = 200  # of senses, as measured on kyoto: they count pairs of words
_MEMORY_FOR_A_ROW = 500  # besides its text: its id, its hash and its place in each table
_MEMORY_FOR_AN_EMBEDDING = 3000  # that the job makes. One in the input counts by its size there.


def choose(settings: ReadingSettings, spark: Any, data: Any) -> tuple[str, str]:
    """("spark" or "process", the reason), for a job that was given this session and this data."""
    is_spark_frame = is_from(data, "pyspark", "DataFrame")
    if settings.engine == "process" and is_spark_frame:
        raise UsageError(
            "A Spark frame needs the engine spark. Drop engine, or give frame.toPandas()."
        )
    if settings.engine != "auto":
        return settings.engine, "as asked"
    if settings.remote:
        return "spark", "--remote is given"
    if is_spark_frame:
        return "spark", "the data is a Spark frame"
    if reason := _spark_is_at_hand(settings, spark) or _only_spark_reads(settings):
        return "spark", reason
    if data is None and (trained := _input_to_split(settings)):
        return choose(settings.model_copy(update={"input": trained}), spark, data)
    needed, memory = _memory_needed(settings), machine_memory()
    if needed > memory // 2:
        reason = f"the input would take about {needed / 2**30:,.1f} GiB of memory"
        if not (problem := java_problem()):
            return "spark", reason
        if needed > memory:
            raise UsageError(
                f"In one process {reason}, and this machine allows {memory / 2**30:,.1f} GiB. "
                "Give the job more, or pass --engine process to try anyway. Spark needs less, but "
                f"Java does not start, which a low ulimit -v can cause: {problem}"
            )
    return "process", "nothing asks for Spark, and the input fits in memory"


def _spark_is_at_hand(settings: ReadingSettings, spark: Any) -> str | None:
    if spark is not None:
        return "a session was given"
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return "the job runs under spark-submit"
    if settings.master or settings.conf:
        return "--master or --conf is given"
    if os.environ.get("SPARK_REMOTE"):
        return "SPARK_REMOTE is set"
    if "pyspark" in sys.modules:
        from spark_lda.engines.spark.session import is_running

        if is_running():
            return "a session is running"
    return None


def _input(settings: ReadingSettings) -> str | None:
    return getattr(settings, "input", None) or getattr(settings, "labels", None)


def _input_to_split(settings: ReadingSettings) -> str | None:
    """A split that names no input reads its model's."""
    if not isinstance(settings, EditSettings) or not settings.split or settings.input:
        return None
    manifest = json_object((Location.of(settings.model) / MANIFEST).read_if_there()) or {}
    return manifest.get("settings", {}).get("input") or None


def _only_spark_reads(settings: ReadingSettings) -> str | None:
    for name in (*_PATHS, *_LOCAL_BY_DEFAULT):
        if not isinstance(path := getattr(settings, name, None), str):
            continue
        scheme = scheme_of(path) or (_default_scheme() if name in _PATHS else "file")
        if scheme not in _ARROW_SCHEMES or scheme != (scheme_of(path) or "file"):
            return f"only Hadoop reaches this path on {scheme}"
    path = _input(settings) or ""
    is_name = re.fullmatch(_TABLE_NAME, path) and not re.fullmatch(_FILE_NAME, path)
    # Without Java it can only be a misspelt path, and should be told as one.
    if settings.format == "table" or (
        is_name and not settings.format and not matches(Location.of(path)) and not java_problem()
    ):
        return "the input may be a table in Spark's catalog"
    return None


def _default_scheme() -> str:
    """Of a path that states none. On a Hadoop cluster's machines that is not the local disk."""
    folders = [os.getenv(name) for name in ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_CONF_DIR")]
    folders.append(os.getenv("SPARK_HOME") and os.path.join(os.environ["SPARK_HOME"], "conf"))
    named = (uri for folder in filter(None, folders) for uri in _default_file_systems(Path(folder)))
    # Which of several wins is for Spark to say, so any that is not the local disk counts.
    return next((scheme for scheme in map(scheme_of, named) if scheme and scheme != "file"), "file")


def _default_file_systems(folder: Path) -> Iterator[str]:
    """Each value of fs.defaultFS in a folder of Hadoop's or Spark's configuration."""
    if os.access(file := folder / "core-site.xml", os.R_OK):
        try:
            properties = ElementTree.parse(file).iter("property")
        except ElementTree.ParseError as error:
            raise UsageError(
                f"{file} is not valid XML ({error}), so it is unclear which file system the paths "
                f"are on. Mend it, or for this machine's disk set {flag('engine')} to process."
            ) from None
        for entry in properties:
            if entry.findtext("name", "").strip() == "fs.defaultFS":
                yield entry.findtext("value", "").strip()
    if os.access(file := folder / "spark-defaults.conf", os.R_OK):
        for line in file.read_text(errors="replace").splitlines():
            words = line.replace("=", " ").split()
            if words[:1] == ["spark.hadoop.fs.defaultFS"]:
                yield from words[1:2]


def _memory_needed(settings: ReadingSettings) -> int:
    path = _input(settings)
    size = decoded_size(Listing.of(Location.of(path)).files if path else (), settings.format)
    has_senses = (
        isinstance(settings, SensesSettings) or getattr(settings, "senses", "none") != "none"
    )
    for_a_byte = _MEMORY_FOR_SENSES if has_senses else _MEMORY_FOR_WORDS
    if isinstance(settings, SensesSettings) and settings.link_column:
        for_a_byte = _MEMORY_FOR_TRANSLATIONS
    embeds = bool(getattr(settings, "embedding_model", None))
    for_a_row = _MEMORY_FOR_A_ROW + _MEMORY_FOR_AN_EMBEDDING * embeds
    return round(for_a_byte * size.text + for_a_row * size.rows)
