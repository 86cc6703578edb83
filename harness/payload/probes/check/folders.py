"""Make the user's files appear at the paths that the script expects."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence


def lay_out(folders: Sequence[str], links: Sequence[Sequence[str]]) -> None:
    """Each link is a path to make, and the path that it leads to."""
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    for path, target in links:
        _link(Path(path), Path(target))


def _link(path: Path, target: Path) -> None:
    """What is there already stays, and a folder gains the entries that it lacks."""
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
    elif path.is_dir() and target.is_dir() and not path.samefile(target):
        for entry in target.glob("[!.]*"):  # Not the lock files of a cache.
            _link(path / entry.name, entry)
