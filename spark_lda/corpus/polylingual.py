"""Term counts in which each language has terms of its own, and documents have links and vectors.

While a job runs, such a term is a *key*: its language's code, SEPARATOR and its word. An output has
the word and the language in two columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lda import limits
from spark_lda.batches import Batches, with_columns
from spark_lda.corpus.reading.rows import require_unique
from spark_lda.corpus.term_counts import Read, TermCounts, stable_hashes
from spark_lda.corpus.text import languages, mixed_languages
from spark_lda.corpus.text.tokenizer import Tokenizer, Words, language_column, words_column
from spark_lda.engines.base import Dataset
from spark_lda.errors import UsageError
from spark_lda.option_names import flag

SEPARATOR = "\x1f"
UNKNOWN = "und"  # ISO 639-2's code for a language that is not determined
DOCUMENTS_IN = "documents in "  # and a code: the name of a total


@dataclass(frozen=True)
class Counting:
    """Counts the terms of a table of documents, as ``term_counts.from_documents`` does."""

    tokenizer: Tokenizer
    codes: tuple[str, ...]  # the corpus's languages, commonest first, among which it detects
    is_keyed: bool = True
    takes_any_code: bool = False  # from a column; otherwise only those of known languages

    def __call__(self, table: pa.Table) -> Read:
        words = self.tokenizer.split(words_column(table), language_column(table))
        own, terms, dictionary = self._languages(table, words), words.terms, words.dictionary
        totals = dict(words.tallies, texts=0 if "tokens" in table.column_names else len(table))
        totals |= {
            DOCUMENTS_IN + row["values"]: row["counts"] for row in own.value_counts().tolist()
        }
        if self.is_keyed:
            codes = own.dictionary_encode()
            pairs = codes.indices.to_numpy().astype(np.int64)[words.texts] << 32 | terms
            distinct = pa.array(pairs).dictionary_encode()
            terms, pairs = distinct.indices.to_numpy(), distinct.dictionary.to_numpy()
            dictionary = keys(
                codes.dictionary.take(pairs >> 32), dictionary.take(pairs & 2**32 - 1)
            )
        counted = TermCounts.of(table["id"].combine_chunks(), dictionary, words.texts, terms)
        has_vectors = "embedding" in table.column_names
        vectors = (
            table["embedding"].combine_chunks() if has_vectors else pa.nulls(len(own), "binary")
        )
        extras = pa.StructArray.from_arrays([own, vectors], ["language", "embedding"])
        return counted._replace(keys=_linked(counted.keys, table), extras=extras), totals

    def _languages(self, table: pa.Table, words: Words) -> pa.Array:
        stated = pa.nulls(len(table), pa.string())
        if (column := language_column(table)) is not None:
            stated = languages.stated(column, self.takes_any_code)
        if words.languages is not None:
            return pc.coalesce(stated, pa.array(self.tokenizer.languages).take(words.languages))
        if "tokens" in table.column_names or len(self.codes) == 1:
            return stated.fill_null(self.codes[0])
        votes = np.zeros((len(self.codes), len(table)))
        places = mixed_languages.of_texts(self.codes, words_column(table), column, votes)
        return pc.coalesce(stated, pa.array(self.codes).take(places))


def _linked(id_keys: np.ndarray, table: pa.Table) -> np.ndarray:
    """A link's documents all have its hash as their key, which puts them in one shard."""
    if "link" not in table.column_names:
        return id_keys
    links = table["link"].combine_chunks()
    return np.where(np.asarray(links.is_valid()), ~stable_hashes(links.fill_null("")), id_keys)


def linked_documents(counted: Dataset, id_type: pa.DataType) -> int:
    """How many of a survey's documents share their link with another. Refuses bad links."""
    require_unique(counted.map(_ids, pa.schema({"id": id_type})))  # The survey looks within links.
    sizes = counted.map(
        _link_sizes, pa.schema(dict.fromkeys(("most", "sum"), pa.int64()))
    ).collect()
    if (largest := pc.max(sizes["most"]).as_py()) > limits.LINKED:
        raise UsageError(
            f"{largest:,} documents have one value of {flag('link_column')}, past the limit of "
            f"{limits.LINKED:,}. Leave it empty for a document that has no translation."
        )
    return int(pc.sum(sizes["sum"]).as_py())


def _ids(batches: Batches) -> Iterator[pa.Table]:
    for cell in (cell for batch in batches for cell in batch["data"]):
        yield pa.table({"id": TermCounts.from_bytes(cell.as_buffer()).ids})


def _link_sizes(batches: Batches) -> Iterator[pa.Table]:
    for cell in (cell for batch in batches for cell in batch["data"]):
        sizes = np.unique(TermCounts.from_bytes(cell.as_buffer()).keys, return_counts=True)[1]
        yield pa.table({"most": [sizes.max()], "sum": [sizes[sizes > 1].sum()]})


def keys(codes: pa.Array | str, words: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(codes, words, SEPARATOR)


def with_languages(vocabulary: pa.Table) -> pa.Table:
    """A table whose ``term`` holds keys, with their ``language``."""
    return with_columns(vocabulary, language=_part(vocabulary["term"], 0))


def words_of(vocabulary: pa.Table) -> pa.Array:
    """A running job's terms as a reader sees them."""
    terms = vocabulary["term"].combine_chunks()
    return _part(terms, 1) if "language" in vocabulary.column_names else terms


def keys_of(saved: pa.Table) -> pa.Array:
    """An output's terms as a running job knows them, from its ``vocabulary``."""
    terms = saved["term"].combine_chunks()
    has_languages = "language" in saved.column_names
    return keys(saved["language"].combine_chunks(), terms) if has_languages else terms


def _part(terms: pa.Array | pa.ChunkedArray, place: int) -> pa.Array:
    return pc.list_element(pc.split_pattern(terms, SEPARATOR, max_splits=1), place)
