"""Lists of words that the user names: a file of them, or one of Spark's stop lists."""

from collections.abc import Sequence
from dataclasses import replace

from spark_lda.corpus.reading.text_files import decode
from spark_lda.corpus.text.tokenizer import Tokenizer
from spark_lda.engines.base import Engine
from spark_lda.errors import UsageError
from spark_lda.settings import SensesSettings, TopicsSettings
from spark_lda.storage.location import Location
from spark_lda.storage.reruns import StoredRun

LANGUAGES = (
    *("danish", "dutch", "english", "finnish", "french", "german", "hungarian", "italian"),
    *("norwegian", "portuguese", "russian", "spanish", "swedish", "turkish"),
)


def tokenizer(
    engine: Engine, settings: SensesSettings | TopicsSettings, earlier: StoredRun
) -> Tokenizer:
    """The job's tokeniser. It has the stop list of the ``earlier`` run, unless another is named.

    So a rerun needs neither the file that the list came from, nor the release that supplied it.
    """
    is_same_language = settings.stop_words == earlier.settings.get("stop_words") and (
        settings.stop_words.lower() in LANGUAGES
    )
    is_stated = "stop_words" in settings.model_fields_set and not is_same_language
    if "tokenizer" in earlier.model and not is_stated:
        kept = Tokenizer.read(earlier.model["tokenizer"])
        return replace(kept, keep_numbers=settings.keep_numbers)
    stop_list = _stop_words(engine, settings.stop_words, settings.encoding)
    return Tokenizer.with_stop_list(stop_list, settings.keep_numbers)


def targets(engine: Engine, given: Sequence[str] | None, encoding: str) -> list[str] | None:
    """The distinct words in a sequence, in a file, or in a string with commas."""
    if given is None:
        return None
    if isinstance(given, str):
        is_path = "/" in given or given.lower().endswith(".txt")
        # A bare word is a target, whatever files the working folder has.
        may_be_path = is_path or ("." in given and ":" not in given)
        file = engine.locate(given) if may_be_path else None
        if file is not None and file.exists() and not file.is_folder():
            given = [line for line in _lines(file, encoding) if line.strip()]
        elif is_path:
            raise UsageError(f"--targets cannot be {given!r:.200}: there is no such file.")
        else:
            given = given.split(",")
    words = sorted({word.strip() for word in given})
    if not words or not words[0]:
        raise UsageError("--targets has an empty target. Give words with single commas between.")
    return words


def _stop_words(engine: Engine, choice: str, encoding: str) -> list[str]:
    if choice.lower() == "none":
        return []
    if choice.lower() in LANGUAGES:
        return engine.stop_words(choice.lower())
    file = engine.locate(choice)
    if not file.exists() or file.is_folder():
        raise UsageError(
            f"--stop-words cannot be {choice!r:.200}: there is no such file. Give a file of words, "
            f"none, or one of {', '.join(LANGUAGES)}."
        )
    return _lines(file, encoding)


def _lines(file: Location, encoding: str) -> list[str]:
    lines = decode(str(file), file.read(), encoding).splitlines()
    return [line for line in lines if not line.lstrip().startswith("#")]
