"""Remove what runs have left in the cache and in the engine."""

from __future__ import annotations

from dataclasses import dataclass

from harness.engines.docker import volumes
from harness.engines.docker.daemon import Daemon
from harness.errors import InfrastructureError
from harness.executor.eviction import trim
from harness.executor.owner import end_orphans
from harness.executor.store import Store
from harness.messages import message


@dataclass(frozen=True, kw_only=True)
class Removed:
    containers: int
    image_bytes: int
    cache_bytes: int


def clean(store: Store, daemon: Daemon | None, cache_size: int, everything: bool) -> Removed:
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
        cache = store.sweep() + (store.empty() if everything else 0)

    def release() -> None:
        if daemon:
            volumes.remove_unused(daemon, store, store.volumes())

    cache += trim(store, cache_size, release)
    if not store.exists():  # There may still be the volumes of caches that were deleted.
        release()
    return Removed(containers=containers, image_bytes=images, cache_bytes=cache)
