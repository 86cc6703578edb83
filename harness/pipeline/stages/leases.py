"""Lease cards for a sandbox, and check what it sees."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping

from harness.ascend.cards import Lease
from harness.ascend.smi import Report, parse_smi
from harness.engines.protocol import Sandbox
from harness.errors import InfrastructureError
from harness.locks import describe_holders
from harness.messages import message
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.runtime import Runtime
from harness.pipeline.stages.sandboxes import shell_output
from harness.stops import HostFaultError


@contextlib.contextmanager
def lease_cards(cell: CellContext, found: Findings, most: int) -> Iterator[Lease | None]:
    """None for a cell that names no chip."""
    if not cell.chip:
        yield None
        return
    executor = cell.services.executor
    cards = cell.services.cards
    hidden: dict[int, str] = {}
    waiting = _waiting(cell)
    while True:
        with cards.lease(cell.chip, most, executor.cancel, waiting, hidden) as lease:
            # A killed run's lock ends at once, but its container still has the card.
            cell.services.engine.sweep()
            for part in cards.parts(cell.chip, lease):
                if reason := _why_hidden(cell, found, part):
                    hidden |= {chip.device: reason for chip in part.chips}
            if not any(chip.device in hidden for chip in lease.chips):
                yield lease
                return


def _waiting(cell: CellContext) -> Callable[[set[int]], None]:
    """This run's own cells end by their deadlines. Other runs get the time of one probe."""
    say = functools.cache(cell.services.executor.listener.say)
    limit, since = cell.runner.limits.timeouts["probes"], time.monotonic()

    def wait(pids: set[int]) -> None:
        nonlocal since
        since = time.monotonic() if os.getpid() in pids else since
        holder = message("hosts.another_cell") if os.getpid() in pids else describe_holders(pids)
        say(f"{cell.job.id}: waiting for a {cell.chip} that {holder} holds")
        if time.monotonic() - since > limit:
            raise HostFaultError(
                message("hosts.waited", seconds=f"{limit:g}", chip=cell.chip, holder=holder)
            )

    return wait


def _why_hidden(cell: CellContext, found: Findings, lease: Lease) -> str | None:
    """Try a card by itself, once in a run. An idle container can hold one with no sign on the host."""
    engine, runner, runtime = cell.services.engine, cell.runner, found[Runtime].environment

    def look() -> str | None:
        with (
            runner.context("cards", "probes", runner.limits.timeouts["probes"], 1) as step,
            engine.sandbox(step, runtime, online=False, lease=lease) as sandbox,
        ):
            report = _list_chips(found, sandbox, dict(cell.build.env))
        if report.chips:
            return None
        return message("hosts.card_hidden", cause=_cause(report))

    key = ("card", runtime.id, *(chip.device for chip in lease.chips))
    return runner.executor.once(key, look) if engine.abilities.isolation else None


def _list_chips(found: Findings, sandbox: Sandbox, env: Mapping[str, str]) -> Report:
    return parse_smi(shell_output(found, sandbox, "npu-smi info", env))


def _cause(report: Report) -> str:
    return report.error or message("hosts.smi_listed_none")


def chips_inside(
    cell: CellContext, found: Findings, sandbox: Sandbox, lease: Lease, env: Mapping[str, str]
) -> list[str]:
    """The names of the chips that the sandbox sees. Raises unless they are the cell's."""
    report = _list_chips(found, sandbox, env)
    if not report.chips:
        raise InfrastructureError(message("hosts.no_card_visible", cause=_cause(report)))
    confined = cell.services.engine.abilities.isolation and not lease.privileged
    leased = {chip.device for chip in lease.chips}
    names = sorted({chip.name for chip in report.chips if confined or chip.device in leased})
    catalog = cell.services.catalog
    if not names or any(catalog.reported_family(name) != cell.chip for name in names):
        seen = ", ".join(names) or message("hosts.unknown_cards")
        raise InfrastructureError(message("hosts.wrong_card", seen=seen, chip=cell.chip))
    return names
