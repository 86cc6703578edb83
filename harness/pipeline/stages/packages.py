"""The Python packages of a cell. The framework and the wheels above it are resolved together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.messages import message
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.pipeline.stages.inspect import installable, stack
from harness.pipeline.stages.resolver import (
    UNLOCKED,
    PinConflictError,
    Stub,
    resolve_wheels,
    versions,
)
from harness.pipeline.stages.wheel_files import WheelFile
from harness.plan.lock import cut_off
from harness.plan.recipe import wheel_project
from harness.stops import SoftwareError


@dataclass(frozen=True)
class RuntimePackages:
    """The wheels of the runtime environment, by file name and hash."""

    files: dict[str, str]


@dataclass(frozen=True)
class ExtraPackages:
    """What a built wheel needs beyond the runtime's packages, or in place of some of them."""

    files: dict[str, str]


def package_versions(found: Findings) -> dict[str, str]:
    runtime, extra = found.get(RuntimePackages), found.get(ExtraPackages)
    return versions(runtime.files if runtime else {}) | versions(extra.files if extra else {})


def wheels_to_install(found: Findings) -> dict[str, str]:
    """The stack, and what it needs beyond the runtime environment."""
    extra = found.get(ExtraPackages)
    return (extra.files if extra else {}) | installable(stack(found))


def wheels_with(cell: CellContext, found: Findings, requirements: Sequence[str]) -> dict[str, str]:
    """As `wheels_to_install`, but so that these requirements are met too."""
    if not requirements:
        return wheels_to_install(found)
    stubs = _stubs(cell, found)
    wanted = _beside([*cell.build.pip, *requirements], stubs)
    return add_packages(cell, found, "test packages", wanted, stubs) | installable(stack(found))


def resolve_packages(cell: CellContext, found: Findings) -> RuntimePackages:
    """One resolution for the framework and ready wheels. A built wheel's needs are not known yet."""
    stubs = [] if cell.build.source else _stubs(cell, found)
    requirements = _beside(cell.build.pip, stubs)
    if not any(stub.requires for stub in stubs):
        stubs = []  # Cells then share the resolution, whatever their wheels.
    files = resolve_wheels(cell, found, "runtime packages", requirements, stubs=stubs)
    built_with = next(
        (wheel.built_with for wheel in found.all(WheelFile) if wheel.built_with), None
    )
    if built_with and built_with != versions(files):  # Another host built the wheel.
        files = resolve_wheels(cell, found, "runtime packages", requirements, pins=built_with)
    return RuntimePackages(files)


def complete_packages(cell: CellContext, found: Findings) -> Iterator[ExtraPackages | Caveat]:
    have = package_versions(found)
    if cell.build.source:
        stubs = _stubs(cell, found)
        extra = add_packages(cell, found, "wheel packages", _beside(cell.build.pip, stubs), stubs)
        yield ExtraPackages(extra)
        have |= versions(extra)
    if any(name.startswith(UNLOCKED) for name in cell.runner.journal):
        yield Caveat(message("stages.unlocked", date=cut_off()))
    if add_on := cell.job.add_on_without_a_probe:
        yield Caveat(message("stages.without_requirements", name=add_on.name))
    catalog, product = cell.services.catalog, cell.job.definition.catalog
    advised = catalog.requirements(product, cell.job.axes, precautions=False)
    for requirement in map(Requirement, advised if cell.build.cann else ()):
        version = have.get(requirement.name)
        if version and not requirement.specifier.contains(version, prereleases=True):
            yield Caveat(
                message("stages.cann_requirement", requirement=requirement, version=version)
            )


def add_packages(
    cell: CellContext,
    found: Findings,
    name: str,
    requirements: Sequence[str],
    stubs: Sequence[Stub] = (),
) -> dict[str, str]:
    """The wheels to install over the runtime's, so that these requirements are met as well.

    The runtime's versions are kept if that can be done. If not, only the framework's is.
    """
    installed = versions(found[RuntimePackages].files)
    have = installed | {stub.name: stub.version for stub in stubs}
    # The runtime was resolved from the target's own requirements, extras and markers included.
    wanted = [text for text in _unmet(requirements, have) if text not in cell.build.pip]
    unmet = [replace(stub, requires=tuple(_unmet(stub.requires, have))) for stub in stubs]
    if not wanted and not any(stub.requires for stub in unmet):
        return {}
    pins = {p: version for p, version in installed.items() if all(p != s.name for s in stubs)}
    try:
        files = resolve_wheels(cell, found, name, wanted, stubs=unmet, pins=pins, may_conflict=True)
    except PinConflictError:
        framework = canonicalize_name(cell.job.recipe.framework.package)
        kept = [
            f"{project}=={version}" for project, version in pins.items() if project == framework
        ]
        files = resolve_wheels(cell, found, f"all {name}", [*kept, *requirements], stubs=stubs)
    return {
        file: sha256
        for file, sha256 in files.items()
        if not versions({file: sha256}).items() <= installed.items()
    }


def _stubs(cell: CellContext, found: Findings) -> list[Stub]:
    """An add-on that is only linked needs none of its Python packages, some of which are huge."""
    only_linked = cell.job.add_on_without_a_probe
    return [
        Stub(wheel.name, wheel.version, tuple(filter(_is_needed, wheel.requires)))
        for wheel in (inspected.inspection for inspected in stack(found))
        if not only_linked or wheel.name != only_linked.target.package
    ]


def _beside(requirements: Sequence[str], stubs: Sequence[Stub]) -> list[str]:
    """A wheel of the stack takes the place of a requirement of its name."""
    names = {stub.name for stub in stubs}
    return [text for text in requirements if wheel_project(text) not in names]


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise SoftwareError(message("stages.bad_requirement", text=repr(text))) from None


def _is_needed(text: str) -> bool:
    return not re.search(r"\bextra\b", str(_parse(text).marker))


def _unmet(requirements: Sequence[str], have: Mapping[str, str]) -> list[str]:
    """The requirements that these versions may not satisfy."""

    def is_met(requirement: Requirement) -> bool:
        version = have.get(canonicalize_name(requirement.name))
        if not version or requirement.extras:
            return False
        return requirement.specifier.contains(version, prereleases=True)

    return [text for text in requirements if not is_met(_parse(text))]
