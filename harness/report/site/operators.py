"""The data of the operator page: one table for each framework.

Most results repeat, so each distinct value is written once and then named by its number:

- a *case* is [outcome, CANN's operators, operators on the CPU, detail, who rejected it, remedy];
- an *entry* has a case for each dtype, and is one operator in one column;
- a *sheet* has an entry for each operator, and is one column.

Number 0 means that there is no result. A declared column's sheet has 1 for a declared operator.
"""

from __future__ import annotations

import functools
import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, cast

import yaml

from harness.catalog.catalog import products_of
from harness.catalog.load import built_in_frameworks
from harness.catalog.names import built_in_names
from harness.catalog.remedies import Case as Finding
from harness.catalog.remedies import find_remedy
from harness.decoding import TEXT_LOADER
from harness.files import DATA
from harness.matrix.probe_options import TRACE_DTYPES as DTYPES
from harness.messages import bilingual
from harness.payload.schema import Case, TraceCase
from harness.report.site.operator_columns import (
    Column,
    Heading,
    Kind,
    Release,
    chip_order,
    ordered,
    release_names,
    release_of,
    variants,
    why_apart,
)
from harness.results.record import CellResult, Inspection, shown_outcome

_LONGEST_DETAIL = 300
_MOST_DETAILS = 2000
_FAULTS = {"fallback": "fallback", "rejected": "rejected", "unsupported": "rejected"}
_DTYPE_PLACES = {dtype: place for place, dtype in enumerate(DTYPES)}
_Value = TypeVar("_Value", bound=Hashable)
_Case = tuple[str, tuple[str, ...], tuple[str, ...], int, str, int]


def operator_files(cells: Sequence[CellResult], wheels: Mapping[str, Inspection]) -> dict[str, str]:
    """Return the page's data as a script, because a page opened from a file may not fetch."""
    frameworks = _frameworks_of(cells, wheels)
    groups: dict[str, list[CellResult]] = defaultdict(list)
    for cell in cells:
        groups[frameworks[cell.target]].append(cell)
    tables = [_Table(name, group, wheels) for name, group in groups.items()]
    data = {
        "dtypes": DTYPES,
        "products": built_in_names().products,
        "tables": [t.data() for t in sorted(tables, key=_Table.rank) if t.columns],
    }
    return {"operator-data.js": f"const OPERATORS = {json.dumps(data, separators=(',', ':'))};\n"}


def _number(numbers: dict[_Value, int], value: _Value) -> int:
    return numbers.setdefault(value, len(numbers))


def _declared(wheel: Inspection) -> frozenset[str]:
    """Its operators without their overload names."""
    return frozenset(op.partition(".")[0] for op in wheel.declared_ops + wheel.declared_custom_ops)


class _Table:
    def __init__(
        self, framework: str, cells: Sequence[CellResult], wheels: Mapping[str, Inspection]
    ) -> None:
        self._framework = framework
        self._releases = {cell.id: release_of(cell, wheels, framework) for cell in cells}
        self._ops: dict[str, int] = {}
        self._details = {"": 0}
        self._cases: dict[_Case, int] = {("", (), (), 0, "", 0): 0}
        self._remedies = {("", "", ""): 0}
        self._remedy = functools.cache(self._find_remedy)
        self._entries: dict[tuple[int, ...], int] = {(0,) * len(DTYPES): 0}
        self._sheets: dict[tuple[int, ...], int] = {}
        self.columns: dict[tuple[Heading, int], Column] = {}
        for cell in cells:
            self._add_run(cell, "measured", cell.cases)
            if cell.trace and not cell.trace.is_of_vllm:
                self._add_run(cell, "traced", cell.trace.cases)
        self._kernels = [_kernel_names(op, framework) for op in self._ops]
        self._add_declarations(cells, wheels)

    def rank(self) -> tuple[int, int]:
        """The table that knows most about Ascend chips comes first."""
        kinds = [heading.kind for heading, _ in self.columns if not heading.apart]
        return kinds.count("declared") - len(kinds), -len(kinds)

    def _add(self, cell: CellResult, heading: Heading, sheet: int) -> None:
        column = self.columns.setdefault((heading, sheet), Column(heading=heading, sheet=sheet))
        column.cells.append(cell)

    def _add_run(self, cell: CellResult, kind: Kind, cases: Sequence[Case | TraceCase]) -> None:
        entries: dict[str, list[int]] = defaultdict(lambda: [0] * len(DTYPES))
        for case in cases:
            if (place := _DTYPE_PLACES.get(case["dtype"])) is not None:
                entries[case["op"]][place] = self._case(cell, case)
        if not entries:
            return
        rows = {_number(self._ops, op): tuple(entry) for op, entry in entries.items()}
        sheet = [0] * (max(rows) + 1)
        for row, entry in rows.items():
            sheet[row] = _number(self._entries, entry)
        chip, release = cell.axes.get("chip", ""), self._releases[cell.id]
        heading = Heading(kind, why_apart(cell, kind), chip, release)
        self._add(cell, heading, _number(self._sheets, tuple(sheet)))

    def _case(self, cell: CellResult, case: Mapping[str, Any]) -> int:
        detail = case.get("detail", "")
        if detail not in self._details and len(self._details) < _MOST_DETAILS:
            _number(self._details, cell.worded(detail))
        calls, on_cpu = tuple(case.get("calls", ())), tuple(case.get("fell_back", ()))
        outcome = shown_outcome(cast(TraceCase, case))
        said = self._details.get(detail, 0)
        remedy = 0
        if fault := _FAULTS.get(outcome):
            chip = cell.axes.get("chip", "")
            remedy = self._remedy(case["op"], on_cpu, fault, chip, case["dtype"], detail)
        return _number(self._cases, (outcome, calls, on_cpu, said, case.get("by", ""), remedy))

    def _find_remedy(
        self, op: str, on_cpu: tuple[str, ...], outcome: str, chip: str, dtype: str, error: str
    ) -> int:
        """The remedy that `check` gives. If it is for an inner operator, that one is named too."""
        for name in on_cpu or _kernel_names(op, self._framework):
            finding = Finding(op=name, outcome=outcome, chip=chip, dtype=dtype, error=error)
            if chip and (remedy := find_remedy(self._framework, finding)):
                subject = name if on_cpu and remedy.when.op and name != op else ""
                return _number(self._remedies, (subject, remedy.english, remedy.chinese))
        return 0

    def _add_declarations(
        self, cells: Sequence[CellResult], wheels: Mapping[str, Inspection]
    ) -> None:
        used = {wheel.sha256 for cell in cells for wheel in cell.wheels} & wheels.keys()
        lists = {sha: names for sha in sorted(used) if (names := _declared(wheels[sha]))}
        has_row = {name for names in self._kernels for name in names} | self._ops.keys()
        for name in sorted(set().union(*lists.values()) - has_row):
            _number(self._ops, name)
            self._kernels.append([name])
        sheets = {
            sha: _number(self._sheets, tuple(int(not ops.isdisjoint(k)) for k in self._kernels))
            for sha, ops in lists.items()
        }
        for cell in cells:
            for record in (record for record in cell.wheels if record.sha256 in sheets):
                wheel = wheels[record.sha256]
                release = Release("", wheel.name, wheel.version)
                addon = record is not cell.wheel
                heading = Heading("declared", why_apart(cell, "declared"), "", release, addon)
                self._add(cell, heading, sheets[record.sha256])

    def data(self) -> dict[str, Any]:
        columns = ordered(list(self.columns.values()))
        cells = [cell for column in columns for cell in column.cells]
        names = release_names({self._releases[cell.id] for cell in cells})
        return {
            "framework": self._framework,
            "chips": sorted({c.axes["chip"] for c in cells if "chip" in c.axes}, key=chip_order),
            "releases": [{"id": name, **release._asdict()} for release, name in names.items()],
            "columns": [
                {
                    **column.heading._asdict(),
                    "release": column.heading.release._asdict(),
                    "variant": variant,
                    "notes": _notes(column),
                    "sheet": column.sheet,
                    "cells": [cell.id for cell in column.cells],
                    "chips": sorted({cell.axes.get("chip", "") for cell in column.cells}),
                    "releases": sorted({names[self._releases[cell.id]] for cell in column.cells}),
                }
                for column, variant in zip(columns, variants(columns), strict=True)
            ],
            "ops": list(self._ops),
            "kernels": [
                [name for name in kernels if name != op]
                for op, kernels in zip(self._ops, self._kernels, strict=True)
            ],
            "details": [
                [text[:_LONGEST_DETAIL] for text in bilingual(detail)] for detail in self._details
            ],
            "remedies": list(self._remedies),
            "cases": list(self._cases),
            "entries": list(self._entries),
            "sheets": list(self._sheets),
        }


def _notes(column: Column) -> list[str]:
    """The keys of what the page must add about the traces of a column."""
    traces = [cell.trace for cell in column.cells if cell.trace and column.heading.kind == "traced"]
    notes = {"no-limits" for trace in traces if not trace.rules}
    notes |= {
        f"jit-{'on' if t.jit_compile else 'off'}" for t in traces if t.jit_compile is not None
    }
    return sorted(notes)


def _frameworks_of(cells: Sequence[CellResult], wheels: Mapping[str, Inspection]) -> dict[str, str]:
    """Return each target's framework. A target that gives no sign of one stands for itself."""
    found = {name: p.framework_name for name, p in products_of(built_in_frameworks()).items()}
    for cell in cells:
        if cell.target not in found and not cell.is_example:  # It gets a table of its own.
            wheel = wheels.get(cell.wheel.sha256) if cell.wheel else None
            if sure := next((names for names in _signs(cell, wheel) if len(names) == 1), None):
                found[cell.target] = sure[0]
    return {cell.target: found.get(cell.target, cell.target) for cell in cells}


def _signs(cell: CellResult, wheel: Inspection | None) -> Iterator[list[str]]:
    """The frameworks that each part of a result points to, the most reliable part first."""
    packages = {str(name): str(f.package) for name, f in built_in_frameworks().items()}
    yield [cell.trace.tracer] if cell.trace and cell.trace.tracer in packages else []
    yield [name for name, package in packages.items() if package in cell.packages]
    if wheel:
        required = {re.split(r"[^\w-]", line)[0] for line in wheel.requires}
        yield [name for name in packages if any(n.startswith(f"lib{name}") for n in wheel.needs)]
        yield [name for name, package in packages.items() if package in required]
    yield [name for name in packages if name in cell.axes]


def _kernel_names(op: str, framework: str) -> list[str]:
    """Return the names under which a wheel may declare an operator that was run."""
    if framework != "torch" or op.endswith("_grad"):
        return [op]
    name = op.removeprefix("torch.ops.aten.").removeprefix("nn.functional.")
    name = re.sub(r"^(linalg|special|fft|masked|sparse|signal\.windows)\.", r"\1_", name)
    aliases = _aliases().get(op, [])
    # Tensor.unfold and aten::unfold are another operator than this function.
    return aliases if op == "nn.functional.unfold" else [name.partition(".")[0], *aliases]


@functools.cache
def _aliases() -> dict[str, list[str]]:
    return dict(yaml.load((DATA / "operator_aliases.yaml").read_bytes(), TEXT_LOADER))
