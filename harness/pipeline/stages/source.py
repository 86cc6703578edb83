"""A source tree as one reproducible archive, whose hash is what a build's key uses."""

from __future__ import annotations

import os
import stat
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.engines.archive import entry
from harness.executor.log import Log
from harness.files import BUNDLED, digest, file_digest, remove_tree
from harness.messages import clauses, listed, message
from harness.pipeline.stages.checkout import asks_git, copy_history
from harness.pipeline.stages.context import Caveat, CellContext, Findings, with_build
from harness.pipeline.stages.git import fetch_ref, resolve_ref, whole_tree
from harness.plan.file_lists import (
    checkout_of,
    clean_files,
    last_commit,
    link_destination,
    links_that_leave,
    unwanted_submodules,
)
from harness.plan.recipe import Build, SourceLocation
from harness.stops import UnavailableError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# What setuptools-scm, hatch-vcs and `git describe` say.
_NO_VERSION = (
    r"unable to detect version|is shallow, please|fatal: No (names found|(annotated )?tags can)"
)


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
    has_history: bool = False
    lacks_tags: bool = False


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
            has_history=True,
        )
    else:
        snapshot = copy_folder(cell, source)
    yield snapshot
    if snapshot.lacks_tags:
        yield Caveat(message("build.shallow_clone"))
    if own := [
        name for name in snapshot.links if Path("source", name).is_relative_to(snapshot.folder)
    ]:
        yield Caveat(message("stages.links_leave", names=listed(own, 3)))


def read_pyproject(cell: CellContext, source: Snapshot) -> dict[str, Any]:
    """Empty if the file is missing or broken. pip will report a file that is broken."""
    with tarfile.open(cell.services.executor.file(source.archive)) as archive:
        try:
            file = archive.extractfile(f"{source.folder}/pyproject.toml")
            return tomllib.load(file) if file else {}
        except (KeyError, ValueError):
            return {}


def build_requirements(cell: CellContext, source: Snapshot) -> list[str]:
    try:
        return list(map(str, read_pyproject(cell, source)["build-system"]["requires"]))
    except (KeyError, TypeError):
        return []


def copy_folder(cell: CellContext, source: SourceLocation) -> Snapshot:
    key = (source, _scripts(cell.build))
    return cell.services.executor.once(key, lambda: _from_folder(cell, source))


def with_git(cell: CellContext, source: Snapshot) -> CellContext:
    """The cell, with git among its builder's packages if the source has its history."""
    if not source.has_history or "git" in cell.build.build_apt:
        return cell
    return with_build(cell, build_apt=(*cell.build.build_apt, "git"))


def version_remedy(log: Log, source: Snapshot) -> str:
    """What to do if a failed build could not get its version from git. Empty for other failures."""
    if not log.search(_NO_VERSION):
        return ""
    history = "" if source.has_history else message("build.needs_history")
    return clauses(message("build.needs_tags"), history)


def _scripts(build: Build) -> tuple[str, ...]:
    """The target's own texts that may ask git. To install git for the build is to ask it."""
    return (build.command, build.before, "git describe" if "git" in build.build_apt else "")


def _from_folder(cell: CellContext, source: SourceLocation) -> Snapshot:
    executor = cell.services.executor
    work = Path(tempfile.mkdtemp(dir=executor.scratch))
    archive, root = work / "source.tar", source.root or source.path
    left_out = unwanted_submodules(root, source.submodules)
    names = clean_files(root, [*cell.services.own_files, *(root / name for name in left_out)])
    is_ours = root.is_relative_to(BUNDLED / "reference")
    top = None if is_ours else checkout_of(root)
    if top and not asks_git(root, names, _scripts(cell.build)):
        top = None
    # With a history, the folder keeps its place below the top of its repository.
    above = root.resolve().relative_to(top) if top else Path()
    placed = [(above / name).as_posix() for name in names] if top else names
    _pack(top or root, placed, (), archive)
    history, content = None, ""
    if top:
        content = file_digest(archive)
        history = copy_history(top, set(placed), work / "history")
        with tarfile.open(archive, "a") as opened:
            _add(opened, work / "history", list(whole_tree(work / "history")))
        remove_tree(work / "history")
    sha256 = executor.add_temporary(archive)
    links = links_that_leave(root, names, left_out)
    return Snapshot(
        archive=sha256,
        sha256=digest([content, history.state]) if history else sha256,
        links={(above / name).as_posix(): target for name, target in links.items()},
        folder=("source" / above / source.path.relative_to(root)).as_posix(),
        commit=None if is_ours else last_commit(root),
        has_history=bool(history),
        lacks_tags=bool(history and history.lacks_tags),
    )


def _pack(root: Path, names: Sequence[str], left_out: Sequence[str], path: Path) -> dict[str, str]:
    """Returns the links that leave the archive."""
    with tarfile.open(path, "w") as archive:
        archive.addfile(entry("source", 0o755, tarfile.DIRTYPE))
        _add(archive, root, names)
    return links_that_leave(root, names, left_out)


def _add(archive: tarfile.TarFile, root: Path, names: Sequence[str]) -> None:
    """A link that leads above the archive is left out, since Docker refuses it."""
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
