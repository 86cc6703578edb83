"""--require: whether every cell got as far as a status."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from harness.errors import NothingToRunError
from harness.results.gate import Gate
from harness.results.record import CellResult
from harness.results.status import Status
from harness.text import plural, printable

LADDER = (Status.INSPECTED, Status.TRACED, Status.BUILT, Status.DEGRADED, Status.VERIFIED)


def judge_requirement(
    required: Status, expected: Sequence[str], cells: Sequence[CellResult]
) -> Gate:
    """`expected` are the ids of the selected cells that the plan supports."""
    results = {cell.id: cell for cell in cells}
    judged = [i for i in expected if i not in results or results[i].status != Status.UNSUPPORTED]
    if not judged:
        reason = "every selected cell is unsupported, and nothing was tested"
        return Gate(NothingToRunError.exit_code, reason)
    by_reason = defaultdict(list)
    for identity in judged:
        if reason := _shortfall(results.get(identity), required):
            by_reason[reason].append(identity)
    if not (count := sum(map(len, by_reason.values()))):
        return Gate(0)
    lines = [f"{count} of {plural(len(judged), 'cell')} fell short of `{required}`:"]
    for reason, names in by_reason.items():
        lines += [*(f"  {name}" for name in names), f"    {printable(reason)}"]
    return Gate(1, "\n".join(lines))


def _shortfall(cell: CellResult | None, required: Status) -> str:
    """Say why the cell falls short, or return an empty text."""
    if cell is None:
        return "missing: there is no result"
    reached = cell.status
    note = f" (a known failure: {cell.known_failure})" if cell.is_excused else ""
    if cell.built_against and reached in LADDER[2:]:
        reached, note = Status.TRACED, " against a stand-in for CANN"
    elif cell.is_stand_in and reached in LADDER[3:]:
        reached, note = Status.BUILT, " on a stand-in, and not on an Ascend card"
    is_failure = cell.status == Status.DEGRADED and not cell.is_excused
    if reached in LADDER[LADDER.index(required) :] and not is_failure:
        return ""
    return f"{cell.status}{note}: {cell.reason}" if cell.reason else f"{cell.status}{note}"
