"""What the project's own tests need: their files, their requirements, and the modules to import."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dependency_groups import resolve
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.config.document import locate
from harness.messages import message
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.inspect import InspectedWheel, stack
from harness.pipeline.stages.source import Snapshot, copy_folder, read_pyproject
from harness.plan.recipe import SourceLocation
from harness.stops import SoftwareError, UnavailableError

_MODULE = re.compile(
    r"(?:[^/]+\.data/\w+lib/)?(?:(\w+(?:/\w+)?)/__init__\.py|(\w+)(?:\.py|\.(?:abi3|cpython-[^/]+)\.so))"
)
# Wheels often hold these by mistake.
_NOT_FOR_IMPORT = ("test", "tests", "setup", "conftest")
_EXTRA = re.compile(r'extra == "([^"]+)"')


@dataclass(frozen=True)
class SuiteFolder:
    """The files that `test` runs in."""

    snapshot: Snapshot


def take_suite_folder(cell: CellContext, found: Findings) -> SuiteFolder | None:
    suite, snapshot = cell.job.definition.test, found.get(Snapshot)
    if suite.command and suite.folder:
        path = locate(suite.folder, suite.folder)
        if not path.is_dir():
            raise UnavailableError(message("tests.no_folder", path=path))
        snapshot = copy_folder(cell, SourceLocation(path=path))
    return SuiteFolder(snapshot) if suite.command and snapshot else None


def modules_of(cell: CellContext, wheels: Sequence[InspectedWheel]) -> list[str]:
    """Return their top modules. For a namespace package, those are the packages in it."""
    found: set[str] = set()
    for wheel in wheels:
        with zipfile.ZipFile(cell.runner.store.blob(wheel.file.sha256)) as archive:
            found.update(m[1] or m[2] for m in map(_MODULE.fullmatch, archive.namelist()) if m)
    return sorted(
        path.replace("/", ".")
        for path in found
        if path.rpartition("/")[0] not in found and path.partition("/")[0] not in _NOT_FOR_IMPORT
    )


def suite_requirements(cell: CellContext, found: Findings) -> list[str]:
    suite, folder = cell.job.definition.test, found.get(SuiteFolder)
    wanted = [*map(str, suite.requires), *_of_extras(stack(found), suite.extras)]
    if suite.groups:
        settings = read_pyproject(cell, folder.snapshot) if folder else {}
        try:
            wanted += resolve(settings.get("dependency-groups", {}), *suite.groups)
        except (LookupError, TypeError, ValueError) as error:
            raise SoftwareError(message("tests.bad_groups", error=error)) from None
    return wanted


def _of_extras(wheels: Sequence[InspectedWheel], extras: Sequence[str]) -> Iterator[str]:
    """An extra may require another extra of one of these wheels."""
    names = {wheel.inspection.name for wheel in wheels}
    requirements = [Requirement(text) for wheel in wheels for text in wheel.inspection.requires]
    waiting, done = list(map(canonicalize_name, extras)), set()
    while waiting:
        done.add(extra := waiting.pop())
        own = [r for r in requirements if extra in _EXTRA.findall(str(r.marker))]
        if not own:
            raise SoftwareError(message("tests.no_extra", extra=extra))
        for requirement in own:
            if canonicalize_name(requirement.name) in names:
                waiting += set(map(canonicalize_name, requirement.extras)) - done
            else:  # The rest of its marker is for the resolver to judge.
                yield str(requirement).replace(f'extra == "{extra}"', 'python_version >= "3"')
