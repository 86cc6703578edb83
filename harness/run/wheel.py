"""Get a cell's wheel: build it from source, or take a ready one."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path

from packaging.tags import parse_tag

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.network.index import tag_fits
from harness.results.record import Inspection, WheelRecord
from harness.results.status import Status, Stop
from harness.run import packages
from harness.run.compiler_cache import CompilerCache
from harness.run.context import QUIET_PIP, CellRun
from harness.run.sources import Snapshot, snapshot
from harness.wheels.inspection import inspect_wheel

BUILD_COMMAND = ("bash", "recipe/build.sh")


def fetch_wheel(cell: CellRun) -> None:
    """Take and inspect a ready wheel, if that needs no environment of the cell's."""
    ready = cell.job.build.wheel
    if isinstance(ready, Path):
        _adopt(cell, {ready.name: store_wheel(cell, ready)})
    elif ready and (found := packages.fetch_published(cell, ready)):
        _adopt(cell, found)
    elif ready:
        packages.check_index(cell, [ready], "wheel index")


def store_wheel(cell: CellRun, path: Path) -> str:
    if cell.parcel and cell.parcel.wheel:
        return cell.parcel.wheel
    if not path.is_file():
        raise Stop(
            Status.NOT_RUN,
            f"the wheel {path} is not on this host; put it there, or correct `wheel`",
        )
    return cell.run.shared.once(path, lambda: cell.stages.store.add(path, move=False))


def obtain_wheel(cell: CellRun) -> tuple[WheelRecord, Inspection]:
    build = cell.job.build
    if built := cell.built:
        for name, done in built.stages.items():
            cell.stages.adopt(name, done)
        cell.result.source_tree = built.source_tree
        _adopt(cell, built.stages["build"].outcome.files)
    elif build.source:
        with cell.until_built:
            made = _build(cell)
        _adopt(cell, made)
    elif not cell.result.wheel:
        _adopt(
            cell,
            packages.download(cell, "wheel", [str(build.wheel)], installed={}, dependencies=False),
        )
    wheel = cell.result.wheel
    assert wheel is not None
    return wheel, cell.run.inspections[wheel.sha256]


def _adopt(cell: CellRun, found: dict[str, str]) -> None:
    """Put the wheel among the cell's files and inspect it. Raises Stop if it cannot be the cell's."""
    ((name, sha256),) = found.items()
    build, run, store = cell.job.build, cell.run, cell.stages.store
    # Cells that share a wheel share its bytes. The store keeps its own, out of the user's reach.
    path = cell.folder / "wheels" / name
    first = run.shared.once(("copy", sha256), lambda: files.copy(store.blob(sha256), path))
    if first != path:
        files.copy(first, path, link=True)
    relative = path.relative_to(run.out).as_posix()
    cell.result.wheel = WheelRecord(
        name=name, sha256=sha256, size=path.stat().st_size, path=relative
    )

    def work(step: StageContext) -> Outcome:
        try:
            record = inspect_wheel(store.blob(sha256), name)
        except ValueError as error:
            raise Stop(Status.FAILED, str(error)) from None
        step.log.say(
            f"{name}: code for {record.arch}, needs {', '.join(record.needs) or 'nothing'}"
        )
        (step.scratch / "record").write_text(record.model_dump_json(), encoding="utf-8")
        return Outcome(files={"record": store.add(step.scratch / "record")})

    inputs = [sha256, name, _inspector()]
    stored = cell.stages.run("inspect", "download", inputs, work).files["record"]
    wheel = run.shared.once(
        stored, lambda: Inspection.model_validate_json(store.blob(stored).read_bytes())
    )
    run.inspections[sha256] = wheel
    cell.result.warnings += [f"inspect: {text}" for text in wheel.warnings]
    if not any(tag_fits(tag, build.arch, "") for text in wheel.tags for tag in parse_tag(text)):
        raise Stop(
            Status.FAILED,
            f"{name} is tagged for the wrong architecture; the cell is {build.arch} Linux",
        )
    if wheel.arch not in (None, build.arch):
        member = next(iter(wheel.libraries))
        raise Stop(
            Status.FAILED,
            f"{member} in {name} is for the wrong architecture: {wheel.arch}, not {build.arch}",
        )
    if build.source and not wheel.arch:
        raise Stop(
            Status.FAILED, f"the build made a pure-Python wheel: {name} holds no native library"
        )


@functools.cache
def _inspector() -> str:
    return files.digest([path.read_bytes() for path in sorted(files.PACKAGE.glob("wheels/*.py"))])


def take_source(cell: CellRun) -> Snapshot:
    run, source = cell.run, cell.job.build.source
    assert source is not None
    if cell.parcel and (sent := cell.parcel.source):
        for name, done in cell.parcel.source_stages.items():
            cell.stages.adopt(name, done)
        taken = replace(sent, archive=cell.stages.store.blob(sent.archive.name))
    else:
        taken = snapshot(cell.stages, source, run.scratch, run.own_files)
    cell.result.source_tree = {"sha256": taken.sha256, "commit": taken.commit}
    return taken


def prepare_builder(cell: CellRun, source: Snapshot) -> Environment:
    build = cell.job.build
    tools = cell.run.shared.once("build tools", cell.run.engine.build_tools)
    own = source.build_requirements() if build.tool == "pip" else []
    installed = cell.downloads["runtime-wheels"]
    wanted = packages.unmet([*build.build_pip, *tools, *own], installed)
    cell.downloads["builder-wheels"] = packages.download(
        cell, "builder packages", wanted, installed=installed
    )
    return cell.environment("builder")


def load_source(cell: CellRun, sandbox: Sandbox, source: Snapshot) -> None:
    sandbox.put({f"recipe/{name}": text.encode() for name, text in _recipe(cell).items()})
    sandbox.unpack(source.archive)


def build_variables(cell: CellRun, step: StageContext) -> dict[str, str]:
    return {"JOBS": str(step.cpus), **({"CANN_DEVLIB": "1"} if cell.job.build.cann else {})}


def _recipe(cell: CellRun) -> dict[str, str]:
    rendered = cell.rendered.files
    return {
        name: text for name, text in rendered.items() if name not in ("Dockerfile", "install.sh")
    }


def _build(cell: CellRun) -> dict[str, str]:
    build, engine = cell.job.build, cell.run.engine
    source = take_source(cell)
    builder = prepare_builder(cell, source)
    compiled = CompilerCache(cell, builder)

    def work(step: StageContext) -> Outcome:
        with engine.sandbox(step, builder, online=not build.offline) as sandbox:
            env = QUIET_PIP if build.offline else cell.go_online(sandbox)
            load_source(cell, sandbox, source)
            command = compiled.wrap(sandbox, [*BUILD_COMMAND, source.folder, "build", "wheels"])
            code = sandbox.run(cell.with_cann(sandbox, command), env | build_variables(cell, step))
            compiled.keep(sandbox)
            if code:
                _rule_out_surroundings(cell, step)
                raise Stop(Status.FAILED, f"the build failed (exit {code}): {step.error_line()}")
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


def _rule_out_surroundings(cell: CellRun, step: StageContext) -> None:
    if not cell.job.build.offline and (line := step.log.search(packages.NETWORK_TROUBLE)):
        raise InfrastructureError(f"the build could not download what it needs: {line}")
    if line := step.log.search(r"Killed signal terminated program|virtual memory exhausted"):
        raise InfrastructureError(f"the compiler was killed for memory: {line}")
    if cell.result.emulated and (
        line := step.log.search("qemu: uncaught target signal|internal compiler error")
    ):
        raise InfrastructureError(f"the emulator crashed, so build natively: {line}")
