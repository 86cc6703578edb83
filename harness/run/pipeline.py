"""One cell, from its plan to its result."""

from __future__ import annotations

import shlex
from dataclasses import asdict
from pathlib import Path

from packaging.requirements import Requirement

from harness import files
from harness.engines.protocol import Environment
from harness.errors import Interrupted
from harness.matrix.model import Timeouts
from harness.plan.commands import install_commands
from harness.plan.plan import Job
from harness.report.record import CellResult, Host, StageRecord
from harness.run import packages
from harness.run.cann import check_link, check_version
from harness.run.context import EMULATION_SLOWDOWN, CellRun, Run
from harness.run.explanation import diagnose_cell
from harness.run.installers import fetch_installers
from harness.run.probing import probe
from harness.run.wheel import fetch_wheel, obtain_wheel, take_source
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
        pairing=asdict(job.recipe.pairing) if job.recipe.pairing else None,
    )
    stages = Stages(run.shared, job.id, folder / "logs", timeouts, memory)
    return CellRun(run=run, job=job, stages=stages, result=result, folder=folder)


def run_cell(run: Run, job: Job) -> CellResult:
    """Whatever goes wrong becomes the cell's status. Only an interruption is raised."""
    attempts: list[dict[str, str]] = []
    retrying: dict[str, int] = {}
    while True:
        cell = begin(run, job)
        cell.stages.retrying = retrying
        result = _attempt(cell)
        _apply_known_failures(job, result)
        broke = result.status in (Status.FAILED, Status.DEGRADED)
        if not broke or result.is_excused or len(attempts) >= run.retries or not result.stages:
            break
        attempts.append({"status": result.status, "reason": result.reason, "date": result.date})
        retrying = {**retrying, result.stages[-1].name: len(attempts)}
    result.attempts = attempts
    retried = any(done.outcome.retried for done in cell.stages.done.values())
    result.flaky = retried and result.status in (Status.VERIFIED, Status.BUILT)
    return result


def _apply_known_failures(job: Job, result: CellResult) -> None:
    failing = {name for name, record in result.probes.items() if record["status"] == "failed"}
    for rule in job.known_failures:
        covered = not rule.probes or (failing and failing <= set(rule.probes))
        if result.status == Status.VERIFIED:
            result.known_failure, result.unexpected_pass = str(rule.reason), True
            result.warnings.append(f"it passes, but is declared as a known failure: {rule.reason}")
        elif result.status in (Status.FAILED, Status.DEGRADED) and covered:
            result.known_failure = str(rule.reason)


def _attempt(cell: CellRun) -> CellResult:
    run, job = cell.run, cell.job
    result = cell.result
    try:
        runtime = prepare_runtime(cell)
        wheels = prepare_wheels(cell)
        if job.build.cann:
            assert result.wheel is not None
            libraries = list(run.inspections[result.wheel.sha256].libraries)
            check_link(cell, runtime, wheels, libraries)
            if lack := run.cards.lack(job.axes.get("chip")):
                raise Stop(Status.BUILT, f"no device was used: {lack}")
        probe(cell, runtime, wheels)
        _judge(cell)
    except Stop as stop:
        result.status, result.reason, result.source = stop.status, stop.reason, stop.source
        if stop.status == Status.NOT_RUN and result.wheel:
            result.status = Status.INSPECTED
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
    build, run = job.build, cell.run
    for name, text in run.renderer.render(build).files.items():
        files.write_text(cell.folder / name, text)
    fetch_wheel(cell)
    if build.cann and not run.without_cards and (lack := run.cards.lack(job.axes.get("chip"))):
        raise Stop(Status.NOT_RUN, f"{lack}; --without-cards builds and links without one")
    if job.recipe.obstacle and engine.name != "local":
        raise Stop(Status.NOT_RUN, job.recipe.obstacle)
    if build.source and not build.source.git:
        take_source(cell)
    packages.check_index(cell, build.pip)
    engine.admit(job)
    result.emulated = build.arch != engine.machine.arch
    if build.cann and build.cann.installers and engine.name != "local":
        cell.downloads["cann-installers"] = fetch_installers(cell, build.cann.installers)
    wheels = packages.download(cell, "runtime packages", build.pip, installed={})
    cell.downloads["runtime-wheels"] = wheels
    result.packages = packages.versions(wheels)
    runtime = cell.environment("runtime")
    result.image = runtime.evidence
    if build.cann and build.cann.version:
        check_version(cell, runtime)
    return runtime


def prepare_wheels(cell: CellRun) -> dict[str, str]:
    """The cell's wheel, and those that it needs beyond the runtime's."""
    wheel, inspection = obtain_wheel(cell)
    installed = cell.downloads["runtime-wheels"]
    needs = packages.download(
        cell, "wheel packages", packages.unmet(inspection.requires, installed), installed=installed
    )
    cell.result.packages |= packages.versions(needs)
    if cell.job.build.cann:
        advised = cell.run.cards.catalog.requirements(cell.job.definition.catalog, cell.job.axes)
        for requirement in map(Requirement, advised):
            version = cell.result.packages.get(requirement.name)
            if version and not requirement.specifier.contains(version, prereleases=True):
                cell.result.warnings.append(
                    f"this CANN needs {requirement}, but {version} is installed"
                )
    return {**needs, wheel.name: wheel.sha256}


def _judge(cell: CellRun) -> None:
    result, probes = cell.result, cell.result.probes
    result.warnings += [
        f"{name}: {text}" for name, p in probes.items() for text in p.get("warnings", [])
    ]
    failures = [f"{name}: {p['summary']}" for name, p in probes.items() if p["status"] == "failed"]
    result.reason = "; ".join(failures)
    verify = probes["verify"]
    if verify.get("device_count"):
        # Whatever a plugin calls itself, it is Ascend only with a real card and its driver in use.
        real = (
            result.chips
            and cell.run.cards.host.is_real
            and verify.get("uses_driver")
            and not result.emulated
        )
        result.device = "ascend" if real else "reference"
    if verify["status"] != "passed":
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
            failed[0].log
            if failed
            else next(filter(None, map(result.logs.get, ("probes", "link", "build"))), None)
        )
        if result.log and (failed or (result.status == Status.FAILED and result.probes)):
            result.excerpt = excerpt(run.out / result.log)
        result.causes = diagnose_cell(cell)
    options = ["--without-cards"] * (
        result.status == Status.BUILT or bool(result.link and not result.chips)
    )
    options += ["--emulate"] * result.emulated + ["--engine", "local"] * (result.engine == "local")
    selection = ["-f", run.matrix_file.name, "--select", f"id={result.id}"]
    result.install = install_commands(cell.job.build, result.wheel.name if result.wheel else None)
    result.command = shlex.join(["cann-matrix", "run", *selection, *options, "--fresh"])
    if result.status not in (Status.NOT_RUN, Status.ERROR, Status.UNSUPPORTED):
        _remove_stale_files(cell)


def _remove_stale_files(cell: CellRun) -> None:
    """A wheel or log from an earlier result must not pass for this one's."""
    result = cell.result
    kept = (*result.logs.values(), *result.artifacts, result.wheel.path if result.wheel else "")
    current = {cell.run.out / path for path in kept}
    for form in ("logs/*.log", "wheels/*.whl", "artifacts/*"):
        for path in set(cell.folder.glob(form)) - current:
            path.unlink(missing_ok=True)
