"""An output folder, from a job's side: its claim, its staged tables and their publication."""

import contextlib
import errno
import importlib.metadata
import json
import logging
import platform
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import pyarrow.parquet as pq

import spark_lda
from spark_lda.errors import RunError, UsageError
from spark_lda.printable import without_secrets
from spark_lda.settings import JobSettings
from spark_lda.storage import manifest as manifests
from spark_lda.storage import publishing, whole_files
from spark_lda.storage.claim import Claim
from spark_lda.storage.identity import RunIdentity
from spark_lda.storage.location import Location
from spark_lda.storage.manifest import FORMAT_VERSION, MANIFEST, WORK
from spark_lda.storage.permissions import Readers
from spark_lda.storage.publishing import Result
from spark_lda.storage.reruns import CHECKPOINTS, DESCRIPTION
from spark_lda.storage.saved import Saved, file_damage

log = logging.getLogger(__name__)

_THREADS = 8  # that read the files of a result


class Carrier(NamedTuple):
    """What the manifest records of the engine that ran."""

    engine: str
    reason: str
    master: str | None = None
    spark_version: str | None = None


class Input(Protocol):
    """What an output needs to know of the input that it is made from."""

    @property
    def roots(self) -> Sequence[Location]: ...

    @property
    def places(self) -> Sequence[Location]:
        """The files that it is read from."""

    def check_unchanged(self) -> None: ...


class OutputFolder:
    """The folder that a job writes.

    A job enters ``claimed``, asks ``admit`` whether to run, calls ``begin`` before its first
    checkpoint, writes its tables to ``staged``, and ends with ``publish``.
    """

    _run: RunIdentity  # from ``admit`` on

    def __init__(
        self,
        root: Location,
        command: str,
        settings: JobSettings,
        tables: Sequence[str],
        carrier: Carrier,
    ) -> None:
        self.root, self.command, self._carrier = root, command, carrier
        self._settings, self._tables = settings, tables
        self._work = self.root / WORK
        self._claim = Claim(self._work / "claims", self.root)
        self._staging = self.root / publishing.STAGING / self._claim.name
        self._inputs: Sequence[Input] = ()
        self._readers = Readers()
        self.may_start_afresh = settings.overwrite
        self.facts: dict[str, Any] = {}  # what a rerun needs of the manifest's ``model``
        self.quoted_runs: list[str] = []  # other outputs whose passages this one repeats
        self.decided: dict[str, Any] = {}  # settings that the identity left open

    @contextlib.contextmanager
    def claimed(self, *inputs: Input) -> Iterator["OutputFolder"]:
        """Hold the folder for this run, after every check that needs no pass over the input."""
        self._inputs = inputs
        for source in (root for given in inputs for root in given.roots):
            if self.root.contains(source) or source.contains(self.root):
                raise UsageError(
                    f"The output {self.root} and the input {source} lie one inside the other. "
                    "Choose a separate --output."
                )
        if self.root.is_local:
            whole_files.refuse_part_of_output(self.root.path)
        self._readers = Readers.of(
            (place for given in inputs for place in given.places), self.root.path
        )
        existed = self.root.exists()
        if existed and not self.root.is_folder():
            raise UsageError(f"The output {self.root} is a file. Choose a folder for --output.")
        try:
            self._work.make_folder()
        except OSError as error:
            lasting = (errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENOENT, errno.ENAMETOOLONG)
            if isinstance(error, PermissionError) or error.errno in lasting:
                raise UsageError(f"Cannot write to {self.root}. Choose another --output.") from None
            raise
        if self.root.is_local and not existed:  # A folder that was there may hold other things.
            self._readers.restrict(self.root.path)
        try:
            with self._claim:
                publishing.recover(self.root)
                self._check_ownership()
                self._restrict()
                yield self
        except Exception:
            for given in inputs:  # That would explain whatever went wrong.
                if isinstance(given, Saved):
                    given.check_unchanged()
            raise
        finally:
            with contextlib.suppress(Exception):  # The JVM or the storage may be what failed.
                self._tidy(existed)

    def admit(
        self, identity: dict[str, Any], report: dict[str, Any], extent: str | None = None
    ) -> dict[str, Any] | None:
        """Decide whether this run may go on. Returns the manifest if its result is already here.

        ``identity`` and ``extent`` are as in ``RunIdentity``, and ``report`` describes the input.
        """
        quoted = [report.get("quoted"), *self.quoted_runs]
        job = (self.root, self.command, self._settings)
        self._run = RunIdentity(*job, identity, report["hash"], quoted, extent)
        if (result := self._run.stored_result()) is None:
            return None
        if damage := _damage(result):
            log.warning("The result in %s is damaged: %s. Redoing it.", self.root, damage)
            self.may_start_afresh = True
            return None
        log.info("%s already holds this result.", self.root)
        return dict(without_secrets(result.manifest))

    @property
    def checkpoints(self) -> Location:
        """A folder that only runs with this input and these settings use."""
        return self._run.checkpoints

    def begin(self) -> None:
        """Record what this run is, for a later one that finds it unfinished."""
        description = self._run.description | {"settings": self._recorded(), "model": self.facts}
        file = self._run.folder / DESCRIPTION
        if file.read_if_there() != (content := json.dumps(without_secrets(description)).encode()):
            file.write(content)

    def drop_checkpoints(self) -> None:
        (self.root / CHECKPOINTS).delete()

    def check_claim(self) -> None:
        self._claim.check()

    def add_table(self, table: str) -> None:
        """One more that the job will write. Call it before ``claimed``."""
        self._tables = [*self._tables, table]

    def staged(self, table: str) -> Location:
        """Where to write a table, out of readers' sight until it is published."""
        return self._staging / table

    def publish(
        self, report: dict[str, Any], metrics: dict[str, Any], rows: Mapping[str, int], **more: Any
    ) -> dict[str, Any]:
        """Make the staged tables the result. Returns its manifest.

        ``rows`` says how many rows some of the tables must have, going by what the job read.
        """
        for given in self._inputs:
            given.check_unchanged()
        for table, expected in rows.items():
            self.check_rows(table, expected)
        sizes = {table: self.staged(table).sizes() for table in self._tables}
        checksums = {}
        with ThreadPoolExecutor(_THREADS) as pool:
            for table, names in sizes.items():
                found = pool.map(Location.checksum, [self.staged(table) / name for name in names])
                checksums[table] = dict(zip(names, found, strict=True))
        manifest = {
            "format_version": FORMAT_VERSION,
            "command": self.command,
            "engine": self._carrier.engine,
            "engine_reason": self._carrier.reason,
            "run": self._run.hash,
            "quoted": self._run.quoted,
            "settings": self._recorded() | self.decided,
            "identity": {
                name: value
                for name, value in self._run.values.items()
                if name in self.decided or not self._run.is_setting(name)
            },
            "versions": {
                "spark-lda": spark_lda.__version__,
                "spark": self._carrier.spark_version or _version("pyspark"),
                "python": platform.python_version(),
                **{name: _version(name) for name in ("numpy", "numba", "pyarrow")},
            },
            "input": {name: value for name, value in report.items() if name != "quoted"},
            "metrics": metrics,
            **more,
            "tables": sizes,
            "checksums": checksums,
        }
        manifest = without_secrets(json.loads(manifests.to_bytes(manifest)))
        self._replace_result(manifest)
        for folder in (self.root / CHECKPOINTS).children():
            if folder.name != self._run.hash:
                folder.delete()
        return manifest

    def check_rows(self, table: str, expected: int) -> None:
        """Refuse a staged table that has lost rows, or gained some."""
        files = [file for file, _ in self.staged(table).data_files()]
        with ThreadPoolExecutor(_THREADS) as pool:
            written = sum(pool.map(_row_count, files))
        if written != expected:
            raise RunError(
                f"{table} should have {expected:,} rows, and {written:,} reached {self.root}, so "
                "nothing was published. Check that the driver and every executor see the same "
                "files there, and run the same command again."
            )

    def _replace_result(self, manifest: dict[str, Any]) -> None:
        self.check_claim()
        self._check_ownership()
        self._restrict()
        publishing.publish(self.root, self._staging, manifest)
        self._restrict()

    def _restrict(self) -> None:
        """Make all that is here no more readable than the inputs."""
        for name in (WORK, MANIFEST, *self._tables):
            self._readers.restrict_all(self.root / name)

    def _recorded(self) -> dict[str, Any]:
        """The settings as the manifest has them.

        Values of Spark properties may be secrets, and so may all that follows a server's address.
        """
        remote = self._settings.remote
        return (
            self._settings.model_dump(mode="json")
            | {"remote": remote and remote.partition(";")[0]}
            | {"conf": sorted(self._settings.conf), "master": self._carrier.master or "local[*]"}
            | {
                name: value
                for name, value in self._run.values.items()
                if self._run.is_setting(name)
            }
        )

    def _check_ownership(self) -> None:
        """Refuse where publishing would delete a file that no manifest accounts for."""
        result = publishing.current(self.root)
        written = result.manifest["tables"] if result else {}
        for table in sorted({*self._tables, *written}):
            place = self.root / table
            foreign = [place] if table not in written and place.exists() else []
            foreign += [
                part
                for part in place.children()
                if part.name not in written.get(table, {})
                and not publishing.is_bookkeeping(part.name)
            ]
            if foreign:
                raise UsageError(
                    f"{foreign[0]} is in the way, and no finished spark-lda run accounts for it. "
                    "Move it, or choose another --output."
                )

    def _tidy(self, existed: bool) -> None:
        self._restrict()
        if not (self.root / publishing.RECORD).exists():  # Else the staged tables are the result.
            self._staging.delete()
        for folder in (self.root / publishing.STAGING, self._work / "claims", self._work):
            folder.delete_if_empty()
        if not existed:
            self.root.delete_if_empty()


def _version(package: str) -> str:
    """Without loading a package that the job had no use for."""
    if module := sys.modules.get(package):
        return str(module.__version__)
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(package)
    return ""


def _row_count(file: Location) -> int:
    with file.open() as source:
        return int(pq.read_metadata(source).num_rows)


def _damage(result: Result) -> str | None:
    files = [(table, name) for table, names in result.manifest["tables"].items() for name in names]
    with ThreadPoolExecutor(_THREADS) as pool:
        return next(filter(None, pool.map(lambda file: file_damage(result, *file), files)), None)
