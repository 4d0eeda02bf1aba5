"""The sentences that stand for a sense."""

import pytest

from spark_lda.word_senses.induction import quotes


@pytest.mark.parametrize(
    "sentence",
    [
        "Some rivers, e.g. The Nile, have a muddy bank in spring.",
        "The bank of a river (i.e. Thames vs. Severn) is steep.",
        "Mrs. Lee met Prof. Ito on the bank at approx. 9 o'clock.",
    ],
)
def test_an_abbreviation_ends_no_sentence(sentence):
    text = f"It rained. {sentence} Then it stopped."
    quote = "".join(quotes.around({"text": text}, text.index("bank"), 4))
    assert quote == sentence
    assert quotes.is_whole(quote)


def test_examples_are_whole_and_distinct_and_show_the_leading_words():
    lines = [
        "Bank erosion along the river and its tributaries",
        "They tied the boat to a tree on the far bank.",
        "They tied the boat to a tree on the far bank!",
        "They tied the old boat to a tree on the far bank.",
        "The town stands on the left bank of the river.",
        "Reeds grow where the bank meets the water.",
    ]
    assert quotes.best_first(lines, ["river", "boat", "water"], 3) == [4, 1, 5, 3, 0]
