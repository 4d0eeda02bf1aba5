"""Small line plots, as SVG to put in a page."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spark-lda",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "grid.color": "#eceff2",
}
_COLOURS = ("#b4532a", "#3c7d4f", "#7a5aa6")


def line(
    xs: Sequence[float],
    ys: Sequence[float],
    labels: tuple[str, str],
    levels: Mapping[str, float] | None = None,
    levelled_at: float | None = None,
) -> Markup:
    """An SVG element that plots ``ys`` against ``xs``, with these axis ``labels``.

    ``levels`` are named horizontal lines, and ``levelled_at`` is a vertical one.
    """
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(4.6, 2.5), layout="constrained")
        axes = figure.subplots()
        axes.plot(xs, ys, color="#23629f", marker="o" if len(xs) <= 21 else "", markersize=3)
        for (name, value), colour in zip((levels or {}).items(), _COLOURS, strict=False):
            axes.axhline(value, color=colour, linewidth=1, linestyle="--", label=name)
        if levelled_at:
            axes.axvline(
                levelled_at, color="#6b7580", linewidth=1, linestyle=":", label="levelled off"
            )
        if levels or levelled_at:
            axes.legend(frameon=False)
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return Markup("<svg" + text.getvalue().partition("<svg")[2])
