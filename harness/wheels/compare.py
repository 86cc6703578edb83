"""What changed between two wheels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from harness.results.comparison import moved
from harness.results.record import Inspection

LISTS = {
    "requires": "Requirements",
    "declared_ops": "Declared operators",
    "declared_custom_ops": "Declared custom operators",
    "needs": "Libraries needed",
    "cann_symbols": "CANN symbols needed",
}
_FLOORS = ("arch", "chip", "cann", "requires_python", "glibc", "glibcxx", "cxxabi")


def _between(old: Iterable[str], new: Iterable[str]) -> dict[str, list[str]]:
    return {"added": sorted(set(new) - set(old)), "removed": sorted(set(old) - set(new))}


def compare_wheels(old: Inspection, new: Inspection) -> dict[str, Any]:
    api = sorted(moved(old.api, new.api).items())
    return {
        "old": old.filename,
        "new": new.filename,
        "api": {
            "added": {name: pair["new"] for name, pair in api if name not in old.api},
            "removed": {name: pair["old"] for name, pair in api if name not in new.api},
            "changed": {name: pair for name, pair in api if None not in pair.values()},
        },
        **{key: _between(getattr(old, key), getattr(new, key)) for key in LISTS},
        "floors": moved(*({key: getattr(wheel, key) for key in _FLOORS} for wheel in (old, new))),
    }


def losses_and_gains(changes: dict[str, Any]) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """What a user of the old wheel loses in the new one, and what they gain."""

    def entries(way: str) -> list[dict[str, str]]:
        calls = [
            {"kind": "api", "name": n, "change": way, "signature": s}
            for n, s in changes["api"][way].items()
        ]
        names = [*changes["declared_ops"][way], *changes["declared_custom_ops"][way]]
        return calls + [{"kind": "declared_op", "name": name, "change": way} for name in names]

    return entries("removed"), entries("added")
