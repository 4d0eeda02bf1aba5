"""An output folder: reruns, refusals, and replacing a result without ever losing one.

Tables are written under WORK and moved into place at the end, the manifest last. The old result is
moved aside first and deleted after. An interrupted swap is undone, then or by the next run.
"""

import contextlib
import hashlib
import json
import logging
import platform
from collections.abc import Iterator, Sequence
from typing import Any

import numba
import numpy
import pyarrow
from pyspark.sql import SparkSession

import spark_lda
from spark_lda.cluster.storage import Location
from spark_lda.errors import UsageError
from spark_lda.output import manifest as manifests
from spark_lda.output.claim import Claim
from spark_lda.output.manifest import FORMAT_VERSION, MANIFEST, RETIRED, WORK
from spark_lda.settings import JobSettings, flag

log = logging.getLogger(__name__)


class OutputFolder:
    """Use ``claimed``, ``admit`` and ``begin``; write tables to ``staged``; ``publish``."""

    def __init__(
        self, spark: SparkSession, command: str, settings: JobSettings, tables: Sequence[str]
    ) -> None:
        self._spark, self.command, self._settings, self._tables = spark, command, settings, tables
        self.root = Location.of(spark, settings.output)
        self._work, self._retired = self.root / WORK, self.root / RETIRED
        self._claim = Claim(self._work / "claims", self.root)
        self._staging = self._work / "staging" / self._claim.name
        self._identity: dict[str, Any] = {}
        self._description: dict[str, Any] = {}
        self._run = ""
        self.may_start_afresh = settings.overwrite

    @contextlib.contextmanager
    def claimed(self, inputs: Sequence[Location]) -> Iterator["OutputFolder"]:
        """Hold the folder for this run, after every check that needs no pass over the input."""
        for source in inputs:
            if self.root.contains(source) or source.contains(self.root):
                raise UsageError(
                    f"The output {self.root} and the input {source} lie one inside the other. "
                    "Choose a separate --output."
                )
        existed = self.root.exists()
        if existed and not self.root.is_folder():
            raise UsageError(f"The output {self.root} is a file. Choose a folder for --output.")
        try:
            self._work.make_folder()
        except Exception:
            raise UsageError(f"Cannot write to {self.root}. Choose another --output.") from None
        try:
            with self._claim:
                self._undo_swap()
                (self._work / "staging").delete()
                self._check_ownership()
                yield self
        finally:
            with contextlib.suppress(Exception):  # The JVM may be what failed.
                self._tidy(existed)

    def admit(
        self, identity: dict[str, Any], input_hash: str, extent: str | None = None
    ) -> dict[str, Any] | None:
        """Decide whether this run may go on. Returns the manifest if its result is already here.

        ``identity`` holds the settings that the result depends on. ``extent`` names one of them,
        such as the number of sweeps, in which runs may differ and still share checkpoints.
        """
        self._identity = json.loads(json.dumps(identity))
        shared = {name: value for name, value in self._identity.items() if name != extent}
        run = {"command": self.command, "input": input_hash, **shared}
        self._run = hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest()[:16]

        old = self._manifest(self.root)
        if old and old["run"] == self._run:
            if extent is None or old["settings"][extent] == identity[extent]:
                if self._is_whole(old):
                    log.info("%s already holds this result.", self.root)
                    return old
                log.warning(
                    "Files of the result in %s are missing or changed. Redoing it.", self.root
                )
                self.may_start_afresh = True
        elif old:
            earlier = old["settings"] | old["identity"]
            earlier |= {"command": old["command"], "input": old["input"]["hash"]}
            self._require_overwrite("a result", earlier, run)
        elif not self.checkpoints.exists():
            for folder in (self._work / "checkpoints").children():
                if (folder / "run.json").exists() and (folder / "saved").children():
                    earlier = json.loads((folder / "run.json").read())
                    self._require_overwrite("an unfinished run", earlier, run)
        self._description = run
        return None

    @property
    def checkpoints(self) -> Location:
        """A folder that only runs with this input and these settings use."""
        return self._work / "checkpoints" / self._run / "saved"

    def begin(self) -> None:
        """Record what this run is, for a later one that finds it unfinished."""
        description = json.dumps(self._description).encode()
        (self._work / "checkpoints" / self._run / "run.json").write(description)

    def drop_checkpoints(self) -> None:
        (self._work / "checkpoints").delete()

    def check_claim(self) -> None:
        self._claim.check()

    def staged(self, table: str) -> Location:
        return self._staging / table

    def publish(
        self, report: dict[str, Any], metrics: dict[str, Any], **more: Any
    ) -> dict[str, Any]:
        """Make the staged tables the result. Returns its manifest."""
        manifest = {
            "format_version": FORMAT_VERSION,
            "command": self.command,
            "run": self._run,
            # Values of Spark properties may be secrets.
            "settings": self._settings.model_dump(mode="json")
            | {"conf": sorted(self._settings.conf), "master": self._spark.sparkContext.master}
            | {name: value for name, value in self._identity.items() if self._is_setting(name)},
            "identity": {
                n: value for n, value in self._identity.items() if not self._is_setting(n)
            },
            "versions": {
                "spark-lda": spark_lda.__version__,
                "spark": self._spark.version,
                "python": platform.python_version(),
                **{module.__name__: module.__version__ for module in (numpy, numba, pyarrow)},
            },
            "input": report,
            "metrics": metrics,
            **more,
            "tables": {table: self.staged(table).sizes() for table in self._tables},
        }
        text = json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False)
        (self._staging / MANIFEST).write(text.encode())
        self.check_claim()
        self._check_ownership()
        try:
            self._swap()
        except BaseException:
            self._undo_swap()
            raise
        self._retired.delete()
        for folder in (self._work / "checkpoints").children():
            if folder.name != self._run:
                folder.delete()
        return dict(json.loads(text))

    def _swap(self) -> None:
        old, incoming = self._manifest(self.root), self._work / "incoming"
        self._staging.move_to(incoming)
        self._retired.make_folder()
        for name in [MANIFEST, *old["tables"]] if old else []:
            if (self.root / name).exists():
                (self.root / name).move_to(self._retired / name)
        for name in [*self._tables, MANIFEST]:
            (incoming / name).move_to(self.root / name)
        incoming.delete()

    def _undo_swap(self) -> None:
        """Each step can be repeated, as this too may be interrupted."""
        incoming = self._work / "incoming"
        if new := self._manifest(incoming):
            for table in new["tables"]:
                if not (incoming / table).exists() and (self.root / table).exists():
                    (self.root / table).move_to(incoming / table)
            for part in sorted(self._retired.children(), key=lambda part: part.name == MANIFEST):
                part.move_to(self.root / part.name)
            (incoming / MANIFEST).delete()
        incoming.delete()
        self._retired.delete()

    def _manifest(self, folder: Location) -> dict[str, Any] | None:
        file = folder / MANIFEST
        return manifests.parse(file.read(), str(folder)) if file.exists() else None

    def _is_whole(self, manifest: dict[str, Any]) -> bool:
        return all((self.root / t).sizes() == files for t, files in manifest["tables"].items())

    def _check_ownership(self) -> None:
        """Refuse where publishing would delete a file that no manifest accounts for."""
        written = (self._manifest(self.root) or {"tables": {}})["tables"]
        for table in sorted({*self._tables, *written}):
            place = self.root / table
            foreign = [place] if table not in written and place.exists() else []
            foreign += [
                part
                for part in place.children()
                if part.name not in written.get(table, {}) and not _is_bookkeeping(part.name)
            ]
            if foreign:
                raise UsageError(
                    f"{foreign[0]} is in the way, and no finished spark-lda run accounts for it. "
                    "Move it, or choose another --output."
                )

    def _require_overwrite(self, what: str, earlier: dict[str, Any], run: dict[str, Any]) -> None:
        if self._settings.overwrite:
            return
        changed = [name for name, value in run.items() if earlier.get(name) != value]
        reasons = [
            f"{flag(name)} was {earlier.get(name)}, not {run[name]}"
            if self._is_setting(name)
            else "the model that it read differs"
            if name.endswith("_run")
            else f"its {name.replace('_', ' ')} changed"
            for name in changed
            if name != "input"
        ]
        if "command" in changed:
            reasons = [f"it is from {earlier['command']}"]
        raise UsageError(
            f"{self.root} holds {what} from other input or settings "
            f"({'; '.join(reasons) or 'the content of the input differs'}). "
            "Pass --overwrite to replace it, or choose another --output."
        )

    def _is_setting(self, name: str) -> bool:
        return name in type(self._settings).model_fields

    def _tidy(self, existed: bool) -> None:
        self._staging.delete()
        for folder in (self._work / "staging", self._work / "claims", self._work):
            folder.delete_if_empty()
        if not existed:
            self.root.delete_if_empty()


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(("_SUCCESS", "_committed", "_started")) or name.endswith(".crc")
