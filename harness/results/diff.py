"""Regressions and fixes between two sets of results, down to the operator."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field

from harness.results.precedence import depth, supersedes
from harness.results.record import CellResult
from harness.results.status import Status

_STATUS_RANKS = {Status.FAILED: 0, Status.UNSUPPORTED: 0, Status.DEGRADED: 1}
_RANKS = {"native": 3, "fallback": 2, "unsupported": 1, "passed": 1}


class Change(BaseModel):
    """`kind` is status, probe or op. `known` is the reason of the known failure that covers it."""

    cell: str
    kind: str
    old: str
    new: str
    probe: str | None = None
    op: str | None = None
    dtype: str | None = None
    known: str | None = None

    @property
    def subject(self) -> str:
        return f"{self.op} {self.dtype}" if self.op else self.probe or "status"


class Changes(BaseModel):
    regressions: list[Change] = Field(default_factory=list)
    """Those that no known failure covers."""
    known: list[Change] = Field(default_factory=list)
    fixes: list[Change] = Field(default_factory=list)
    inputs: dict[str, dict[str, dict[str, str | None]]] = Field(default_factory=dict)
    """By cell and input: `old` and `new`."""
    added: list[str] = Field(default_factory=list)
    """Cells with their first real result."""
    no_evidence: list[str] = Field(default_factory=list)
    """Cells whose earlier result stands, as they were missing or not tried as far."""
    unexpected_passes: list[str] = Field(default_factory=list)
    flaky: list[str] = Field(default_factory=list)


def compare_results(old: Sequence[CellResult], new: Sequence[CellResult]) -> Changes:
    changes = Changes()
    before = {cell.id: cell for cell in old if depth(cell)}
    for cell in sorted(new, key=lambda cell: cell.id):
        changes.flaky += [cell.id] * cell.flaky
        changes.unexpected_passes += [cell.id] * cell.unexpected_pass
        earlier = before.pop(cell.id, None)
        if not earlier:
            changes.added += [cell.id] * bool(depth(cell))
        elif not supersedes(cell, earlier):
            changes.no_evidence.append(cell.id)
        else:
            for change, worse in _differences(earlier, cell):
                change.known = cell.known_failure if worse and cell.is_excused else None
                (
                    changes.known
                    if change.known
                    else changes.regressions
                    if worse
                    else changes.fixes
                ).append(change)
            was, now = _inputs(earlier), _inputs(cell)
            if moved := {
                k: {"old": was.get(k), "new": now.get(k)}
                for k in sorted(was | now)
                if _moved(k, was, now)
            }:
                changes.inputs[cell.id] = moved
    changes.no_evidence = sorted([*changes.no_evidence, *before])
    return changes


def _differences(old: CellResult, new: CellResult) -> Iterator[tuple[Change, bool]]:
    """Each with whether it is for the worse. What only one side ran is no change."""
    was, now = (_STATUS_RANKS.get(cell.status, 2) for cell in (old, new))
    if was != now:
        yield Change(cell=new.id, kind="status", old=old.status, new=new.status), now < was
    for name, record in new.probes.items():
        before, after = old.probes.get(name, {}).get("status", ""), record["status"]
        if {before, after} == {"passed", "failed"}:
            yield (
                Change(cell=new.id, kind="probe", probe=name, old=before, new=after),
                after == "failed",
            )
    earlier = {(case["op"], case["dtype"]): case["outcome"] for case in old.cases}
    for case in new.cases:
        before, after = earlier.get((case["op"], case["dtype"]), case["outcome"]), case["outcome"]
        if before != after and (step := _RANKS.get(after, 0) - _RANKS.get(before, 0)):
            yield (
                Change(
                    cell=new.id,
                    kind="op",
                    op=case["op"],
                    dtype=case["dtype"],
                    old=before,
                    new=after,
                ),
                step < 0,
            )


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
        "make": " ".join(cell.make),
        "probe code and options": cell.probe_key,
    }
    groups = {
        "axis": cell.axes,
        "package": cell.packages,
        "cmake": cell.cmake,
        "env": cell.env,
        "installer": cell.installers,
    }
    named = {
        f"{kind} {name}": value for kind, group in groups.items() for name, value in group.items()
    }
    return {key: value for key, value in found.items() if value} | named


def describe_changes(changes: Changes, most: int = 200) -> list[tuple[str, list[str]]]:
    """Headings, each with its lines. Operator changes that differ only in dtype share a line."""

    def lines(entries: list[Change]) -> list[str]:
        grouped: dict[tuple[str, ...], list[str]] = {}
        for change in entries:
            known = f" (known: {change.known})" if change.known else ""
            key = (change.cell, change.op or change.subject, f"{change.old} -> {change.new}{known}")
            grouped.setdefault(key, []).extend(filter(None, [change.dtype]))
        return [
            f"{cell}: {' '.join([what, ', '.join(kinds)]).strip()}: {how}"
            for (cell, what, how), kinds in grouped.items()
        ]

    inputs = [
        f"{cell}: {name}: {short(values['old'])} -> {short(values['new'])}"
        for cell, moved in changes.inputs.items()
        for name, values in moved.items()
    ]
    sections = {
        "Regressions": lines(changes.regressions),
        "Fixes": lines(changes.fixes),
        "Known failures": lines(changes.known),
        "Declared as known failures, but passing": changes.unexpected_passes,
        "Flaky: passed on a retry": changes.flaky,
        "Inputs that changed": inputs,
        "No new evidence, so the last result stands": changes.no_evidence,
        "First results": changes.added,
    }
    return [
        (title, found[:most] + [f"... and {len(found) - most} more"] * (len(found) > most))
        for title, found in sections.items()
        if found
    ]


def short(value: str | None) -> str:
    """A hash is cut to its first digits."""
    bare = (value or "(none)").removeprefix("sha256:")
    return bare[:12] if len(bare) in (40, 64) and not bare.strip("0123456789abcdef") else bare
