"""A process per card: do they all start, agree on an all-reduce, and train in parallel?"""

from __future__ import annotations

import socket
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from .. import adapters
from ..adapters import Distributed
from ..failures import Inconclusive, WorkerError
from ..records import conclude, skipped
from ..sentences import message
from ..worker import Note, Worker, device_count

if TYPE_CHECKING:
    from ..schema import MultiCardRecord, Options, Rank, Request

_SIZES = (4, 100_000)  # A library may take another path for a long message.


def run(request: Request, options: Options) -> MultiCardRecord:
    count = int(min(device_count(request), options["cards"]))
    if count < 2:
        return {**skipped(message("probe.multi-card.one-card"))}
    ports = _free_ports(count + 1)
    environment = adapters.module(request["framework"]).rank_environment
    workers = [
        Worker(request, environment(request["device"], rank, ports)) for rank in range(count)
    ]
    ranks: list[Rank] = [{"rank": rank} for rank in range(count)]
    failures: list[tuple[int, WorkerError | Inconclusive]] = []

    def follow(rank: int) -> None:
        worker, started = workers[rank], time.monotonic()
        try:
            ranks[rank]["backend"] = worker.call(join, options["timeout"])
            ranks[rank]["start_seconds"] = round(time.monotonic() - started, 2)
            ranks[rank]["all_reduce"] = worker.call(
                all_reduce, options["timeout"], rank=rank, count=count
            )
            worker.call(train, options["timeout"])
        except (WorkerError, Inconclusive) as error:
            failures.append((rank, error))
            raise

    with ExitStack() as stack, ThreadPoolExecutor(count) as pool:
        for worker in workers:
            stack.enter_context(worker)
        futures = [pool.submit(follow, rank) for rank in range(count)]
        wait(futures, return_when=FIRST_EXCEPTION)
        first = failures[:1]
        for worker in workers:  # The others would wait for a dead rank until their deadline.
            worker.abandon()
    for future in futures:
        if not isinstance(future.exception(), (WorkerError, Inconclusive)):
            future.result()
    faults = []
    stop, timed_out = None, False
    for rank, error in first:
        if isinstance(error, Inconclusive):
            stop, timed_out = error, error.timed_out
        else:
            where = {"rank": rank, "count": count, "phase": error.phase}
            faults.append(message("probe.multi-card.rank", **where, detail=error.detail))
            timed_out = error.kind == "timeout"
    faults += [
        message("probe.multi-card.all-reduce", rank=r["rank"], detail=r["all_reduce"])
        for r in ranks
        if r.get("all_reduce", "right") != "right"
    ][:1]
    slowest = max(rank.get("start_seconds", 0) for rank in ranks)
    too_slow = 0 < options["max_start"] < slowest and not request["emulated"]
    seconds, limit, backend = f"{slowest:g}", f"{options['max_start']:g}", ranks[0].get("backend")
    if too_slow:
        faults.append(message("probe.multi-card.slow", seconds=seconds, limit=limit))
    summary = message("probe.multi-card.passed", count=count, backend=backend, seconds=seconds)
    return {
        **conclude(faults, summary, stop),
        "ranks": ranks,
        "timed_out": timed_out,
        "too_slow": too_slow,
    }


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.socket()) for _ in range(count)]
        for listener in listeners:
            listener.bind(("127.0.0.1", 0))
        return [listener.getsockname()[1] for listener in listeners]


def join(adapter: Distributed, note: Note) -> str:
    """In a rank."""
    note("start-up")
    return adapter.join_group()


def all_reduce(adapter: Distributed, note: Note, rank: int, count: int) -> str:
    """In a rank. Every size is tried whatever happens, so that the ranks stay in step."""
    note("all-reduce")
    faults = []
    for size in _SIZES:
        pattern = (np.arange(size) % 7 + 1).astype("float32")
        got, want = adapter.all_reduce(pattern * (rank + 1)), pattern * sum(range(count + 1))
        if not np.array_equal(got, want):
            at = int(np.argmax(got != want))
            values = {"got": f"{got[at]:g}", "want": f"{want[at]:g}"}
            faults.append(message("probe.multi-card.element", index=at, size=size, **values))
    return faults[0] if faults else "right"


def train(adapter: Distributed, note: Note) -> None:
    """In a rank."""
    note(message("probe.parallel-check"))
    adapter.parallel_check()
