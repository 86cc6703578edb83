"""Replace a site's folder in one step, and keep the files in it that are not ours."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from harness import files, locks
from harness.errors import InputError
from harness.executor.owner import is_orphan, owner_mark

MANIFEST = ".cann-matrix-site"
"""It lists the files that we wrote."""
_MARK = ".cann-matrix"  # Keeps a folder out of source snapshots.
_WORKING_DIRECTORY, _EXCHANGE = -100, 2


def check_site(site: Path) -> None:
    is_free = not site.exists() or (site.is_dir() and not any(site.iterdir()))
    if not is_free and not (site / MANIFEST).exists():
        raise InputError(
            f"--site {site}: it holds other files, which were left as they are; name a new folder"
        )


@contextlib.contextmanager
def replacing_site(site: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes the site when the block succeeds."""
    check_site(site)
    site = site.resolve()
    site.mkdir(parents=True, exist_ok=True)
    # A mount point cannot be renamed, and a shell that is in the folder would be left behind.
    is_fixed = os.path.ismount(site) or Path.cwd().is_relative_to(site)
    can_swap = not is_fixed and os.access(site.parent, os.W_OK)
    if not can_swap:
        (site / MANIFEST).touch()
    work = (site.parent if can_swap else site) / f".{site.name}.cann-matrix-work"
    for leftover in work.glob("*"):
        if is_orphan(leftover.name):
            files.remove_tree(leftover)
    new = work / f"{owner_mark()}-{uuid.uuid4().hex[:8]}"
    files.write_text(new / _MARK, "")
    try:
        yield new
        names = sorted(_files_in(new))
        files.write_text(new / MANIFEST, json.dumps(names, indent=0))
        with locks.holding(work / "lock", f"the site in {site}"):
            _publish(new, site, names, can_swap)
    finally:
        files.remove_tree(new)
        if not any(path.is_dir() for path in work.glob("*")):
            (work / "lock").unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Another run has just begun.
                work.rmdir()


def _publish(new: Path, site: Path, names: list[str], can_swap: bool) -> None:
    ours = _written_before(site)
    theirs = {
        name for name in _files_in(site) if name not in ours and ".cann-matrix-work/" not in name
    }
    for name in sorted(theirs.intersection(names)):
        raise InputError(
            f"{site / name} is not ours, and was left as it is; move it, or use another --site"
        )
    if can_swap:
        _link_into(new, site, theirs)
        shutil.copymode(site, new)
        if _exchange(new, site):
            return
    # Each file is then replaced by itself, the pages that link to the others last.
    files.write_text(site / MANIFEST, json.dumps(sorted({*ours, *names}), indent=0))
    for name in (
        *sorted(names, key=lambda name: ("/" not in name, name == "index.html")),
        MANIFEST,
    ):
        if name == MANIFEST:
            for stale in ours - {*names, MANIFEST}:
                (site / stale).unlink()
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(new / name, site / name)


def _files_in(root: Path) -> Iterator[str]:
    """Links count as files. An empty folder counts too, with a slash at its end."""
    for place, folders, names in os.walk(root):
        links = [name for name in folders if os.path.islink(os.path.join(place, name))]
        yield from (os.path.relpath(os.path.join(place, name), root) for name in (*names, *links))
        if not folders and not names and place != str(root):
            yield f"{os.path.relpath(place, root)}/"


def _written_before(site: Path) -> set[str]:
    """Only files that exist, so that a manifest can name nothing outside the site."""
    try:
        listed = set(json.loads((site / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        listed = set()
    return {name for name in _files_in(site) if name in listed or name in (MANIFEST, _MARK)}


def _link_into(new: Path, site: Path, names: set[str]) -> None:
    for name in names:
        if name.endswith("/"):
            (new / name).mkdir(parents=True, exist_ok=True)
            continue
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(site / name, new / name, follow_symlinks=False)
        except OSError:
            shutil.copy2(site / name, new / name, follow_symlinks=False)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders at once. False where the system or the file system cannot."""
    if not (rename := getattr(ctypes.CDLL(None), "renameat2", None)):
        return False
    return not rename(_WORKING_DIRECTORY, bytes(one), _WORKING_DIRECTORY, bytes(other), _EXCHANGE)
