"""Results for other programs: CSV, JUnit XML, badges and an Atom feed."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree as Xml

from harness.catalog.axes import axis_order
from harness.report.pivot import entry
from harness.results.diff import describe_changes
from harness.results.history import RunSummary
from harness.results.record import CellResult, Trace
from harness.results.status import Status

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_COLOURS = {
    Status.VERIFIED: "brightgreen",
    Status.DEGRADED: "yellow",
    Status.BUILT: "blue",
    Status.TRACED: "9cf",
    Status.INSPECTED: "lightblue",
    Status.FAILED: "red",
}
_TRACE_COLUMNS = (
    "dispatched",
    "traced cases",
    "views",
    "unchecked",
    "fallback",
    "rejected",
    "rejected by plugin",
    "rejected by cann",
    "jit_compile",
)


def results_csv(cells: Sequence[CellResult]) -> str:
    axes = sorted({axis for cell in cells for axis in cell.axes}, key=axis_order)
    fields = ("status", "reason", "device", "emulated", "date", "driver")
    taken = {"id", "target", "native", "cases", *_TRACE_COLUMNS, *fields}
    rows: list[Sequence[object]] = [
        [
            "id",
            "target",
            *(f"axis {a}" if a in taken else a for a in axes),
            *fields,
            "native",
            "cases",
            *_TRACE_COLUMNS,
        ]
    ]
    rows += (
        [
            cell.id,
            cell.target,
            *map(cell.axes.get, axes),
            *(getattr(cell, f) for f in fields),
            *(cell.coverage or ("", "")),
            *(_trace_columns(cell.trace) if cell.trace else [""] * len(_TRACE_COLUMNS)),
        ]
        for cell in cells
    )
    text = io.StringIO()
    csv.writer(text).writerows(
        [_inert("" if value is None else str(value)) for value in row] for row in rows
    )
    return "\ufeff" + text.getvalue()  # The mark makes Excel read UTF-8.


def _trace_columns(trace: Trace) -> list[object]:
    """What an old trace did not record stays empty."""
    figures = trace.figures
    counts = figures.outcomes
    by = [figures.rejected_by[who] if trace.rules else None for who in ("plugin", "cann")]
    first = [counts["dispatched"], figures.total, counts["view"], figures.unchecked]
    return [*first, counts["fallback"], counts["rejected"], *by, trace.jit_compile]


def _inert(value: str) -> str:
    """A spreadsheet would run a value that starts like a formula."""
    value = value.replace("\0", "")
    return f"'{value}" if re.match(r"\s*[=+\-@\uff1d\uff0b]|[\t\r]", value) else value


def _element(
    parent: Xml.Element, tag: str, text: str | None = None, /, **attributes: object
) -> Xml.Element:
    child = Xml.SubElement(
        parent, tag, {name: _NOT_XML.sub("", str(value)) for name, value in attributes.items()}
    )
    child.text = text and _NOT_XML.sub("", text)
    return child


def _document(root: Xml.Element) -> str:
    Xml.indent(root)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n' + Xml.tostring(root, encoding="unicode") + "\n"
    )


def _junit_tag(cell: CellResult) -> str | None:
    if cell.status in (Status.FAILED, Status.DEGRADED):
        return "skipped" if cell.is_excused else "failure"
    return (
        "error"
        if cell.status == Status.ERROR
        else None
        if cell.status == Status.VERIFIED
        else "skipped"
    )


def junit_xml(cells: Sequence[CellResult]) -> str:
    """Only `verified` passes. A cell that stopped short of a device is skipped, with its status."""
    root = Xml.Element("testsuites")
    targets: dict[str, list[CellResult]] = defaultdict(list)
    for cell in cells:
        targets[cell.target].append(cell)
    for number, (target, group) in enumerate(targets.items()):
        counts = Counter(map(_junit_tag, group))
        times = [sum(stage.seconds for stage in cell.stages) for cell in group]
        suite = _element(
            root,
            "testsuite",
            name=target,
            package="cann-matrix",
            id=number,
            hostname=next((cell.host.name for cell in group if cell.host), "localhost"),
            tests=len(group),
            failures=counts["failure"],
            errors=counts["error"],
            skipped=counts["skipped"],
            time=f"{sum(times):.2f}",
            timestamp=max(cell.date for cell in group).removesuffix("Z"),
        )
        for cell, seconds in zip(group, times, strict=True):
            case = _element(
                suite, "testcase", classname=target, name=cell.id, time=f"{seconds:.2f}"
            )
            if tag := _junit_tag(cell):
                kind = {} if tag == "skipped" else {"type": cell.status}
                _element(
                    case,
                    tag,
                    "\n".join(cell.excerpt),
                    message=f"{cell.status}: {cell.reason}",
                    **kind,
                )
    return _document(root)


def badges(cells: Sequence[CellResult]) -> dict[str, dict[str, Any]]:
    """shields.io endpoints, for each cell and each target. It rejects any further key."""
    found = {
        f"cells/{cell.id}": (
            cell.id,
            entry(cell) + (", not run on a card" if cell.trace else ""),
            _COLOURS.get(cell.status, "lightgrey"),
        )
        for cell in cells
    }
    for target in dict.fromkeys(cell.target for cell in cells):
        group = [cell for cell in cells if cell.target == target]
        verified = sum(cell.status == Status.VERIFIED and not cell.is_stand_in for cell in group)
        broken = any(cell.status in (Status.FAILED, Status.DEGRADED) for cell in group)
        found[target] = (
            target,
            f"{verified}/{len(group)} verified",
            "orange" if broken else "brightgreen" if verified else "lightgrey",
        )
    return {
        name: {"schemaVersion": 1, "label": label, "message": text, "color": colour}
        for name, (label, text, colour) in found.items()
    }


def atom_feed(runs: Sequence[RunSummary], updated: str, title: str) -> str:
    """An entry for each run in which a result changed."""
    root = Xml.Element("feed", xmlns="http://www.w3.org/2005/Atom")
    for tag, text in (
        ("id", "urn:cann-matrix:changes"),
        ("title", f"Changes: {title}"),
        ("updated", updated),
    ):
        _element(root, tag, text)
    _element(_element(root, "author"), "name", "cann-matrix")
    _element(root, "link", rel="self", href="feed.xml")
    for run in reversed(runs):
        changes = run.changes
        if changes.regressions or changes.fixes or changes.known or changes.added:
            item = _element(root, "entry")
            counts = (
                f"{len(changes.regressions)} regressions, {len(changes.fixes)} fixes, "
                f"{len(changes.added)} first results"
            )
            for tag, text in (
                ("id", f"urn:cann-matrix:run:{run.id}"),
                ("title", counts),
                ("updated", run.date),
            ):
                _element(item, tag, text)
            _element(item, "link", href=f"changes.html#run-{run.id}")
            sections = (
                "\n".join([title, *lines]) for title, lines in describe_changes(changes, 50)
            )
            _element(item, "content", "\n\n".join(sections), type="text")
    return _document(root)
