"""The environment of a trace or a check: a CPU framework on plain Debian, with no CANN."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness import files
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.pipeline.stages.context import CellContext
from harness.pipeline.stages.index import index_files, origins
from harness.pipeline.stages.inspect import InspectedWheel
from harness.pipeline.stages.outages import NETWORK_TROUBLE
from harness.pipeline.stages.recording_runtime import RecordingRuntime, build_runtime, load_runtime
from harness.pipeline.stages.sandboxes import go_online, isolated
from harness.plan.lock import constraints, cut_off
from harness.plan.recipe import DEBIAN_IMAGE, SourceLocation
from harness.results.record import Inspection
from harness.stops import SoftwareError, StageError, UnavailableError

PLUGIN = "torch_npu"
_PROGRAM = {
    "make.py": files.DATA / "make_trace_environment.py",
    "rattler.lock": files.DATA / "rattler.lock",
}
# The plugin and OpInfo import these without declaring them.
_UNDECLARED = ("numpy", "pyyaml", "packaging", "setuptools", "expecttest")
# Until then, the aarch64 wheels with no local version were CPU builds.
_FIRST_ARM_WITH_CUDA = Version("2.11")
_WARM_UP = (
    f"import torch, {PLUGIN}, torch.testing._internal.common_methods_invocations, torch._dynamo"
)
_PADDLE_PYTHON = "3.11"
_USERS_PACKAGES_FAILED = 3
# Gives the start of a command that runs in an environment.
Command = Callable[[Sandbox], list[str]]


@dataclass(frozen=True)
class Packages:
    """What a user's script needs beside the framework."""

    requirements: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    """Wheels and source archives on this host."""
    notes: tuple[str, ...] = ()


_NO_PACKAGES = Packages()


@dataclass(frozen=True, kw_only=True)
class TraceEnvironment:
    environment: Environment
    runtime: RecordingRuntime
    from_conda: bool
    patched: list[str]
    """The plugin's libraries whose pybind11 id was changed to that of torch."""
    packages: dict[str, str]

    def command(self, sandbox: Sandbox, variables: Mapping[str, str]) -> list[str]:
        """The start of a command that runs on the recording runtime."""
        assert self.environment.prefix
        return load_runtime(sandbox, self.runtime, self.environment.prefix.path, variables)


def make_trace_environment(
    cell: CellContext,
    wheel: InspectedWheel,
    available: list[str] | None,
    packages: Packages = _NO_PACKAGES,
) -> TraceEnvironment:
    """`available` are the operators of the cell's real CANN, if it has one."""
    plain = _on_plain_debian(cell)
    cell.services.engine.admit(plain.job)
    version, python = _torch_version(cell, wheel.inspection), _python(cell, wheel.inspection)
    is_plain_cpu = cell.build.arch == "aarch64" and Version(version) < _FIRST_ARM_WITH_CUDA
    torch = f"torch=={version}{'' if is_plain_cpu else '+cpu'}"
    indexes = _indexes_for(plain, torch, python)
    from_conda = indexes is None
    system = _image(plain, "system")
    runtime = build_runtime(plain, _image(plain, "builder"), wheel, available)
    others = [text for text in wheel.inspection.requires if _name(text) != "torch"]
    recipe = _Recipe(
        framework="torch",
        python=python,
        conda=_conda_choices(version) if from_conda else [],
        requirements=[*([] if from_conda else [torch]), *others, *_UNDECLARED],
        indexes=indexes or (),  # An index that does not answer would only delay pip.
        wheel=wheel,
    )

    def warm_up(sandbox: Sandbox, prefix: str) -> list[str]:
        return [*load_runtime(sandbox, runtime, prefix, {}), "python", "-c", _WARM_UP]

    made = _install(plain, system, recipe, packages, warm_up)
    assert made.prefix
    return TraceEnvironment(
        environment=made, runtime=runtime, from_conda=from_conda, **made.prefix.facts
    )


def make_paddle_environment(
    cell: CellContext, version: str, packages: Packages
) -> tuple[Environment, Command]:
    """CPU Paddle of the same series as `version`, and no plugin."""
    plain = _on_plain_debian(cell)
    cell.services.engine.admit(plain.job)
    recipe = _Recipe(
        framework="paddlepaddle",
        python=_PADDLE_PYTHON,
        requirements=[_nearest_paddle(plain, Version(version)), "setuptools"],
    )

    def warm_up(sandbox: Sandbox, prefix: str) -> list[str]:
        return [*isolated(sandbox, prefix, {}), "python", "-c", "import paddle"]

    made = _install(plain, _image(plain, "system"), recipe, packages, warm_up)
    assert made.prefix
    path = made.prefix.path
    return made, lambda sandbox: isolated(sandbox, path, {})


def _nearest_paddle(cell: CellContext, wanted: Version) -> str:
    """That release, or else the first later patch, so that a new upload changes nothing."""
    series = f"paddlepaddle=={wanted.major}.{wanted.minor}.*"

    def work(step: StageContext) -> Outcome:
        offered = index_files(cell, Requirement(series), _PADDLE_PYTHON, ())
        found = {f.version for f in offered if f.tags and not (f.yanked or f.version.is_prerelease)}
        nearest = min((v for v in found if v >= wanted), default=max(found, default=None))
        return Outcome(data={"requirement": f"paddlepaddle=={nearest}" if nearest else series})

    inputs = [str(wanted), cell.build.arch, origins(cell, ())]
    outcome = cell.runner.run("paddle index", "download", inputs, work, lookup=True)
    return str(outcome.data["requirement"])


@dataclass(frozen=True, kw_only=True)
class _Recipe:
    framework: str
    """Its package, which the user's packages must not replace."""
    python: str
    requirements: list[str]
    conda: list[list[str]] = field(default_factory=list)
    indexes: tuple[str, ...] = ()
    wheel: InspectedWheel | None = None


def _image(plain: CellContext, role: str) -> Environment:
    rendered = plain.services.plain_renderer.render(plain.build)
    no_wheels: dict[str, dict[str, str]] = {"runtime-wheels": {}, "builder-wheels": {}}
    return plain.services.engine.environment(plain.runner, plain.job, rendered, role, no_wheels)


def _install(
    plain: CellContext,
    system: Environment,
    recipe: _Recipe,
    packages: Packages,
    warm_up: Callable[[Sandbox, str], list[str]],
) -> Environment:
    wheel = recipe.wheel.file if recipe.wheel else None
    archives = {f"./{path.name}": path for path in packages.files}
    request = {
        "framework": recipe.framework,
        "python": recipe.python,
        "conda": recipe.conda,
        "channel": plain.services.conda_channel,
        "cut_off": cut_off().isoformat(),
        "lock": constraints([*recipe.requirements, *packages.requirements]),
        "requirements": recipe.requirements,
        "wheel": wheel and f"./{wheel.name}",
        "wanted": [*packages.requirements, *archives],
    }

    def fill(step: StageContext, sandbox: Sandbox, prefix: str) -> dict[str, Any]:
        env = go_online(plain, sandbox, recipe.indexes)
        sandbox.put({"request.json": json.dumps({**request, "prefix": prefix}).encode()})
        sandbox.put({**_PROGRAM, **archives})
        sandbox.put({wheel.name: plain.runner.store.blob(wheel.sha256)} if wheel else {})
        code = sandbox.run(["python", "make.py", "request.json"], env)
        if code == _USERS_PACKAGES_FAILED and not step.log.search(
            f"{NETWORK_TROUBLE}|No space left"
        ):
            raise SoftwareError(
                message(
                    "stages.script_packages", framework=recipe.framework, error=step.error_line()
                ),
                reusable=False,
            )
        if code:
            raise InfrastructureError(
                message(
                    "stages.framework_not_installed",
                    framework=recipe.framework,
                    error=step.error_line(),
                )
            )
        # This compiles the modules that are used. Later, the folder cannot be written.
        sandbox.run(warm_up(sandbox, prefix))
        return dict(json.loads(sandbox.fetch("facts")[0].read_bytes()))

    given = (*_PROGRAM.values(), *packages.files)
    contents = [wheel and wheel.sha256, *map(files.file_digest, given)]
    inputs = [request, contents, origins(plain, recipe.indexes)]
    return plain.services.engine.add_prefix(plain.runner, "environment", system, inputs, fill)


def _on_plain_debian(cell: CellContext) -> CellContext:
    """The cell with the images of a plain source build, which other cells then share."""
    nothing: dict[str, Any] = dict.fromkeys(("apt", "build_apt", "pip", "env", "axes"), ())
    source = SourceLocation(path=Path())
    build = replace(cell.build, image=DEBIAN_IMAGE, cann=None, python="", source=source, **nothing)
    job = replace(cell.job, recipe=replace(cell.job.recipe, build=build))
    return replace(cell, job=job, runner=cell.runner.within("trace"))


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _torch_version(cell: CellContext, wheel: Inspection) -> str:
    """The version that the wheel asks for, or else the one that the cell installs."""
    for text in (*wheel.requires, *cell.build.pip):
        pins = [s.version for s in Requirement(text).specifier if s.operator == "=="]
        if _name(text) == "torch" and pins and "*" not in pins[0]:
            return Version(pins[0]).public
    raise UnavailableError(message("stages.no_torch_version"))


def _python(cell: CellContext, wheel: Inspection) -> str:
    tagged = re.match(r"cp3(\d+)-cp3", wheel.tags[0])
    if not tagged and not cell.build.python:
        raise UnavailableError(message("stages.no_python_version"))
    return f"3.{tagged[1]}" if tagged else cell.build.python


def _indexes_for(cell: CellContext, requirement: str, python: str) -> tuple[str, ...] | None:
    """The indexes that are needed beside the host's own, or None if no index has the package.

    A clear answer is kept until --fresh.
    """

    def work(step: StageContext) -> Outcome:
        is_clear = True
        for indexes in dict.fromkeys([(), cell.build.indexes]):
            try:
                if index_files(cell, Requirement(requirement), python, indexes):
                    return Outcome(data={"needs_more": bool(indexes)})
            except (StageError, InfrastructureError) as error:
                step.log.say(str(error))
                is_clear = isinstance(error, StageError)
        step.log.say("Taking torch from conda-forge")
        return Outcome(reusable=is_clear)

    inputs = [requirement, python, cell.build.arch, origins(cell)]
    found = cell.runner.run("torch index", "download", inputs, work, lookup=True).data
    if not found:
        return None
    return cell.build.indexes if found["needs_more"] else ()


def _conda_choices(version: str) -> list[list[str]]:
    """The same release, or else a later patch of it. The generic build is a third of the size."""
    series = "{}.{}.*".format(*Version(version).release)
    return [
        [f"pytorch {wanted} {build}"]
        for wanted in (f"=={version}", series)
        for build in ("cpu_generic*", "cpu*")
    ]
