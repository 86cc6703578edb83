"""Lease chips, so that no two containers or runs on this host share one."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import lock_descriptor

from harness.ascend.host import DRIVER_RECORD, AscendHost, unusable
from harness.ascend.smi import Chip, Report
from harness.catalog.catalog import Catalog
from harness.catalog.drivers import DriverProblem
from harness.errors import InfrastructureError, Interrupted
from harness.executor.owner import is_orphan, owner_mark, this_machine
from harness.matrix.model import CardSettings
from harness.messages import clauses, message
from harness.stops import HostFaultError, Stop, StopCause


@dataclass(frozen=True, kw_only=True)
class Lease:
    """Chips, and what a container needs to use them: host paths mapped to its own."""

    chips: list[Chip]
    positions: list[int]
    """Each chip's place among all the host's, as CANN numbers them when it sees them all."""
    devices: dict[str, str] = field(default_factory=dict)
    mounts: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    runtime: str | None = None
    privileged: bool = False

    @property
    def visible(self) -> dict[str, str]:
        """Confines a process that could otherwise see every chip."""
        return {"ASCEND_RT_VISIBLE_DEVICES": ",".join(map(str, self.positions))}


class Cards:
    """`reachable` is false when the engine's containers run on another host."""

    def __init__(
        self, host: AscendHost, catalog: Catalog, settings: CardSettings, reachable: bool
    ) -> None:
        self.host = host
        self.catalog = catalog
        self._settings = settings
        self._reachable = reachable
        self._first = threading.Lock()

    @cached_property
    def _report(self) -> Report:
        return (self._reachable and self.host.smi()) or Report()

    def _of(self, family: str) -> list[Chip]:
        with self._first:
            chips = self._report.chips
        return [chip for chip in chips if self.catalog.reported_family(chip.name) == family]

    def driver_problem(self, family: str | None, cann: str | None) -> DriverProblem | None:
        """For a cell that would run on this host's cards."""
        if not family or not cann or not self._of(family):
            return None
        return self.catalog.drivers(cann, family).problem(self.driver())

    def lack(self, family: str | None, cann: str | None) -> Stop | None:
        """Why a cell of this chip and CANN cannot get a card here; None when it may."""
        if (problem := self.driver_problem(family, cann)) and problem.is_certain:
            return Stop(StopCause.UNAVAILABLE, problem.text)
        if family and self._of(family):
            return None
        if not family:
            return Stop(StopCause.UNAVAILABLE, message("hosts.no_chip"))
        if not self._reachable:
            return Stop(StopCause.UNAVAILABLE, message("hosts.remote_cards"))
        if self._report.error:
            return Stop(StopCause.HOST_FAULT, message("hosts.smi_fails", error=self._report.error))
        others = {self.catalog.reported_family(c.name) or c.name for c in self._report.chips}
        if not others:
            return Stop(StopCause.UNAVAILABLE, message("hosts.no_card"))
        reason = message("hosts.other_cards", chips=", ".join(sorted(others)))
        return Stop(StopCause.UNAVAILABLE, reason)

    def lease_size(self, family: str, most: int) -> int:
        """How many chips a lease of up to `most` gets when all of them are free."""
        fewest = int(self.catalog.data.chips[family].together)
        most = min(most, len(self._of(family)))
        return max(most - most % fewest, fewest)

    def driver(self) -> str | None:
        return self.host.driver_version() or self._report.driver

    @contextlib.contextmanager
    def lease(
        self,
        family: str,
        most: int,
        cancel: threading.Event,
        waiting: Callable[[set[int]], None],
        hidden: Mapping[int, str] | None = None,
    ) -> Iterator[Lease]:
        """Up to `most` chips. Waits for other leases; raises if other processes use all the rest.

        `waiting` is given the processes that hold them, and may raise.
        `hidden` are devices to pass over, each with the reason.
        """
        fewest = int(self.catalog.data.chips[family].together)
        most = self.lease_size(family, most)
        while True:
            with contextlib.ExitStack() as locks:
                # One run chooses at a time, so that two cannot each hold half of what both need.
                with self._choosing(cancel, waiting):
                    taken, leased, skipped = self._choose(family, most, locks, hidden or {})
                    if leased and len(taken) < most:
                        taken = []
                        locks.close()
                if len(taken) >= fewest:
                    yield self._attach(family, taken[: len(taken) - len(taken) % fewest])
                    return
            if not leased:
                why = clauses(*skipped) or message("hosts.chips_needed", count=fewest)
                raise HostFaultError(message("hosts.none_free", chip=family, why=why))
            names = (f"davinci{chip.device}" for chip in self._of(family))
            waiting({pid for name in names for pid in self._holders(name)})
            if cancel.wait(1):
                raise Interrupted("interrupted")

    @contextlib.contextmanager
    def _choosing(
        self, cancel: threading.Event, waiting: Callable[[set[int]], None]
    ) -> Iterator[None]:
        for tries in itertools.count(1):
            with self._locked("choosing") as is_held:
                if is_held:
                    yield
                    return
            if tries % 100 == 0:
                waiting(self._holders("choosing"))
            if cancel.wait(0.05):
                raise Interrupted("interrupted")

    def parts(self, family: str, lease: Lease) -> list[Lease]:
        """The smallest leases that together make up this one."""
        size = int(self.catalog.data.chips[family].together)
        starts = range(0, len(lease.chips), size)
        return [self._attach(family, lease.chips[start : start + size]) for start in starts]

    def _choose(
        self, family: str, most: int, locks: contextlib.ExitStack, hidden: Mapping[int, str]
    ) -> tuple[list[Chip], int, list[str]]:
        """The chips now locked, how many others are leased, and why the rest were passed over."""
        taken: list[Chip] = []
        skipped: list[str] = []
        leased = 0
        with contextlib.ExitStack() as tried:
            mine = {}
            for chip in self._of(family):
                lock = tried.enter_context(contextlib.ExitStack())
                if lock.enter_context(self._locked(f"davinci{chip.device}")):
                    mine[chip.device] = lock
                else:
                    leased += 1
            # Look only now: a chip that looked busy a moment ago may have been one of our own leases.
            report = (mine and self.host.smi()) or Report()
            if report.error and not leased:
                raise InfrastructureError(message("hosts.smi_fails_now", error=report.error))
            for chip in (chip for chip in report.chips if chip.device in mine):
                problem = hidden.get(chip.device) or unusable(chip, report, self.catalog)
                if problem or not self.host.node(chip).exists():
                    state = problem or message("hosts.no_device_file")
                    skipped.append(message("hosts.card_state", device=chip.device, state=state))
                elif len(taken) < most:
                    taken.append(chip)
                    locks.push(mine[chip.device].pop_all())
        return sorted(taken, key=lambda chip: chip.device), leased, skipped

    def _attach(self, family: str, chips: list[Chip]) -> Lease:
        numbers = sorted(chip.device for chip in self._report.chips)
        positions = [numbers.index(chip.device) for chip in chips]
        privileged = self._settings.privileged
        if self._settings.runtime == "ascend":
            return Lease(
                chips=chips,
                positions=positions,
                mounts=self.host.existing((DRIVER_RECORD,)),  # The runtime's own list lacks it.
                env={"ASCEND_VISIBLE_DEVICES": ",".join(str(chip.device) for chip in chips)},
                runtime="ascend",
                privileged=privileged,
            )
        known = self.catalog.data.chips[family]
        nodes = [*(f"davinci{chip.device}" for chip in chips), *known.nodes, *known.optional_nodes]
        return Lease(
            chips=chips,
            positions=positions,
            devices=self.host.existing(tuple(f"dev/{node}" for node in nodes)),
            mounts=self.host.existing(),
            privileged=privileged,
        )

    def _lock_file(self, name: str) -> Path:
        shared = self.host.root / "run/lock"
        everyones = shared.is_dir() and shared.stat().st_mode & 0o002
        return (shared if everyones else Path("/tmp")) / f"cann-matrix-{name}.lock"

    @contextlib.contextmanager
    def _locked(self, name: str) -> Iterator[bool]:
        """Try a lock that every user of the host shares, and that ends with its process."""
        path = self._lock_file(name)
        # Open before creating: in a shared folder, O_CREAT is refused on another user's file.
        with contextlib.suppress(FileExistsError):
            created = os.open(path, os.O_CREAT | os.O_EXCL | os.O_RDONLY)
            os.fchmod(created, 0o444)
            os.close(created)
        with contextlib.ExitStack() as held:
            held.callback(os.close, file := os.open(path, os.O_RDONLY | os.O_NOFOLLOW))
            if is_held := lock_descriptor(file, blocking=False):
                note = path.with_suffix(f".{owner_mark()}")  # Its name tells others who holds it.
                with contextlib.suppress(OSError):
                    note.touch(exist_ok=False)
                    held.callback(note.unlink, missing_ok=True)
            yield is_held

    def _holders(self, name: str) -> set[int]:
        """The processes that hold a lock. A killed one has left its note behind."""
        path = self._lock_file(name)
        marks = (note.suffix[1:] for note in path.parent.glob(f"{path.stem}.*-*-*"))
        here = (mark for mark in marks if re.fullmatch(rf"{this_machine()}-[0-9]+-[0-9]+", mark))
        return {int(mark.split("-")[1]) for mark in here if not is_orphan(mark)}
