"""The output folder, which several runs may write at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from harness import files
from harness.errors import unwritable
from harness.report.markdown import support_markdown
from harness.results.record import CellResult, Inspection, ResultsFile


class OutputFolder:
    """Each cell's latest result. A run replaces its own cells and keeps the others."""

    def __init__(self, path: Path, matrix: str | None, planned: Sequence[str]) -> None:
        """Fails now, before any work, if the folder cannot be written or its record read."""
        self.results = path / "results.json"
        self._file = ResultsFile(self.results)
        self.table = path / "support.md"
        self._matrix = matrix
        self._order = {identity: place for place, identity in enumerate(planned)}
        try:
            (path / "cells").mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(path / "cells" / ".lock")
            if not any(entry.name != "cells" for entry in path.iterdir()):
                (path / ".cann-matrix").touch()  # Keeps the folder out of source snapshots.
            with self._lock:
                self._file.read()
                for partial in path.glob(".*.partial"):  # A killed run's; live ones hold the lock.
                    partial.unlink()
        except OSError as error:
            raise unwritable("--out", path, error) from None

    def save(self, ended: Sequence[CellResult], wheels: Mapping[str, Inspection]) -> None:
        with self._lock:
            record = self._file.read()
            cells = {cell.id: cell for cell in (*record.cells, *ended)}
            # A cell that has left this matrix file leaves the table.
            kept = [c for c in cells.values() if c.id in self._order or c.matrix != self._matrix]
            record.wheels |= dict(wheels)
            record.keep(sorted(kept, key=lambda cell: self._order.get(cell.id, len(self._order))))
            self._file.write(record, indent=1)
            files.write_text(self.table, support_markdown(record.cells))
