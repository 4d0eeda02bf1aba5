"""The command line: it parses, calls one function and shows the result."""

import contextlib
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import spark_lda
from spark_lda import settings
from spark_lda.cli import options, printing
from spark_lda.cli.console import showing_progress
from spark_lda.errors import RunError, UsageError, explaining_storage, outcome
from spark_lda.loading import loading_quickly
from spark_lda.printable import without_secrets


class Command(NamedTuple):
    settings: type[settings.Settings]
    show: Callable[[Any, Any], None]  # given the settings and the function's result


COMMANDS = {
    "topics": Command(settings.TopicsSettings, printing.model),
    "infer": Command(settings.InferSettings, printing.metrics),
    "query": Command(printing.QueryOptions, printing.query),
    "report": Command(settings.ReportSettings, printing.report),
    "edit": Command(settings.EditSettings, printing.edited),
    "compare": Command(printing.CompareOptions, printing.compare),
    "evaluate": Command(settings.EvaluateSettings, printing.as_json),
    "senses": Command(settings.SensesSettings, printing.senses),
    "extract": Command(settings.ExtractSettings, printing.metrics),
    "generalize": Command(settings.GeneralizeSettings, printing.model),
    "score": Command(settings.ScoreSettings, printing.metrics),
    "judge": Command(settings.JudgeSettings, printing.as_json),
}


def run(arguments: Sequence[str] | None = None) -> None:
    """``main`` for a script. Success returns, as even ``sys.exit(0)`` fails a Databricks task."""
    if status := main(arguments):
        sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 when done, 2 for bad input or usage, and 1 for anything else.

    Without ``arguments`` it takes the process's own, and takes the process to be its own too.
    """
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = options.parser({name: command.settings for name, command in COMMANDS.items()})
    # A scheduler stops a job with SIGTERM. Unwinding frees the output and stops Spark's tasks.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _before_the_job(words):
            given = vars(parser.parse_args(words))
            name = given.pop("command")
            chosen = options.resolve(COMMANDS[name].settings, given)
            with loading_quickly() if arguments is None else contextlib.nullcontext():
                function = getattr(spark_lda, name)
        with showing_progress(), explaining_storage():
            result = function(chosen)
        COMMANDS[name].show(chosen, result)
    except (UsageError, RunError, KeyboardInterrupt) as error:
        status, message = outcome(error)
        command = [word for word in words[:1] if word in COMMANDS]
        print(f"{' '.join([parser.prog, *command])}: {message}", file=sys.stderr)
        return status
    except Exception:
        print(without_secrets(traceback.format_exc()), file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


@contextlib.contextmanager
def _before_the_job(words: Sequence[str]) -> Iterator[None]:
    """A job writes its own status file. This writes that of one that could not be called."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        path, conf = options.status_file(words)
        if path:
            from spark_lda.job.starting import report_failure

            report_failure(error, path, conf)
        raise
