"""Count the labels and lemmas of CoNLL-U, to see which scheme it follows and what it lacks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from spark_lda.knowledge.extraction import labels

UNKNOWN_SHARE = 0.01  # of the words; a parser's rare labels are not worth a warning
_CONTENT_TAGS = ("NOUN", "PROPN", "VERB", "ADJ")  # Treebanks leave out other lemmas on purpose.


def count_words(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Rows of ``LabelCounts.SCHEMA``, from batches with a column of ``words``."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for batch in batches:
        words = batch["words"].flatten()
        kinds = {
            "label": words.field("deprel"),
            "is_content": pc.is_in(words.field("upos"), pa.array(_CONTENT_TAGS)),
            "lacks_lemma": pc.and_(
                pc.equal(words.field("lemma"), "_"), pc.not_equal(words.field("form"), "_")
            ),
        }
        for row in pa.table(kinds).group_by(list(kinds)).aggregate([([], "count_all")]).to_pylist():
            counts[row["label"], row["is_content"], row["lacks_lemma"]] += row["count_all"]
    if counts:
        columns = [*map(list, zip(*counts, strict=True)), list(counts.values())]
        yield pa.record_batch(columns, ["label", "is_content", "lacks_lemma", "count"])


@dataclass(frozen=True)
class LabelCounts:
    """How often each dependency label occurs in the input, and how many lemmas are missing."""

    SCHEMA: ClassVar = pa.schema(
        {
            "label": pa.string(),
            "is_content": pa.bool_(),
            "lacks_lemma": pa.bool_(),
            "count": pa.int64(),
        }
    )

    by_label: Counter[str]
    content_words: int
    without_lemma: int  # among the content words

    @classmethod
    def of(cls, counted: pa.Table) -> "LabelCounts":
        """Add up the rows of ``count_words``."""
        by_label: Counter[str] = Counter()
        content = lacking = 0
        for row in counted.to_pylist():
            by_label[row["label"]] += row["count"]
            if row["is_content"]:
                content += row["count"]
                lacking += row["count"] if row["lacks_lemma"] else 0
        return cls(by_label, content, lacking)

    def _among(self, wanted: frozenset[str]) -> int:
        return sum(n for label, n in self.by_label.items() if labels.is_among(label, wanted))

    @property
    def older_labels(self) -> int:
        """How many words have a label that Universal Dependencies 2 no longer has."""
        return self._among(labels.OLDER)

    @property
    def is_mostly_older(self) -> bool:
        """Whether ``labels.OLDER`` are at least as common as ``labels.NEWER``."""
        return self.older_labels >= self._among(labels.NEWER)

    def warnings(self) -> list[str]:
        """Messages for the user on missing lemmas and unknown labels."""
        found = []
        if self.without_lemma:
            found.append(
                f"The lemmas of {self.without_lemma:,} of {self.content_words:,} nouns, verbs and "
                'adjectives are missing, so their forms stand in for them: "goat" and "goats" '
                "count apart. Parse the text with a lemmatizer, which fills in the third column."
            )
        unknown = Counter(
            {k: n for k, n in sorted(self.by_label.items()) if not labels.is_known(k)}
        )
        if unknown.total() > UNKNOWN_SHARE * self.by_label.total():
            examples = ", ".join(repr(label[:30]) for label, _ in unknown.most_common(5))
            found.append(
                f"{unknown.total():,} of {self.by_label.total():,} words have unknown labels, such "
                f"as {examples}, and give no pairs. Convert the parses to Universal Dependencies."
            )
        return found
