"""Lease cards for a sandbox, and check what it sees."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping

from harness.ascend.cards import Lease
from harness.ascend.smi import parse_smi
from harness.engines.protocol import Sandbox
from harness.errors import InfrastructureError
from harness.stages.context import CellContext, Findings
from harness.stages.sandboxes import shell_output


@contextlib.contextmanager
def lease_cards(cell: CellContext, most: int) -> Iterator[Lease | None]:
    """None for a cell that names no chip."""
    if not cell.chip:
        yield None
        return
    executor = cell.services.executor
    message = f"{cell.job.id}: waiting for a {cell.chip} that another run or cell holds"
    notice = functools.cache(lambda: executor.listener.say(message))
    with cell.services.cards.lease(cell.chip, most, executor.cancel, notice) as lease:
        # A killed run's lock ends at once, but its container still has the card.
        cell.services.engine.sweep()
        yield lease


def chips_inside(
    cell: CellContext, found: Findings, sandbox: Sandbox, lease: Lease, env: Mapping[str, str]
) -> list[str]:
    """The names of the chips that the sandbox sees. Raises unless they are the cell's."""
    report = parse_smi(shell_output(found, sandbox, "npu-smi info", env))
    if not report.chips:
        raise InfrastructureError(
            f"no card is visible in the container ({report.error or 'npu-smi listed none'}); "
            "another container may hold it, or this host needs `settings.cards`"
        )
    confined = cell.services.engine.abilities.isolation and not lease.privileged
    leased = {chip.device for chip in lease.chips}
    names = sorted({chip.name for chip in report.chips if confined or chip.device in leased})
    catalog = cell.services.cards.catalog
    if not names or any(catalog.reported_family(name) != cell.chip for name in names):
        raise InfrastructureError(
            f"the container sees {', '.join(names) or 'other cards'}, not the cell's {cell.chip}"
        )
    return names
