"""The columns of one framework's operator table. Cells that say the same share a column."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness.catalog.axes import sort_key
from harness.catalog.names import built_in_names
from harness.results.record import CellResult, Inspection

Kind = Literal["measured", "traced", "declared"]
KINDS: tuple[Kind, ...] = ("measured", "traced", "declared")


class Release(NamedTuple):
    cann: str
    package: str
    version: str


class Heading(NamedTuple):
    kind: Kind
    apart: str
    """Why it is not about an Ascend card: reference, example, stand-in or emulated. Otherwise empty."""
    chip: str
    release: Release
    addon: bool = False
    """The wheel is installed above the plugin, and only adds operators of its own."""


@dataclass(kw_only=True)
class Column:
    heading: Heading
    sheet: int
    """The number of its results, which equal columns share."""
    cells: list[CellResult] = field(default_factory=list)


def release_of(cell: CellResult, wheels: Mapping[str, Inspection], framework: str) -> Release:
    """Return the cell's CANN and plugin. With no CANN, its framework's version tells it apart."""
    cann = cell.axes.get("cann", "")
    if not cann and framework in cell.axes:
        return Release("", framework, cell.axes[framework])
    if cell.wheel and (wheel := wheels.get(cell.wheel.sha256)):
        return Release(cann, wheel.name, wheel.version)
    return Release(cann, cell.target, cell.axes.get("plugin", ""))


def why_apart(cell: CellResult, kind: Kind) -> str:
    if not cell.is_ascend:
        return "reference"
    if cell.is_example:
        return "example"
    if kind != "measured":
        return ""
    if cell.device != "ascend":
        return "stand-in"
    return "emulated" if cell.emulated else ""


def release_names(releases: set[Release]) -> dict[Release, str]:
    """Name each release for the URL, newest first. The CANN is enough if it has one plugin."""
    plugins = Counter(release.cann for release in releases)
    return {
        release: release.cann
        if release.cann and plugins[release.cann] == 1
        else "_".join(filter(None, release))
        for release in sorted(releases, key=_release_order, reverse=True)
    }


def ordered(columns: Sequence[Column]) -> list[Column]:
    """Sort by chip, with the newest release first. Declarations and other devices come last."""

    def place(column: Column) -> tuple[Any, ...]:
        h = column.heading
        kind = KINDS.index(h.kind)
        return h.apart, h.kind == "declared", chip_order(h.chip), kind, h.addon, h.release.package

    newest = sorted(columns, key=lambda c: _release_order(c.heading.release), reverse=True)
    return sorted(newest, key=place)


def chip_order(chip: str) -> tuple[int, str]:
    families = list(built_in_names().chips)
    return families.index(chip) if chip in families else len(families), chip


def variants(columns: Sequence[Column]) -> Iterator[str]:
    """For each column, yield what tells it apart from the others with the same heading."""
    alike: dict[Heading, list[dict[str, set[str]]]] = defaultdict(list)
    axes = [_axes(column) for column in columns]
    for column, own in zip(columns, axes, strict=True):
        alike[column.heading].append(own)
    for column, own in zip(columns, axes, strict=True):
        others = [other for other in alike[column.heading] if other is not own]
        values = [
            "/".join(sorted(mine))
            for name, mine in own.items()
            if any(mine.isdisjoint(other.get(name, ())) for other in others)
        ]
        yield " ".join(values) or (column.cells[0].id if others else "")


def _axes(column: Column) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for cell in column.cells:
        for name, value in {"target": cell.target, **cell.axes}.items():
            found[name].add(value)
    return found


def _release_order(release: Release) -> tuple[Any, ...]:
    cann, package, version = release
    return bool(cann), sort_key("cann", cann), sort_key("plugin", version), package
