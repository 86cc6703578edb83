"""A cell's files beside its record: rendered files, logs and artifacts."""

from __future__ import annotations

import os
from pathlib import Path

from harness import files
from harness.results.record import CellResult
from harness.results.status import Status

_RENDERED = ("Dockerfile", "flags.cmake")
_LONGEST_LOG = 1 << 19
_LARGEST_ARTIFACT = 16 << 20


def attachments(cell: CellResult, root: Path) -> dict[str, Path]:
    """Those that exist, by their path from `root`."""
    names = [
        *(f"cells/{cell.id}/{name}" for name in _RENDERED),
        *cell.logs.values(),
        *cell.artifacts,
    ]
    return _within(cell, root, names)


def _within(cell: CellResult, root: Path, names: list[str]) -> dict[str, Path]:
    """A record from elsewhere can name no file outside its cell's folder."""
    own = root.resolve() / "cells" / cell.id
    found = {
        name: root / name
        for name in names
        if name.startswith(f"cells/{cell.id}/") and ".." not in Path(name).parts
    }
    return {
        name: path
        for name, path in found.items()
        if os.path.isfile(path) and path.resolve().is_relative_to(own)
    }


def shortened(path: Path) -> bytes:
    """A long log's start and end."""
    size, half = path.stat().st_size, _LONGEST_LOG // 2
    with path.open("rb") as file:
        if size <= _LONGEST_LOG + 100:
            return file.read()
        head = file.read(half)
        file.seek(-half, os.SEEK_END)
        return (
            head + f"\n[cann-matrix: {size - _LONGEST_LOG} bytes left out]\n".encode() + file.read()
        )


def copy_attachments(cell: CellResult, source: Path, target: Path, suffix: str = "") -> list[str]:
    """Returns the names of the copies. `suffix` is added to each."""
    copied = []
    for name, path in attachments(cell, source).items():
        is_artifact = name in cell.artifacts
        if not is_artifact or path.stat().st_size <= _LARGEST_ARTIFACT:
            if path.resolve() != (target / f"{name}{suffix}").resolve():
                with files.replacing(target / f"{name}{suffix}") as partial:
                    partial.write_bytes(path.read_bytes() if is_artifact else shortened(path))
            copied.append(name)
    return copied


def copy_wheel(cell: CellResult, source: Path, target: Path) -> None:
    for name, path in _within(cell, source, [wheel.path for wheel in cell.wheels]).items():
        if path.resolve() != (target / name).resolve():
            files.copy(path, target / name, link=True)


def remove_stale_files(result: CellResult, out: Path) -> None:
    """A wheel or log from an earlier result must not pass for this one's."""
    if result.status in (Status.NOT_RUN, Status.ERROR, Status.UNSUPPORTED):
        return
    kept = (*result.logs.values(), *result.artifacts, *(wheel.path for wheel in result.wheels))
    current = {out / path for path in kept}
    for form in ("logs/*.log", "wheels/*.whl", "artifacts/*"):
        for path in set((out / "cells" / result.id).glob(form)) - current:
            path.unlink(missing_ok=True)
