"""The differences of two cells or wheels as text: a summary first, and then the lists."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.report.pivot import entry
from harness.report.terminal import wrap
from harness.results.comparison import Change, Comparison, Moved
from harness.results.diff import describe_moves
from harness.results.record import TRACE_NOTE
from harness.text import printable
from harness.wheels.compare import LISTS

MOST_ENTRIES = 15


@dataclass(frozen=True)
class Section:
    summary: str
    lists: Sequence[list[str]]
    """Each is shortened by itself. An entry may have several lines."""


def describe_differences(title: str, facts: list[str], sections: list[Section], every: bool) -> str:
    summary = [*facts, *(section.summary for section in sections)] or ["No differences."]
    parts = ["\n".join([printable(title), *(wrap(line, "  ") for line in summary)])]
    for section in sections:
        lines = [section.summary]
        for entries in section.lists:
            shown = entries if every else entries[:MOST_ENTRIES]
            lines += [f"  {line}" for text in shown for line in text.split("\n")]
            if hidden := len(entries) - len(shown):
                lines.append(f"  ... and {hidden} more; --all lists them")
        parts.append("\n".join(map(printable, lines)))
    return "\n\n".join(parts)


def cell_facts(found: Comparison) -> Iterator[str]:
    was, now = entry(found.old), entry(found.new)
    if was != now:
        yield f"Status: {was} -> {now}"
    if found.new.reason and found.new.status != found.old.status:
        yield f"Reason: {found.new.reason}"


def cell_sections(found: Comparison) -> Iterator[Section]:
    yield from _moves("Probes", found.probes)
    if found.operators:
        yield _operators("Operators that differ: {}", found.operators, found.regressions)
    if found.traced:
        title = f"Traced operators that differ: {{}} ({TRACE_NOTE})"
        yield _operators(title, found.traced, found.regressions)
    yield from _moves("Installed packages", found.packages)
    yield from _moves("Inputs", found.inputs)


def _moves(what: str, moved: Moved) -> Iterator[Section]:
    if moved:
        yield Section(f"{what} that differ: {len(moved)}", [describe_moves(moved)])


def _operators(title: str, changes: list[Change], regressions: list[Change]) -> Section:
    """An operator's dtypes share a line where they changed alike. Those that got worse come first."""
    worse = {(change.old, change.new) for change in regressions}
    groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for change in changes:
        groups[change.old, change.new][str(change.op)].append(str(change.dtype))
    lists = [
        [
            f"{old} -> {new}: {op} ({', '.join(dtypes)})"
            for op, dtypes in sorted(groups[old, new].items())
        ]
        for old, new in sorted(groups, key=lambda step: (step not in worse, step))
    ]
    return Section(title.format(len({change.op for change in changes})), lists)


def wheel_facts(changes: dict[str, Any], label: str = "") -> Iterator[str]:
    return (
        f"{label}{key}: {pair['old']} -> {pair['new']}" for key, pair in changes["floors"].items()
    )


def wheel_sections(changes: dict[str, Any], label: str = "") -> Iterator[Section]:
    """`label` tells an add-on's sections from those of the cell's own wheel."""
    for key, title in LISTS.items():
        added, removed = changes[key].values()
        if added or removed:
            lists = [[f"+ {name}" for name in added], [f"- {name}" for name in removed]]
            yield Section(f"{label}{title}: {len(added)} added, {len(removed)} removed", lists)
    api = changes["api"]
    if any(api.values()):
        counts = ", ".join(f"{len(names)} {way}" for way, names in api.items())
        calls = [
            [f"+ {name}{signature}" for name, signature in api["added"].items()],
            [f"- {name}{signature}" for name, signature in api["removed"].items()],
            [f"~ {n}\n    was {c['old']}\n    now {c['new']}" for n, c in api["changed"].items()],
        ]
        yield Section(f"{label}Python API: {counts}", calls)
