"""What went into a cell, and what has changed in that between two results."""

from __future__ import annotations

import shlex
from typing import Any

from harness.catalog.load import built_in_frameworks
from harness.results.record import CellResult


def changed_inputs(old: CellResult, new: CellResult) -> dict[str, dict[str, str | None]]:
    """By input: `old` and `new`."""
    was, now = _inputs(old), _inputs(new)
    moved = [key for key in sorted(was | now) if _moved(key, was, now)]
    if _has_the_same_source(old, new) and "source" in moved:
        moved.remove("source")
    return {key: {"old": was.get(key), "new": now.get(key)} for key in moved}


def changed_packages(old: CellResult, new: CellResult) -> list[str]:
    """The inputs that are packages and have changed, if the software under test is the same."""
    moved = changed_inputs(old, new)
    own = {"source", "make"} | (set() if _has_the_same_source(old, new) else {"wheel"})
    if any(key in own or key.startswith(("axis ", "cmake ", "env ", "add-on ")) for key in moved):
        return []
    kinds = ("package ", "build package ", "trace package ", "base image")
    return [key for key in moved if key.startswith(kinds)]


def bisect_command(good: CellResult, bad: CellResult) -> str | None:
    """None unless the commit, an ordered axis or the framework's release differs."""
    frameworks = {name: str(f.package) for name, f in built_in_frameworks().items()}
    ends = {"": (good.commit, bad.commit)} if not _has_the_same_source(good, bad) else {}
    ends |= {
        axis: (good.axes.get(axis), bad.axes.get(axis)) for axis in ("plugin", "cann", "python")
    }
    for axis, package in frameworks.items():
        was, now = (cell.axes.get(axis) or cell.packages.get(package) for cell in (good, bad))
        ends |= {} if "plugin" in bad.axes else {axis: (was, now)}
    for axis, (first, last) in ends.items():
        if first and last and first != last:
            file = ["-f", bad.matrix] if bad.matrix not in ("", "matrix.yaml") else []
            along = ["--axis", axis] if axis else []
            more = ["--without-cards"] if bad.link and bad.is_ascend and not bad.chips else []
            more += ["--emulate"] if bad.emulated else []
            words = ["cann-matrix", "bisect", *file, bad.id, *along, "--good", first, "--bad", last]
            return shlex.join([*words, *more])
    return None


def _has_the_same_source(old: CellResult, new: CellResult) -> bool:
    was, now = (cell.source_tree and cell.source_tree.get("sha256") for cell in (old, new))
    return bool(was) and was == now


def _moved(key: str, was: dict[str, str], now: dict[str, str]) -> bool:
    """An input that one run never reached has not changed; a flag that is gone has."""
    both = key in was and key in now
    return was.get(key) != now.get(key) and (both or key.startswith(("cmake ", "env ")))


def _inputs(cell: CellResult) -> dict[str, str]:
    found: dict[str, Any] = {
        "source": cell.source_tree
        and (cell.source_tree.get("commit") or cell.source_tree.get("sha256")),
        "wheel": cell.wheel and cell.wheel.sha256,
        "base image": cell.image and cell.image.get("base_id"),
        "driver": cell.driver,
        "chips": ", ".join(cell.chips),
        "engine": cell.engine,
        "traced framework": cell.trace and cell.trace.framework,
        "make": " ".join(cell.make),
        "probe code and options": cell.probe_key,
    }
    groups = {
        "axis": cell.axes,
        "package": cell.packages,
        "build package": cell.build_packages,
        "trace package": cell.trace.packages if cell.trace else {},
        "cmake": cell.cmake,
        "env": cell.env,
        "installer": cell.installers,
        "add-on": {wheel.name.partition("-")[0]: wheel.sha256 for wheel in cell.addons},
    }
    named = {
        f"{kind} {name}": value for kind, group in groups.items() for name, value in group.items()
    }
    return {key: value for key, value in found.items() if value} | named
