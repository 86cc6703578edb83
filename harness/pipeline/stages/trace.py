"""Run the real plugin on the recording runtime, for a cell that reaches no card."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.files import digest
from harness.messages import labelled, message, pack, unpack
from harness.payload.schema import TraceSweep
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.pipeline.stages.link import Linked
from harness.pipeline.stages.payload import call_payload, code_digest, request_key
from harness.pipeline.stages.trace_environment import (
    TraceEnvironment,
    make_trace_environment,
    traceable_wheel,
    tracer_of,
)
from harness.plan.plan import Job
from harness.plan.recipe import wheel_project
from harness.results.record import Trace
from harness.stops import stop_of
from harness.tracing.recording_runtime import source_digest


@dataclass(frozen=True)
class Traced:
    record: Trace
    script: Path


@dataclass(frozen=True)
class NotTraced:
    reason: str


def will_be_traced(job: Job) -> bool:
    """As far as the plan can tell. A wheel from source has no name until it is built."""
    tracer = tracer_of(job) if job.definition.trace.enabled and not job.recipe.add_on else None
    return bool(tracer and tracer.plugin and wheel_project(job.build.wheel) == tracer.plugin)


def trace_operators(cell: CellContext, found: Findings) -> Iterator[Traced | NotTraced | Caveat]:
    wheel = traceable_wheel(cell, found)
    if not wheel or not cell.services.trace or not cell.job.definition.trace.enabled:
        return
    if add_on := cell.job.recipe.add_on:  # The plugin's trace would say nothing about it.
        names = {"framework": add_on.target.extends, "plugin": wheel.inspection.name}
        yield NotTraced(message("run.add_on_not_traced", version=wheel.inspection.version, **names))
        return
    linked = found.get(Linked)
    available = linked.operators if linked else None
    made = make_trace_environment(cell, wheel, available)
    sweep = _sweep(cell, made, available is not None)
    yield from (Caveat(labelled("trace", text)) for text in sweep.get("warnings", ()))
    yield Traced(
        Trace.model_construct(  # The sweep's record was validated when it was made.
            framework=sweep["framework"],
            plugin=wheel.inspection.version,
            origin="conda-forge" if made.recipe.conda else "package index",
            soc=made.variables["RECORDING_SOC"],
            cann=made.variables["RECORDING_CANN"],
            real_operators=available is not None,
            samples=cell.job.definition.trace.samples,
            jit_compile=cell.job.definition.trace.jit_compile,
            rules=_rules(made),
            script=made.tracer.repeat_script.read_text(encoding="utf-8"),
            cases=sweep["cases"],
            **made.facts,
        ),
        made.tracer.repeat_script,
    )


def _rules(made: TraceEnvironment) -> str:
    code = code_digest("trace", made.tracer.framework)
    return digest([code, source_digest(), made.limits, dict(made.tracer.variables)])[:16]


def _sweep(cell: CellContext, made: TraceEnvironment, real_operators: bool) -> TraceSweep:
    store = cell.runner.store
    options = {name: value for name, value in cell.job.definition.trace if name != "enabled"}
    options["timeout"] *= cell.services.slowdown(cell.job)
    request = made.request(cell, "trace", {**options, "real_operators": real_operators})

    def work(step: StageContext) -> Outcome:
        with cell.services.engine.sandbox(step, made.environment, online=False) as sandbox:
            record = call_payload(cell, step, sandbox, request, made.command(sandbox))
            sandbox.check_memory()  # A worker that was killed for memory would read as a crash.
        if record["status"] == "error" or record.get("timed_out"):
            raise InfrastructureError(record["summary"])
        if record["status"] == "failed":
            return Outcome(stop=stop_of(made.failed_start(record["summary"])), lasting=True)
        try:
            Trace.check_cases(record.get("cases"))
        except ValueError:
            raise InfrastructureError(message("stages.bad_cases")) from None
        (step.scratch / "record").write_text(json.dumps(pack(record)), encoding="utf-8")
        return Outcome(files={"record": store.add(step.scratch / "record")})

    assert made.runtime
    runtime = [made.runtime.sha256, made.runtime.names]
    inputs = [made.environment.key, runtime, made.variables, _rules(made), request_key(request)]
    stored = cell.runner.run("trace", "probes", inputs, work).files["record"]
    sweep: TraceSweep = unpack(json.loads(store.blob(stored).read_bytes()))
    return sweep
