"""Fetch a model from the Hugging Face hub, and tell a wrong name from a hub that is down."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spark_lda.caches import cache_root, is_writable
from spark_lda.errors import RunError, UsageError, cause, causes, is_full_disk, out_of_memory
from spark_lda.option_names import flag
from spark_lda.printable import quoted

# Of each of these, transformers takes the first that the model has.
_FILES = (
    ("tokenizer_config.json",),
    ("tokenizer.json", "vocab.txt"),
    ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"),
)
# By name, as the hub's client has used three libraries for HTTP.
_NO_ANSWER = {"TransportError", "ConnectionError", "Timeout", "ChunkedEncodingError"}


class Reference(NamedTuple):
    """A model on the Hugging Face hub with its commit, or in a folder with its files' hash."""

    name: str
    revision: str | None = None


class Purpose(NamedTuple):
    """What a model is wanted for."""

    setting: str  # that names it
    kind: str  # as in "Name a ... on the hub"
    files: tuple[str, ...] = ()  # that it may have beside a tokeniser and weights


def located(reference: Reference, purpose: Purpose) -> tuple[Reference, dict[str, Any]]:
    """The model with its revision, and the keywords that load it. Call it within ``explaining``."""
    name, revision = reference
    given: dict[str, Any] = {}
    if Path(name).is_dir():
        found = _digest(Path(name))
    else:
        cache = cache_for(name, revision)
        found = fetch(name, revision, cache, purpose.files)
        given = {"revision": found, "cache_dir": cache}
    if revision not in (None, found):
        raise UsageError(
            f"{quoted(name)} is not the {purpose.kind} that this model was trained with."
        )
    return Reference(name, found), given


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.suffix in (".safetensors", ".bin"):
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:40]


def cache_for(name: str, revision: str | None) -> Path:
    """The hub's own cache, unless that lacks the model and cannot take it, as in YARN's HOME."""
    from huggingface_hub import constants, try_to_load_from_cache

    if is_writable(own := Path(constants.HF_HUB_CACHE)) or not (root := cache_root()):
        return own
    with contextlib.suppress(OSError):
        if try_to_load_from_cache(name, "config.json", own, revision):
            return own
    if not is_writable(Path(constants.HF_XET_CACHE)):  # The downloader takes it from nowhere else.
        os.environ["HF_XET_CACHE"] = str(root / "xet")
    return root / "hub"


def fetch(name: str, revision: str | None, cache: Path, others: tuple[str, ...] = ()) -> str:
    """Bring the model into the cache, and return its commit.

    Left to fetch these files itself, transformers takes one that the hub fails to send for one that
    the model lacks.
    """
    from huggingface_hub import constants, hf_hub_download

    commit = Path(
        hf_hub_download(name, "config.json", revision=revision, cache_dir=cache)
    ).parent.name
    for choices in () if constants.HF_HUB_OFFLINE else (*_FILES, *zip(others)):
        for file in choices:
            if _has(name, file, commit, cache):
                break
    return commit


def _has(name: str, file: str, commit: str, cache: Path) -> bool:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    if (cached := try_to_load_from_cache(name, file, cache, commit)) is not None:
        return isinstance(cached, str)  # The cache also remembers what a model lacks.
    try:
        hf_hub_download(name, file, revision=commit, cache_dir=cache)
    except errors.LocalEntryNotFoundError as error:  # A mirror says no more than 404.
        if 404 not in map(_status, causes(error)):
            raise
        return False
    except errors.EntryNotFoundError:
        return False
    return True


@contextlib.contextmanager
def explaining(name: str, purpose: Purpose) -> Iterator[None]:
    """Raise ``RunError`` for a failure that may pass, and ``UsageError`` for a wrong model."""
    option = flag(purpose.setting)
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        if outage := _outage(error):
            raise RunError(
                f"The model hub did not send {quoted(name)} ({outage}). Run the same command "
                f"again, or give {option} a folder that holds the model."
            ) from None
        is_machines = is_full_disk(error) or out_of_memory(error)
        if is_machines or not isinstance(error, OSError | ValueError):
            raise
        raise UsageError(
            f"{option} cannot be {quoted(name)}: {cause(error)} Name a {purpose.kind} "
            "on the Hugging Face hub, or a folder that every worker has."
        ) from None


def _outage(error: BaseException) -> str | None:
    for link in causes(error):
        if (status := _status(link)) is not None:
            return f"HTTP {status}" if status >= 500 or status in (408, 429) else None
        kinds = {kind.__name__ for kind in type(link).__mro__}
        if kinds & _NO_ANSWER and "OfflineModeIsEnabled" not in kinds:
            return cause(link)
    return None


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
