"""Read each wheel of the stack, and check that it can be the cell's."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.tags import parse_tag

from harness import files
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.plan.recipe import Build
from harness.results.record import Inspection
from harness.stages.context import Caveat, CellContext, Findings
from harness.stages.wheel_files import WheelFile, layer_name
from harness.stops import SoftwareError
from harness.wheels.compatibility import python_fits, tag_rank
from harness.wheels.inspection import inspect_wheel


@dataclass(frozen=True)
class InspectedWheel:
    file: WheelFile
    inspection: Inspection


def stack(found: Findings) -> list[InspectedWheel]:
    """The wheels that have been read so far, from the cell's own up."""
    return sorted(found.all(InspectedWheel), key=lambda wheel: wheel.file.layer)


def inspect_wheels(cell: CellContext, found: Findings) -> Iterator[InspectedWheel | Caveat]:
    read = {wheel.file.layer for wheel in stack(found)}
    for file in (file for file in found.all(WheelFile) if file.layer not in read):
        inspection = _read(cell, file)
        yield InspectedWheel(file, inspection)
        yield from (Caveat(f"inspect: {text}") for text in inspection.warnings)
        if problem := _mismatch(cell.build, file, inspection):
            raise SoftwareError(problem)


def _read(cell: CellContext, file: WheelFile) -> Inspection:
    store = cell.runner.store

    def work(step: StageContext) -> Outcome:
        try:
            record = inspect_wheel(store.blob(file.sha256), file.name)
        except ValueError as error:
            raise SoftwareError(str(error)) from None
        needs = ", ".join(record.needs) or "nothing"
        step.log.say(f"{file.name}: code for {record.arch}, needs {needs}")
        (step.scratch / "record").write_text(record.model_dump_json(), encoding="utf-8")
        return Outcome(files={"record": store.add(step.scratch / "record")})

    name = f"inspect {layer_name(file.layer)}" if file.layer else "inspect"
    inputs = [file.sha256, file.name, _inspector()]
    stored = cell.runner.run(name, "download", inputs, work).files["record"]
    return cell.services.executor.once(
        ("inspection", stored),
        lambda: Inspection.model_validate_json(store.blob(stored).read_bytes()),
    )


def _mismatch(build: Build, file: WheelFile, wheel: Inspection) -> str | None:
    tags = [tag for text in wheel.tags for tag in parse_tag(text)]
    if not any(tag.platform == "any" or tag.platform.endswith(build.arch) for tag in tags):
        return f"{file.name} is tagged for the wrong architecture; the cell is {build.arch} Linux"
    if wheel.arch not in (None, build.arch):
        return (
            f"{next(iter(wheel.libraries))} in {file.name} is for the wrong architecture: "
            f"{wheel.arch}, not {build.arch}"
        )
    if file.built_with is not None and not wheel.arch:
        return f"the build made a pure-Python wheel: {file.name} holds no native library"
    if tag_rank(tags, build.arch, build.python) is None:
        python = f"Python {build.python}" if build.python else "CPython"
        return f"{file.name} is not tagged for {python} on Linux, so pip would refuse it"
    if not python_fits(wheel.requires_python, build.python):
        return f"{file.name} requires Python {wheel.requires_python}; the cell has {build.python}"
    return None


@functools.cache
def _inspector() -> str:
    code = [*sorted(files.PACKAGE.glob("wheels/*.py")), files.DATA / "catalog/frameworks.yaml"]
    return files.digest([path.read_bytes() for path in code])
