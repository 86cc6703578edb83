"""What a site shows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.redaction.redactor import Redactor
from harness.results.agreement import Agreement, agreements, from_cards
from harness.results.history import History, RunSummary
from harness.results.masking import mask_cell
from harness.results.models import with_models_of
from harness.results.precedence import supersedes
from harness.results.record import CellResult, Inspection, Results


@dataclass(frozen=True, kw_only=True)
class View:
    """What to show: tonight's results, with the last real one wherever tonight's says less."""

    results: Results
    tonight: list[CellResult]
    out: Path
    inspections: dict[str, Inspection]
    """The folder of tonight's results, and what their wheels say. These are not masked yet."""
    stale: dict[str, CellResult]
    """Tonight's result, for each cell that shows an earlier one."""
    roots: dict[str, Path]
    runs: list[RunSummary]
    agreements: dict[str, Agreement]
    """For each result from a card that has a trace to compare with."""
    redactor: Redactor
    """It has masked the records. The files under `roots` go through it as they are published."""


def make_view(results: Results, out: Path, history: History, secrets: Iterable[str] = ()) -> View:
    """Everything that is published comes from here, whichever release or host stored it."""
    baseline, redactor = history.baseline(), Redactor.of_host(values=secrets)
    known = {cell.id: cell for cell in baseline.cells}
    tonight = [mask_cell(redactor, cell) for cell in results.cells]
    stale = {c.id: c for c in tonight if c.id in known and not supersedes(c, known[c.id])}
    shown = Results(cells=[], wheels=baseline.wheels | results.wheels)
    earlier = {name: with_models_of(redactor.model(known[name]), c) for name, c in stale.items()}
    shown.keep([earlier.get(cell.id, cell) for cell in tonight])
    shown.wheels = {sha256: redactor.model(wheel) for sha256, wheel in shown.wheels.items()}
    roots = {cell.id: history.folder if cell.id in stale else out for cell in tonight}
    runs = [r.model_copy(update={"changes": redactor.model(r.changes)}) for r in history.runs()]
    cards = from_cards(shown.cells)
    replaced = history.last_traces(runs, {cell.id for cell in cards} - stale.keys())
    traces = [*tonight, *shown.cells, *replaced]
    return View(
        results=shown,
        tonight=tonight,
        out=out,
        inspections=results.wheels,
        stale=stale,
        roots=roots,
        runs=runs,
        agreements={found.card.id: found for found in agreements(cards, traces)},
        redactor=redactor,
    )
