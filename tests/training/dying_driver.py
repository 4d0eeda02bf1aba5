"""The command line, in a driver that signals itself: dying_driver.py MOMENT COMMAND [options]."""

import os
import signal
import sys

from spark_lda.cli import main
from spark_lda.progress import Meter
from spark_lda.storage.location import Location
from spark_lda.training.checkpoints import Checkpoints


def kill():
    os.killpg(0, signal.SIGKILL)  # The test gives this process and its JVM a group of their own.


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


def before(owner, name, when, act):
    original = getattr(owner, name)

    def patched(self, *arguments):
        if when(*arguments):
            act()
        return original(self, *arguments)

    setattr(owner, name, patched)


MOMENTS = {
    "sweep": (Meter, "update", lambda sweep: sweep == 12, kill),
    "checkpoint": (Checkpoints, "commit", lambda _, progress: progress.sweep == 24, kill),
    "terminate": (Meter, "update", lambda sweep: sweep == 20, terminate),
    "write": (Location, "move_to", lambda target: target.name == "trace", kill),
}

if __name__ == "__main__":
    before(*MOMENTS[sys.argv[1]])
    sys.exit(main(sys.argv[2:]))
