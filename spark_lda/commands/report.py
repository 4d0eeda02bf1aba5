"""One HTML file that shows an output. Nothing here starts Spark or compiles."""

import os
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from spark_lda.corpus.reading import small_tables
from spark_lda.errors import UsageError
from spark_lda.masking import masked, masked_name
from spark_lda.printable import cut, quoted
from spark_lda.reporting import contents
from spark_lda.reporting.gathering import gathered
from spark_lda.settings import ReportSettings
from spark_lda.storage import whole_files
from spark_lda.storage.location import Location
from spark_lda.storage.permissions import Readers
from spark_lda.storage.saved import Saved

_MARK = b'<meta name="generator" content="spark-lda">'
_COMMANDS = ("generalize", "topics", "senses", "infer", "score", "extract")


def report(settings: ReportSettings) -> dict[str, Any]:
    """Write an HTML page for exploring a result. This starts no Spark.

    Parameters
    ----------
    settings : ReportSettings
        The result, and the file to write.

    Returns
    -------
    dict
        The page's ``path``, its size in ``bytes``, and what was ``left_out`` to keep it small.

    Examples
    --------
    >>> from spark_lda import ReportSettings, TopicsSettings, report, topics
    >>> _ = topics(TopicsSettings(input="examples/messages.csv", output="out/model", topics=5))
    >>> report(ReportSettings(model="out/model", output="out/report.html"))["path"]
    'out/report.html'
    """
    saved, path = Saved(settings.model, _COMMANDS), Path(settings.output)
    with whole_files.explaining(settings.output):
        _check_output(settings)
    found = gathered(saved, _names(settings, saved))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("spark_lda.reporting", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        vars(found),
        masked=masked,
        masked_name=masked_name,
        name=os.path.basename(os.path.abspath(saved.path)),
        json=Markup(contents.as_json(found.data)),
    )
    content = page.encode()
    whole_files.write({str(path): content}, Readers.of(saved.places, str(path)))
    return {"path": str(path), "bytes": len(content), "left_out": found.left_out}


def _names(settings: ReportSettings, saved: Saved) -> dict[int, str]:
    if settings.names is None:
        return {}
    if not saved.has("topics"):
        raise UsageError(f"--names is for topics and classes, and {saved.path} has neither.")
    file, topics, names = Location.of(settings.names), saved.row_count("topics"), dict[int, str]()
    for topic, name in small_tables.rows(file, "--names", ("topic", "name"), settings.encoding):
        number = int(found[1]) if (found := re.fullmatch(r"(\d{1,9})(?:\.0)?", topic)) else topics
        if number >= topics:
            raise UsageError(f"{file} names the topic {quoted(topic)}. Use 0 to {topics - 1}.")
        if names.setdefault(number, name) != name:
            raise UsageError(f"{file} gives the topic {number} two names. Delete one.")
    return names


def _check_output(settings: ReportSettings) -> None:
    path = Path(settings.output)
    if ":/" in settings.output or path.is_dir():
        raise UsageError(f"--output cannot be {cut(settings.output)}: name a file on this machine.")
    whole_files.refuse_part_of_output(settings.output)
    if path.exists() and not settings.overwrite:
        with path.open("rb") as file:
            if _MARK not in file.read(1000):
                raise UsageError(
                    f"{cut(path)} is not an earlier report. Pass --overwrite to replace it."
                )
