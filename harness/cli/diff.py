"""cann-matrix diff"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.cli.inspect import read_wheel
from harness.cli.options import add_shared, out_folder, print_json
from harness.errors import InputError
from harness.matrix.cells import find
from harness.report.terminal import changes_text
from harness.report.traces import describe_differences
from harness.results.diff import compare_results
from harness.results.record import TRACE_NOTE, Inspection, Trace, read_results
from harness.results.traces import trace_differences
from harness.text import printable
from harness.wheels.compare import LISTS, compare_wheels, losses_and_gains


def configure(parser: argparse.ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(
            name,
            metavar=name.upper(),
            help="a results file or its folder, a wheel, or a cell of the last run",
        )
    add_shared(parser, "out", "json")


def execute(args: argparse.Namespace) -> int:
    paths = [Path(name) for name in (args.old, args.new)]
    if any(path.is_dir() or path.suffix in (".json", ".gz") for path in paths):
        old, new = (read_results(p / "results.json" if p.is_dir() else p).cells for p in paths)
        current = {cell.id for cell in new}
        found = compare_results(old, new, [cell for cell in old if cell.id not in current])
        print(found.model_dump_json(indent=1) if args.json else changes_text(found))
        return 1 if found.regressions else 0
    (old_wheel, old_trace), (new_wheel, new_trace) = (
        _evidence(name, out_folder(args)) for name in (args.old, args.new)
    )
    changes = compare_wheels(old_wheel, new_wheel)
    traced = list(trace_differences(old_trace, new_trace)) if old_trace and new_trace else None
    if args.json:
        regressions, fixes = losses_and_gains(changes)
        if traced is not None:
            changes["trace"] = {"note": TRACE_NOTE, "operators": list(map(vars, traced))}
        print_json({**changes, "regressions": regressions, "fixes": fixes})
    else:
        lines = [
            f"{changes['old']} -> {changes['new']}",
            *(list(_describe(changes)) or ["No differences."]),
        ]
        if traced is not None:
            lines = [*describe_differences(traced), "", f"Wheels: {lines[0]}", *lines[1:]]
        print("\n".join(map(printable, lines)))
    return 0


def _evidence(name: str, out: Path) -> tuple[Inspection, Trace | None]:
    if name.endswith(".whl") or Path(name).is_file():
        return read_wheel(Path(name)), None
    results = read_results(out / "results.json")
    cell = find(results.cells, name)
    if not cell.wheel or cell.wheel.sha256 not in results.wheels:
        raise InputError(f"{cell.id} is {cell.status}, and has no wheel to compare; choose another")
    return results.wheels[cell.wheel.sha256], cell.trace


def _describe(changes: dict[str, Any]) -> Iterator[str]:
    for key, change in changes["floors"].items():
        yield f"{key}: {change['old']} -> {change['new']}"
    api = changes["api"]
    if any(api.values()):
        yield ""
        yield "Python API: " + ", ".join(f"{len(names)} {way}" for way, names in api.items())
        for sign, way in (("+", "added"), ("-", "removed")):
            yield from (f"  {sign} {name}{signature}" for name, signature in api[way].items())
        for name, change in api["changed"].items():
            yield from (f"  ~ {name}", f"      was {change['old']}", f"      now {change['new']}")
    for key, title in LISTS.items():
        added, removed = changes[key].values()
        if added or removed:
            yield from ("", f"{title}: {len(added)} added, {len(removed)} removed")
            yield from (*(f"  + {name}" for name in added), *(f"  - {name}" for name in removed))
