"""Run only as much of a cell as a bisection needs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from harness.bisect.symptom import FAULTS, Symptom
from harness.matrix.probe_options import Ops, TraceSettings
from harness.messages import message
from harness.payload.schema import VerifyRecord
from harness.pipeline.cell import STAGES, stages_before, try_cell
from harness.pipeline.recording import Trial
from harness.pipeline.session import Session
from harness.pipeline.stages.context import CellContext, Findings, Stage
from harness.pipeline.stages.packages import complete_packages
from harness.pipeline.stages.probe import ProbeRun, run_later_probe, run_probes
from harness.pipeline.stages.probe_inputs import ProbeInputs
from harness.plan.plan import Job
from harness.plan.variants import with_nightly_dtypes, with_options
from harness.results.record import CellResult
from harness.results.status import Status
from harness.stops import UnavailableError


@dataclass(frozen=True)
class Narrowed:
    job: Job
    stages: tuple[Stage, ...] = STAGES
    may_trace: bool = True

    def run(self, session: Session) -> Trial:
        return try_cell(session, with_options(self.job), self.stages, may_trace=self.may_trace)


def until_first_failure(job: Job, last: str | None = None) -> Narrowed:
    """The probes stop after the first that fails, or after `last`."""

    def probes(cell: CellContext, found: Findings) -> Iterator[ProbeRun]:
        for run in run_probes(cell, found):
            yield run
            if run.record["status"] == "failed" or run.name == last:
                return

    return Narrowed(job, (*stages_before(run_probes), probes))


def as_far_as(job: Job, other: CellResult) -> Narrowed:
    """Only the probe that another result ended with. Of `ops`, only the operators that failed there."""
    last = next(reversed(other.probes), "verify")
    if other.status not in (Status.FAILED, Status.DEGRADED):
        return Narrowed(job)
    faulty = (case["op"] for case in other.cases if case["outcome"] in FAULTS)
    if last == "ops" and (names := dict.fromkeys(op.removesuffix("_grad") for op in faulty)):
        job = _choosing(job, only=list(names))
    return Narrowed(job, (*stages_before(run_probes), _only(last, None)))


def only_operator(job: Job, op: str) -> Narrowed:
    """In the `ops` probe or in the trace, whichever this host can run."""
    name, job = op.removesuffix("_grad"), with_nightly_dtypes(job)
    return Narrowed(_choosing(job, only=[name]), (*stages_before(run_probes), _only("ops", None)))


def to_symptom(job: Job, symptom: Symptom, verify: VerifyRecord | None) -> Narrowed:
    """`verify` is the good end's record, which spares an operator's steps one container each."""
    if symptom.kind == "step":
        is_early = symptom.name in ("build", "wheel")
        last = [_enough] if is_early else [_only("verify", None)]
        stages = (*stages_before(complete_packages if is_early else run_probes), *last)
        return Narrowed(job, stages, may_trace=symptom.name == "test")
    probe = symptom.name
    if symptom.kind != "probe":
        name = symptom.name.removesuffix("_grad")
        job = _choosing(job, only=[name], dtypes=[symptom.part], gradients=name != symptom.name)
        probe = "ops"
    stages = (*stages_before(run_probes), _only(probe, verify if symptom.kind == "op" else None))
    return Narrowed(job, stages, may_trace=symptom.kind == "trace")


def _choosing(job: Job, **choice: object) -> Job:
    probes = job.definition.probes
    ops: Ops = probes.ops.model_copy(
        update={"enabled": True, "skip": [], "min_native": 0, **choice}
    )
    trace: TraceSettings = job.definition.trace.model_copy(update={"skip": [], **choice})
    return with_options(job, probes=probes.model_copy(update={"ops": ops}), trace=trace)


def _only(name: str, verify: VerifyRecord | None) -> Stage:
    def probes(cell: CellContext, found: Findings) -> Iterator[ProbeRun]:
        if verify:
            loaded: VerifyRecord = {**verify, "status": "skipped", "summary": "", "checks": []}
            first = ProbeRun(name="verify", record=loaded, key="")
        else:
            first = next(run_probes(cell, found))
        yield first
        for inputs in found.all(ProbeInputs)[1:]:
            if inputs.probe.name == name and first.record["status"] in ("passed", "skipped"):
                yield run_later_probe(cell, found, inputs, cast(VerifyRecord, first.record))

    return probes


def _enough(cell: CellContext, found: Findings) -> None:
    raise UnavailableError(message("run.only_the_wheel"))
