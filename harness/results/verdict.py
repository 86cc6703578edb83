"""The verdict: a pure function from what a cell's stages found to its status and reason."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from harness.messages import clauses, joined, labelled, message
from harness.payload.schema import ProbeRecord, VerifyRecord
from harness.results.record import Device, SuiteRecord
from harness.results.status import Status
from harness.results.suites import describe_place
from harness.stops import Stop, StopCause

_STOP_STATUSES = {
    StopCause.UNSUPPORTED: Status.UNSUPPORTED,
    StopCause.UNAVAILABLE: Status.NOT_RUN,
    StopCause.OTHER_WHEEL: Status.NOT_RUN,
    StopCause.HOST_FAULT: Status.NOT_RUN,
    StopCause.SOFTWARE: Status.FAILED,
    StopCause.INFRASTRUCTURE: Status.ERROR,
}
_REACHED = (Status.BUILT, Status.TRACED, Status.INSPECTED)


@dataclass(frozen=True, kw_only=True)
class ExpectedFailure:
    reason: str
    probes: frozenset[str] = frozenset()
    """Only these may fail. Anything may, when it is empty."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    stop: Stop | None = None
    """What ended the cell before its last stage."""
    inspected: bool = False
    linked: bool = False
    traced: bool = False
    trace_notes: Sequence[str] = ()
    """What the trace shows, and what it does not."""
    trace_obstacle: str | None = None
    """Why a trace that was due could not be made."""
    suites: Sequence[SuiteRecord] = ()
    """The import check and the target's `test`, where they ran."""
    suites_not_run: Sequence[SuiteRecord] = ()
    probes: Mapping[str, ProbeRecord] = field(default_factory=dict)
    real_card: bool = False
    """`verify` held the lease of a card, on a real host and with no emulation."""
    retried: bool = False
    expected_failures: Sequence[ExpectedFailure] = ()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    status: Status
    reason: str = ""
    source: str | None = None
    device: Device = "none"
    host_fault: bool = False
    known_failure: str | None = None
    unexpected_pass: bool = False
    flaky: bool = False
    warnings: tuple[str, ...] = ()


def judge(evidence: Evidence) -> Verdict:
    stop = evidence.stop
    verdict = _judge_stop(stop, evidence) if stop else _judge_probes(evidence)
    flaky = evidence.retried and verdict.status in (Status.VERIFIED, Status.BUILT)
    return _apply_expected_failures(replace(verdict, flaky=flaky), evidence)


def stage_status(stop: Stop | None) -> str:
    """How one stage ended, in the words of the record."""
    return _STOP_STATUSES[stop.cause].value if stop else "passed"


def _judge_stop(stop: Stop, evidence: Evidence) -> Verdict:
    """A cell that this host cannot take further keeps the highest step that it reached."""
    status = _STOP_STATUSES[stop.cause]
    keeps_its_step = stop.cause in (StopCause.UNAVAILABLE, StopCause.HOST_FAULT)
    doubts = [suite["summary"] for suite in evidence.suites if suite["status"] == "undecided"]
    is_untested = doubts or any(suite["name"] == "test" for suite in evidence.suites_not_run)
    if keeps_its_step and evidence.linked and not is_untested:
        status = Status.BUILT
    elif keeps_its_step and evidence.traced:
        status = Status.TRACED
    elif keeps_its_step and evidence.inspected:
        status = Status.INSPECTED
    passes = [
        message("tests.passed", where=describe_place(suite["device"]), summary=suite["summary"])
        for suite in evidence.suites
        if (suite["name"], suite["status"]) == ("test", "passed")
    ]
    reasons = [*doubts, *evidence.trace_notes, *passes, stop.reason]
    skipped = evidence.suites_not_run if status in _REACHED else ()
    if evidence.trace_obstacle and evidence.trace_obstacle != stop.reason:
        reasons.append(labelled(message("run.no_trace"), evidence.trace_obstacle))
    return Verdict(
        status=status,
        reason=joined("; ", reasons),
        source=stop.source,
        host_fault=stop.cause == StopCause.HOST_FAULT,
        warnings=tuple(
            labelled(message("tests.not_run", name=suite["name"]), suite["summary"])
            for suite in skipped
        ),
    )


def _judge_probes(evidence: Evidence) -> Verdict:
    if "verify" not in evidence.probes:
        return Verdict(status=Status.ERROR, reason=message("run.ended_early_cell"))
    verify = cast(VerifyRecord, evidence.probes["verify"])
    failures, errors = _summaries(evidence, "failed"), _summaries(evidence, "error")
    if verify["status"] == "failed":
        status = Status.FAILED
    elif failures:
        status = Status.DEGRADED
    elif errors or verify["status"] == "error":
        status = Status.ERROR
    elif _summaries(evidence, "passed").keys() - {"api"}:
        status = Status.VERIFIED
    else:
        reason = message("run.nothing_probed")
        return Verdict(status=Status.BUILT, reason=reason)
    warnings = [
        labelled(name, text)
        for name, record in evidence.probes.items()
        for text in record.get("warnings", ())
    ]
    if evidence.real_card and verify.get("uses_driver") is False:
        warnings.append(message("run.driver_unused"))
    return Verdict(
        status=status,
        reason=clauses(*failures.values(), *errors.values()),
        device=_device(verify, evidence.real_card),
        warnings=tuple(warnings),
    )


def _summaries(evidence: Evidence, status: str) -> dict[str, str]:
    return {
        name: labelled(name, record.get("summary", ""))
        for name, record in evidence.probes.items()
        if record["status"] == status
    }


def _device(verify: VerifyRecord, real_card: bool) -> Device:
    """A leased card counts unless the plugin is known not to have used it.

    A probe that crashed or hung could not ask whether the driver was loaded.
    """
    if real_card and verify.get("uses_driver") is not False:
        return "ascend"
    return "reference" if verify.get("device_count") else "none"


def _apply_expected_failures(verdict: Verdict, evidence: Evidence) -> Verdict:
    rules = evidence.expected_failures
    if rules and verdict.status == Status.VERIFIED:
        notes = (message("run.unexpected_pass", reason=rule.reason) for rule in rules)
        return replace(
            verdict,
            known_failure=rules[-1].reason,
            unexpected_pass=True,
            warnings=(*verdict.warnings, *notes),
        )
    failing = set(_summaries(evidence, "failed"))
    covering = [rule for rule in rules if not rule.probes or (failing and failing <= rule.probes)]
    # What a broken plugin fails beyond `verify` follows from that.
    if "verify" in failing:
        covering = [rule for rule in rules if not rule.probes or "verify" in rule.probes]
    if not covering or verdict.status not in (Status.FAILED, Status.DEGRADED):
        return verdict
    if (
        _summaries(evidence, "error") and "verify" not in failing
    ):  # Else the excused failure would hide the probe that broke.
        return replace(verdict, status=Status.ERROR)
    return replace(verdict, known_failure=covering[-1].reason)
