"""Reuters20, from the public archive of Reuters-21578."""

import html
import re
import tarfile
from collections import Counter
from pathlib import Path

import pyarrow as pa


def build(archive: Path, part: str = "BODY") -> pa.Table:
    """That ``part`` of the stories with a body and one category, in the 20 largest categories."""
    rows = []
    with tarfile.open(archive) as files:
        for member in sorted(files, key=lambda member: member.name):
            if member.name.endswith(".sgm") and (file := files.extractfile(member)):
                for story in file.read().decode("latin-1").split("</REUTERS>")[:-1]:
                    labels = set(re.findall("<D>(.*?)</D>", _inside("TOPICS", story)))
                    if len(labels) == 1 and _inside("BODY", story):
                        number = re.findall(r'NEWID="(\d+)"', story)[0]
                        text = html.unescape(_inside(part, story))
                        rows.append({"id": number, "text": text, "label": min(labels)})
    sizes = Counter(row["label"] for row in rows)
    kept = sorted(sizes, key=lambda label: (-sizes[label], label))[:20]
    return pa.Table.from_pylist([row for row in rows if row["label"] in kept])


def _inside(tag: str, story: str) -> str:
    return story.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
