"""Which releases of torch-npu do not have a fallback, as far as traces show."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import VERSION_PATTERN, Version

from harness import files
from harness.catalog.versions import parse_cann
from harness.results.record import CellResult

BUILT_IN = files.DATA / "fallback_releases.json"
# By chip, then by operator, then by "PLUGIN CANN": whether it falls back.
Table = dict[str, dict[str, dict[str, bool]]]


@dataclass(frozen=True)
class Release:
    plugin: str
    cann: str

    @property
    def order(self) -> tuple[Version, object]:
        return Version(self.plugin), parse_cann(self.cann).key


def _is_release(cell: CellResult) -> bool:
    """Whether a published torch-npu was traced. A build from source is no release."""
    version = re.fullmatch(VERSION_PATTERN, cell.traced_release or "", re.VERBOSE | re.IGNORECASE)
    is_torch = cell.trace and cell.trace.tracer == "torch"
    return bool(version and is_torch) and not cell.source_tree


def tabulate_traces(cells: Sequence[CellResult]) -> Table:
    """The operators that fall back in one trace of a chip, where another dispatches those cases."""
    traced = [c for c in cells if c.trace and {"chip", "cann"} <= c.axes.keys() and _is_release(c)]
    suspects: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    for cell in traced:
        for case in cell.trace.cases if cell.trace else ():
            for op in case.get("fell_back", ()):
                suspects[cell.axes["chip"], op].add((case["op"], case["dtype"]))
    table: Table = defaultdict(lambda: defaultdict(dict))
    for cell in traced:
        cases = {(c["op"], c["dtype"]): c for c in (cell.trace.cases if cell.trace else ())}
        release = f"{cell.traced_release} {cell.axes['cann']}"
        for (chip, op), keys in suspects.items():
            own = [cases[key] for key in keys if key in cases and chip == cell.axes["chip"]]
            falls_back = any(op in case.get("fell_back", ()) for case in own)
            if falls_back or any(case["outcome"] == "dispatched" for case in own):
                table[chip][op][release] = falls_back
    return {
        chip: {op: row for op, row in sorted(rows.items()) if not all(row.values())}
        for chip, rows in sorted(table.items())
    }


def known_traces(own: Sequence[CellResult]) -> Table:
    """The built-in table, with what the user's own traces add to it."""
    table: Table = json.loads(BUILT_IN.read_bytes())["chips"]
    for chip, rows in tabulate_traces(own).items():
        for op, row in rows.items():
            table.setdefault(chip, {}).setdefault(op, {}).update(row)
    return table


def release_without(table: Table, axes: Mapping[str, str], op: str) -> Release | None:
    """The first later release in which the operator is dispatched, or else the last earlier one."""
    row = table.get(axes["chip"], {}).get(op, {})
    outcomes = {Release(*name.split()): falls_back for name, falls_back in row.items()}
    own = Release(axes["plugin"], axes["cann"])
    # If the trace of this very release dispatches it, the script's inputs take another path.
    if outcomes.get(own) is False:
        return None
    free = sorted(
        (r for r, falls_back in outcomes.items() if not falls_back), key=lambda r: r.order
    )
    later = [release for release in free if release.order > own.order]
    if later and any(falls and r.order < later[0].order for r, falls in outcomes.items()):
        return later[0]
    earlier = [release for release in free if release.order < own.order]
    if earlier and any(falls and r.order > earlier[-1].order for r, falls in outcomes.items()):
        return earlier[-1]
    return None
