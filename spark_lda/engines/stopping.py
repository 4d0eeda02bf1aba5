"""How a thread that runs a task learns that its job was interrupted."""

import threading

_own = threading.local()


class StoppedError(Exception):
    """Ends a task whose result is no longer wanted."""


def watch(stop: threading.Event) -> None:
    """From now on, ``check`` in this thread looks at ``stop``."""
    _own.stop = stop


def check() -> None:
    """A step that works long between two batches calls this now and then."""
    if (stop := getattr(_own, "stop", None)) and stop.is_set():
        raise StoppedError
