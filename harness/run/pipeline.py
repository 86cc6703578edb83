"""One cell, from its plan to its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict

from packaging.requirements import Requirement

from harness import files
from harness.engines.protocol import Environment
from harness.errors import Interrupted
from harness.executor.capacity import Need
from harness.executor.runner import StageRunner, explain
from harness.matrix.model import Timeouts
from harness.plan.plan import Job
from harness.results.record import CellResult, Host
from harness.results.status import Status, Stop
from harness.run import packages
from harness.run.cann import check_link, check_version
from harness.run.context import EMULATION_SLOWDOWN, CellRun, Run
from harness.run.evidence import add_evidence
from harness.run.installers import fetch_installers
from harness.run.parcel import Parcel
from harness.run.probing import probe
from harness.run.wheel import fetch_wheel, obtain_wheel, take_source
from harness.text import now


def begin(run: Run, job: Job, parcel: Parcel | None = None) -> CellRun:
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
    needs = {
        kind: Need(
            rank=seconds,
            memory=job.definition.memory if kind in ("build", "probes") else 0,
            compiles=kind == "build",
        )
        for kind, seconds in run.forecast.remaining(job).items()
    }
    stages = StageRunner(run.shared, job.id, folder / "logs", timeouts, memory, needs)
    return CellRun(run=run, job=job, stages=stages, result=result, folder=folder, parcel=parcel)


def whole_cell(cell: CellRun) -> None:
    run, job, result = cell.run, cell.job, cell.result
    runtime = prepare_runtime(cell)
    wheels = prepare_wheels(cell)
    if job.build.cann:
        assert result.wheel is not None
        check_link(cell, runtime, wheels, list(run.inspections[result.wheel.sha256].libraries))
        if lack := run.cards.lack(job.axes.get("chip")):
            raise Stop(Status.BUILT, f"no device was used: {lack}")
    probe(cell, runtime, wheels)
    _judge(cell)


def run_cell(
    run: Run, job: Job, work: Callable[[CellRun], None] = whole_cell, parcel: Parcel | None = None
) -> CellResult:
    """Whatever goes wrong becomes the cell's status. Only an interruption is raised."""
    attempts: list[dict[str, str]] = []
    retrying: dict[str, int] = {}
    while True:
        cell = begin(run, job, parcel)
        cell.stages.retrying = retrying
        try:
            with cell.until_built:
                work(cell)
        except Exception as error:
            result = conclude(cell, error)
        else:
            result = conclude(cell, None)
        broke = result.status in (Status.FAILED, Status.DEGRADED)
        if not broke or result.is_excused or len(attempts) >= run.retries or not result.stages:
            break
        attempts.append({"status": result.status, "reason": result.reason, "date": result.date})
        retrying = {**retrying, result.stages[-1].name: len(attempts)}
    result.attempts = [*(cell.built.attempts if cell.built else ()), *attempts]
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


def conclude(cell: CellRun, ending: Exception | None) -> CellResult:
    """The result with its evidence. `ending` is what stopped the cell early."""
    result = cell.result
    if isinstance(ending, Interrupted):
        raise ending
    if isinstance(ending, Stop):
        result.status, result.reason, result.source = ending.status, ending.reason, ending.source
        if ending.status == Status.NOT_RUN and result.wheel:
            result.status = Status.INSPECTED
    elif ending:
        result.status, result.reason = Status.ERROR, explain(ending)
    result.reason = cell.run.shared.redactor.text(result.reason)
    add_evidence(cell)
    _apply_known_failures(cell.job, result)
    return result


def screen(cell: CellRun) -> None:
    """What any host can find out: is the cell ruled out, and what does its ready wheel hold?"""
    if rule := cell.job.recipe.unsupported:
        raise Stop(Status.UNSUPPORTED, str(rule.reason), str(rule.source))
    write_rendered(cell)
    fetch_wheel(cell)


def write_rendered(cell: CellRun) -> None:
    for name, text in cell.rendered.files.items():
        files.write_text(cell.folder / name, text)


def prepare_runtime(cell: CellRun) -> Environment:
    """The environment that the wheel is installed into, if the cell can run here at all."""
    job, engine, result = cell.job, cell.run.engine, cell.result
    build, run = job.build, cell.run
    screen(cell)
    if build.cann and not run.without_cards and (lack := run.cards.lack(job.axes.get("chip"))):
        raise Stop(Status.NOT_RUN, f"{lack}; --without-cards builds and links without one")
    if job.recipe.obstacle and engine.name != "local":
        raise Stop(Status.NOT_RUN, job.recipe.obstacle)
    if build.source and not build.source.git and not cell.built:
        take_source(cell)
    packages.check_index(cell, build.pip)
    engine.admit(job)
    if build.source and not cell.built:
        cell.until_built.enter_context(run.shared.capacity.expecting(build))
    result.emulated = build.arch != engine.machine.arch
    if build.cann and build.cann.installers and engine.name != "local":
        cell.downloads["cann-installers"] = fetch_installers(cell, build.cann.installers)
    wheels = packages.download(cell, "runtime packages", build.pip, installed={})
    if cell.built and cell.built.packages != packages.versions(wheels):
        pins = [f"{name}=={version}" for name, version in cell.built.packages.items()]
        wheels = packages.download(cell, "runtime packages", [*build.pip, *pins], installed={})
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
