"""Keep the cache under its cap, by removing what was used longest ago."""

from __future__ import annotations

import contextlib
import json
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness.executor.store import Store, read_volume_note
from harness.files import remove_tree


def trim(store: Store, cap: int, release: Callable[[], None] = lambda: None) -> int:
    """The bytes freed. None are while a run uses the cache: the last run to end does it.

    `release` then removes from the engine whatever the cache no longer names.
    """
    with store.alone() as alone, contextlib.ExitStack() as afterwards:
        if not alone:
            return 0
        afterwards.callback(release)
        remove_tree(store.root / "locks")
        before = size = store.size()
        if size <= cap:
            return 0
        entries = {entry: _parts(store, entry) for entry in store.root.glob("stages/*.json")}
        users = Counter(part for parts in entries.values() for part in parts)
        for folder in ("blobs", "environments"):
            for stray in set(store.root.glob(f"{folder}/*")) - set(users):
                _remove(stray)
        size = store.size()
        others = (*store.root.glob("downloads/*"), *store.root.glob("volumes/*"))
        for entry in sorted((*entries, *others), key=os.path.getmtime):
            if size <= cap:
                break
            parts = entries.get(entry, set())
            users.subtract(parts)
            unused = [entry, *(part for part in parts if not users[part] and part.exists())]
            linked = any(map(Path.is_dir, unused))  # Environments share their files.
            freed = sum(map(_remove, unused))
            size = store.size() if linked else size - freed
        return before - size


def _parts(store: Store, entry: Path) -> set[Path]:
    """The files and folders that an entry needs. A damaged one needs none."""
    try:
        outcome = json.loads(entry.read_bytes())["outcome"]
        parts = {store.blob(name) for name in (*outcome["files"].values(), outcome["log"]) if name}
        if name := outcome["data"].get("environment"):
            parts.add(store.root / "environments" / name)
    except (ValueError, KeyError, TypeError, AttributeError):
        return set()
    return {part for part in parts if part.parent.parent == store.root and part.name.isalnum()}


def _remove(path: Path) -> int:
    size = path.lstat().st_size
    if path.parent.name == "volumes":
        size += sum(read_volume_note(path).values())
    (remove_tree if path.is_dir() else Path.unlink)(path)
    return size
