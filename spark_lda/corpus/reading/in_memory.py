"""A caller's documents, or matrix of counts, in whatever Python holds them, as an Arrow table."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Number
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from scipy import sparse

from spark_lda import limits
from spark_lda.corpus.reading import frames
from spark_lda.corpus.reading.frames import is_from
from spark_lda.corpus.reading.shapes import DOCUMENTS, Shape
from spark_lda.errors import UsageError
from spark_lda.printable import quoted

Document = str | Sequence[str] | Mapping[str, int] | Sequence[tuple[str, int]] | None
Documents = Iterable[Document] | Any  # or a frame, for which the libraries share no type

_Kind = Literal["a text", "a list of tokens", "terms with counts"]
_STRING_LISTS = pa.list_(pa.string())


def as_table(documents: Documents, *, ids_are_terms: bool = False) -> pa.Table:
    """A row for each document, in order. Anything that is not documents raises ``UsageError``.

    The table has the column ``text`` (strings), or ``tokens`` (lists of strings), or both
    ``terms`` (lists of strings) and ``counts`` (lists of as many integers above 0). None has nulls.

    ``ids_are_terms`` lets a counted term be an integer, which then stands for its digits.
    """
    given = listed(documents, DOCUMENTS)
    kind = _common_kind(given)
    if kind == "a text":
        texts = [document or "" for document in given]
        return pa.table({"text": _converted(texts, _texts, "is not valid Unicode")})
    lists: list[Any] = [document or [] for document in given]
    if kind == "a list of tokens":
        tokens = _converted(lists, _tokens, "has a token that is not a string of valid Unicode")
        _refuse_rows(lists)
        return pa.table({"tokens": tokens})
    return _counted(lists, ids_are_terms)


def listed(documents: Documents, shape: Shape) -> list[Any]:
    """Each document as a text, a list or None. ``shape`` says which column of a frame to read."""
    return [_plain(one, row, shape) for row, one in enumerate(_listed(documents, shape))]


def _refuse_rows(lists: list[list[str]]) -> None:
    """A table's rows are all as long, and have running text in one place. Tokens do not."""
    if len(lists) < 2 or len(set(map(len, lists))) > 1:
        return
    for place, cells in enumerate(zip(*lists, strict=True)):
        if 2 * sum(len(cell.split()) > 2 for cell in cells) > len(cells):
            raise UsageError(
                f"These look like a table's rows, and each text would be one token: "
                f"{quoted(lists[0])}. Give the texts alone, as in [row[{place}] for row in rows]. "
                "If they are tokens, give each document as {token: count}."
            )


def _listed(documents: Any, shape: Shape) -> list[Any]:
    """The documents in a collection. Looping over a frame would give its columns instead."""
    if is_from(documents, "pyspark", "DataFrame", "Series", "Column", "RDD"):
        raise UsageError(
            "These documents are in Spark, and this method works in memory. Run the infer job on "
            "their files or table: spark-lda infer, or spark_lda.infer(InferSettings(...))."
        )
    if is_from(documents, "polars", "LazyFrame"):
        raise UsageError("This frame is lazy. Give frame.collect().")
    if frames.is_frame(documents):
        return _of_frame(frames.columns(documents), shape)
    if isinstance(documents, np.ndarray) and (names := documents.dtype.names):
        return _of_frame([(name, documents[name]) for name in names], shape)
    if isinstance(documents, np.ndarray) and documents.shape[1:] == (1,):
        return list(documents.ravel().tolist())  # as from frame[["text"]].values
    if hasattr(type(documents), "columns") and not isinstance(documents, Sequence):
        raise UsageError(
            f"A {type(documents).__name__} cannot be read as documents. Give its column of texts "
            "or tokens, or a pandas, Polars or Arrow frame."
        )
    values = _unwrapped(documents)
    if isinstance(values, str | bytes | Mapping) or not _is_iterable(values):
        raise UsageError(
            f"The documents cannot be {quoted(documents)}. Give a list of documents, even where "
            "there is only one."
        )
    return list(values)


def _of_frame(columns: list[tuple[str, Any]], shape: Shape) -> list[Any]:
    """A frame's tokens or its text, which are found as in a file."""
    found = [name for name, _ in columns]
    for (wanted,) in shape.preferred(found):
        if len(places := shape.positions(wanted, found)) > 1:
            raise UsageError(f"The frame has {len(places)} columns named {wanted}. Keep one.")
        if places:
            values = _listed(columns[places[0]][1], shape)
            first = next((value for value in values if not _is_missing(value)), None)
            # A column named tokens often holds each text's length, or nothing yet.
            is_unused = first is None and shape.positions("text", found)
            if wanted == "text" or not (isinstance(first, str | Number) or is_unused):
                return values
    text, tokens = (dict(shape.trained).get(column, column) for column in ("text", "tokens"))
    raise UsageError(
        f"The frame needs a column named {text}, or one named {tokens} that holds lists. It has "
        f"{quoted(found)}. Rename one, or give that column alone."
    )


def _unwrapped(value: Any) -> Any:
    """An array or a scalar of Arrow, NumPy, pandas or Polars as Python's own objects."""
    for method in ("to_pylist", "as_py", "tolist", "to_list"):
        if callable(convert := getattr(value, method, None)):
            return convert()
    return value


def _is_iterable(value: Any) -> bool:
    try:
        iter(value)
    except TypeError:
        return False
    return True


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or is_from(value, "pandas", "NAType", "NaTType")


def _plain(document: Any, row: int, shape: Shape) -> str | list[Any] | None:
    """A text, a list of tokens or of pairs, or None for a missing document."""
    if isinstance(document, str | list):
        return document
    # A named tuple or a collected Spark Row is a row of a frame, and no list of tokens.
    if isinstance(document, tuple):
        if names := getattr(document, "_fields", None) or getattr(document, "__fields__", None):
            cells = [(name, [value]) for name, value in zip(names, document, strict=False)]
            return _plain(_of_frame(cells, shape)[0], row, shape)
        return list(document)
    value = _unwrapped(document)
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return None
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, bytes | bytearray):
        raise UsageError(f"Document {row} is bytes. Decode it.")
    if not _is_iterable(value):
        raise UsageError(
            f"Document {row} cannot be {quoted(value)}. Give a text, a list of tokens, or terms "
            "with their counts."
        )
    return list(value)


def _common_kind(documents: list[Any]) -> _Kind:
    """An empty document goes with any kind."""
    first_rows: dict[_Kind, int] = {}
    for row, document in enumerate(documents):
        if document and isinstance(document, str):
            first_rows.setdefault("a text", row)
        elif document:
            is_pair = isinstance(document[0], tuple | list | np.ndarray)
            first_rows.setdefault("terms with counts" if is_pair else "a list of tokens", row)
    if len(first_rows) > 1:
        found = ", and ".join(f"document {row} is {kind}" for kind, row in first_rows.items())
        raise UsageError(f"Give documents of one kind: {found}.")
    return next(iter(first_rows), "a list of tokens")


def converted(
    items: list[Any], convert: Callable[[list[Any]], Any], blame: Callable[[int], str]
) -> Any:
    """Converts all items at once, and one by one only to find the one to ``blame``."""
    try:
        return convert(items)
    except frames.CONVERSION_ERRORS:
        for number, item in enumerate(items):
            try:
                convert([item])
            except frames.CONVERSION_ERRORS:
                raise UsageError(blame(number)) from None
        raise


def _converted(documents: list[Any], convert: Callable[[list[Any]], Any], fault: str) -> Any:
    return converted(documents, convert, lambda n: f"Document {n} {fault}: {quoted(documents[n])}.")


def _texts(documents: list[str]) -> pa.Array:
    return pa.array(documents, pa.string())


def _tokens(documents: list[list[Any]]) -> pa.ChunkedArray:
    lists = pa.chunked_array(pa.array(documents, _STRING_LISTS))
    if any(chunk.flatten().null_count for chunk in lists.chunks):
        raise ValueError("a token is missing")
    return lists


def _counted(documents: list[list[Any]], ids_are_terms: bool) -> pa.Table:
    fault = "should be (term, count) pairs, or {term: count}, with whole counts from 0"
    counts = _converted(documents, _counts, fault)
    if not ids_are_terms and any(isinstance(t, Integral) for own in documents for t, _ in own):
        raise UsageError(
            "These terms are ids, and the model knows words. Give each id's word, as in "
            "[[(dictionary[i], n) for i, n in document] for document in corpus]."
        )
    terms = _converted(documents, _terms, "has a term that is not a string of valid Unicode")
    used = np.flatnonzero(counts)
    offsets = np.searchsorted(used, np.cumsum([0, *map(len, documents)]))
    return _bags(offsets, terms.take(used), counts[used])


def _bags(offsets: np.ndarray, terms: pa.Array, counts: np.ndarray) -> pa.Table:
    if counts.sum() > limits.COUNT:
        raise UsageError(f"The counts add up to over {limits.COUNT:,}. Give fewer at a time.")
    starts, lists = offsets.astype(np.int32), {"terms": terms, "counts": counts.astype(np.int64)}
    return pa.table({name: pa.ListArray.from_arrays(starts, own) for name, own in lists.items()})


def _are_counts(numbers: np.ndarray) -> np.ndarray:
    return np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))


def _counts(documents: list[list[Any]]) -> np.ndarray:
    if any(isinstance(pair, str) for own in documents for pair in own):
        raise ValueError("a word of two characters would unpack as a pair")
    counts = np.array([float(count) for own in documents for _, count in own])
    if not _are_counts(counts).all():
        raise ValueError("a count is not a whole number from 0")
    return counts


def _terms(documents: list[list[Any]]) -> pa.Array:
    terms = [str(t) if isinstance(t, Integral) else t for own in documents for t, _ in own]
    return pa.array(terms, pa.string()).fill_null("")


def is_matrix(value: Any) -> bool:
    is_dense = isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "biuf"
    return is_dense or sparse.issparse(value)


def checked_terms(terms: Any) -> pa.Array:
    """The names of a matrix's columns, from a sequence of them or from ``{term: column}``."""
    if hasattr(terms, "token2id"):  # gensim's dictionary
        terms = terms.token2id
    if isinstance(terms, dict):
        if set(terms.values()) != set(range(len(terms))):
            raise UsageError("As a dictionary, terms should give each term its column, from 0.")
        terms = sorted(terms, key=terms.__getitem__)
    try:
        if isinstance(terms, str | bytes | set | frozenset):
            raise TypeError
        names = pa.array(terms.to_pylist() if hasattr(terms, "to_pylist") else list(terms), "str")
    except (TypeError, ValueError, pa.ArrowException):
        raise UsageError(
            f"terms cannot be {quoted(terms)}: give a string for each column, in their order."
        ) from None
    for term, uses in Counter(names.to_pylist()).items():
        if not term or term.isspace() or len(term) > limits.TERM_CHARACTERS or uses > 1:
            raise UsageError(
                f"terms has {quoted(term)}{' more than once' * (uses > 1)}. Give each column a "
                f"name of its own, of 1 to {limits.TERM_CHARACTERS:,} characters."
            )
    return names


def as_counts(matrix: Any, terms: pa.Array) -> pa.Table:
    """A row for each document, with its ``terms`` and their ``counts``, which are above 0."""
    try:
        numbers = matrix if sparse.issparse(matrix) else np.asarray(matrix, np.float64)
        cells = sparse.csr_array(numbers, dtype=np.float64, copy=True)
        _, columns = cells.shape
    except (TypeError, ValueError):
        raise UsageError(
            "terms is only for a matrix of counts, with a row for each document. Drop it, or give "
            "such a matrix."
        ) from None
    if columns != len(terms):
        raise UsageError(
            f"The matrix has {columns:,} columns, and there are {len(terms):,} terms. Give a row "
            "for each document, and a column for each term."
        )
    cells.sum_duplicates()
    cells.eliminate_zeros()
    for first in np.flatnonzero(~_are_counts(cells.data))[:1]:
        row = np.searchsorted(cells.indptr, first, side="right") - 1
        raise UsageError(
            f"The matrix has {cells.data[first]:.6g} at [{row}, {cells.indices[first]}], and "
            "counts are whole numbers from 0. The sampler draws a topic for each token, so it "
            "cannot use weights such as TF-IDF. Give counts, as from CountVectorizer, whose max_df "
            "drops common words."
        )
    return _bags(cells.indptr, terms.take(cells.indices), cells.data)


def as_tokens(table: pa.Table) -> pa.Table:
    """A result of ``as_table``, with any terms and counts spelt out as tokens."""
    if "counts" not in table.column_names:
        return table
    terms, counts = (table[name].combine_chunks() for name in ("terms", "counts"))
    copies = counts.flatten().to_numpy()
    offsets = np.append(0, np.cumsum(copies))[counts.offsets.to_numpy()].astype(np.int32)
    tokens = terms.flatten().take(np.repeat(np.arange(len(copies)), copies))
    return pa.table({"tokens": pa.ListArray.from_arrays(offsets, tokens)})


def as_vectors(embeddings: Any, documents: int) -> pa.Array:
    """A list of numbers for each document, from a matrix or from a sequence of vectors."""
    is_whole = len(getattr(embeddings, "shape", ())) == 2 and not sparse.issparse(embeddings)
    try:
        if is_whole:
            rows = np.asarray(embeddings)
            offsets = np.arange(len(rows) + 1) * rows.shape[1]
            numbers = rows.astype(np.result_type(rows.dtype, np.float32), copy=False).ravel()
            lists = pa.LargeListArray.from_arrays(offsets, numbers)
        else:
            lists = pa.array(_unwrapped(embeddings), pa.large_list(pa.float64()), from_pandas=True)
    except frames.CONVERSION_ERRORS:
        raise UsageError(
            f"embeddings cannot be {quoted(embeddings)}. Give an array with a row of numbers for "
            "each document."
        ) from None
    if len(lists) != documents:
        raise UsageError(f"embeddings has {len(lists):,} rows, for {documents:,} documents.")
    return lists
