"""The words for a project's own tests. A pass always says where it ran."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from harness.report.pivot import describe_group
from harness.results.record import CellResult, SuiteRecord

PLACES = {
    "card": "on a card",
    "stand-in": "on a stand-in for a card",
    "recording": "on the recording runtime, where no value was computed",
    "none": "with no device",
}
_NO_VALUES = ("test", "passed", "recording")


def outcome(suite: SuiteRecord) -> str:
    if suite["status"] == "not-run":
        return "did not run"
    status = "was undecided" if suite["status"] == "undecided" else suite["status"]
    return f"{status} {PLACES.get(suite['device'], PLACES['none'])}"


def describe_suite(suite: SuiteRecord) -> str:
    return ": ".join(filter(None, [f"{suite['name']} {outcome(suite)}", suite["summary"]]))


def remarks(cells: Iterable[CellResult]) -> list[str]:
    """What a table's statuses leave unsaid. Other passes and failures are in the reasons."""
    groups: dict[str, list[CellResult]] = defaultdict(list)
    for cell in cells:
        for suite in cell.tests:
            if suite["status"] not in ("passed", "failed"):
                groups[describe_suite(suite)].append(cell)
            elif (suite["name"], suite["status"], suite["device"]) == _NO_VALUES:
                groups[f"{suite['name']} {outcome(suite)}"].append(cell)
        if cell.not_for_release:
            groups[f"not for release: {cell.not_for_release}"].append(cell)
    return [f"{describe_group(group)}: {text}" for text, group in groups.items()]
