"""What every benchmark is given, and how it prints."""

import os
import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding
import numpy as np


@dataclass(frozen=True)
class Options:
    data: Path | None
    mallet: Path | None
    work: Path

    def file(self, name: str) -> Path:
        """The file called ``name``, anywhere under --data."""
        found = sorted(self.data.rglob(name)) if self.data else []
        if not found:
            sys.exit(f"Give --data a folder with {name}. docs/benchmarks.md says what it holds.")
        return found[0].resolve()

    def mallet_classpath(self) -> str:
        jars = sorted(self.mallet.rglob("mallet*.jar")) if self.mallet else []
        if not jars:
            sys.exit("Give --mallet a folder with MALLET's jars, such as a conda environment.")
        return os.pathsep.join(map(str, jars))


def machine() -> str:
    processor = os.environ.get("NUMBA_CPU_NAME") or llvmlite.binding.get_host_cpu_name()
    packages = ", ".join(f"{name} {version(name)}" for name in ("pyspark", "numba", "tomotopy"))
    return f"{os.cpu_count()} x {processor}, Python {platform.python_version()}, {packages}"


def show(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    def line(cells: Any) -> str:
        return (
            "| " + " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    table = [line(rows[0]), "|---" * len(rows[0]) + "|", *(line(row.values()) for row in rows)]
    print("", f"## {title}", "", *table, sep="\n", flush=True)


def spread(scores: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Each score's mean over some runs, and half its range."""
    columns = {name: np.array([row[name] for row in scores]) for name in scores[0]}
    return {
        name: f"{values.mean():.{1 if name == 'senses' else 3}f}"
        + (f" ± {np.ptp(values) / 2:.3f}" if len(values) > 1 and name != "senses" else "")
        for name, values in columns.items()
    }
