"""Regressions and fixes between two sets of results, down to the operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from harness.results.inputs import bisect_command, changed_inputs, changed_packages
from harness.results.precedence import depth, supersedes
from harness.results.record import TRACE_NOTE, CellResult
from harness.results.status import Status
from harness.results.traces import RANKS as TRACE_RANKS
from harness.results.traces import trace_changes
from harness.text import listed

BISECT = "To find the first bad commit or release"
_STATUS_RANKS = {Status.FAILED: 0, Status.UNSUPPORTED: 0, Status.DEGRADED: 1}
_RANKS = {"native": 4, "narrowed": 3, "fallback": 2, "unsupported": 1, "passed": 1}


class Change(BaseModel):
    """`kind` is status, probe, op or trace. `known` is the reason of the known failure that covers it."""

    cell: str
    kind: str
    old: str
    new: str
    probe: str | None = None
    op: str | None = None
    dtype: str | None = None
    known: str | None = None
    bisect: str | None = None
    """For a regression whose commit or release has changed: the command that finds the first bad one."""
    packages: list[str] = Field(default_factory=list)
    """If the software under test is the same: the packages among `inputs` that have changed."""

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


def compare_results(
    old: Sequence[CellResult], new: Sequence[CellResult], retired: Sequence[CellResult] = ()
) -> Changes:
    """A cell with a new id is compared with the `retired` cell that it replaces, if there is one."""
    changes = Changes()
    before = {cell.id: cell for cell in old if depth(cell)}
    for cell in sorted(new, key=lambda cell: cell.id):
        if cell.flaky:
            changes.flaky.append(cell.id)
        if cell.unexpected_pass:
            changes.unexpected_passes.append(cell.id)
        earlier = before.pop(cell.id, None)
        if earlier and not supersedes(cell, earlier):
            changes.no_evidence.append(cell.id)
            continue
        if not earlier and depth(cell):
            changes.added.append(cell.id)
            earlier = _predecessor(cell, retired)
        if earlier and supersedes(cell, earlier):
            _add_changes(changes, earlier, cell)
    changes.no_evidence = sorted([*changes.no_evidence, *before])
    return changes


def _predecessor(cell: CellResult, retired: Sequence[CellResult]) -> CellResult | None:
    """The same cell before an axis was renamed, added or removed, which changed its id."""
    candidates = [
        other
        for other in retired
        if (other.target, other.matrix) == (cell.target, cell.matrix)
        and depth(other)
        and all(other.axes.get(axis, value) == value for axis, value in cell.axes.items())
    ]

    def likeness(other: CellResult) -> tuple[int, int]:
        """Among equals take the worst, so that no regression is made up."""
        shared = Counter(other.axes.values()) & Counter(cell.axes.values())
        return shared.total(), -_status_rank(other.status)

    return max(candidates, key=likeness, default=None)


def _add_changes(changes: Changes, old: CellResult, new: CellResult) -> None:
    blame = {"bisect": bisect_command(old, new), "packages": changed_packages(old, new)}
    for change, worse in differences(old, new):
        if not worse:
            changes.fixes.append(change)
        elif new.is_excused:
            changes.known.append(change.model_copy(update={"known": new.known_failure}))
        else:
            changes.regressions.append(change.model_copy(update=blame))
    if moved := changed_inputs(old, new):
        changes.inputs[new.id] = moved


def still_holds(regression: Change, cell: CellResult) -> bool:
    """Whether the cell is still worse than it was before the regression, and has no excuse."""
    if cell.is_excused:
        return False
    if regression.kind == "status":
        return _status_rank(cell.status) < _status_rank(Status(regression.old))
    if regression.probe:
        record = cell.probes.get(regression.probe)
        return record is not None and record["status"] != "passed"
    if regression.kind == "trace":
        # A run that made no trace does not close it, unless its probes ran.
        return (
            not cell.probes
            if not cell.trace
            else any(
                TRACE_RANKS.get(case["outcome"], -1) < TRACE_RANKS[regression.old]
                for case in cell.trace.cases
                if (case["op"], case["dtype"]) == (regression.op, regression.dtype)
            )
        )
    return any(
        _RANKS.get(case["outcome"], 0) < _RANKS.get(regression.old, 0)
        for case in cell.known_cases
        if (case["op"], case["dtype"]) == (regression.op, regression.dtype)
    )


def _status_rank(status: Status) -> int:
    return _STATUS_RANKS.get(status, 2)


def differences(old: CellResult, new: CellResult) -> Iterator[tuple[Change, bool]]:
    """Each with whether it is for the worse. What only one side ran is no change."""
    was, now = _status_rank(old.status), _status_rank(new.status)
    if was != now:
        yield Change(cell=new.id, kind="status", old=old.status, new=new.status), now < was
    for name, record in new.probes.items():
        before: str = old.probes[name]["status"] if name in old.probes else ""
        after: str = record["status"]
        if {before, after} == {"passed", "failed"}:
            yield (
                Change(cell=new.id, kind="probe", probe=name, old=before, new=after),
                after == "failed",
            )
    if old.trace and new.trace:
        for difference, worse in trace_changes(old.trace, new.trace):
            yield Change(cell=new.id, kind="trace", **vars(difference)), worse
    earlier = {(case["op"], case["dtype"]): case["outcome"] for case in old.known_cases}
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


def describe_changes(changes: Changes, most: int = 200) -> list[tuple[str, list[str]]]:
    """Headings, each with its lines. Operator changes that differ only in dtype share a line."""

    def lines(entries: list[Change]) -> list[str]:
        grouped: dict[tuple[str, ...], list[str]] = {}
        for change in entries:
            known = f" (known: {change.known})" if change.known else ""
            beside = f" (changed: {listed(change.packages, 3)})" if change.packages else ""
            how = f"{change.old} -> {change.new}{known}{beside}"
            key = (change.cell, change.op or change.subject, how)
            grouped.setdefault(key, []).extend(filter(None, [change.dtype]))
        traced = any(change.kind == "trace" for change in entries)
        return [f"In a trace, {TRACE_NOTE}."] * traced + [
            f"{cell}: {' '.join([what, ', '.join(kinds)]).strip()}: {how}"
            for (cell, what, how), kinds in grouped.items()
        ]

    inputs = [
        f"{cell}: {name}: {short(values['old'])} -> {short(values['new'])}"
        for cell, moved in changes.inputs.items()
        for name, values in moved.items()
    ]
    sections = {
        "Regressions": lines([change for change in changes.regressions if not change.packages]),
        "Worse after other packages changed; the software under test is the same": lines(
            [change for change in changes.regressions if change.packages]
        ),
        BISECT: list(
            dict.fromkeys(filter(None, (change.bisect for change in changes.regressions)))
        ),
        "Fixes": lines(changes.fixes),
        "Known failures": lines(changes.known),
        "Declared as known failures, but passing": changes.unexpected_passes,
        "Flaky: passed on a retry": changes.flaky,
        "Inputs that changed": inputs,
        "No new evidence, so the last result stands": changes.no_evidence,
        "First results": changes.added,
    }
    return [
        (title, [*found[:most], f"... and {len(found) - most} more"] if found[most:] else found)
        for title, found in sections.items()
        if found
    ]


def short(value: str | None) -> str:
    """A hash is cut to its first digits."""
    bare = (value or "(none)").removeprefix("sha256:")
    return bare[:12] if len(bare) in (40, 64) and not bare.strip("0123456789abcdef") else bare
