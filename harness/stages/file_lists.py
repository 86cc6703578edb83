"""Which of the user's files are copied into a build, or into a probe's container."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import pathspec

_NEVER = (".git", "__pycache__", "CMakeFiles", "CMakeCache.txt")
# A folder with one of these is the output of a build, an install or an earlier run.
_MARKS = ("CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG", ".cann-matrix")
_LEFTOVER_FOLDERS = ("build", "dist")
_LEFTOVER_SUFFIXES = (".so", ".o", ".a", ".whl")


def suite_files(root: Path, ignored: Sequence[Path], above: tuple[Path, ...] = ()) -> Iterator[str]:
    """As `clean_files`, but so that no test is dropped.

    Links to folders are followed, and Python files count even where git ignores them.
    """
    above = (*above, root.resolve())
    always = (
        name
        for name in _walk(root)
        if name.endswith(".py") or ((root / name).is_symlink() and (root / name).is_dir())
    )
    for name in sorted({*clean_files(root, ignored), *always}):
        path = root / name
        if any(path.resolve().is_relative_to(ours) for ours in ignored):
            continue
        if not path.is_dir():
            yield name
        elif not any(folder.is_relative_to(path.resolve()) for folder in (*above, path.parent)):
            yield from (f"{name}/{inner}" for inner in suite_files(path.resolve(), ignored, above))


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


def _walk(root: Path) -> Iterator[str]:
    for place, folders, names in os.walk(root):
        if place != str(root) and any(mark in names for mark in _MARKS):
            folders.clear()
            continue
        links = [name for name in folders if os.path.islink(os.path.join(place, name))]
        folders[:] = [name for name in folders if name not in _NEVER]
        for name in (*names, *links):
            if name not in _NEVER:
                yield os.path.relpath(os.path.join(place, name), root)
