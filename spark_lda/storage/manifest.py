"""The manifest: an output's last file, and the names that readers and writers share."""

import json
from typing import Any

from spark_lda.errors import UsageError

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
WORK = "_spark_lda"  # claims, checkpoints and unfinished tables

_KEYS = {"format_version": int, "command": str, "run": str}
_KEYS |= dict.fromkeys(("settings", "versions", "input", "metrics", "identity", "tables"), dict)


def json_object(content: bytes | None) -> dict[str, Any] | None:
    """What a JSON file holds, or None where it is missing, cut short or no object."""
    try:
        found = json.loads(content or b"")
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def checked(manifest: dict[str, Any] | None, where: str) -> dict[str, Any]:
    """The manifest of the output ``where``, if this release can use it."""
    refuse_newer(manifest, where)
    if manifest is None or not all(isinstance(manifest.get(k), kind) for k, kind in _KEYS.items()):
        raise UsageError(
            f"{where}/{MANIFEST} is damaged, or is not from spark-lda. Move it away, or use "
            "another folder."
        )
    return manifest


def to_bytes(manifest: dict[str, Any]) -> bytes:
    text = json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace")  # A path need not be UTF-8.


def refuse_newer(saved: Any, where: str) -> None:
    version = saved.get("format_version") if isinstance(saved, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(
            f"{where} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade spark-lda."
        )
