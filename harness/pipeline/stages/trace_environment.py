"""The environment of a trace or a check: a CPU framework on plain Debian, with no CANN.

What conda-forge must supply goes into one folder, which many environments share. The wheels are
resolved as those of a cell are, and go into a virtual environment above it.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness import files
from harness.catalog.limits import limits_for
from harness.config.conditions import SOC
from harness.engines.protocol import Environment, Prefix, Sandbox
from harness.errors import InfrastructureError
from harness.executor.runner import Work
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.payload.schema import Options, Request
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.index import index_files, origins
from harness.pipeline.stages.inspect import InspectedWheel, stack
from harness.pipeline.stages.payload import new_request
from harness.pipeline.stages.resolver import (
    PinConflictError,
    Stub,
    Wanted,
    interpreter_of,
    resolve,
    versions,
)
from harness.pipeline.stages.sandboxes import go_online
from harness.plan.lock import cut_off
from harness.plan.plan import Job
from harness.plan.recipe import DEBIAN_IMAGE, SourceLocation
from harness.stops import SoftwareError, StageError, UnavailableError
from harness.tracing.frameworks import TRACERS
from harness.tracing.recording_runtime import RecordingRuntime, build_runtime
from harness.tracing.tracer import Packages, Recipe, Tracer

_PROGRAM = {
    "make.py": files.PACKAGE / "payload/scripts/make_environment.py",
    "rattler.lock": files.DATA / "rattler.lock",
}
_NO_SOLUTION = 3  # The program's exit code when conda-forge lacks what was asked for.
_NO_PACKAGES = Packages()
# A module that cannot be imported yet still has its files compiled, as far as it gets.
_WARM_UP = """
import contextlib, importlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(Exception):
        importlib.import_module(name)
"""


@dataclass(frozen=True, kw_only=True)
class TraceEnvironment:
    tracer: Tracer
    recipe: Recipe
    environment: Environment
    variables: dict[str, str]
    runtime: RecordingRuntime | None = None
    limits: bytes = b""
    """What the chip and CANN's functions accept, as payload/tracing/limits.py reads it."""

    @property
    def facts(self) -> dict[str, Any]:
        """The `packages`, and the plugin's libraries that were `patched`."""
        return self.environment.prefixes[-1].facts if self.environment.prefixes else {}

    def command(self, sandbox: Sandbox) -> list[str]:
        """The start of a command that runs here, on the recording runtime if there is one.

        The command gets none of the sandbox's variables, which on a host could lead to a real CANN.
        """
        folders = [f"{prefix.path}/bin" for prefix in reversed(self.environment.prefixes)]
        variables = {**self.variables, **(self.runtime.load(sandbox) if self.runtime else {})}
        if self.limits:
            sandbox.put({"limits.json": self.limits})
            variables["RECORDING_LIMITS"] = f"{sandbox.root}/limits.json"
        variables |= {"PATH": ":".join([*folders, "/usr/bin:/bin"]), "HOME": sandbox.root}
        return ["env", "-i", *(f"{n}={v}" for n, v in variables.items()), "LANG=C.UTF-8"]

    def request(self, cell: CellContext, module: str, options: Options) -> Request:
        imports = list(self.tracer.imports)
        return {**new_request(cell, module, options), "device": "npu", "imports": imports}

    def failed_start(self, error: str) -> Exception:
        return self.tracer.failed_start(error, bool(self.recipe.conda))


def tracer_of(job: Job) -> Tracer | None:
    return TRACERS.get(job.recipe.framework.adapter)


def traceable_wheel(cell: CellContext, found: Findings) -> InspectedWheel | None:
    tracer = tracer_of(cell.job)
    return next((w for w in stack(found) if tracer and w.inspection.name == tracer.plugin), None)


def make_trace_environment(
    cell: CellContext,
    wheel: InspectedWheel | None,
    available: list[str] | None = None,
    packages: Packages = _NO_PACKAGES,
    version: str = "",
) -> TraceEnvironment:
    """`available` are the operators of the cell's real CANN, if it has one.

    With no `wheel` of a plugin, the framework alone is installed, at `version`.
    """
    tracer, engine = tracer_of(cell.job), cell.services.engine
    assert tracer
    variables = {**(_chip_variables(cell) if wheel else {}), **tracer.variables}
    plain = _on_plain_debian(cell)
    engine.admit(plain.job)
    recipe = tracer.recipe(cell.build, wheel.inspection if wheel else None, version, _Index(plain))
    plain = _with_build(plain, indexes=recipe.indexes)  # One that does not answer would only delay.
    made = TraceEnvironment(
        tracer=tracer, recipe=recipe, environment=_image(plain, "system"), variables=variables
    )
    made, wheels = _gather(plain, made, wheel, packages)
    if wheel:
        builder, sha256 = _image(plain, "builder"), wheel.file.sha256
        runtime = build_runtime(engine, plain.runner, builder, sha256, wheel.inspection, available)
        made, wheels = replace(made, runtime=runtime), {**wheels, wheel.file.name: sha256}
    request = {
        "wheels": wheels,
        "compile": bool(packages.requirements or packages.files),
        "above_conda": bool(made.environment.prefixes),
        "plugins": tracer.imports,
    }
    return replace(_add_folder(plain, made, "environment", request), limits=_limits(cell))


def _limits(cell: CellContext) -> bytes:
    chip, cann = cell.chip, cell.build.cann
    if not chip or not cann or not cann.version:
        return b""
    lacks = cell.services.catalog.data.chips[chip].lacks_dtypes
    functions = limits_for(chip, cann.version)
    return json.dumps({"chip": chip, "lacks": lacks, "functions": functions}).encode()


def _gather(
    plain: CellContext, made: TraceEnvironment, wheel: InspectedWheel | None, packages: Packages
) -> tuple[TraceEnvironment, dict[str, str]]:
    """Install what must come from conda-forge, and download the wheels that go above it."""
    recipe = made.recipe
    system = None if recipe.conda else interpreter_of(plain, made.environment)
    has_python = system and recipe.python == "{}.{}".format(*system.version)
    companions = {name for name in recipe.companions if name in packages.requirements}
    while True:
        below = made if has_python else _add_conda(plain, made, companions)
        wheels = _download(plain, below, wheel, packages)
        if not (implied := (versions(wheels).keys() & recipe.companions) - companions):
            return below, wheels
        companions |= implied


def _add_conda(
    plain: CellContext, made: TraceEnvironment, companions: set[str]
) -> TraceEnvironment:
    common = [f"python {made.recipe.python}.*", *(f"{name} * cpu*" for name in sorted(companions))]
    request = {
        "choices": [[*common, build] for build in made.recipe.conda] or [common],
        "channel": plain.services.conda_channel,
        "cut_off": cut_off().isoformat(),
        "is_for_script": bool(companions),
    }
    return _add_folder(plain, made, "conda packages", request)


def _download(
    plain: CellContext, below: TraceEnvironment, wheel: InspectedWheel | None, packages: Packages
) -> dict[str, str]:
    """conda-forge's packages are kept if they can be. The framework is kept in any case."""
    recipe, installed = below.recipe, below.facts.get("packages", {})
    every = {name: version for name, version in installed.items() if ":" not in name}
    fixed = {name: every[name] for name in (recipe.package, *recipe.companions) if name in every}
    plugin = []
    if wheel:
        own = wheel.inspection
        others = (
            t for t in own.requires if canonicalize_name(Requirement(t).name) != recipe.package
        )
        plugin = [Stub(own.name, own.version, tuple(others))]

    def blame_script(step: StageContext) -> None:
        if packages.requirements or packages.files:
            raise _script_error(recipe, step)

    def keeping(kept: dict[str, str], name: str) -> dict[str, str]:
        wanted = Wanted(
            requirements=[*recipe.requirements, *packages.requirements],
            stubs=[*plugin, *(Stub(project, version, ()) for project, version in kept.items())],
            archives=packages.files,
            may_conflict=kept != fixed,
        )
        return resolve(plain, below.environment, name, wanted, kept, blame_script)

    try:
        return keeping(every, "packages")
    except PinConflictError:
        return keeping(fixed, "all packages")


def _script_error(recipe: Recipe, step: StageContext) -> Exception:
    text = message("stages.script_packages", framework=recipe.package, error=step.error_line())
    return SoftwareError(text, reusable=False)


def _add_folder(
    plain: CellContext, made: TraceEnvironment, name: str, request: dict[str, Any]
) -> TraceEnvironment:
    """Fill one more folder, with payload/scripts/make_environment.py."""
    below, recipe, store = made.environment, made.recipe, plain.runner.store

    def fill(step: StageContext, sandbox: Sandbox, path: str) -> dict[str, Any]:
        sandbox.put(
            {f"wheels/{n}": store.blob(sha) for n, sha in request.get("wheels", {}).items()}
        )
        sandbox.put({"request.json": json.dumps({**request, "prefix": path}).encode(), **_PROGRAM})
        code = sandbox.run([below.python, "make.py", "request.json"], go_online(plain, sandbox, ()))
        if code == _NO_SOLUTION and request["is_for_script"]:
            raise _script_error(recipe, step)
        if code:
            values = {"framework": recipe.package, "error": step.error_line()}
            raise InfrastructureError(message("stages.framework_not_installed", **values))
        filled = replace(below, prefixes=(*below.prefixes, Prefix(key="", path=path)))
        start = replace(made, environment=filled).command(sandbox)
        sandbox.run([*start, "python", "-c", _WARM_UP, *recipe.warm_up])
        return dict(json.loads(sandbox.fetch("facts")[0].read_bytes()))

    inputs = [request, *map(files.file_digest, _PROGRAM.values())]
    above = plain.services.engine.add_prefix(plain.runner, name, below, inputs, fill)
    return replace(made, environment=above)


def _chip_variables(cell: CellContext) -> dict[str, str]:
    """The cell's own variables, and the chip and release for the recording runtime to report."""
    cann, chips = cell.build.cann, cell.services.catalog.data.chips
    if not cell.chip or not cann or not cann.version:
        raise UnavailableError(message("stages.trace_needs_axes"))
    soc = cell.job.axes.get(SOC) or str(chips[cell.chip].soc_version)
    return {**dict(cell.build.env), "RECORDING_SOC": soc, "RECORDING_CANN": cann.version}


def _on_plain_debian(cell: CellContext) -> CellContext:
    """The cell with the images of a plain source build, which other cells then share."""
    nothing = dict.fromkeys(("apt", "build_apt", "pip", "env", "axes"), ())
    source = SourceLocation(path=Path())
    plain = _with_build(cell, image=DEBIAN_IMAGE, cann=None, python="", source=source, **nothing)
    return replace(plain, runner=cell.runner.within("trace"))


def _with_build(cell: CellContext, **changes: Any) -> CellContext:
    recipe = replace(cell.job.recipe, build=replace(cell.build, **changes))
    return replace(cell, job=replace(cell.job, recipe=recipe))


def _image(plain: CellContext, role: str) -> Environment:
    rendered = plain.services.plain_renderer.render(plain.build)
    no_wheels: dict[str, dict[str, str]] = {"runtime-wheels": {}, "builder-wheels": {}}
    return plain.services.engine.environment(plain.runner, plain.job, rendered, role, no_wheels)


@dataclass(frozen=True)
class _Index:
    """A clear answer is kept until --fresh."""

    cell: CellContext

    def indexes_with(self, requirement: str, python: str) -> tuple[str, ...] | None:
        choices = list(dict.fromkeys([(), self.cell.build.indexes]))

        def work(step: StageContext) -> Outcome:
            is_clear = True
            for number, indexes in enumerate(choices):
                try:
                    if index_files(self.cell, Requirement(requirement), python, indexes):
                        return Outcome(data={"choice": number})
                except (StageError, InfrastructureError) as error:
                    step.log.say(str(error))
                    is_clear = isinstance(error, StageError)
            step.log.say(f"No index has {requirement}")
            return Outcome(reusable=is_clear)

        found = self._ask("framework index", requirement, python, work)
        return choices[found["choice"]] if found else None

    def releases(self, requirement: str, python: str) -> list[Version]:
        def work(step: StageContext) -> Outcome:
            offered = index_files(self.cell, Requirement(requirement), python, ())
            final = (f for f in offered if f.tags and not (f.yanked or f.version.is_prerelease))
            return Outcome(data={"releases": sorted({str(file.version) for file in final})})

        return list(map(Version, self._ask("releases", requirement, python, work)["releases"]))

    def _ask(self, name: str, requirement: str, python: str, work: Work) -> dict[str, Any]:
        inputs = [requirement, python, self.cell.build.arch, origins(self.cell)]
        return self.cell.runner.run(name, "download", inputs, work, lookup=True).data
