"""The history folder: every cell's last real result, and the most recent runs.

results.json, cells/     the last real results and their files, which retention never removes
runs/ID.json             a run's summary, with its changes
runs/ID.results.json.gz  that run in full
"""

from __future__ import annotations

import gzip
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from harness import files
from harness.errors import InputError
from harness.results.attachments import copy_attachments
from harness.results.diff import Changes, compare_results
from harness.results.precedence import depth, supersedes
from harness.results.record import FORMAT, CellResult, Results, read_results


class Point(BaseModel):
    """A cell in one run, as far as charts need it."""

    status: str
    date: str
    native: int | None = None
    total: int | None = None
    seconds: dict[str, float] = {}


class RunSummary(BaseModel):
    format: int = FORMAT
    id: str
    date: str
    cells: dict[str, Point]
    changes: Changes


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def baseline(self) -> Results:
        path = self.folder / "results.json"
        return read_results(path) if path.exists() else Results(cells=[])

    def runs(self) -> list[RunSummary]:
        """Oldest first."""
        return list(map(_read_summary, self._summaries()))

    def add(self, results: Results, source: Path, keep: int) -> Changes:
        """Record a run whose files are under `source`, and say what it changed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            baseline = self.baseline()
            known = {cell.id: cell for cell in baseline.cells}
            tried = [known[cell.id] for cell in results.cells if cell.id in known]
            changes = compare_results(tried, results.cells)
            moment = datetime.now(timezone.utc)
            summary = RunSummary(
                id=moment.strftime("%Y%m%dT%H%M%S.%fZ"),
                date=moment.strftime("%Y-%m-%dT%H:%M:%SZ"),
                cells={cell.id: _point(cell) for cell in results.cells},
                changes=changes,
            )
            with files.replacing(self.folder / "runs" / f"{summary.id}.results.json.gz") as partial:
                partial.write_bytes(gzip.compress(results.model_dump_json().encode(), 3, mtime=0))
            files.write_text(self.folder / "runs" / f"{summary.id}.json", summary.model_dump_json())
            for cell in results.cells:
                if depth(cell) and (cell.id not in known or supersedes(cell, known[cell.id])):
                    if cell.id not in known or _made_by(cell) != _made_by(known[cell.id]):
                        files.remove_tree(self.folder / "cells" / cell.id)
                        copy_attachments(cell, source, self.folder)
                    known[cell.id] = cell
            baseline.wheels |= results.wheels
            baseline.keep(list(known.values()))
            files.write_text(self.folder / "results.json", baseline.model_dump_json())
            for old in self._summaries()[:-keep]:
                old.with_suffix(".results.json.gz").unlink(missing_ok=True)
                old.unlink()
        return changes

    def _summaries(self) -> Sequence[Path]:
        return sorted(self.folder.glob("runs/[0-9]*T*Z.json"))


def _made_by(cell: CellResult) -> list[object]:
    return [cell.status, cell.logs, *((stage.key, stage.date) for stage in cell.stages)]


def _point(cell: CellResult) -> Point:
    seconds = {
        stage.name: stage.seconds for stage in cell.stages if stage.name in ("build", "probes")
    }
    for times in cell.probes.get("lifecycle", {}).get("visible", {}).values():
        seconds |= {name: times[f"{name}_seconds"] for name in ("import", "exit")}
    native, total = cell.coverage or (None, None)
    return Point(status=cell.status, date=cell.date, native=native, total=total, seconds=seconds)


def _read_summary(path: Path) -> RunSummary:
    try:
        summary = RunSummary.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path}: this run's summary is damaged; move it out of the history"
        ) from None
    if summary.format > FORMAT:
        raise InputError(
            f"{path}: format {summary.format} is newer than this release reads; upgrade cann-matrix"
        )
    return summary
