"""support.md"""

from __future__ import annotations

import re
from collections.abc import Sequence

from tabulate import tabulate

from harness.report.pivot import COVERAGE_KEY, TRACE_KEY, describe_group, entry, grids, tally
from harness.report.suites import remarks
from harness.results.diff import Changes, describe_changes
from harness.results.record import CellResult
from harness.results.status import MEANINGS
from harness.text import printable

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


def escape(text: str) -> str:
    """Text that stays text, in a table too."""
    text = printable(" ".join(text.split()))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", text)


def support_markdown(cells: Sequence[CellResult]) -> str:
    days = sorted({cell.date[:10] for cell in cells if cell.date})
    span = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    parts = [
        "# Support table",
        escape(f"{tally(cells)}. Evidence from {span}." if span else tally(cells)),
    ]
    for grid in grids(cells):
        rows = [list(map(escape, (*names, *map(entry, row)))) for names, row in grid.rows]
        headers = list(map(escape, (*grid.labels, *grid.columns)))
        parts += [
            f"## {escape(grid.title)}",
            tabulate(rows, headers, "github", disable_numparse=True),
        ]
        notes = [*map(_note, grid.notes), *(f"- {escape(text)}" for text in remarks(grid.cells))]
        parts += ["\n".join(notes)] if notes else []
    present = {cell.status for cell in cells}
    key = [
        f"- **{status}**: {meaning}" for status, meaning in MEANINGS.items() if status in present
    ]
    key.append(f"- {COVERAGE_KEY}")
    key += [f"- {TRACE_KEY}"] if any(cell.trace and cell.trace.cases for cell in cells) else []
    return "\n\n".join([*parts, "## Key", "\n".join(key)]) + "\n"


def is_support_markdown(data: bytes) -> bool:
    """Whether `support_markdown` wrote this, in any release."""
    return bool(re.match(rb"# Support table\s+\d+ cells?\b", data))


def changes_markdown(changes: Changes) -> str:
    parts = [
        "# Changes since the last run",
        f"{len(changes.regressions)} regressions, {len(changes.fixes)} fixes.",
    ]
    for title, lines in describe_changes(changes, 100):
        parts += [f"## {title}", "\n".join(f"- {escape(line)}" for line in lines)]
    return "\n\n".join(parts) + "\n"


def _note(group: list[CellResult]) -> str:
    cell = group[0]
    # An index's answer has stages behind it. Its URL may be private, so it stays in results.json.
    source = f" (source: {cell.source})" if cell.source and not cell.stages else ""
    return f"- **{cell.status}**, " + escape(f"{describe_group(group)}: {cell.reason}{source}")
