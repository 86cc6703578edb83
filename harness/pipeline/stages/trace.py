"""Run the real torch-npu on the recording runtime, for a cell that reaches no card."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from harness import files
from harness.config.conditions import SOC
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.payload.schema import Request, TraceSweep
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.pipeline.stages.inspect import InspectedWheel, stack
from harness.pipeline.stages.link import Linked
from harness.pipeline.stages.probe_code import PROBES, code_digest, probe_code
from harness.pipeline.stages.trace_environment import (
    PLUGIN,
    TraceEnvironment,
    make_trace_environment,
)
from harness.plan.plan import Job
from harness.plan.recipe import wheel_project
from harness.results.record import Trace
from harness.stops import Stop, StopCause, UnavailableError

SCRIPT = files.DATA / "repeat_case.py"
_PROJECT = "torch-npu"
_GRACE = 60  # Seconds for the stage beyond the sweep's own deadline.


@dataclass(frozen=True)
class Traced:
    record: Trace


@dataclass(frozen=True)
class NotTraced:
    reason: str


def will_be_traced(job: Job) -> bool:
    """As far as the plan can tell. A wheel from source has no name until it is built."""
    return job.definition.trace.enabled and wheel_project(job.build.wheel) == _PROJECT


def traceable_wheel(found: Findings) -> InspectedWheel | None:
    return next((wheel for wheel in stack(found) if wheel.inspection.name == _PROJECT), None)


def trace_operators(cell: CellContext, found: Findings) -> Iterator[Traced | Caveat]:
    wheel = traceable_wheel(found)
    if not wheel or not cell.services.trace or not cell.job.definition.trace.enabled:
        return
    variables = trace_variables(cell)
    linked = found.get(Linked)
    available = linked.operators if linked else None
    made = make_trace_environment(cell, wheel, available)
    sweep = _sweep(cell, made, variables, available is not None)
    yield from (Caveat(f"trace: {text}") for text in sweep.get("warnings", ()))
    yield Traced(
        Trace.model_construct(  # The sweep's record was validated when it was made.
            framework=sweep["framework"],
            plugin=wheel.inspection.version,
            packages=made.packages,
            origin="conda-forge" if made.from_conda else "package index",
            patched=made.patched,
            soc=variables["RECORDING_SOC"],
            cann=variables["RECORDING_CANN"],
            real_operators=available is not None,
            samples=cell.job.definition.trace.samples,
            script=SCRIPT.read_text(encoding="utf-8"),
            cases=sweep["cases"],
        )
    )


def trace_variables(cell: CellContext) -> dict[str, str]:
    """The cell's own variables, and the chip and release for the recording runtime to report."""
    cann, chips = cell.build.cann, cell.services.catalog.data.chips
    if not cell.chip or not cann or not cann.version:
        raise UnavailableError(message("stages.trace_needs_axes"))
    soc = cell.job.axes.get(SOC) or str(chips[cell.chip].soc_version)
    return {**dict(cell.build.env), "RECORDING_SOC": soc, "RECORDING_CANN": cann.version}


def _request(cell: CellContext, real_operators: bool) -> Request:
    target, slowdown = cell.job.definition, cell.services.slowdown(cell.job)
    options = {name: value for name, value in target.trace if name != "enabled"}
    options["timeout"] *= slowdown
    return {
        "name": "trace",
        "module": "trace",
        "options": {**options, "real_operators": real_operators},
        "framework": "torch",
        "device": "npu",
        "device_count": None,
        "imports": [PLUGIN],
        "emulated": cell.emulated,
        "import_timeout": target.probes.verify.timeout * slowdown,
        "deadline": target.timeout.probes * slowdown,
    }


def _sweep(
    cell: CellContext, made: TraceEnvironment, variables: dict[str, str], real_operators: bool
) -> TraceSweep:
    executor, request = cell.services.executor, _request(cell, real_operators)

    def work(step: StageContext) -> Outcome:
        with cell.services.engine.sandbox(step, made.environment, online=False) as sandbox:
            left = {**request, "deadline": max(step.remaining - _GRACE, step.remaining / 2)}
            sandbox.put(
                {"request.json": json.dumps(left).encode(), **probe_code("trace", "torch", True)}
            )
            program = ["python", "-m", PROBES, "request.json", "records/record.json"]
            code = sandbox.run([*made.command(sandbox, variables), *program])
            sandbox.check_memory()  # A worker that was killed for memory would read as a crash.
            written = sandbox.fetch("records")
        if code or len(written) != 1:
            raise InfrastructureError(
                message("stages.trace_broke", code=code, error=step.error_line())
            )
        record = executor.redactor.record(json.loads(written[0].read_bytes()))
        if record["status"] == "error" or record.get("timed_out"):
            raise InfrastructureError(record["summary"])
        if record["status"] == "failed":
            reason = explain_failed_start(record["summary"], made.from_conda)
            return Outcome(stop=Stop(StopCause.UNAVAILABLE, reason), lasting=True)
        try:
            Trace.check_cases(record["cases"])
        except ValueError:
            raise InfrastructureError(message("stages.bad_cases")) from None
        (step.scratch / "record").write_text(json.dumps(record), encoding="utf-8")
        return Outcome(files={"record": executor.store.add(step.scratch / "record")})

    inputs = [
        made.environment.key,
        asdict(made.runtime) | {"file": None},
        variables,
        code_digest("trace", "torch", True),
        {**request, "import_timeout": None, "deadline": None},
    ]
    stored = cell.runner.run("trace", "probes", inputs, work).files["record"]
    sweep: TraceSweep = json.loads(executor.store.blob(stored).read_bytes())
    return sweep


def explain_failed_start(error: str, from_conda: bool) -> str:
    if from_conda and (symbol := re.search(r"undefined symbol: (_Z\w+)", error)):
        return message("stages.conda_symbol", symbol=symbol[1])
    return message("stages.plugin_not_started", error=error)
