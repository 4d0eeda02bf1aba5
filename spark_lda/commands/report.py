"""One HTML file that shows an output. Nothing here starts Spark or compiles."""

import os
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from spark_lda.errors import UsageError
from spark_lda.output.saved import Saved
from spark_lda.reporting import contents
from spark_lda.settings import ReportSettings

_MARK = b'<meta name="generator" content="spark-lda">'
_COMMANDS = ("generalize", "topics", "senses", "infer", "score", "extract")


def report(settings: ReportSettings) -> dict[str, Any]:
    """Write the page. Returns its ``path``, its size in ``bytes`` and what it ``left_out``."""
    saved, path = Saved(settings.model, _COMMANDS), Path(settings.output)
    if ":/" in settings.output or path.is_dir():
        raise UsageError(f"--output cannot be {settings.output}: name a file on this machine.")
    if path.exists() and not settings.overwrite:
        with path.open("rb") as file:
            if _MARK not in file.read(1000):
                raise UsageError(
                    f"{path} is not an earlier report. Pass --overwrite to replace it."
                )
    found = contents.of(saved)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("spark_lda.reporting", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        vars(found),
        name=os.path.basename(os.path.abspath(saved.path)),
        data=Markup(contents.as_json(found.lists)),
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        size = path.write_bytes(page.encode())
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Choose another --output."
        ) from None
    return {"path": str(path), "bytes": size, "left_out": found.left_out}
