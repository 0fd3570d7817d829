"""The part of `Brain` that moves memory in and out as files."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..jobs import export, ingest
from ..jobs.imports.dates import DateOrder
from ..jobs.imports.loading import ImportReport, import_files
from ..sinks import backup
from ..sinks.store import BrainStore, Store
from .sec import PathLike, as_paths

Progress = Callable[[int], None]
"""Told how many more items are done."""


def quietly(_: int) -> None:
    pass


class Transfer:
    _store: Store
    _brain: BrainStore

    def ingest(
        self, path: PathLike, progress: Progress = quietly, *, dates: DateOrder | None = None
    ) -> ingest.IngestReport:
        """Load a file of events. Bad lines are in the report; a second run adds nothing."""
        return ingest.ingest(self._store, self._brain.name, Path(path), dates, progress)

    def import_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        user: str | None = None,
        dates: DateOrder | None = None,
        progress: Progress = quietly,
    ) -> ImportReport:
        """Load chat exports, tables and notes. Errors are in the report; a second run adds only what is new."""
        return import_files(self._brain, as_paths(paths), user, dates, progress)

    def export(self, path: PathLike, progress: Progress = quietly) -> int:
        """Write events that `ingest` loads into an equal brain, and return how many. Writers need not stop."""
        return export.export(self._brain, Path(path), progress)

    def backup(self, store: PathLike) -> Path:
        """Copy the latest commit into another store, and return the copy's folder. Writers need not stop."""
        return backup.backup(self._brain, Path(store))
