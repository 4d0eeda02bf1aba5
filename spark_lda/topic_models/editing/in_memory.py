"""``TopicModel.edit``: the same edits in a scratch folder, kept in memory."""

from typing import Any

from spark_lda.corpus.reading import shapes
from spark_lda.errors import UsageError
from spark_lda.job.starting import running
from spark_lda.models import inputs, order
from spark_lda.option_names import as_keywords
from spark_lda.settings import EditSettings
from spark_lda.storage import copying
from spark_lda.storage.bundle import Bundle
from spark_lda.storage.manifest import MANIFEST, to_bytes
from spark_lda.storage.saved import Saved
from spark_lda.topic_models.editing.job import Editor


@as_keywords()
def edited(saved: Saved, edits: dict[str, Any], naming: Any, documents: Any) -> Bundle:
    if saved.command != "topics":
        raise UsageError("Only a model of topics can be edited, and this one is of classes.")
    namer, name = (naming, None) if callable(naming) else (None, naming)
    settings = EditSettings(model="file:/", output="file:/", naming_model=name, **edits)
    data = None
    if documents is not None:
        shape = shapes.DOCUMENTS_OR_BAGS.with_language().as_trained(saved.manifest["settings"])
        terms = saved.table(order.TERMS)[0].combine_chunks() if saved.has(order.TERMS) else None
        data = inputs.documents(documents, shape, terms)
    if not settings.split:
        settings = settings.model_copy(update={"engine": "process"})
    with running("edit", settings, None, data) as engine, engine.scratch_folder() as scratch:
        if settings.split:  # The tasks read its documents.
            Bundle.of(saved, saved.manifest["tables"]).write(scratch / "old")
            saved = Saved(scratch / "old", ["topics"])
        editor, folder = Editor.of(engine, saved, settings, data, namer), scratch / "new"
        manifest = copying.described(editor.write(folder), editor.run, editor.table_names, folder)
        manifest["settings"]["output"] = None
        (folder / MANIFEST).write(to_bytes(manifest))
        return Bundle.of(Saved(folder, ["topics"]))
