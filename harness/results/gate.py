"""Which regressions the gate reports.

A regression stays open until it is fixed, or until a later run of the same cells takes its place.
A run of fewer or other cells does not close it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from pydantic import BaseModel

from harness.results.diff import Change, still_holds
from harness.results.record import CellResult


class OpenRegressions(BaseModel):
    changes: list[Change]
    scope: list[str]
    """The cells of the widest run that has reported them."""


def carry_over(
    earlier: Sequence[OpenRegressions],
    ran: Collection[str],
    retired: Collection[str],
    latest: Mapping[str, CellResult],
) -> list[OpenRegressions]:
    """The earlier regressions that are still open after a run of the cells `ran`.

    `retired` are the cells that have left the matrix, and `latest` has each cell's last real result.
    """
    carried = []
    for group in earlier:
        scope = set(group.scope).difference(retired)
        changes = [
            change
            for change in group.changes
            if change.cell in scope
            and change.cell in latest
            and still_holds(change, latest[change.cell])
        ]
        if changes and scope != set(ran):
            widest = ran if scope.issubset(ran) else scope
            carried.append(OpenRegressions(changes=changes, scope=sorted(widest)))
    return carried
