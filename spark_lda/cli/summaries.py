"""What a finished job prints."""

import unicodedata
from typing import Any

from spark_lda.settings import JobSettings


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that none drives the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def model(settings: JobSettings, manifest: dict[str, Any]) -> None:
    metrics, largest = manifest["metrics"], manifest["model"]["largest_topics"]
    name = "class" if manifest["command"] == "generalize" else "topic"
    print(f"{name}  share  top terms")
    for topic in largest:
        terms = printable(", ".join(topic["top_terms"]))
        print(f"{topic['topic']:5d} {topic['weight']:6.1%}  {terms}")
    if more := manifest["settings"]["topics"] - len(largest):
        print(f"...and {more} smaller ones.")
    print(f"\nLog-likelihood: {metrics['log_likelihood']:.3f} per token")
    if metrics["cross_entropy"] is not None:
        print(f"Held-out cross entropy: {metrics['cross_entropy']:.3f} bits")
    print(f"Model: {settings.output}")
