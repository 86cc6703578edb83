"""A source tree as one reproducible archive, whose hash is what a build's key uses."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
import sys
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pathspec

from harness.engines.archive import entry
from harness.errors import InfrastructureError
from harness.executor.process import run_process
from harness.executor.runner import StageRunner
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.files import digest, file_digest
from harness.plan.recipe import SourceLocation
from harness.results.status import Status, Stop

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_NEVER = (".git", "__pycache__")
# A folder with one of these is the output of a build, an install or an earlier run.
_MARKS = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG", ".cann-matrix")
_LEFTOVER_FOLDERS = ("build", "dist")
_LEFTOVER_SUFFIXES = (".so", ".o", ".a", ".whl")


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The archive's top folder is `source`, and the project is at `folder` within it."""

    archive: Path
    sha256: str
    folder: str = "source"
    commit: str | None = None

    def build_requirements(self) -> list[str]:
        """`build-system.requires` from pyproject.toml. pip will report a file that is broken."""
        with tarfile.open(self.archive) as archive:
            try:
                file = archive.extractfile(f"{self.folder}/pyproject.toml")
                return (
                    list(map(str, tomllib.load(file)["build-system"]["requires"])) if file else []
                )
            except (KeyError, TypeError, ValueError):
                return []


def snapshot(
    stages: StageRunner, source: SourceLocation, scratch: Path, ignored: Sequence[Path]
) -> Snapshot:
    """`scratch` lasts for the run; `ignored` are our own files, should they lie in the tree."""
    if source.git:
        return _from_git(stages, source)

    def take() -> Snapshot:
        if not source.path.is_dir():
            raise Stop(
                Status.NOT_RUN,
                f"the source folder {source.path} is not on this host; put it there, "
                "or correct `source`",
            )
        archive = scratch / f"{digest(source.path)}.tar"
        _pack(source.path, clean_files(source.path, ignored), archive)
        return Snapshot(archive=archive, sha256=file_digest(archive))

    return stages.shared.once(source, take)


def clean_files(root: Path, ignored: Sequence[Path]) -> list[str]:
    """What a clean checkout would hold, plus new files: no ignored file, and no build's output."""
    tracked = _git_files(root, "--cached", "--recurse-submodules")
    if tracked:
        names = set(tracked)
        others = _git_files(root, "--others", "--exclude-standard")
    else:
        names = set()
        rules = root / ".gitignore"
        lines = rules.read_text(errors="replace").splitlines() if rules.is_file() else []
        others = list(
            pathspec.GitIgnoreSpec.from_lines(lines).match_files(_walk(root), negate=True)
        )
    clean = set(_walk(root)) if tracked and others else set(others)
    for name in others:
        # git lists a repository inside the tree as one folder.
        inside = [n for n in clean if n.startswith(name)] if name.endswith("/") else [name]
        names.update(n for n in inside if n in clean and not _is_leftover(n))
    paths = ((name, root / name) for name in sorted(names))
    return [
        name
        for name, path in paths
        if os.path.lexists(path) and not any(path.is_relative_to(ours) for ours in ignored)
    ]


def _is_leftover(name: str) -> bool:
    return name.endswith(_LEFTOVER_SUFFIXES) and name.split("/")[0] in _LEFTOVER_FOLDERS


def _git_files(root: Path, *options: str) -> list[str]:
    if not shutil.which("git"):
        return []
    listing = subprocess.run(
        ["git", "ls-files", "-z", *options], cwd=root, capture_output=True, check=False
    )
    return [os.fsdecode(name) for name in listing.stdout.split(b"\0") if name]


def _walk(root: Path, everything: bool = False) -> Iterator[str]:
    for place, folders, names in os.walk(root):
        if not everything and place != str(root) and any(mark in names for mark in _MARKS):
            folders.clear()
            continue
        links = [name for name in folders if os.path.islink(os.path.join(place, name))]
        skipped = () if everything else (*_NEVER, "CMakeFiles", "CMakeCache.txt")
        folders[:] = [name for name in folders if name not in skipped]
        for name in (*names, *links):
            if name not in skipped:
                yield os.path.relpath(os.path.join(place, name), root)


def _pack(root: Path, names: Sequence[str], path: Path) -> None:
    with tarfile.open(path, "w") as archive:
        archive.addfile(entry("source", 0o755, tarfile.DIRTYPE))
        for name in names:
            found = (root / name).lstat()
            info = entry(f"source/{name}", 0o755 if found.st_mode & 0o100 else 0o644)
            if stat.S_ISLNK(found.st_mode):
                info.type, info.linkname = tarfile.SYMTYPE, os.readlink(root / name)
                archive.addfile(info)
            elif stat.S_ISREG(found.st_mode):
                info.size = found.st_size
                with (root / name).open("rb") as file:
                    archive.addfile(info, file)


def _from_git(stages: StageRunner, source: SourceLocation) -> Snapshot:
    if not shutil.which("git"):
        raise Stop(Status.NOT_RUN, "a git source needs git on this host; install it")
    ref = source.ref or "HEAD"

    def git(step: StageContext, *arguments: str) -> None:
        env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
        if run_process(step, ["git", *arguments], step.scratch, env):
            raise InfrastructureError(
                f"git could not fetch {ref} from {source.git}: {step.error_line()}"
            )

    def resolve(step: StageContext) -> Outcome:
        git(step, "ls-remote", "--", source.git, ref)
        found = step.log.search(r"^[0-9a-f]{40,64}\s")
        return Outcome(data={"id": found.split()[0] if found else None}, reusable=False)

    def fetch(step: StageContext) -> Outcome:
        tree = step.scratch / "tree"
        git(step, "init", "--quiet", str(tree))
        git(step, "-C", "tree", "remote", "add", "--", "origin", source.git)
        # A commit id may be abbreviated, and then only the full history can resolve it.
        git(
            step,
            "-C",
            "tree",
            "fetch",
            *(["--depth=1", "origin", ref] if head else ["--tags", "origin"]),
        )
        git(
            step,
            "-C",
            "tree",
            "checkout",
            "--quiet",
            "--detach",
            "FETCH_HEAD" if head else ref,
            "--",
        )
        git(step, "-C", "tree", "submodule", "update", "--init", "--recursive")
        archive = step.scratch / "source.tar"
        # .git stays, since builds ask it for their version.
        _pack(tree, sorted(_walk(tree, everything=True)), archive)
        commit = (tree / ".git/HEAD").read_text().strip()
        return Outcome(files={"source.tar": stages.store.add(archive)}, data={"commit": commit})

    is_commit = len(ref) == 40 and not ref.strip("0123456789abcdef")
    head = (
        ref
        if is_commit
        else stages.run("git ref", "download", [source.git, ref], resolve, slot=False).data["id"]
    )
    outcome = stages.run("git source", "download", [source.git, head or ref], fetch)
    return Snapshot(
        archive=stages.store.blob(outcome.files["source.tar"]),
        sha256=digest(outcome.data["commit"]),
        folder=(Path("source") / source.path).as_posix(),
        commit=outcome.data["commit"],
    )
