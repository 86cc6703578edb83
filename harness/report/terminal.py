"""Results as plain text that fits 100 columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len, chop_cells

from harness.report.models import MODELS_KEY, ModelTable, left_to_the_night, model_tables
from harness.report.pivot import COVERAGE_KEY, TRACE_KEY, Grid, describe_group, entry, grids, tally
from harness.report.suites import remarks
from harness.report.wrapping import WIDTH, wrap
from harness.results.agreement import Agreement
from harness.results.diff import BISECT, Changes, describe_changes
from harness.results.record import Cause, CellResult
from harness.text import printable

_MOST_NOTES = 20
_NAME_WIDTH, _MODEL_COLUMNS = 48, 4


def table(rows: Sequence[Sequence[str]], headers: Sequence[str], style: str = "simple") -> str:
    from tabulate import tabulate  # It is slow to import.

    # Without disable_numparse, 8.10 would be printed as 8.1.
    return tabulate(rows, headers, style, disable_numparse=True)


def support_table(cells: Sequence[CellResult]) -> str:
    parts = []
    for grid in grids(cells):
        parts += [wrap(grid.title), *_draw(grid)]
        reasons = [f"{g[0].status}, {describe_group(g)}: {g[0].reason}" for g in grid.notes]
        parts += [*_notes("reasons", reasons), *_notes("notes", remarks(grid.cells))]
    for models in (tables := model_tables(cells)):
        parts += [wrap(models.title), *_draw_models(models), *_notes("reasons", models.notes)]
    key = [COVERAGE_KEY] if any(cell.coverage for cell in cells) else []
    key += [wrap(TRACE_KEY)] if any(cell.trace and cell.trace.cases for cell in cells) else []
    key += [wrap(f"{MODELS_KEY} For the commands: cann-matrix show CELL")] if tables else []
    key += map(wrap, left_to_the_night(cells))
    return "\n\n".join([*parts, "\n".join([*key, wrap(tally(cells))])])


def agreement_text(found: Agreement) -> str:
    counts = found.counts
    return wrap(
        f"{found.card.id}: the card agrees with the trace of {found.traced.id} in {found.same} of "
        f"{found.total} cases. Faults that only the card found: {counts['missed']}. Only the trace: "
        f"{counts['false-alarm']}. Each found another fault: {counts['other-fault']}."
    )


def _notes(kind: str, notes: list[str]) -> list[str]:
    if more := notes[_MOST_NOTES:]:
        notes = [*notes[:_MOST_NOTES], f"... and {len(more)} more {kind}, in support.md"]
    return ["\n".join(map(wrap, notes))] if notes else []


def _draw_models(models: ModelTable) -> Iterator[str]:
    rows = [
        ["\n".join(chop_cells(printable(row[0]), _NAME_WIDTH)), *row[1:]] for row in models.texts
    ]
    headers = ["model", *map(printable, models.columns)]
    for start in range(1, len(headers), _MODEL_COLUMNS):
        head, *body = ([row[0], *row[start : start + _MODEL_COLUMNS]] for row in (headers, *rows))
        yield table(body, head)


def _draw(grid: Grid) -> Iterator[str]:
    """As many columns as fit; the rest go in further tables with the same row labels."""
    labels = list(map(printable, grid.labels))
    names = [list(map(printable, row)) for row, _ in grid.rows]
    entries = [list(map(entry, cells)) for _, cells in grid.rows]

    def width(header: str, column: Iterator[str]) -> int:
        return max(cell_len(header) + 2, *map(cell_len, column)) + 2

    widths = [width(c, (row[n] for row in entries)) for n, c in enumerate(grid.columns)]
    used = sum(width(label, (row[n] for row in names)) for n, label in enumerate(labels))
    if used + max(widths) > WIDTH:  # Stack the labels in one column instead.
        room = WIDTH - max(widths) - 2
        names = [
            [
                "\n".join(
                    p
                    for a, v in zip(labels, row, strict=True)
                    for p in chop_cells(f"{a}={v}", room)
                )
            ]
            for row in names
        ]
        labels, used = ["cell"], room + 2
    start = 0
    while start < len(widths):
        end = start + 1
        while end < len(widths) and used + sum(widths[start : end + 1]) - 2 <= WIDTH:
            end += 1
        rows = [[*name, *row[start:end]] for name, row in zip(names, entries, strict=True)]
        yield table(rows, [*labels, *grid.columns[start:end]])
        start = end


def changes_text(changes: Changes) -> str:
    sections = describe_changes(changes)
    quiet = [] if changes.regressions or changes.fixes else ["No regressions and no fixes."]
    return "\n\n".join(
        quiet + ["\n".join([title, *_indented(title, lines)]) for title, lines in sections]
    )


def _indented(title: str, lines: list[str]) -> Iterator[str]:
    """A command stays on one line, so that it can be copied."""
    return (f"  {printable(line)}" if title == BISECT else wrap(line, "  ") for line in lines)


def quote_line(file: str, number: int, text: str) -> str:
    """Show a line of a log. The file's name is left out when it is empty."""
    return printable(f"  {file}, line {number}: {text}" if file else f"  line {number}: {text}")


def cause_lines(cause: Cause, indent: str, evidence: bool) -> list[str]:
    files = cause.files or [""] * len(cause.lines)
    quoted = list(map(quote_line, files, cause.lines, cause.evidence))
    heading = wrap(f"{cause.cause} ({cause.confidence}): {cause.summary}", indent)
    return [heading, *(quoted if evidence else []), wrap(f"Fix: {cause.fix}", f"{indent}  ")]


def failure_details(cell: CellResult, out: Path) -> list[str]:
    """The lines of the log that matter, and where the rest is."""
    lines = [f"    | {printable(line)}" for line in cell.excerpt]
    lines += [
        line for cause in cell.causes[:3] for line in cause_lines(cause, "    ", evidence=False)
    ]
    return lines + ([f"    log: {out / cell.log}"] if cell.log else [])
