"""Totals over all the rows of a dataset, which are the same however the rows are partitioned."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from spark_lda.batches import Batches, regroup
from spark_lda.engines.base import Dataset

UNIT = 10**9  # Real numbers are added up as whole billionths, whose sum has no order.
_SCHEMA = pa.schema({"name": pa.string(), "digits": pa.string()})

Count = Callable[[pa.Table], Mapping[str, int]]


def summed(rows: Dataset, count: Count) -> Counter[str]:
    """The sums, by name, of the integers that ``count`` gives for each part of the rows."""
    totals: Counter[str] = Counter()
    for name, digits in zip(
        *rows.map(partial(_sum, count), _SCHEMA).collect().columns, strict=True
    ):
        totals[name.as_py()] += int(digits.as_py())
    return totals


def _sum(count: Count, batches: Batches) -> Iterator[pa.Table]:
    totals: Counter[str] = Counter()
    for table in regroup(batches):
        totals.update({name: int(value) for name, value in count(table).items()})
    yield pa.table([list(totals), list(map(str, totals.values()))], schema=_SCHEMA)


def in_units(values: np.ndarray) -> int:
    """The sum of real numbers, each first rounded to a whole number of 1 / UNIT."""
    return sum(map(int, np.rint(values * UNIT).tolist()))
