"""Publish a copy of a result, or one that is made from it, by the rules that a job follows."""

import json
import shutil
from collections.abc import Callable, Collection, Sequence
from typing import Any

from spark_lda.errors import UsageError, explaining_storage
from spark_lda.option_names import flag
from spark_lda.printable import without_secrets
from spark_lda.settings import JobSettings
from spark_lda.storage import publishing, reruns
from spark_lda.storage.bundle import Files, checkpoint_files, table_files
from spark_lda.storage.folder import Carrier, Input, OutputFolder
from spark_lda.storage.location import Location
from spark_lda.storage.manifest import FORMAT_VERSION, to_bytes
from spark_lda.storage.saved import Saved, file_damage


def publish_copy(saved: Saved, settings: JobSettings, telling: Collection[str]) -> None:
    """Make ``saved`` the result in ``settings.output``.

    ``telling`` names the tables in which two results of one run can differ.
    """
    root = Location.of(settings.output)
    with explaining_storage():
        if root.resolved() == saved.root.resolved():
            saved.check_unchanged()
            return
        tables, carrier = list(saved.stored_manifest["tables"]), Carrier("process", "a copy")
        output = _Copy(root, saved.command, settings, tables, carrier)
        with output.claimed(saved):
            if output.is_needed(saved.stored_manifest, telling):
                output.take(saved)


def publish_derived(
    root: Location,
    settings: JobSettings,
    inputs: Sequence[Input],
    run: str,
    tables: Sequence[str],
    write: Callable[[Location], dict[str, Any]],
) -> dict[str, Any]:
    """Make the ``tables`` that ``write`` puts in a folder the result in ``root``, unless they are.

    ``write`` returns their manifest, and ``run`` tells them from all others. Returns the manifest.
    """
    output = _Copy(root, "topics", settings, tables, Carrier("process", "an edit"))
    with output.claimed(*inputs):
        if (old := publishing.current(root)) and old.manifest["run"] == run:
            if not any(
                file_damage(old, t, name) for t in tables for name in old.manifest["tables"][t]
            ):
                return dict(old.manifest)
        elif not settings.overwrite:
            output.refuse_to_replace()
        return output.make(run, write)


def described(
    manifest: dict[str, Any], run: str, tables: Sequence[str], folder: Location
) -> dict[str, Any]:
    """The manifest, as that of this ``run`` and of these tables in ``folder``."""
    sizes = {table: (folder / table).sizes() for table in tables}
    sums = {t: {name: (folder / t / name).checksum() for name in sizes[t]} for t in tables}
    own = {"format_version": FORMAT_VERSION, "run": run, "tables": sizes, "checksums": sums}
    return dict(json.loads(to_bytes(manifest | own)))


def copy_table(saved: Saved, table: str, folder: Location) -> None:
    _copy(table_files(saved, [table]), folder)


class _Copy(OutputFolder):
    def is_needed(self, manifest: dict[str, Any], telling: Collection[str]) -> bool:
        """False where the folder has this result already. Refuses to replace any other."""
        if self._settings.overwrite:
            return True
        old = publishing.current(self.root)
        if old and _result(old.manifest, telling) == _result(manifest, telling):
            tables = old.manifest["tables"]
            return any(file_damage(old, table, name) for table in tables for name in tables[table])
        self.refuse_to_replace()
        return True

    def refuse_to_replace(self) -> None:
        if (old := publishing.current(self.root)) or reruns.unfinished_runs(self.root):
            raise UsageError(
                f"{self.root} holds {'another result' if old else 'an unfinished run'}. Pass "
                f"{flag('overwrite', True)} to replace it, or choose another path."
            )

    def make(self, run: str, write: Callable[[Location], dict[str, Any]]) -> dict[str, Any]:
        manifest = described(write(self._staging), run, self._tables, self._staging)
        manifest["settings"]["output"] = without_secrets(self._settings.output)
        for given in self._inputs:
            given.check_unchanged()
        self._replace_result(manifest)
        self.drop_checkpoints()
        return manifest

    def take(self, saved: Saved) -> None:
        _copy(table_files(saved, self._tables), self._staging)
        settings = saved.stored_manifest["settings"] | {
            "output": without_secrets(self._settings.output)
        }
        saved.check_unchanged()
        self._replace_result(saved.stored_manifest | {"settings": settings})
        self.drop_checkpoints()
        _copy(checkpoint_files(saved), self.root)


def _result(manifest: dict[str, Any], telling: Collection[str]) -> tuple[Any, ...]:
    """Equal for two manifests of the same result, whichever engine split it into files."""
    checksums = [manifest.get("checksums", {}).get(table) for table in telling]
    run = manifest["run"], manifest.get("quoted"), manifest["settings"].get("sweeps")
    return *run, set(manifest["tables"]), checksums


def _copy(files: Files, folder: Location) -> None:
    for name, file in files:
        with file.open() as source, folder.system.create((folder / name).path) as target:
            shutil.copyfileobj(source, target, 2**23)
