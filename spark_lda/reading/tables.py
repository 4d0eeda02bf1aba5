"""Input that has a schema: Parquet files, a catalog table, or a caller's DataFrame."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.sql import Column, DataFrame, SparkSession, Window, types
from pyspark.sql import functions as sql

from spark_lda.cluster import jvm
from spark_lda.cluster.frames import Batches, regroup
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.reading.checks import check
from spark_lda.reading.files import Files
from spark_lda.reading.shapes import Problem, Shape, carried
from spark_lda.reading.text_files import numbered

_PLACE = ("file_path", "row_index")


def parquet(spark: SparkSession, files: Files, shape: Shape, where: str) -> DataFrame:
    """Spark would fill with nulls a column that some files lack, so their footers are compared."""
    with ThreadPoolExecutor(8) as pool:
        footers = list(pool.map(_footer, files.paths))
    schemas = {
        file: {field.name: field.dataType.simpleString() for field in footer}
        for file, footer in zip(files.paths, footers, strict=True)
    }
    found = list(dict.fromkeys(name for schema in schemas.values() for name in schema))
    first, own = next(iter(schemas.items()))
    for name in filter(lambda name: shape.matches([name]), found):
        for file, schema in schemas.items():
            if schema.get(name) != own.get(name):
                kinds = (one.get(name, "missing") for one in (own, schema))
                raise UsageError(
                    "The schemas of {} and {} disagree: {!r} is {} in one and {} in the other. "
                    "Write them again with one schema.".format(first, file, name, *kinds)
                )
    # The first file lies under the first root.
    is_partitioned = "=" in str(first).removeprefix(str(files.roots[0])).rpartition("/")[0]
    reader = spark.read.option("recursiveFileLookup", not is_partitioned)
    # A folder's name is text: inferring its type would turn 007 into 7.
    with jvm.setting(spark, "spark.sql.sources.partitionColumnTypeInference.enabled", "false"):
        try:
            if len(found) > min(map(len, schemas.values())):
                reader.option("mergeSchema", True)
            else:
                reader.schema(footers[0])  # Inferring it again would take a Spark job.
            return reader.parquet(*(root.pattern for root in files.roots))
        except Exception as error:
            cause = re.search(r"[^\n]*(?:ailed to merge|ILLEGAL|onflicting)[^\n]*", str(error))
            if not cause:
                raise
            raise UsageError(f"{where} cannot be read as one Parquet table: {cause[0]}") from None


def _footer(file: Location) -> types.StructType:
    try:
        return file.parquet_schema()
    except Py4JJavaError:
        raise UsageError(
            f"{file} is not a whole Parquet file. Copy it again, or state its --format."
        ) from None


def columns(frame: DataFrame, shape: Shape, where: str) -> dict[str, Column]:
    """The shape's columns, under their own names."""
    chosen, own = {}, set(map(carried, range(len(shape.carries))))
    for column, position in shape.locate(frame.columns, where).items():
        field = frame.schema[position]
        kind, is_array = field.dataType, isinstance(field.dataType, types.ArrayType)
        scalar = kind.elementType if isinstance(kind, types.ArrayType) else kind
        fits = is_array == (column == "tokens") and isinstance(scalar, types.AtomicType)
        if not fits and column not in own:
            wanted = "an array of strings" if column == "tokens" else "one value"
            raise UsageError(
                f"{where}: the column {field.name!r} is {kind.simpleString()}, but {column} must "
                f"be {wanted} a row. Name another with --{column}-column."
            )
        chosen[column] = frame["`" + field.name.replace("`", "``") + "`"].alias(column)
    return chosen


def with_places(frame: DataFrame, chosen: dict[str, Column]) -> DataFrame:
    return frame.select(*chosen.values(), *(f"_metadata.{name}" for name in _PLACE))


def keyed_by_content(frame: DataFrame) -> DataFrame:
    """With an ``id`` for rows that have no place: a hash, and a number among equal rows."""
    digest = sql.hex(sql.xxhash64(sql.to_json(sql.struct("*"))))
    number = sql.row_number().over(Window.partitionBy("id").orderBy("id"))
    return frame.withColumn("id", digest).withColumn("id", sql.concat_ws("-", "id", number))


def parse(shape: Shape, where: str, base: str, batches: Batches) -> Iterator[pa.Table | Problem]:
    for table in regroup(batches):
        yield from _checked(table, shape, where, base)


def _checked(table: pa.Table, shape: Shape, where: str, base: str) -> Iterator[pa.Table | Problem]:
    if _PLACE[0] not in table.column_names:
        return check(table, shape, lambda row: f"{where}, {table[row:][:1].to_pylist()[0]!s:.150}")
    paths = table["file_path"].combine_chunks().dictionary_encode()
    names = [unquote(path).removeprefix("file:") for path in paths.dictionary.to_pylist()]
    names = [name.removeprefix("//") if name.startswith("///") else name for name in names]
    files, rows = paths.indices.to_numpy(), table["row_index"].to_numpy() + 1
    own = table.drop_columns(_PLACE)
    if shape.lacks_ids(own.column_names):
        labels = [name.removeprefix(base) for name in names]
        ids = [numbered(labels[file], row) for file, row in zip(files, rows, strict=True)]
        own = own.append_column("id", [ids])
    return check(own, shape, lambda row: f"{names[files[row]]}, row {rows[row]}")
