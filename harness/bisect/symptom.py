"""What tells the bad end of a bisection from the good one, and how a step is judged by it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.bisect.search import Judgement
from harness.results.comparison import Change, Comparison
from harness.results.record import CellResult
from harness.results.status import Status

FAULTS = ("wrong", "crash", "timeout")
_RIGHT = ("native", "fallback", "narrowed")
_STEPS = {
    "build": "the build",
    "wheel": "the wheel",
    "install": "the install",
    "link": "the link check",
    "test": "the project's test",
}


@dataclass(frozen=True, kw_only=True)
class Symptom:
    kind: Literal["step", "probe", "op", "trace"]
    name: str
    """A step before the probes, such as build; a probe; or an operator."""
    part: str = ""
    """The operator's dtype, the probe's check, or the step's error."""
    good: str = "passed"
    bad: str = "failed"

    def __str__(self) -> str:
        if self.kind == "step":
            return f"{_STEPS[self.name]} fails: {self.part}"
        if self.kind == "probe":
            return f"the probe {self.name} fails" + (
                f" in its check {self.part!r}" if self.part else ""
            )
        how = "is traced as" if self.kind == "trace" else "has the outcome"
        return f"{self.name} in {self.part} {how} {self.bad}, where it was {self.good}"

    def judge(self, cell: CellResult) -> tuple[Judgement, str]:
        """Also gives the reason. A step that fails in another way says nothing about this fault."""
        found = self.outcome(cell)
        if found == self.bad:
            return "bad", found
        if found == self.good or (self.bad in FAULTS and found in _RIGHT):
            return "good", found
        if found:
            return "skip", f"it is {found}, which differs from both the good and the bad result"
        return "skip", cell.reason or f"{self.name} did not run"

    def outcome(self, cell: CellResult) -> str:
        """Empty if the cell did not get that far."""
        if self.kind == "step":
            if cell.failed_step == self.name:
                return self.bad if _likeness(cell.reason) == _likeness(self.part) else ""
            return self.good if _has_passed(cell, self.name) else ""
        if self.kind == "probe":
            record = cell.probes.get(self.name)
            if record and self.part:
                checks = record.get("checks", ())
                return next((c["status"] for c in checks if c["name"] == self.part), "")
            return record["status"] if record and record["status"] in (self.good, self.bad) else ""
        cases = cell.trace.cases if self.kind == "trace" and cell.trace else cell.cases
        return next(
            (c["outcome"] for c in cases if (c["op"], c["dtype"]) == (self.name, self.part)), ""
        )


def _likeness(error: str) -> str:
    """An error without the line numbers, versions and addresses that change around it."""
    return re.sub(r"0x[0-9a-f]+|\d+((\.|\.post|rc)\d+)*", "0", error)


def _has_passed(cell: CellResult, step: str) -> bool:
    if step == "build":
        return any(stage.name == "build" and stage.status == "passed" for stage in cell.stages)
    if step == "test":
        return bool(cell.tests) and cell.failed_step is None and cell.status != Status.ERROR
    if step == "wheel":
        return cell.wheel is not None and cell.status not in (Status.ERROR, Status.NOT_RUN)
    return bool(cell.probes) or cell.status == Status.BUILT


def symptoms(good: CellResult, bad: CellResult, op: str | None) -> list[Symptom]:
    """All that tells the two apart, the most telling first. With `op`, only that operator's cases."""
    compared = Comparison(good, bad)
    worse = {(change.op, change.dtype) for change in compared.regressions}
    registered = bad.ops["registered"]["kernels"] if bad.ops and "registered" in bad.ops else {}

    def order(change: Change) -> tuple[bool, ...]:
        """One broken kernel spoils the operators built on it, so one with a kernel goes first."""
        is_worse = (change.op, change.dtype) in worse
        return change.new not in FAULTS, not is_worse, change.op not in registered

    cases = [
        Symptom(
            kind="trace" if c.kind == "trace" else "op",
            name=str(c.op),
            part=str(c.dtype),
            good=c.old,
            bad=c.new,
        )
        for c in sorted([*compared.operators, *compared.traced_alike], key=order)
        if op in (None, c.op, str(c.op).removesuffix("_grad"))
    ]
    failures = [s for s in _failures(bad) if not op and s.judge(good)[0] == "good"]
    # An operator's fault is more exact than that of a probe, except of the probe that comes first.
    first = [s for s in failures if s.kind == "step" or s.name == "verify"]
    faults = [case for case in cases if case.bad in FAULTS]
    return list(dict.fromkeys([*first, *faults, *failures, *cases]))


def _failures(cell: CellResult) -> Iterator[Symptom]:
    if cell.failed_step and cell.failed_step in _STEPS:
        yield Symptom(kind="step", name=cell.failed_step, part=cell.reason)
    for name, record in cell.probes.items():
        if record["status"] == "failed":
            checks = [c["name"] for c in record.get("checks", ()) if c["status"] == "failed"]
            yield from (Symptom(kind="probe", name=name, part=check) for check in checks or [""])
