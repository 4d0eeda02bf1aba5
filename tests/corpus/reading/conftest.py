from collections import Counter
from functools import partial

import pytest

from spark_lda import TopicsSettings
from spark_lda.corpus import term_counts
from spark_lda.corpus.reading import shapes
from spark_lda.corpus.reading.source import Source
from spark_lda.corpus.survey import Rules, surveyed
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.job.starting import running


@pytest.fixture
def read():
    """On Spark if the test has a session, and else in this process."""

    def survey(path, min_term_count=1, **options):
        """(each document's counts, the report)."""
        settings = TopicsSettings(input=path, output="o", **options)
        with running("tests", settings, None, None) as engine:
            source = Source.open(engine, settings.input, settings, shapes.DOCUMENTS_OR_BAGS)
            count_terms, found = partial(term_counts.from_documents, Tokenizer()), {}
            with surveyed(source, Rules("documents", count_terms, 0, min_term_count)) as corpus:
                for cell in corpus.term_counts.collect()["data"]:
                    ids, words, _, *entries, _ = term_counts.TermCounts.from_bytes(cell.as_buffer())
                    found |= {name: Counter() for name in ids.to_pylist()}
                    for owner, term, count in zip(*entries, strict=True):
                        found[ids[owner].as_py()][words[term].as_py()] += count
        return found, corpus.report

    return survey
