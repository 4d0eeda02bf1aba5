"""Load a command's libraries in less time. On a small input that is most of the job."""

import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import Any


class _NoPandas:
    """An import finder under which pandas seems not to be installed."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextlib.contextmanager
def loading_quickly() -> Iterator[None]:
    """For the imports of a process that runs one command. It changes that process for good."""
    gc.disable()  # Modules make many objects and no garbage.
    try:
        _load_arrow_without_pandas()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _load_arrow_without_pandas() -> None:
    """Arrow looks for pandas once, in case its first array is made from a Series."""
    finder: Any = _NoPandas
    sys.meta_path.insert(0, finder)
    try:
        import pyarrow

        pyarrow.array([0])
    finally:
        sys.meta_path.remove(finder)
