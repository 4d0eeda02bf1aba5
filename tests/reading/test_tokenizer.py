import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import given
from hypothesis import strategies as st

from spark_lda.corpus.text import tokenizer


@given(st.lists(st.text() | st.text("a_é—1 \0.\u200d"), max_size=6), st.integers(0, 2))
def test_the_quick_split_is_that_of_the_expression(texts, skipped):
    chunks = pa.array(texts, pa.string())[skipped:]
    expected = pc.split_pattern_regex(chunks, tokenizer._BETWEEN_WORDS)
    assert tokenizer._pieces(chunks).to_pylist() == expected.to_pylist()
