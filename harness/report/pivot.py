"""Arrange results as one grid per target, with notes. The terminal and Markdown both draw these."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.catalog.axes import axis_order, sort_key
from harness.results.record import TRACE_NOTE, CellResult
from harness.results.status import Status
from harness.text import plural

ABSENT = "-"
COVERAGE_KEY = "n/m native: of m operator cases (operator, dtype, direction), n ran on the device"
TRACE_KEY = (
    "n/m dispatched: of m cases that compute something, n were passed to CANN and not refused; "
    f"views are not counted; {TRACE_NOTE}"
)


@dataclass(frozen=True, kw_only=True)
class Grid:
    target: str
    ascend: bool
    fixed: dict[str, str]
    """The axes on which all its cells agree."""
    labels: list[str]
    """The axes that tell rows apart."""
    across: str
    columns: list[str]
    rows: list[tuple[list[str], list[CellResult | None]]]
    """Each row's axis values, and its cell in each column."""
    notes: list[list[CellResult]]
    """Groups of cells that share a status and a reason."""

    @property
    def cells(self) -> list[CellResult]:
        return [cell for _, row in self.rows for cell in row if cell]

    @property
    def shown_fixed(self) -> list[str]:
        return [
            f"{axis} {value}"
            for axis, value in self.fixed.items()
            if (axis, value) != ("fault", "none")
        ]

    @property
    def title(self) -> str:
        title = self.target + (f" ({', '.join(self.shown_fixed)})" if self.shown_fixed else "")
        return title if self.ascend else f"{title}: no Ascend hardware involved"


def entry(cell: CellResult | None) -> str:
    if not cell:
        return ABSENT
    coverage = " {}/{} native".format(*cell.coverage) if cell.coverage else ""
    if cell.trace and cell.trace.cases:
        coverage += " {}/{} dispatched".format(*cell.trace.coverage)
    marks = {
        "partial": cell.is_partial,
        "emulated": cell.emulated,
        "stand-in": cell.is_stand_in,
        "flaky": cell.flaky,
        "known": cell.is_excused,
    }
    return f"{cell.status}{coverage}" + "".join(
        f" ({mark})" for mark, applies in marks.items() if applies
    )


def tally(cells: Sequence[CellResult]) -> str:
    counts = Counter(cell.status for cell in cells)
    parts = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    return f"{plural(len(cells), 'cell')}: {parts}" if cells else "0 cells"


def grids(cells: Sequence[CellResult]) -> list[Grid]:
    """Cells that name a chip or a CANN release never share a grid with those that do not."""
    groups: dict[tuple[str, bool], list[CellResult]] = defaultdict(list)
    for cell in cells:
        groups[cell.target, cell.is_ascend].append(cell)
    return [_grid(target, ascend, group) for (target, ascend), group in groups.items()]


def _grid(target: str, ascend: bool, cells: list[CellResult]) -> Grid:
    axes = sorted({axis for cell in cells for axis in cell.axes}, key=axis_order)
    across = "chip" if "chip" in axes else "arch"
    values = {
        a: list(dict.fromkeys(cell.axes.get(a, ABSENT) for cell in cells)) for a in (*axes, across)
    }
    for axis in ("cann", "arch", "python", "paddle", "torch", "plugin"):
        values.get(axis, []).sort(key=functools.partial(sort_key, axis))
    labels = [axis for axis in axes if axis != across and len(values[axis]) > 1]
    for axis in ("os", "python") if ascend else ():  # They follow the chip, and would split rows.
        rest = [a for a in (*labels, across) if a != axis]
        if len({tuple(cell.axes.get(a) for a in rest) for cell in cells}) == len(cells):
            labels = rest[:-1]
    fixed = {axis: values[axis][0] for axis in axes if axis != across and len(values[axis]) == 1}
    table: dict[tuple[str, ...], dict[str, CellResult]] = defaultdict(dict)
    notes: dict[tuple[Status, str], list[CellResult]] = defaultdict(list)
    for cell in cells:
        row = tuple(cell.axes.get(axis, ABSENT) for axis in labels)
        table[row][cell.axes.get(across, ABSENT)] = cell
        if cell.reason:
            notes[cell.status, cell.reason].append(cell)
    ranks = [{value: rank for rank, value in enumerate(values[axis])} for axis in labels]
    order = sorted(table, key=lambda row: [rank[v] for rank, v in zip(ranks, row, strict=True)])
    return Grid(
        target=target,
        ascend=ascend,
        fixed=fixed,
        labels=labels,
        across=across,
        columns=values[across],
        rows=[(list(row), [table[row].get(column) for column in values[across]]) for row in order],
        notes=list(notes.values()),
    )


def describe_group(cells: Sequence[CellResult]) -> str:
    """Which cells a note is about, by the axis values that they share."""
    if len(cells) == 1:
        return cells[0].id
    shared = [
        f"{axis} {value}"
        for axis, value in cells[0].axes.items()
        if axis not in ("os", "python")
        and all(cell.axes.get(axis) == value for cell in cells)
        and (axis, value) != ("fault", "none")
    ]
    return f"{len(cells)} cells" + (f" with {', '.join(shared)}" if shared else "")
