"""Python environments in volumes, which need no commit and bypass the storage driver.

An environment is a stack of volumes. A container gets an overlay of them at /opt/venv, so it can
write there as in an image, and the volumes themselves never change.
"""

from __future__ import annotations

import contextlib
import re
import uuid
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from harness.engines.docker.daemon import LABEL, OWNER, Daemon, Overlay
from harness.executor.owner import is_orphan, owner_mark, this_machine
from harness.executor.store import Store

VENV = "/opt/venv"
_CACHE = f"{LABEL}.cache"


def create_layer(daemon: Daemon, store: Store, key: str) -> str:
    """An empty volume. It is kept for as long as an entry of this cache names it."""
    name = f"{LABEL}-environment-{key[:12]}-{uuid.uuid4().hex[:8]}"
    daemon.create_volume(name, {LABEL: "environment", _CACHE: _cache_mark(store.root)})
    return name


@contextlib.contextmanager
def overlay(daemon: Daemon, layers: Sequence[str], top: str | None = None) -> Iterator[Overlay]:
    """Mount `layers`, the last uppermost. Changes go into the volume `top`, or are thrown away.

    With no layer, the overlay starts as a copy of the image's own folder, if it has one.
    """
    names = [*layers, *([top] if top else [])]
    with contextlib.ExitStack() as stack:

        def temporary() -> str:
            names.append(name := f"{LABEL}-{uuid.uuid4().hex[:16]}")
            stack.callback(daemon.remove_volume, name)
            return daemon.create_volume(name, {LABEL: "temporary", OWNER: owner_mark()})

        # Without a check, Docker would mount an empty folder in place of a volume that is gone.
        lower = [daemon.volume_path(name) for name in reversed(layers)] or [temporary()]
        upper = daemon.volume_path(top) if top else temporary()
        options = f"lowerdir={':'.join(lower)},upperdir={upper},workdir={temporary()}"
        if layers and not top and _has_volatile_mounts(daemon):
            options += ",volatile"  # Else unmounting would wait for the whole disk to be flushed.
        yield Overlay(target=VENV, options=options, copy_from_image=not layers, volumes=names)


def _has_volatile_mounts(daemon: Daemon) -> bool:
    release = re.findall(r"\d+", daemon.info.get("KernelVersion", ""))[:2]
    return tuple(map(int, release)) >= (5, 10)


def remove_temporary(daemon: Daemon) -> None:
    """Remove the temporary volumes of runs that have died."""
    for name, owner in daemon.volumes(OWNER).items():
        if is_orphan(owner):
            daemon.remove_volume(name)


def remove_unused(daemon: Daemon, store: Store, used: Collection[str]) -> None:
    """Remove the environments that this cache does not use, and those whose cache is gone.

    No run may be using the cache meanwhile.
    """
    for name, mark in daemon.volumes(_CACHE).items():
        machine, _, folder = mark.partition(" ")
        is_unused = mark == _cache_mark(store.root) and name not in used
        if is_unused or (machine == this_machine() and _is_gone(Path(folder))):
            daemon.remove_volume(name)


def remove_all(daemon: Daemon) -> None:
    """Docker keeps those that a container is using."""
    for name in daemon.volumes(_CACHE):
        daemon.remove_volume(name)


def _is_gone(folder: Path) -> bool:
    """Another user's cache may be unreadable, but that does not make it gone."""
    try:
        folder.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _cache_mark(root: Path) -> str:
    return f"{this_machine()} {root}"
