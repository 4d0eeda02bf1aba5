"""Which terms a model keeps, by how many documents they are in."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

RARE = 5  # A term with fewer uses is left out, by default,
_RARE_TOKENS = 0.1  # unless that loses more than this share of a running text.
MOST_TERMS = 200_000
COMMON_SHARE = 0.5  # of the documents
# In a smaller corpus, or where they make up more of it, common terms may be all that it is about.
COMMON_FROM_DOCUMENTS, _COMMON_FROM_TERMS, _COMMON_TOKENS = 100, 1000, 0.15


class Limits(NamedTuple):
    """The settings of these names. One that is None gets its default from the corpus."""

    min_document_count: int | None = 1
    max_document_share: float | None = 1.0
    max_terms: int | None = 0  # 0 is no limit


class Chosen(NamedTuple):
    vocabulary: pa.Table  # term, count; commonest first
    limits: Limits  # with no None
    dropped: dict[str, int]  # tokens, by reason
    common_terms: list[str]  # those in too many documents
    narrow_terms: pa.ChunkedArray  # those that would go if they were in one document fewer


def min_term_count(rare: dict[int, int], tokens: int) -> int:
    """The default for running text. ``rare`` has the number of terms with each count below RARE.

    A term that is used once links no documents, so it always goes.
    """
    lost = np.cumsum([uses * rare.get(uses, 0) for uses in range(RARE)])
    return max(2, int((lost <= _RARE_TOKENS * tokens).sum()))


def choose(
    terms: pa.Table,
    documents: int,
    stated: Limits,
    min_count: int,
    is_text: bool,
    among: np.ndarray | None = None,
) -> Chosen:
    """``terms`` has the ``count`` and the ``documents`` of each term with ``min_count`` uses.

    Where they are in several languages, ``among`` has the documents in each one's.

    One that ``is_known`` to an earlier model is neither too rare nor too common. Only running text
    has defaults: whoever made tokens or bags has chosen their terms.
    """
    terms = terms if among is None else terms.append_column("among", [among])
    terms = terms.sort_by([("count", "descending"), ("term", "ascending")])
    counts, spread = terms["count"].to_numpy(), terms["documents"].to_numpy()
    reach = spread / (documents if among is None else terms["among"].to_numpy())
    defaults = _defaults(counts, reach, documents, min_count) if is_text else Limits()
    least, share, most = (
        limit if limit is not None else defaults[n] for n, limit in enumerate(stated)
    )
    assert least is not None and share is not None and most is not None
    is_new = ~terms["is_known"].to_numpy()
    is_narrow, is_common = is_new & (spread < least), is_new & (reach > share)
    is_kept = ~(is_narrow | is_common)
    is_surplus = is_kept & (np.cumsum(is_kept) > (most or len(terms)))
    reasons = {"few_documents": is_narrow, "common_terms": is_common & ~is_narrow}
    reasons["surplus_terms"] = is_surplus
    return Chosen(
        terms.select(["term", "count"]).filter(is_kept & ~is_surplus).combine_chunks(),
        Limits(int(least), share, int(most)),
        {reason: int(counts[is_dropped].sum()) for reason, is_dropped in reasons.items()},
        terms["term"].filter(is_common).to_pylist(),
        terms["term"].filter(is_kept & is_new & (spread == least)),
    )


def _defaults(counts: np.ndarray, reach: np.ndarray, documents: int, min_count: int) -> Limits:
    least = max(1, min(min_count, math.isqrt(documents) // 20))
    shares = [COMMON_SHARE, 0.7, 0.9]
    if documents < COMMON_FROM_DOCUMENTS or len(counts) < _COMMON_FROM_TERMS:
        shares = []
    most = _COMMON_TOKENS * counts.sum()
    share = next((limit for limit in shares if counts[reach > limit].sum() <= most), 1.0)
    return Limits(least, share, MOST_TERMS)
