"""Choose the steps of a bisection: among commits, which may have merges, or along an axis."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from harness.catalog.axes import sort_key
from harness.catalog.versions import parse_cann
from harness.errors import InputError
from harness.pipeline.stages.context import CellContext
from harness.pipeline.stages.index import index_files

Judgement = Literal["good", "bad", "skip"]
MOST_SKIPS = 12


class Search:
    """A set of candidates is an integer, with one bit for each."""

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        """`parents` has what may be the first bad one: ancestors first, and the bad end last."""
        self._names = list(parents)
        self._ancestors: dict[str, int] = {}
        for number, (name, own) in enumerate(parents.items()):
            self._ancestors[name] = 1 << number
            for parent in own:
                self._ancestors[name] |= self._ancestors.get(parent, 0)
        self.bad = self._names[-1]
        """The earliest that is known to be bad."""
        self._left = self._ancestors[self.bad]
        self._skipped: set[str] = set()

    @classmethod
    def along(cls, values: Sequence[str]) -> Search:
        """`values` follow the good end, and end with the bad one."""
        return cls({value: values[max(n - 1, 0) : n] for n, value in enumerate(values)})

    @property
    def candidates(self) -> list[str]:
        return [name for number, name in enumerate(self._names) if self._left >> number & 1]

    def record(self, name: str, judgement: Judgement) -> None:
        if judgement == "bad":
            self.bad = name
            self._left &= self._ancestors[name]
        elif judgement == "good":
            self._left &= ~self._ancestors[name]
        else:
            self._skipped.add(name)

    def __iter__(self) -> Iterator[str]:
        """Record each step's judgement before asking for the next."""
        while len(self._skipped) < MOST_SKIPS and (name := self._choose()):
            yield name

    def _choose(self) -> str | None:
        """The one that best halves the candidates. Broken ones come in runs, so keep away from them."""
        testable = self._left
        for name in self._skipped:
            testable &= ~(1 << self._names.index(name))
        sizes = {name: (self._ancestors[name] & testable).bit_count() for name in self.candidates}
        skipped = [size for name, size in sizes.items() if name in self._skipped]
        distance, half = 2 ** len(skipped) // 8, testable.bit_count() / 2

        def preference(name: str) -> tuple[float, float]:
            nearest = min((abs(sizes[name] - size) for size in skipped), default=0)
            return -min(nearest, distance), abs(sizes[name] - half)

        untried = (name for name in sizes if name != self.bad and name not in self._skipped)
        return min(untried, key=preference, default=None)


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
