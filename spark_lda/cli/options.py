"""Flags and TOML files, both made from the settings classes."""

import argparse
import contextlib
import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from pydantic.fields import FieldInfo

import spark_lda
from spark_lda.cli import help
from spark_lda.errors import UsageError
from spark_lda.option_names import flag
from spark_lda.printable import HIDDEN
from spark_lda.settings import Settings
from spark_lda.settings.editing import REPEATED

_PROPERTY = re.compile(r"[\w./*-]+")
_OPTION = re.compile(r"--[\w-]{1,40}")


class _Parser(argparse.ArgumentParser):
    """Its errors quote no word that is out of place, as that may be the secret of a --conf."""

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        known, others = self.parse_known_args(args, namespace)
        if not others:
            return known
        if unknown := _options(others):
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        last = (_options(args[: args.index(others[0])]) or [self.prog])[-1]
        advice = "Write KEY=VALUE." if last == "--conf" else "Quote a value with a space or a *."
        self.error(f"unrecognized arguments: there is a word too many after {last}. {advice}")

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        hidden = rf"\1{HIDDEN}"
        raise UsageError(re.sub(r"(invalid choice: )(?!'[a-z]+' ).*(?= \(choose)", hidden, message))


def _options(words: Sequence[str]) -> list[str]:
    """The names of the long options among these words, without their values."""
    return [found[0] for found in map(_OPTION.match, words) if found]


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(self.const())
        parser.exit()


def parser(commands: Mapping[str, type[Settings]]) -> argparse.ArgumentParser:
    top = _Parser(
        prog="spark-lda",
        description="Find topics, word senses and classes of arguments in text, on one machine or "
        "on Apache Spark.",
        epilog="spark-lda COMMAND --help shows a command's common options, with examples.",
    )
    top.add_argument("--help-all", action="help", help=argparse.SUPPRESS)
    top.add_argument("--version", action="version", version=spark_lda.__version__)
    choices = top.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")
    for name, settings in commands.items():
        command = choices.add_parser(
            name,
            help=help.summary(settings),
            usage=help.usage(name, settings),
            add_help=False,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,  # An abbreviation would stop working when a flag is added.
        )
        for flags, is_whole in ((["-h", "--help"], False), (["--help-all"], True)):
            page = partial(help.page, name, settings, is_whole)
            command.add_argument(*flags, action=_Help, nargs=0, const=page)
        for field_name, field in settings.model_fields.items():
            command.add_argument(flag(field.alias or field_name), **_parsing(field_name, field))
        command.add_argument("--config")
    return top


def _parsing(name: str, field: FieldInfo) -> dict[str, Any]:
    kinds = list(help.kinds(field.annotation))
    if name in ("conf", *REPEATED):
        return {"action": "append"}
    if bool in kinds and str in kinds:  # It may be given a value, or stand alone.
        return {"nargs": "?", "const": True}
    return {"action": argparse.BooleanOptionalAction if bool in kinds else "store"}


def resolve(settings: type[Settings], flags: dict[str, Any]) -> Settings:
    """The settings of a TOML file, if one is named, overridden by the flags."""
    values = _read(flags.pop("config")) if "config" in flags else {}
    if "conf" in values or "conf" in flags:
        flags["conf"] = _conf(values, flags.get("conf", []))
        for name, value in flags["conf"].items():
            _check_property(name, value)
    return settings(**(values | flags))


def status_file(words: Sequence[str]) -> tuple[str | None, dict[str, Any]]:
    """The status file of a faulty command line, and the Spark properties that may lead to it."""
    lenient = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    lenient.add_argument("--status-file", nargs="?")
    lenient.add_argument("--config", nargs="?")
    lenient.add_argument("--conf", nargs="?", const="", action="append", default=[])
    flags, values = lenient.parse_known_args(words)[0], {}
    with contextlib.suppress(UsageError):
        values = _read(flags.config) if flags.config else {}
    path = flags.status_file or values.get("status_file")
    conf = _conf(values, flags.conf)
    sound = {name: value for name, value in conf.items() if _is_property(name, value)}
    return path if isinstance(path, str) else None, sound


def _conf(values: dict[str, Any], pairs: list[str]) -> dict[str, Any]:
    """The properties of the file and of the flags. A flag with no = has the value None."""
    parts = (pair.partition("=") for pair in pairs)
    flags = {name: value if equals else None for name, equals, value in parts}
    return dict(_dotted(values.get("conf", {}))) | flags


def _is_property(name: str, value: Any) -> bool:
    is_base64 = "." not in name and not str(value).strip("=")  # a secret with no key before it
    return value is not None and bool(_PROPERTY.fullmatch(name)) and not is_base64


def _check_property(name: str, value: Any) -> None:
    """Names are shown and stored, so one that has run into its value is refused, and not quoted."""
    if not _is_property(name, value):
        start = re.match(r"spark\.[a-z]{1,20}\.", name)
        raise UsageError(
            f"--conf cannot be {start[0] if start else ''}{HIDDEN}: write KEY=VALUE, with a key "
            "such as spark.executor.memory."
        )


def _read(path: str) -> dict[str, Any]:
    if re.match(r"spark\.[\w.-]+[=: ]", path) and not os.path.exists(path):
        raise UsageError("--config names a TOML file. For a property, write --conf KEY=VALUE.")
    try:
        values = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"--config {path} cannot be read as TOML in UTF-8: {error}") from None
    if not isinstance(values.get("conf", {}), dict):
        raise UsageError(f"In {path}, conf must be a table: [conf], then one property a line.")
    return {key.replace("-", "_"): value for key, value in values.items()}


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML takes an unquoted spark.a.b for nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
