"""With `cann: {from: recording}`: the toolkit to build against, and the builder that has it."""

from __future__ import annotations

import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.matrix.requirements import name_and_version
from harness.messages import labelled, message
from harness.pipeline.stages.context import CellContext, Findings, with_build
from harness.pipeline.stages.inspect import InspectedWheel, read_wheel
from harness.pipeline.stages.source import Snapshot, build_requirements, with_git
from harness.pipeline.stages.trace_environment import (
    add_wheels,
    make_trace_environment,
    plain_image,
    soc_of,
    tracer_of,
)
from harness.pipeline.stages.wheel_files import fetch_published_wheels
from harness.stops import SoftwareError, StageError, UnavailableError
from harness.tracing.frameworks import Torch
from harness.tracing.recording_runtime import LIBRARY, build_runtime, named_functions
from harness.tracing.toolkit import (
    FOLDER,
    MISSING_PARTS,
    USUAL_PLACE,
    read_headers,
    toolkit_files,
)
from harness.wheels.paths import forget_folder

_SCRIPT = files.PACKAGE / "payload/scripts/make_toolkit.sh"
_FIRST_WITH_HCCL = "2.6.0"  # The wheel of torch-npu that goes with CANN 8.0.0 has no hccl.h.


@dataclass(frozen=True, kw_only=True)
class Toolkit:
    archive: Path
    sha256: str
    headers: str
    """The file name of the wheel that its headers come from."""
    below: list[InspectedWheel]
    """That wheel, if the cell's own is built on top of it."""
    builder: Environment
    packages: dict[str, str]
    """All that the builder has."""
    soc: str
    is_isolated: bool
    """A sandbox has a file system of its own, so the toolkit can be in CANN's usual place."""

    def load(self, sandbox: Sandbox) -> list[str]:
        """Unpack it, and return the start of a command that finds it and the builder's Python."""
        sandbox.unpack(self.archive)
        root = f"{sandbox.root}/{FOLDER}"
        if self.is_isolated:
            sandbox.run(["bash", "-c", 'rm -rf "$1" && ln -s "$0" "$1"', root, USUAL_PLACE])
            root = USUAL_PLACE
        folders = ":".join(f"{prefix.path}/bin" for prefix in reversed(self.builder.prefixes))
        # ASCEND_CUSTOM_PATH is how Paddle's builds are told of another place.
        variables = {"ASCEND_ROOT": root, "ASCEND_CUSTOM_PATH": root, "RECORDING_SOC": self.soc}
        start = ["env", *(f"{name}={value}" for name, value in variables.items())]
        return [*start, "bash", "-c", 'PATH="$0:$PATH" exec "$@"', folders]

    def leave_out_of(self, wheel: Path, sandbox: Sandbox) -> None:
        if zipfile.is_zipfile(wheel):
            copy = wheel.with_suffix(".copy")
            forget_folder(wheel, copy, f"{sandbox.root}/{FOLDER}", USUAL_PLACE)
            copy.replace(wheel)


def make_toolkit(cell: CellContext, found: Findings) -> Toolkit | None:
    build, engine, store = cell.build, cell.services.engine, cell.runner.store
    if not build.is_on_recording:
        return None
    _check_chip(cell)
    cell = with_git(cell, found[Snapshot])
    torch_npu = _paired_wheel(cell)
    below = [torch_npu] if tracer_of(cell.job).plugin else []
    own = build_requirements(cell, found[Snapshot]) if build.tool == "pip" else []
    tools = cell.services.executor.once("build tools", engine.build_tools)
    requirements = [*build.pip, *build.build_pip, *tools, *own, "pip"]
    made = add_wheels(make_trace_environment(cell, below), "tool", [], requirements)
    compiler = plain_image(made.plain, "builder")
    runtime = build_runtime(engine, made.plain.runner, compiler, [torch_npu.pair], None)
    version = build.cann.version if build.cann else ""

    def work(step: StageContext) -> Outcome:
        wheel, inspection = store.blob(torch_npu.file.sha256), torch_npu.inspection
        if "acl/acl.h" not in (headers := read_headers(wheel)):
            raise UnavailableError(message("stages.no_headers", wheel=torch_npu.file.name))
        named = named_functions(wheel, inspection.libraries)
        with engine.sandbox(step, compiler, online=False) as sandbox:
            sandbox.put(toolkit_files(headers, named, runtime.names))
            sandbox.put({LIBRARY: runtime.file, _SCRIPT.name: _SCRIPT})
            if sandbox.run(["bash", _SCRIPT.name, version, build.arch]):
                raise InfrastructureError(
                    message("stages.runtime_not_compiled", error=step.error_line())
                )
            return Outcome(files={"toolkit": store.add(sandbox.fetch("out")[0])})

    code = [_SCRIPT, files.PACKAGE / "tracing/toolkit.py"]
    inputs = [compiler.key, runtime.sha256, torch_npu.file.sha256, version]
    made_files = cell.runner.run("toolkit", "image", [inputs, *map(files.file_digest, code)], work)
    return Toolkit(
        archive=store.blob(made_files.files["toolkit"]),
        sha256=made_files.files["toolkit"],
        headers=torch_npu.file.name,
        below=below,
        builder=replace(compiler, prefixes=made.environment.prefixes),
        packages=made.facts["packages"],
        soc=soc_of(cell),
        is_isolated=engine.abilities.isolation,
    )


def judge_missing_part(step: StageContext) -> None:
    """A build that failed for want of a real CANN says nothing about its source."""
    for key, pattern in MISSING_PARTS.items():
        if line := step.log.search(pattern):
            raise UnavailableError(message(key, line=line.strip()))


def _check_chip(cell: CellContext) -> None:
    """On a card, the wrong SoC shows when the wheel runs. The recording runtime would run it."""
    names = cell.services.catalog.names
    for name, value in (*cell.build.cmake, *cell.build.env, *cell.build.build_env):
        soc = re.search("SOC", name, re.IGNORECASE) and names.soc(value)
        if soc and cell.chip and names.chip(soc) != cell.chip:
            raise SoftwareError(message("stages.other_soc", name=name, soc=value, chip=cell.chip))


def _paired_wheel(cell: CellContext) -> InspectedWheel:
    """The cell's own release of torch-npu, or else the one that goes with its CANN."""
    axes, catalog = cell.job.axes, cell.services.catalog
    own = dict(map(name_and_version, cell.build.pip)).get(str(Torch.plugin))
    pair = catalog.pair(Torch.target, {"cann": axes["cann"]})
    if pair and Version(pair.plugin) < Version(_FIRST_WITH_HCCL):
        pair = catalog.pair(Torch.target, {"cann": axes["cann"], "plugin": _FIRST_WITH_HCCL})
    assert pair
    wanted = f"{Torch.plugin}=={own or pair.plugin}"
    pythons = [cell.build.python] if own or cell.build.python in pair.python else pair.python
    other = with_build(cell, wheel=wanted, addons=(), source=None, python=pythons[-1], indexes=())
    other = replace(other, runner=cell.runner.within("toolkit"))
    try:
        file = next(fetch_published_wheels(other, Findings()), None)
    except StageError as error:
        raise UnavailableError(labelled(message("stages.no_toolkit"), error.stop.reason)) from None
    if not file:
        raise UnavailableError(message("run.no_wheel_at_all", wheel=wanted))
    return InspectedWheel(file, read_wheel(other, file))
