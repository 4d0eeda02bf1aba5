"""A column of embeddings, as unit vectors of int16 in binary cells, which any engine can carry."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits

UNIT = 2**15 - 1
_BRACKETS = "[](){} \t\r\n"


def cells(vectors: np.ndarray) -> pa.Array:
    """A cell for each row of finite numbers. Only its direction is kept, and zeros stay zeros."""
    vectors = vectors.astype(np.float64)
    vectors /= np.maximum(np.abs(vectors).max(axis=1, keepdims=True, initial=0), 1e-300)
    vectors *= UNIT / np.maximum(np.sqrt((vectors * vectors).sum(axis=1, keepdims=True)), 1)
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * np.int32(2 * vectors.shape[1])
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.rint(vectors).astype("<i2"))]
    return pa.Array.from_buffers(pa.binary(), len(vectors), buffers)


def matrix(column: pa.Array, dimensions: int) -> np.ndarray:
    """The inverse, int16 (rows, dimensions). A null gives zeros."""
    filled = column.fill_null(bytes(2 * dimensions)).cast(pa.binary(2 * dimensions))
    values = np.frombuffer(filled.buffers()[1] or b"", "<i2")[filled.offset * dimensions :]
    return values[: len(column) * dimensions].reshape(len(column), dimensions)


def checked(
    values: pa.Array, dimensions: int | None
) -> tuple[pa.Array, list[tuple[pa.Array, str]]]:
    """Cells, and the rows that break each rule. With no ``dimensions``, sizes in place of cells."""
    lists = _as_lists(values)
    sizes, numbers = pc.list_value_length(lists).fill_null(0).to_numpy(), _numbers(lists.flatten())
    is_unfit = np.zeros(len(lists), bool)
    is_unfit[np.searchsorted(np.cumsum(sizes), np.flatnonzero(~np.isfinite(numbers)), "right")] = 1
    faults = [
        (sizes == 0, "is empty. Give every row a vector."),
        (is_unfit, "holds a null, a NaN or something else that is no number. Embed it again."),
        (sizes > limits.DIMENSIONS, f"is past the limit of {limits.DIMENSIONS:,} numbers."),
    ]
    column = pa.array(sizes)
    if dimensions is not None:
        wrong = f"does not have {dimensions:,} numbers. Embed every text with the same model."
        faults.append((sizes != dimensions, wrong))
        is_good = (sizes == dimensions) & ~is_unfit
        good = numbers if is_good.all() else numbers[np.repeat(is_good, sizes)]
        places = pa.array(np.cumsum(is_good) - 1, mask=~is_good)
        column = cells(good.reshape(-1, dimensions)).take(places)
    return column, [(pa.array(broken), reason) for broken, reason in faults]


def _as_lists(values: pa.Array) -> pa.Array:
    """In a text file a vector is its numbers, with commas or spaces, and perhaps in brackets."""
    if hasattr(values.type, "value_type"):
        return values
    texts = pc.utf8_trim(values.cast(pa.string()), _BRACKETS)
    texts = pc.if_else(pc.equal(texts, ""), None, pc.replace_substring(texts, ",", " "))
    return pc.ascii_split_whitespace(texts)


def _numbers(items: pa.Array) -> np.ndarray:
    """With NaN for whatever is no number."""
    if not pa.types.is_floating(items.type):
        with contextlib.suppress(pa.ArrowInvalid):
            return np.asarray(items.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        is_number = pc.match_substring_regex(items, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        items = pc.if_else(is_number, items, None).cast(pa.float64())
    return np.asarray(items.to_numpy(zero_copy_only=False))
