"""The manifest: an output's last file, and the names that readers and writers share."""

import json
from typing import Any

from spark_lda.errors import UsageError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
WORK = "_spark_lda"  # claims, checkpoints and unfinished tables
RETIRED = f"{WORK}/retired"  # the old result, while a new one takes its place

_KEYS = {"format_version", "command", "settings", "versions", "input", "metrics"}
_KEYS |= {"run", "identity", "tables"}


def parse(content: bytes, where: str) -> dict[str, Any]:
    try:
        manifest = json.loads(content)
    except ValueError:
        manifest = None
    refuse_newer(manifest, where)
    if not isinstance(manifest, dict) or not manifest.keys() >= _KEYS:
        raise UsageError(
            f"{where}/{MANIFEST} is damaged, or is not from spark-lda. Move it away, or use "
            "another folder."
        )
    return manifest


def refuse_newer(saved: Any, where: str) -> None:
    version = saved.get("format_version") if isinstance(saved, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(
            f"{where} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade spark-lda."
        )
