"""Documents or marked uses as rows, for the jobs that need the places of their words."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from spark_lda.batches import Batches, regroup
from spark_lda.corpus.reading.rows import Rows, checked_rows
from spark_lda.corpus.reading.source import Source
from spark_lda.errors import UsageError
from spark_lda.quoting import quoted


def repeated_id(name: object) -> UsageError:
    return UsageError(
        f"The id {quoted(name)} is on more than one row. Make the ids unique, or name another "
        "column with --id-column."
    )


def require_unique(rows: DataFrame) -> None:
    ids = rows.groupBy("id").count().where(sql.col("count") > 1)
    [[repeated]] = ids.agg(sql.min(sql.col("id").cast("string"))).collect()
    if repeated is not None:
        raise repeated_id(repeated)


@contextlib.contextmanager
def read_documents(source: Source, instances: bool = False) -> Iterator[Rows]:
    """A document has ``text`` or ``tokens``, and a null for the other."""
    fields = {"id": source.id_type, "text": types.StringType()}
    if instances:
        fields |= {"target": types.StringType(), "start": types.LongType(), "end": types.LongType()}
    else:
        fields["tokens"] = types.ArrayType(types.StringType())
    with checked_rows(source, fields) as rows:
        require_unique(rows.frame)
        yield rows


def tables(batches: Batches) -> Iterator[pa.Table]:
    """The rows with text and those with tokens, each without the other's column."""
    for table in regroup(batches, 2**23):
        if "tokens" not in table.column_names:
            yield table
            continue
        for kept, dropped in (("text", "tokens"), ("tokens", "text")):
            if table[kept].null_count < len(table):
                yield table.drop_columns(dropped).filter(table[kept].is_valid())
