"""--wheel-dir: gather the wheels that may be published into one folder, with their checksums."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import files, locks
from harness.errors import InputError, unwritable
from harness.results.attachments import intact_wheel
from harness.results.record import CellResult
from harness.results.releases import ReleaseFile, Releases, plan_releases
from harness.results.storage import read_results
from harness.text import plural, printable, readable

SUMS = "SHA256SUMS"
# It is hidden, so that `DIR/*` in a command that publishes leaves it out.
_OURS = ".cann-matrix-wheels"
_LEDGER = f"{_OURS}/collected"  # Every line that we have ever put into SHA256SUMS here.
_EARLIER = f"{_OURS}/earlier"


@dataclass(frozen=True, kw_only=True)
class Collection:
    folder: Path
    files: list[Path] = field(default_factory=list)
    """The wheels of the given cells."""
    refused: dict[str, str] = field(default_factory=dict)
    """Why a passing cell's wheels may not be published, by its id."""
    kept: list[Path] = field(default_factory=list)
    """Wheels that other cells built from the same source, and that were collected before."""
    moved: list[Path] = field(default_factory=list)
    """Wheels that were collected before, and are out of date."""
    foreign: list[Path] = field(default_factory=list)
    """Wheels in the folder that we did not put there."""

    def describe(self) -> str:
        def listing(title: str, paths: list[Path]) -> list[str]:
            heading = title.format(plural(len(paths), "wheel"), self.folder, self.folder / _EARLIER)
            return [heading, *(f"  {path.name}" for path in paths)] if paths else []

        lines = listing("Collected {0} in {1}, with SHA256SUMS:", self.files)
        lines = lines or [f"No wheel was collected in {self.folder}."]
        if not self.files and not self.refused:
            lines[0] += " Only a `built` or `verified` cell that is built from source gives one."
        lines += listing("Kept {0} that other cells built from the same source:", self.kept)
        lines += listing("Moved {0} of an earlier run to {2}:", self.moved)
        lines += listing("Warning: {1} also holds {0} that SHA256SUMS does not list:", self.foreign)
        by_reason = defaultdict(list)
        for cell, reason in self.refused.items():
            by_reason[str(reason)].append(cell)
        for reason, cells in by_reason.items():
            lines += [f"Not collected: {reason}", *(f"  {cell}" for cell in cells)]
        return "\n".join(printable(readable(line)) for line in lines)


def check_wheel_dir(folder: Path) -> None:
    """Raise InputError if wheels cannot be collected there. Nothing is written."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"--wheel-dir {folder}: {nearest} is not a folder; choose another")
        if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
            raise InputError(f"--wheel-dir {folder}: {nearest} is not writable; choose another")
        if not _lines(folder / SUMS) <= _lines(folder / _LEDGER):
            raise InputError(
                f"--wheel-dir {folder}: its {SUMS} lists files that cann-matrix did not collect "
                "there, and was left as it is; move it, or choose another folder"
            )
    except OSError as error:
        raise unwritable("--wheel-dir", folder, error) from None


def collect_wheels(cells: Sequence[CellResult], out: Path, folder: Path) -> Collection:
    """Copy the cells' wheels from `out`, the folder of results.json. No file is ever lost."""
    check_wheel_dir(folder)
    try:
        releases = plan_releases(cells, functools.partial(intact_wheel, out))
        if not folder.exists() or not any(folder.iterdir()):
            files.write_text(folder / ".cann-matrix", "")  # Keeps it out of source snapshots.
        files.write_text(folder / _OURS / ".cann-matrix", "")
        with locks.holding(folder / _OURS / "lock", f"the wheel folder {folder}"):
            return _collect(releases, _still_current(cells, out, folder), folder)
    except OSError as error:
        raise unwritable("--wheel-dir", folder, error) from None


def _still_current(cells: Sequence[CellResult], out: Path, folder: Path) -> set[ReleaseFile]:
    """The wheels that may stay: runs with different --select options can fill one folder."""
    if not (folder / _LEDGER).exists() or not (out / "results.json").exists():
        return set()
    given, targets = {cell.id for cell in cells}, {cell.target for cell in cells}
    sources = [cell.source_tree for cell in cells if cell.source_tree]
    others = [
        cell
        for cell in read_results(out / "results.json").cells
        if cell.id not in given and (cell.target not in targets or cell.source_tree in sources)
    ]
    return set(plan_releases([*cells, *others], functools.partial(intact_wheel, out)).sources)


def _collect(releases: Releases, current: set[ReleaseFile], folder: Path) -> Collection:
    ledger = _lines(folder / _LEDGER)
    present = [
        ReleaseFile(path.name, files.file_digest(path) if path.is_file() else "")
        for path in sorted(folder.glob("*.whl"))
    ]
    foreign = {f.name for f in present if _line(f) not in ledger and f not in releases.sources}
    refused, wanted = dict(releases.refused), set()
    for cell, own in releases.cells.items():
        if taken := [folder / file.name for file in own if file.name in foreign]:
            refused[cell] = f"{taken[0]} is another file, and was left as it is; move it"
        else:
            wanted.update(own)
    earlier = [file for file in present if file.name not in foreign and file not in wanted]
    kept = [file for file in earlier if file in current]
    # If this run is killed, there are no checksums, and the next run still knows its own files.
    files.write_text(folder / _LEDGER, "".join(sorted({*ledger, *map(_line, wanted)})))
    (folder / SUMS).unlink(missing_ok=True)
    moved = {
        file: folder / _EARLIER / file.sha256[:12] / file.name
        for file in earlier
        if file not in current
    }
    for file, path in moved.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(folder / file.name, path)
    names = sorted(wanted, key=lambda file: file.name)
    copied = [files.copy(releases.sources[file], folder / file.name) for file in names]
    if listed := sorted([*names, *kept], key=lambda file: file.name):
        files.write_text(folder / SUMS, "".join(map(_line, listed)))
    return Collection(
        folder=folder,
        files=copied,
        refused=refused,
        kept=[folder / file.name for file in kept],
        moved=list(moved.values()),
        foreign=[folder / name for name in sorted(foreign)],
    )


def _line(file: ReleaseFile) -> str:
    return f"{file.sha256}  {file.name}\n"


def _lines(path: Path) -> set[str]:
    return set(path.read_text(errors="replace").splitlines(True)) if path.exists() else set()
