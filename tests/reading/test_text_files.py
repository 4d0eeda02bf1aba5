import pytest

from spark_lda import UsageError
from spark_lda.reading import shapes, text_files
from spark_lda.reading.shapes import Problem

PAIRS = [
    {"relation": "null", "argument": "007", "count": 3},
    {"relation": 'say "hi', "argument": "NA", "count": 0},
]


def read(text, file_format, shape=shapes.PAIRS):
    """(rows, messages)."""
    items = list(
        text_files.parse("f", text_files.decode("f", text.encode(), "utf-8"), file_format, shape)
    )
    tables = [item for item in items if not isinstance(item, Problem)]
    messages = [item.message for item in items if isinstance(item, Problem)]
    return [row for table in tables for row in table.to_pylist()], messages


@pytest.mark.parametrize(
    ("file_format", "text"),
    [
        ("csv", 'relation,argument,count\nnull,007,3\n"say ""hi",NA,0\n'),
        ("csv", '\ufeffCount,x,Argument,relation\r\n\r\n 3 ,,007,null\r\n0.0,,NA,"say ""hi"'),
        ("tsv", 'relation\targument\tcount\nnull\t007\t3\nsay "hi\tNA\t0\n'),
        (
            "jsonl",
            '{"relation": "null", "argument": "007", "count": 3}\n\n'
            '{"count": 0, "relation": "say \\"hi", "argument": "NA"}',
        ),
    ],
)
def test_each_format_gives_the_same_rows(file_format, text):
    assert read(text, file_format) == (PAIRS, [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("r,a", "2 fields, where the header has 3"),
        ("r,,1", "argument is empty"),
        ("r,a,many", "'many' is not a number"),
        ("r,a,1.000", "could have decimals or thousands"),
        ("r,a,-2", "is negative"),
        ("r,a,0.5", "not a whole number"),
    ],
)
def test_a_bad_row_is_named_and_never_passed_on(row, message):
    rows, [found] = read(f'relation,argument,count\n"two\nlines",a,1\n{row}\n', "csv")
    assert len(rows) == 1
    assert found.startswith("f, line 4: ")
    assert message in found


def test_json_rows_of_the_wrong_form_are_named():
    lines = ['{"id": 1, "tokens": ["a"]}', '{"id": 2, "tokens": "a b"}', '{"id": 3}', "[", "4"]
    rows, messages = read("\n".join(lines), "jsonl", shapes.DOCUMENTS)
    assert rows == [{"id": "1", "tokens": ["a"]}]
    assert [message[:10] for message in messages] == [f"f, line {n}:" for n in (2, 3, 4, 5)]


def test_bytes_of_another_encoding_are_named():
    with pytest.raises(UsageError, match=r"f, line 2: .*--encoding"):
        text_files.decode("f", "a\ncafé".encode("cp1252"), "utf-8")
