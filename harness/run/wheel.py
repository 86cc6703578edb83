"""Get a cell's wheel: build it from source, or take a ready one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.report.record import WheelRecord
from harness.run import packages
from harness.run.context import QUIET_PIP, CellRun
from harness.run.sources import Snapshot, snapshot
from harness.stages.step import Step
from harness.stages.store import Outcome
from harness.status import Status, Stop
from harness.wheels.check import check_wheel

BUILD_COMMAND = ("bash", "recipe/build.sh")
_MEMORY_PER_COMPILER = 2 << 30


@dataclass(frozen=True, kw_only=True)
class Wheel:
    name: str
    sha256: str
    requires: list[str]


def obtain_wheel(cell: CellRun) -> Wheel:
    build, store = cell.job.build, cell.stages.store
    if build.source:
        found = _build(cell)
    elif isinstance(ready := build.wheel, Path):
        if not ready.is_file():
            raise Stop(
                Status.NOT_RUN,
                f"the wheel {ready} is not on this host; put it there, or correct `wheel`",
            )
        found = {ready.name: cell.run.shared.once(ready, lambda: store.add(ready, move=False))}
    else:
        found = packages.download(cell, "wheel", [str(ready)], installed={}, dependencies=False)
    ((name, sha256),) = found.items()
    path = cell.folder / "wheels" / name
    files.copy(store.blob(sha256), path)
    relative = path.relative_to(cell.run.out).as_posix()
    cell.result.wheel = WheelRecord(
        name=name, sha256=sha256, size=path.stat().st_size, path=relative
    )
    try:
        contents = cell.run.shared.once(
            (sha256, name, build.arch), lambda: check_wheel(path, name, build.arch)
        )
    except ValueError as error:
        raise Stop(Status.FAILED, str(error)) from None
    if build.source and not contents.native:
        raise Stop(
            Status.FAILED, f"the build made a pure-Python wheel: {name} holds no native library"
        )
    return Wheel(name=name, sha256=sha256, requires=contents.requires)


def take_source(cell: CellRun) -> Snapshot:
    run, source = cell.run, cell.job.build.source
    assert source is not None
    ours = (run.matrix_file.resolve(), run.out.resolve() / "cells", cell.stages.store.root)
    taken = snapshot(cell.stages, source, run.scratch, ours)
    cell.result.source_tree = {"sha256": taken.sha256, "commit": taken.commit}
    return taken


def prepare_builder(cell: CellRun, source: Snapshot) -> Environment:
    build = cell.job.build
    tools = cell.run.shared.once("build tools", cell.run.engine.build_tools)
    own = source.build_requirements() if build.tool == "pip" else []
    installed = cell.wheels["runtime"]
    wanted = packages.unmet([*build.build_pip, *tools, *own], installed)
    cell.wheels["builder"] = packages.download(
        cell, "builder packages", wanted, installed=installed
    )
    return cell.environment("builder")


def load_source(cell: CellRun, sandbox: Sandbox, source: Snapshot) -> None:
    sandbox.put({f"recipe/{name}": text.encode() for name, text in _recipe(cell).items()})
    sandbox.unpack(source.archive)


def _recipe(cell: CellRun) -> dict[str, str]:
    rendered = cell.run.renderer.render(cell.job.build).files
    return {
        name: text for name, text in rendered.items() if name not in ("Dockerfile", "install.sh")
    }


def _build(cell: CellRun) -> dict[str, str]:
    build, engine = cell.job.build, cell.run.engine
    source = take_source(cell)
    builder = prepare_builder(cell, source)

    def work(step: Step) -> Outcome:
        with engine.sandbox(step, builder, online=not build.offline) as sandbox:
            env = QUIET_PIP if build.offline else cell.go_online(sandbox)
            load_source(cell, sandbox, source)
            compilers = max(1, min(engine.machine.cpus, step.memory // _MEMORY_PER_COMPILER))
            command = [*BUILD_COMMAND, source.folder, "build", "wheels"]
            if code := sandbox.run(command, {**env, "JOBS": str(compilers)}):
                _rule_out_surroundings(cell, step)
                raise Stop(Status.FAILED, f"the build failed (exit {code}): {step.last_words()}")
            made = [path for path in sandbox.fetch("wheels") if path.suffix == ".whl"]
            if not made:
                remedy = "leave one in $WHEEL_DIR" if build.command else "give it install() rules"
                raise Stop(Status.FAILED, f"the build ended but made no wheel; {remedy}")
            if len(made) > 1:
                names = ", ".join(path.name for path in made)
                raise Stop(
                    Status.FAILED, f"the build made several wheels ({names}); make it leave one"
                )
            return Outcome(files={made[0].name: cell.stages.store.add(made[0])})

    inputs = [
        builder.id,
        source.sha256,
        source.folder,
        _recipe(cell),
        build.offline,
        cell.result.emulated,
    ]
    return cell.stages.run("build", "build", inputs, work).files


def _rule_out_surroundings(cell: CellRun, step: Step) -> None:
    if not cell.job.build.offline and (line := step.log.search(packages.NETWORK_TROUBLE)):
        raise InfrastructureError(f"the build could not download what it needs: {line}")
    if line := step.log.search(r"Killed signal terminated program|virtual memory exhausted"):
        raise InfrastructureError(f"the compiler was killed for memory: {line}")
    if cell.result.emulated and (
        line := step.log.search("qemu: uncaught target signal|internal compiler error")
    ):
        raise InfrastructureError(f"the emulator crashed, so build natively: {line}")
