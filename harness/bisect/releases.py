"""The values of an ordered axis that lie between two of them."""

from __future__ import annotations

from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from harness.catalog.axes import sort_key
from harness.catalog.versions import parse_cann
from harness.errors import InputError
from harness.pipeline.stages.context import CellContext
from harness.pipeline.stages.index import index_files


def values_between(
    cell: CellContext, axis: str, good: str, bad: str, in_matrix: Iterable[str]
) -> list[str]:
    """Those after `good`, up to and with `bad`, which may be the lower one. `cell` is the bad end."""
    declared = cell.job.definition.axes.get(axis)
    if declared and declared.values:
        ordered = list(map(str, declared.values))
    elif axis == "cann" or (_is_version(good) and _is_version(bad)):
        known = [*_published(cell, axis, good, bad), *in_matrix, good, bad]
        comparable = (value for value in known if axis == "cann" or _is_version(value))
        by_key = {sort_key(axis, value): value for value in comparable}
        ordered = [by_key[key] for key in sorted(by_key)]
    else:
        ordered = list(dict.fromkeys(in_matrix))
    for value in (value for value in (good, bad) if value not in ordered):
        raise InputError(
            f"--axis {axis}: {value!r} has no place in an order; give two different versions, "
            "or list the axis's values in order in the matrix"
        )
    ordered = ordered if ordered.index(good) < ordered.index(bad) else ordered[::-1]
    return ordered[ordered.index(good) + 1 : ordered.index(bad) + 1]


def _is_version(text: str) -> bool:
    try:
        return bool(Version(text))
    except InvalidVersion:
        return False


def _published(cell: CellContext, axis: str, good: str, bad: str) -> list[str]:
    """Previews count only if an end is one."""
    if axis == "cann":
        releases = [str(release.cann) for release in cell.services.catalog.data.releases]
        previews = parse_cann(good).is_preview or parse_cann(bad).is_preview
        return [cann for cann in releases if previews or not parse_cann(cann).is_preview]
    if axis == "python":
        return [f"3.{minor}" for minor in range(max(Version(good).minor, Version(bad).minor))]
    build = cell.build
    texts = (text for text in (*build.addons, build.wheel, *build.pip) if isinstance(text, str))
    pinned = (r for r in map(Requirement, texts) if any(s.version == bad for s in r.specifier))
    if not (project := next((requirement.name for requirement in pinned), None)):
        return []
    python = "" if "python" in cell.job.implied else build.python
    files = index_files(cell, Requirement(project), python)
    previews = Version(good).is_prerelease or Version(bad).is_prerelease
    versions = {file.version for file in files if file.tags and not file.yanked}
    return [v.public for v in versions if previews or not v.is_prerelease]
