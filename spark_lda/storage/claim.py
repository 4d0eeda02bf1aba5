"""One run at a time in an output, on any file system that lists what was just written.

A run writes a claim of its own and then looks for others', so two can never both see none. It
rewrites its claim as a heartbeat. A dead run's claim is removed: at once on the same machine, and
elsewhere once it has been watched and has not changed.
"""

import contextlib
import json
import logging
import os
import secrets
import socket
import threading
import time
from typing import Any

import psutil

from spark_lda.errors import RunError, UsageError
from spark_lda.storage.location import Location
from spark_lda.storage.systems import UNFINISHED

log = logging.getLogger(__name__)

BEAT_SECONDS = 5.0
STALE_BEATS = 9
_HELD: set[str] = set()  # by this process, whose earlier runs may have failed to delete theirs


def _machine() -> str:
    """Equal for two processes only if each can see the other's id."""
    namespace = ""
    with contextlib.suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return f"{socket.gethostname()} {round(psutil.boot_time(), -1)} {namespace}"


def _started(pid: int) -> float | None:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return float(process.create_time())
    return None


class Claim:
    """A lock on an output, for a ``with`` block. Its file is in ``folder``."""

    def __init__(self, folder: Location, output: Location) -> None:
        self._folder, self._output = folder, output
        self.name = f"{time.time_ns():020d}-{secrets.token_hex(4)}"
        self._file = folder / self.name
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> "Claim":
        _HELD.add(self.name)
        self._heart.start()
        try:
            self._write()
            for other in self._folder.children():
                if other.name != self.name and not other.name.startswith(UNFINISHED):
                    self._outlast(other)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heart.join()
        _HELD.discard(self.name)
        with contextlib.suppress(Exception):  # With the JVM gone, the next run clears it.
            self._file.delete()

    def check(self) -> None:
        """Raise if another run has judged this one dead, and removed its claim."""
        if not self._file.exists():
            raise RunError(f"Another run has taken over {self._output}, so this one has stopped.")

    def _write(self) -> None:
        pid = os.getpid()
        owner = {"machine": _machine(), "pid": pid, "started": _started(pid), "beat": time.time()}
        self._file.write(json.dumps(owner).encode())

    def _beat(self) -> None:
        while not self._released.wait(BEAT_SECONDS):
            with contextlib.suppress(Exception):  # The next beat may get through.
                if self._file.exists():
                    self._write()

    def _outlast(self, other: Location) -> None:
        """Return once the other claim is gone or dead; raise if its run is alive."""
        began, first = time.monotonic(), None
        # Of two runs that start together, the later gives way while the earlier waits.
        grace = BEAT_SECONDS if self.name < other.name else 0
        while other.exists():
            owner, waited = _owner(other), time.monotonic() - began
            if first is None and owner:
                first = owner
                if owner["machine"] != _machine():
                    log.info("Waiting to see whether another run still uses %s.", self._output)
            if owner and owner["machine"] == _machine():
                started = _started(owner["pid"])
                alive = started is not None and abs(started - owner["started"]) < 2
                alive &= owner["pid"] != os.getpid() or other.name in _HELD
                dead = not alive
            else:
                alive = owner is not None and owner != first
                dead = not alive and waited > STALE_BEATS * BEAT_SECONDS
            if dead:
                other.delete()
            elif owner and alive and waited >= grace:
                raise UsageError(
                    f"Another run is writing {self._output} (process {owner['pid']} on "
                    f"{owner['machine'].split()[0]}). Wait for it, or choose another --output."
                )
            else:
                time.sleep(BEAT_SECONDS / 20)


def _owner(claim: Location) -> dict[str, Any] | None:
    try:
        return dict(json.loads(claim.read()))
    except Exception:  # Caught between two writes, or just released.
        return None
