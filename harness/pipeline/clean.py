"""Remove what runs have left in the cache and in the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.engines.docker import volumes
from harness.engines.docker.daemon import Daemon, NoDaemonError
from harness.errors import InfrastructureError
from harness.executor.eviction import trim
from harness.executor.owner import end_orphans
from harness.executor.store import Store
from harness.files import format_size
from harness.messages import message
from harness.text import plural


@dataclass(frozen=True, kw_only=True)
class Removed:
    containers: int
    image_bytes: int
    cache_bytes: int


def clean(
    cache: Path, cache_size: int, engine: str, everything: bool, say: Callable[[str], None]
) -> Removed:
    store, daemon = Store(cache), None
    try:
        daemon = None if engine == "local" else Daemon()
    except NoDaemonError as error:
        if engine == "docker":
            raise
        say(f"Cleaning the cache only, since {error}")
    containers = images = 0
    with store.alone() as alone:
        if everything and store.exists() and not alone:
            raise InfrastructureError(message("run.cache_in_use", folder=store.root))
        end_orphans()
        if daemon:
            containers, images = daemon.sweep(), daemon.remove_images(everything)
            volumes.remove_temporary(daemon)
        if daemon and everything:
            volumes.remove_all(daemon)
        freed = store.sweep() + (store.empty() if everything else 0)

    def release() -> None:
        if daemon:
            volumes.remove_unused(daemon, store, store.volumes())

    freed += trim(store, cache_size, release)
    if not store.exists():  # There may still be the volumes of caches that were deleted.
        release()
    return Removed(containers=containers, image_bytes=images, cache_bytes=freed)


def describe_removed(removed: Removed, cache: Path, everything: bool) -> str:
    text = (
        f"Removed {plural(removed.containers, 'container')}, {format_size(removed.image_bytes)} of "
        f"images and {format_size(removed.cache_bytes)} of files and environments."
    )
    if everything:
        return text
    size = format_size(Store(cache).size())
    return f"{text}\nKept cann-matrix's current images and {size} of cache; --all removes them."
