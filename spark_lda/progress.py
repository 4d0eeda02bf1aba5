"""Progress, as log records. The command line draws a bar from them; other callers get lines."""

import logging
import time
from typing import NamedTuple

log = logging.getLogger(__name__)

LINE_SECONDS = 10


class Reading(NamedTuple):
    """Attached to a record as ``reading``."""

    done: int
    total: int
    pace: str  # the rate and the time left


class Meter:
    """Counts ``total`` steps of ``tokens`` tokens each: INFO now and then, DEBUG in between."""

    def __init__(self, total: int, tokens: int) -> None:
        self.total, self.tokens = total, tokens
        self._first: tuple[int, float] | None = None
        self._done, self._line_due = -1, 0.0

    def update(self, done: int) -> None:
        now = time.monotonic()
        if done == self._done:
            return
        if self._first is None or done < self._done:
            self._first = (done, now)
        self._done, pace = done, ""
        if steps := done - self._first[0]:
            each = (now - self._first[1]) / steps
            minutes, seconds = divmod(round(each * (self.total - done)), 60)
            pace = f"{self.tokens / each / 1e6:.3g}M tokens/s, {minutes}:{seconds:02d} left"
        level = logging.INFO if now >= self._line_due or done == self.total else logging.DEBUG
        if level == logging.INFO:
            self._line_due = now + LINE_SECONDS
        extra = {"reading": Reading(done, self.total, pace)}
        log.log(level, "Sweep %d of %d%s", done, self.total, pace and f", {pace}", extra=extra)
