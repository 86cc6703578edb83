"""Which workers may take a piece of work, and whose turn it is."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.catalog.catalog import Catalog
from harness.errors import Interrupted
from harness.fleet.connection import Connection
from harness.plan.plan import Job
from harness.stages.trace import will_be_traced
from harness.workflows.session import Options

# Seconds to wait for the worker that has a stage's cache. One that only reuses is soon free again.
_AFFINITY_WAIT = 10

Choice = Callable[[], Sequence[Connection]]


@dataclass(frozen=True)
class Placement:
    catalog: Catalog
    options: Options

    def builders(self, job: Job, workers: Sequence[Connection]) -> list[Connection]:
        """Hosts without cards, if there are any: a card is too scarce to wait for a compiler."""
        able = self._of_arch(job, workers)
        return [worker for worker in able if not worker.info.chips] or able

    def probers(self, job: Job, workers: Sequence[Connection]) -> list[Connection]:
        chip = job.axes.get("chip")
        holders = [
            worker
            for worker in workers
            if worker.info.arch == job.build.arch
            and chip
            and chip in map(self.catalog.reported_family, worker.info.chips)
        ]
        if holders or (job.build.cann and not self.options.without_cards):
            return holders
        return self.builders(job, workers)

    def takers(self, job: Job, workers: Sequence[Connection]) -> list[Connection]:
        """Those that can probe the cell. If there is none, those that can trace it."""
        is_traced = self.options.trace and will_be_traced(job)
        return self.probers(job, workers) or (self.builders(job, workers) if is_traced else [])

    def lack(self, job: Job, workers: Sequence[Connection]) -> str:
        """Why no worker can serve a cell, and the remedy."""
        arch, chip = job.build.arch, job.axes.get("chip")
        if job.build.cann and not self.options.without_cards:
            cause = f"no {arch} worker has a {chip}" if chip else "the cell names no chip"
            return f"{cause}; --without-cards builds and links without one"
        emulation = ", or pass --emulate" if workers and not self.options.emulate else ""
        return f"no worker is {arch}; start `cann-matrix worker` on such a host{emulation}"

    def _of_arch(self, job: Job, workers: Sequence[Connection]) -> list[Connection]:
        native = [worker for worker in workers if worker.info.arch == job.build.arch]
        return native or [w for w in workers if self.options.emulate and w.info.images]


class SlotQueue:
    """Hands out the workers' slots, the longest work first."""

    def __init__(self, cancel: threading.Event) -> None:
        self._cancel = cancel
        self._changed = threading.Condition()
        self._tickets = itertools.count()
        self._taken: Counter[Connection] = Counter()
        self._waiting: dict[tuple[float, int], Sequence[Connection]] = {}

    @contextlib.contextmanager
    def take(self, choice: Choice, rank: float, cache: object) -> Iterator[Connection | None]:
        """A worker from `choice`, by preference the one with this cache. None once it has none."""
        with self._changed:
            worker = self._await(choice, (-rank, next(self._tickets)), cache)
            if worker:
                self._taken[worker] += 1
        try:
            yield worker
        finally:
            with self._changed:
                if worker:
                    self._taken[worker] -= 1
                self._changed.notify_all()

    def _await(self, choice: Choice, place: tuple[float, int], cache: object) -> Connection | None:
        affinity_until = time.monotonic() + _AFFINITY_WAIT
        try:
            while able := choice():
                if self._cancel.is_set():
                    raise Interrupted("interrupted")
                preferred = [worker for worker in able if worker.info.cache == cache]
                wanted = preferred if preferred and time.monotonic() < affinity_until else able
                self._waiting[place] = wanted
                if free := [worker for worker in wanted if self._is_free(worker, place)]:
                    return min(
                        free, key=lambda w: (w not in preferred, self._taken[w] / w.info.slots)
                    )
                self._changed.wait(0.2)
            return None
        finally:
            self._waiting.pop(place, None)
            self._changed.notify_all()

    def _is_free(self, worker: Connection, place: tuple[float, int]) -> bool:
        return self._taken[worker] < worker.info.slots and not any(
            other < place and worker in wanted for other, wanted in self._waiting.items()
        )
