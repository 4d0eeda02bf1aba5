"""Small line plots, drawn as SVG."""

import html
import math
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
from markupsafe import Markup

CHOICES = {  # by the column of ``topic_choices``
    "cross_entropy": "held-out bits (lower is better)",
    "npmi": "coherence (NPMI)",
    "stability": "stability across seeds",
}
_WIDTH, _HEIGHT = 400, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 380, 28, 198  # the edges of the plotting area
_BLUE, _GREY, _GRID, _INK = "#23629f", "#6b7580", "#eceff2", "#1f2933"
_LEVEL_COLOURS = ("#b4532a", "#3c7d4f", "#7a5aa6")
_MOST_DOTS = 21


def line(
    xs: Sequence[float],
    ys: Sequence[float | None],
    labels: tuple[str, str],
    levels: Mapping[str, float] | None = None,
    marks: Mapping[str, float] | None = None,
    is_log: bool = False,
) -> Markup:
    """An SVG element that plots ``ys`` against the whole numbers ``xs``, with these axis labels.

    ``levels`` are named horizontal lines, and ``marks`` named vertical ones. With ``is_log``, the
    x axis is logarithmic and has its ticks at ``xs``.
    """
    return _svg([_panel(xs, ys, labels, levels or {}, marks or {}, is_log)])


def choices(table: pa.Table, chosen: int) -> bytes:
    """An SVG file of the table ``topic_choices``, with a line at the chosen number of topics."""
    topics, marks = table["topics"].to_pylist(), {f"chosen: {chosen}": chosen}
    panels = [
        _panel(topics, table[name].to_pylist(), ("topics", label), {}, marks, is_log=True)
        for name, label in CHOICES.items()
        if not table[name].null_count
    ]
    return _svg(panels).encode()


class _Axis:
    """Places values between two pixels, with a margin at each end."""

    def __init__(self, values: Sequence[float], start: int, end: int, is_log: bool = False) -> None:
        self._start, self._end, self._is_log = start, end, is_log
        scaled = [math.log(value) if is_log else value for value in values] or [0]
        low, high = min(scaled), max(scaled)
        margin = 0.5 if math.isclose(low, high, abs_tol=1e-6) else (high - low) / 20
        self._low, self._high = low - margin, high + margin

    def __call__(self, value: float) -> float:
        scaled = math.log(value) if self._is_log else value
        share = (scaled - self._low) / (self._high - self._low)
        return round(self._start + share * (self._end - self._start), 1)

    def ticks(self, least_step: float = 0) -> dict[float, str]:
        """At most seven round values, each with its label."""
        rough = max((self._high - self._low) / 6, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
        decimals = max(0, -math.floor(math.log10(step)))
        numbers = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        return {number * step: f"{number * step:,.{decimals}f}" for number in numbers}


def _panel(
    xs: Sequence[float],
    ys: Sequence[float | None],
    labels: tuple[str, str],
    levels: Mapping[str, float],
    marks: Mapping[str, float],
    is_log: bool,
) -> Iterator[str]:
    points = [(x, y) for x, y in zip(xs, ys, strict=True) if y is not None and math.isfinite(y)]
    levels = {name: y for name, y in levels.items() if math.isfinite(y)}
    across = _Axis([*xs, *marks.values()], _LEFT, _RIGHT, is_log)
    up = _Axis([*(y for _, y in points), *levels.values()], _BOTTOM, _TOP)

    free_from = 0.0  # A label that would overlap the last one is left out.
    for x, label in ({x: f"{x:,}" for x in xs} if is_log else across.ticks(1)).items():
        yield _path([(across(x), _TOP), (across(x), _BOTTOM)], _GRID)
        if across(x) - 4 * len(label) >= free_from:
            yield _text(label, across(x), _BOTTOM + 16)
            free_from = across(x) + 4 * len(label)
    for y, label in up.ticks().items():
        yield _path([(_LEFT, up(y)), (_RIGHT, up(y))], _GRID)
        yield _text(label, _LEFT - 6, up(y) + 4, anchor="end")
    yield _path([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], _GREY)
    yield _text(labels[0], (_LEFT + _RIGHT) / 2, _HEIGHT - 8)
    yield f'<g transform="rotate(-90)">{_text(labels[1], -(_TOP + _BOTTOM) / 2, 13)}</g>'

    guides: list[tuple[str, list[tuple[float, float]], str]] = [
        (name, [(_LEFT, up(y)), (_RIGHT, up(y))], colour)
        for (name, y), colour in zip(levels.items(), _LEVEL_COLOURS, strict=False)
    ]
    guides += [(n, [(across(x), _TOP), (across(x), _BOTTOM)], _GREY) for n, x in marks.items()]
    for place, (name, ends, colour) in enumerate(guides):
        left = _LEFT + 110 * place  # of its entry in the legend, above the plot
        yield _path(ends, colour, dashes="4 3")
        yield _path([(left, 14), (left + 18, 14)], colour, dashes="4 3")
        yield _text(name, left + 23, 18, anchor="start")

    pixels = [(across(x), up(y)) for x, y in points]
    yield _path(pixels, _BLUE, width=1.8)
    if len(pixels) <= _MOST_DOTS:
        yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="{_BLUE}"/>' for x, y in pixels)


def _path(
    points: Sequence[tuple[float, float]], colour: str, width: float = 1, dashes: str = "none"
) -> str:
    return (
        f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}" fill="none" '
        f'stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"/>'
    )


def _text(text: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{html.escape(text)}</text>'


def _svg(panels: Sequence[Iterator[str]]) -> Markup:
    """The panels, side by side."""
    width = _WIDTH * len(panels)
    body = "".join(
        f'<g transform="translate({_WIDTH * place})">{"".join(panel)}</g>'
        for place, panel in enumerate(panels)
    )
    return Markup(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{_HEIGHT}" '
        f'viewBox="0 0 {width} {_HEIGHT}" font-family="sans-serif" font-size="13" fill="{_INK}">'
        f'<rect width="100%" height="100%" fill="white"/>{body}</svg>'
    )
