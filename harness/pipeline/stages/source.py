"""A source tree as one reproducible archive, whose hash is what a build's key uses."""

from __future__ import annotations

import os
import stat
import sys
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.engines.archive import entry
from harness.files import BUNDLED, digest
from harness.messages import listed, message
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.pipeline.stages.git import fetch_ref, resolve_ref
from harness.plan.file_lists import (
    clean_files,
    last_commit,
    link_destination,
    links_that_leave,
    unwanted_submodules,
)
from harness.plan.recipe import SourceLocation
from harness.stops import UnavailableError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The archive's top folder is `source`, and the project is at `folder` within it."""

    archive: str
    """The hash by which the executor finds the file."""
    sha256: str
    links: dict[str, str]
    """The links that leave the source, each with its target."""
    folder: str = "source"
    commit: str | None = None


def find_source(cell: CellContext, found: Findings) -> None:
    source = cell.build.source
    if source and not source.git and not source.path.is_dir():
        raise UnavailableError(message("stages.no_source_folder", path=source.path))


def take_source(cell: CellContext, found: Findings) -> Iterator[Snapshot | Caveat]:
    source = cell.build.source
    if not source:
        return
    if source.git:
        ref = resolve_ref(cell.runner, source.git, source.ref or "HEAD")
        if ref.warning:
            yield Caveat(f"source: {ref.warning}")
        # .git stays, since builds ask it for their version.
        outcome = fetch_ref(cell.runner, source, ref, _pack)
        chosen = [] if source.submodules is None else [source.submodules]
        snapshot = Snapshot(
            archive=outcome.files["source.tar"],
            sha256=digest([outcome.data["commit"], outcome.data["tags"], *chosen]),
            links=outcome.data["links"],
            folder=(Path("source") / source.path).as_posix(),
            commit=outcome.data["commit"],
        )
    else:
        snapshot = cell.services.executor.once(source, lambda: _from_folder(cell, source))
    yield snapshot
    if own := [
        name for name in snapshot.links if Path("source", name).is_relative_to(snapshot.folder)
    ]:
        yield Caveat(message("stages.links_leave", names=listed(own, 3)))


def build_requirements(cell: CellContext, source: Snapshot) -> list[str]:
    """`build-system.requires` from pyproject.toml. pip will report a file that is broken."""
    with tarfile.open(cell.services.executor.file(source.archive)) as archive:
        try:
            file = archive.extractfile(f"{source.folder}/pyproject.toml")
            return list(map(str, tomllib.load(file)["build-system"]["requires"])) if file else []
        except (KeyError, TypeError, ValueError):
            return []


def _from_folder(cell: CellContext, source: SourceLocation) -> Snapshot:
    executor = cell.services.executor
    archive = executor.scratch / f"{digest([source.path, source.root, source.submodules])}.tar"
    root = source.root or source.path
    left_out = unwanted_submodules(root, source.submodules)
    names = clean_files(root, [*cell.services.own_files, *(root / name for name in left_out)])
    links = _pack(root, names, left_out, archive)
    sha256 = executor.add_temporary(archive)
    return Snapshot(
        archive=sha256,
        sha256=sha256,
        links=links,
        folder=(Path("source") / source.path.relative_to(root)).as_posix(),
        commit=None if root.is_relative_to(BUNDLED / "reference") else last_commit(root),
    )


def _pack(root: Path, names: Sequence[str], left_out: Sequence[str], path: Path) -> dict[str, str]:
    """Returns the links that leave the archive. Docker refuses one that leads above it."""
    with tarfile.open(path, "w") as archive:
        archive.addfile(entry("source", 0o755, tarfile.DIRTYPE))
        for name in sorted(names):
            found = (root / name).lstat()
            info = entry(f"source/{name}", 0o755 if found.st_mode & 0o100 else 0o644)
            if stat.S_ISLNK(found.st_mode):
                info.type, info.linkname = tarfile.SYMTYPE, os.readlink(root / name)
                if not f"{link_destination(name, info.linkname)}/".startswith("../"):
                    archive.addfile(info)
            elif stat.S_ISDIR(found.st_mode):
                info.type = tarfile.DIRTYPE
                archive.addfile(info)
            elif stat.S_ISREG(found.st_mode):
                info.size = found.st_size
                with (root / name).open("rb") as file:
                    archive.addfile(info, file)
    return links_that_leave(root, names, left_out)
