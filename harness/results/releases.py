"""Which wheels of a record may be published, and under which names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.messages import listed, message
from harness.results.record import CellResult, WheelRecord
from harness.results.status import Status

_PASSING = (Status.BUILT, Status.VERIFIED)
_FAILING = (Status.FAILED, Status.DEGRADED)
_WHEEL_NAME = re.compile(r"\w[\w.]*(-[\w.!+]+){4,6}\.whl", re.ASCII)
_NAMED_CELLS = 3


@dataclass(frozen=True)
class ReleaseFile:
    name: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Releases:
    cells: dict[str, list[ReleaseFile]]
    """The wheels of each cell that may be published. A cell gives all of its wheels, or none."""
    sources: dict[ReleaseFile, Path]
    """Each of those wheels, with a file that has its bytes."""
    refused: dict[str, str]
    """For each other cell that passed and has wheels, the reason."""


def build_parts(cell: CellResult, *without: str) -> str:
    """Return the name of a cell's build, without its target and the given parts."""
    rest = cell.build.removeprefix(cell.target)
    for part in filter(None, without):
        rest = re.sub(rf"-{re.escape(part)}(?=-|$|\.\d+$)", "", rest, count=1)
    return rest.strip("-.")


def release_name(cell: CellResult, wheel: WheelRecord) -> str:
    """Return the file name of a published wheel. The label `build` gives it a build tag."""
    label = re.sub(r"[^A-Za-z0-9.]", "_", build_parts(cell, cell.axes.get("arch", "")))
    if cell.label != "build" or not label or not _WHEEL_NAME.fullmatch(wheel.name):
        return wheel.name
    project, version, *tags = wheel.name.split("-")
    # A build tag starts with a number, which is sorted as one. A Python tag starts with a letter.
    own = tags.pop(0) if tags[0][0].isdigit() else ""
    build_tag = f"{own or 0}{'_' if own or label[0].isdigit() else ''}{label}"
    return "-".join([project, version, build_tag, *tags])


def plan_releases(
    cells: Sequence[CellResult], locate: Callable[[CellResult, WheelRecord], Path | None]
) -> Releases:
    """Choose among the wheels that were built from source. `locate` finds an unchanged file."""
    built = [cell for cell in cells if cell.build and cell.own_wheels]
    own = {c.id: [ReleaseFile(release_name(c, w), w.sha256) for w in c.own_wheels] for c in built}
    unfit = {w.sha256: reason for c in built if (reason := _unfit(c)) for w in c.own_wheels}
    failed: dict[ReleaseFile, list[str]] = defaultdict(list)
    for cell in (cell for cell in built if cell.status in _FAILING):
        for file in own[cell.id]:
            failed[file].append(cell.id)
    judged = [c for c in built if c.status in _PASSING or (c.status == Status.TRACED and _unfit(c))]
    owners: dict[str, dict[str, str]] = defaultdict(dict)
    found: dict[str, Path] = {}
    for cell in judged:
        for wheel, file in zip(cell.own_wheels, own[cell.id], strict=True):
            if file.sha256 in unfit or file in failed:
                continue
            owners[file.name].setdefault(file.sha256, cell.id)
            if file.sha256 not in found and (path := locate(cell, wheel)):
                found[file.sha256] = path

    def obstacle(file: ReleaseFile) -> str:
        if file.sha256 in unfit:
            return unfit[file.sha256]
        if not _WHEEL_NAME.fullmatch(file.name):
            return message("collect.bad_name", name=repr(file.name))
        if file in failed:
            return message("collect.failed", cells=listed(failed[file], _NAMED_CELLS))
        if len(rivals := list(owners[file.name].values())) > 1:
            return message("collect.same_name", name=file.name, cells=listed(rivals, _NAMED_CELLS))
        return "" if file.sha256 in found else message("collect.absent", name=file.name)

    refused = {
        c.id: why for c in judged if (why := next(filter(None, map(obstacle, own[c.id])), ""))
    }
    chosen = {cell.id: own[cell.id] for cell in judged if cell.id not in refused}
    sources = {file: found[file.sha256] for files in chosen.values() for file in files}
    return Releases(cells=chosen, sources=sources, refused=refused)


def _unfit(cell: CellResult) -> str:
    if cell.not_for_release:
        return cell.worded(cell.not_for_release)
    return message("tests.stand_in_toolkit") if cell.built_against else ""
