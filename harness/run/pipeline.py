"""One cell, from its plan to its result."""

from __future__ import annotations

import shlex
from pathlib import Path

from harness import files
from harness.engines.protocol import Environment
from harness.errors import Interrupted
from harness.matrix.model import Timeouts
from harness.plan.plan import Job
from harness.report.record import CellResult, Host, StageRecord
from harness.run import packages
from harness.run.context import EMULATION_SLOWDOWN, CellRun, Run
from harness.run.probing import probe
from harness.run.wheel import obtain_wheel
from harness.stages.log import excerpt
from harness.stages.runner import Stages, explain, now
from harness.status import Status, Stop


def begin(run: Run, job: Job) -> CellRun:
    machine = run.engine.machine
    foreign = job.build.arch != machine.arch
    timeouts = Timeouts.model_construct(
        **{
            kind: limit * (EMULATION_SLOWDOWN if foreign else 1)
            for kind, limit in job.definition.timeout
        }
    )
    folder = run.out / "cells" / job.id
    memory = job.definition.memory or machine.memory * 3 // 4
    result = CellResult(
        id=job.id,
        target=job.target,
        axes=job.axes,
        status=Status.ERROR,
        date=now(),
        matrix=run.matrix_file.name,
        engine=run.engine.name,
        host=Host(name=machine.name, arch=machine.arch, engine=machine.description),
        cmake=dict(job.build.cmake),
        make=list(job.build.make),
        env=dict(job.build.env),
    )
    stages = Stages(run.shared, job.id, folder / "logs", timeouts, memory)
    return CellRun(run=run, job=job, stages=stages, result=result, folder=folder)


def run_cell(run: Run, job: Job) -> CellResult:
    """Whatever goes wrong becomes the cell's status. Only an interruption is raised."""
    cell = begin(run, job)
    result = cell.result
    try:
        runtime = prepare_runtime(cell)
        result.probes = probe(cell, runtime, prepare_wheels(cell))
        _judge(result)
    except Stop as stop:
        result.status, result.reason, result.source = stop.status, stop.reason, stop.source
    except Interrupted:
        raise
    except Exception as error:
        result.status, result.reason = Status.ERROR, explain(error)
    result.reason = run.shared.redactor.text(result.reason)
    _add_evidence(cell)
    return result


def prepare_runtime(cell: CellRun) -> Environment:
    """The environment that the wheel is installed into, if the cell can run here at all."""
    job, engine, result = cell.job, cell.run.engine, cell.result
    if rule := job.recipe.unsupported:
        raise Stop(Status.UNSUPPORTED, str(rule.reason), str(rule.source))
    if "chip" in job.axes or "cann" in job.axes:
        raise Stop(
            Status.NOT_RUN,
            "cells with a `cann` or `chip` axis need CANN and a card, "
            "which this release cannot attach",
        )
    packages.check_index(cell)
    engine.admit(job)
    result.emulated = job.build.arch != engine.machine.arch
    for name, text in cell.run.renderer.render(job.build).files.items():
        files.write_text(cell.folder / name, text)
    cell.wheels["runtime"] = packages.download(
        cell, "runtime packages", job.build.pip, installed={}
    )
    result.packages = packages.versions(cell.wheels["runtime"])
    runtime = cell.environment("runtime")
    result.image = runtime.evidence
    return runtime


def prepare_wheels(cell: CellRun) -> dict[str, str]:
    """The cell's wheel, and those that it needs beyond the runtime's."""
    wheel = obtain_wheel(cell)
    installed = cell.wheels["runtime"]
    needs = packages.download(
        cell, "wheel packages", packages.unmet(wheel.requires, installed), installed=installed
    )
    cell.result.packages |= packages.versions(needs)
    return {**needs, wheel.name: wheel.sha256}


def _judge(result: CellResult) -> None:
    probes = result.probes
    result.warnings += [
        f"{name}: {text}" for name, p in probes.items() for text in p.get("warnings", [])
    ]
    failures = [f"{name}: {p['summary']}" for name, p in probes.items() if p["status"] == "failed"]
    result.reason = "; ".join(failures)
    if probes["verify"].get("device_count"):
        result.device = "reference"  # Whatever a plugin calls itself, no card was attached.
    if probes["verify"]["status"] != "passed":
        result.status = Status.FAILED
    else:
        result.status = Status.DEGRADED if failures else Status.VERIFIED


def _add_evidence(cell: CellRun) -> None:
    result, run = cell.result, cell.run

    def relative(path: Path | None) -> str | None:
        return path.relative_to(run.out).as_posix() if path else None

    for name, done in cell.stages.done.items():
        outcome = done.outcome
        result.stages.append(
            StageRecord(
                name=name,
                key=done.key,
                status=outcome.status,
                reused=done.reused,
                date=outcome.date,
                seconds=outcome.seconds,
                log=relative(done.log),
            )
        )
    result.logs = {stage.name: stage.log for stage in result.stages if stage.log}
    if result.stages and result.status not in (Status.NOT_RUN, Status.ERROR):
        result.date = result.stages[-1].date
    failed = [stage for stage in result.stages if stage.status != "passed"]
    if result.status in (Status.FAILED, Status.DEGRADED, Status.ERROR):
        result.log = (
            failed[0].log if failed else result.logs.get("probes") or result.logs.get("build")
        )
        if result.log and (failed or result.status == Status.FAILED):
            result.excerpt = excerpt(run.out / result.log)
    options = ["--emulate"] * result.emulated + ["--engine", "local"] * (result.engine == "local")
    selection = ["-f", run.matrix_file.name, "--select", f"id={result.id}"]
    result.command = shlex.join(["cann-matrix", "run", *selection, *options, "--fresh"])
    if result.status not in (Status.NOT_RUN, Status.ERROR, Status.UNSUPPORTED):
        _remove_stale_files(cell)


def _remove_stale_files(cell: CellRun) -> None:
    """A wheel or log from an earlier result must not pass for this one's."""
    result = cell.result
    current = {
        cell.run.out / path
        for path in (*result.logs.values(), result.wheel.path if result.wheel else "")
    }
    for path in (*cell.folder.glob("logs/*.log"), *cell.folder.glob("wheels/*.whl")):
        if path not in current:
            path.unlink(missing_ok=True)
