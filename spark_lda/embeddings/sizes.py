"""The size of a user's own vectors, which decides which rows are bad."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa

from spark_lda.corpus.reading.source import Source

_SCHEMA = pa.schema({"values": pa.int32(), "counts": pa.int64()})


def commonest(source: Source) -> int:
    """By a pass over an input whose shape has no ``dimensions`` yet. A tie goes to the larger."""
    with source.blaming_files():
        found = source.map(_counted, _SCHEMA).collect()
    sizes: Counter[int] = Counter()
    for row in found.filter(found["values"].is_valid()).to_pylist():
        sizes[row["values"]] += row["counts"]
    if not (sizes and source.skips_bad_rows):  # The pass has stopped at any problem.
        source.refuse_problems(found.filter(found["problem"].is_valid()), sizes.total())
    return max(sizes, key=lambda size: (sizes[size], size))


def _counted(table: pa.Table) -> Iterator[pa.Table]:
    yield pa.Table.from_struct_array(table["embedding"].value_counts())
