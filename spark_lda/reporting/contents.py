"""What the page holds. Its lists share a budget of bytes, and the page says what did not fit."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
from jinja2.utils import htmlsafe_json_dumps

from spark_lda.masking import masked_name


class Verdict(NamedTuple):
    """Whether a model trained long enough."""

    is_good: bool
    finding: str
    advice: str


@dataclass
class Contents:
    """The values that fill the page's template."""

    manifest: dict[str, Any]
    facts: dict[str, str]  # headline numbers, by their labels
    room: int  # the bytes that are left for lists
    verdict: Verdict | None = None
    training: dict[str, str] = field(default_factory=dict)  # numbers, as in ``facts``
    plots: dict[str, str] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=lambda: {"totals": {}})  # for the page's script
    samples: dict[str, pa.Table] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def add(self, name: str, items: Iterable[Any], total: int, first: str, part: float) -> int:
        """Add as many of ``total`` items as fit in ``part`` of the room, and say how many did.

        If some do not, ``left_out`` gets a note, in which ``first`` describes those kept.
        """
        kept, reserved = list[Any](), self.room * (1 - part)
        for item in map(_masked, items):
            if self.room - (needed := size(item) + 1) < reserved:
                break
            self.room -= needed
            kept.append(item)
        self.data[name], self.data["totals"][name] = kept, total
        if len(kept) < total:
            self.left_out.append(
                f"{total - len(kept):,} of the {total:,} {name}. The page has the {first}; "
                "spark-lda query answers for all."
            )
        return len(kept)


def _masked(value: Any) -> Any:
    """Terms and ids may be private too, as when the user's own tokens hold an address."""
    if isinstance(value, str):
        return masked_name(value)
    if isinstance(value, list | tuple):
        return list(map(_masked, value))
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    return value


def as_json(value: Any) -> str:
    """Compact JSON that is safe within a script element."""
    return htmlsafe_json_dumps(value, json.dumps, ensure_ascii=False, separators=(",", ":"))


def size(value: Any) -> int:
    """The bytes that it takes on the page."""
    return len(as_json(value).encode())


def short(value: float | None) -> float | None:
    """With as many digits as the page shows."""
    return None if value is None else float(f"{value:.4g}")


def formatted(numbers: dict[str, Any]) -> dict[str, str]:
    """Without the values that are not numbers."""
    return {
        label: f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
        for label, value in numbers.items()
        if isinstance(value, int | float)
    }
