"""Collapsed Gibbs topic models on Apache Spark.

The names here are the whole public API. Each is imported on first use, so that asking a saved
model a question loads neither Spark nor a compiler.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from spark_lda.commands.generalize import generalize
    from spark_lda.commands.topics import topics
    from spark_lda.errors import RunError, UsageError
    from spark_lda.settings import GeneralizeSettings, TopicsSettings

_HOMES = {
    "generalize": "commands.generalize",
    "topics": "commands.topics",
    "GeneralizeSettings": "settings",
    "TopicsSettings": "settings",
    "RunError": "errors",
    "UsageError": "errors",
}

__all__ = ["GeneralizeSettings", "RunError", "TopicsSettings", "UsageError", "generalize", "topics"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
