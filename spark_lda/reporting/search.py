"""What the page's search needs: where each term is used, and the forms of each word."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from spark_lda.arrays import largest
from spark_lda.corpus.text import languages, spelling
from spark_lda.lda.model.topic_terms import TopicTerms
from spark_lda.reporting.contents import Contents, size
from spark_lda.storage.saved import Saved

MOST_TERMS = 150_000  # No more would fit.
TOPICS_OF_A_TERM, LEAST_SHARE = 8, 0.02  # the latter of the term's tokens


def add_terms(saved: Saved, model: TopicTerms, contents: Contents, part: float) -> None:
    """Add ``terms``, as [term, its tokens, a topic, that topic's thousandths of them, ...]."""
    chosen = largest(model.term_totals, MOST_TERMS)
    totals, parts = model.term_totals[chosen], []
    for _, counts in model.parts(by_term=True):
        shares = sparse.diags_array(1 / np.maximum(totals, 1e-9)) @ counts[chosen]
        shares.data[shares.data < LEAST_SHARE] = 0
        shares.eliminate_zeros()
        parts.append(shares)
    by_term = sparse.hstack(parts, "csr")
    terms = saved.table("vocabulary", ["term"])[0].take(chosen).to_pylist()

    def entries() -> Iterator[list[Any]]:
        topics, edges = by_term.indices.tolist(), by_term.indptr.tolist()
        thousandths = np.rint(1000 * by_term.data).astype(int).tolist()
        for term, total, start, end in zip(terms, totals.tolist(), edges, edges[1:], strict=False):
            best = sorted(range(start, end), key=lambda cell: -thousandths[cell])[:TOPICS_OF_A_TERM]
            yield [term, round(total), *(n for at in best for n in (topics[at], thousandths[at]))]

    contents.add("terms", entries(), model.shape[0], "commonest, for its search", part)


def add_forms(contents: Contents) -> None:
    """Add ``forms`` for the words on the page, as far as there is room.

    An entry is a lemma and its other forms, with a hyphen for the lemma: "eat ate -en -ing -s".
    """
    lemmas, forms = spelling.dictionary(_language(contents.manifest)), defaultdict(list)
    lists = (contents.data.get(name, ()) for name in ("words", "predicates", "relations", "terms"))
    words = (word for own in lists for name, *_ in own for word in re.findall(r"[^\W_]+", name))
    wanted = dict.fromkeys(
        lemma for word in dict.fromkeys(map(str.lower, words)) for lemma in (word, lemmas.get(word))
    )
    for form, lemma in lemmas.items():
        if lemma in wanted:
            forms[lemma].append(f"-{form[len(lemma) :]}" if form.startswith(lemma) else form)
    contents.data["forms"] = entries = list[str]()
    for entry in (" ".join([lemma, *forms[lemma]]) for lemma in wanted if lemma and lemma in forms):
        if (needed := size(entry) + 1) > contents.room:
            break
        contents.room -= needed
        entries.append(entry)


def _language(manifest: Mapping[str, Any]) -> str:
    """The code of the corpus's main language. English is assumed where none is known."""
    found = manifest["input"].get("languages") or {}
    stated = languages.code_of(manifest["settings"].get("stop_words", ""))
    return stated or max(found, key=found.__getitem__, default="en")
