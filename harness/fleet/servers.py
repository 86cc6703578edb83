"""Run a Dask scheduler or worker until a signal ends it.

Nothing that runs inside the scheduler waits for an answer from a worker.
"""

from __future__ import annotations

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import dask.config
from distributed import Scheduler, Worker
from distributed.core import Status
from distributed.core import Status as State
from distributed.scheduler import heartbeat_interval

from harness.errors import InfrastructureError
from harness.fleet.access import Access
from harness.fleet.messages import NAME
from harness.fleet.worker import WorkerService

# Dask always starts a web server. Ours has no pages, and stays on loopback.
_NO_PAGES: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.low-level-log-length": 0,  # Else each run's progress stays in memory.
    # The third loss ends a cell, so one that brings its workers down cannot end the whole fleet.
    "distributed.scheduler.allowed-failures": 2,
}
_MISSED_HEARTBEATS = 6


async def _watch_workers(scheduler: Scheduler) -> None:
    """Pause each silent worker, since Dask goes on giving it work until it removes the worker."""
    await scheduler.check_worker_ttl()  # Dask itself checks only once in each timeout.
    limit = _MISSED_HEARTBEATS * heartbeat_interval(len(scheduler.workers))
    for worker in list(scheduler.workers.values()):
        is_silent = time.time() - worker.last_seen > limit
        if is_silent and worker.status == Status.running:
            scheduler.handle_worker_status_change("paused", worker, NAME)
            # Work stealing cannot move these, because it needs the worker's consent.
            waiting = worker.processing - set(worker.executing)
            scheduler.transitions({task.key: "released" for task in waiting}, NAME)
        elif not is_silent and worker.status == Status.paused:
            scheduler.handle_worker_status_change("running", worker, NAME)


def _stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def serve_scheduler(access: Access, timeout: float, ready: Callable[[str], None]) -> None:
    dask.config.set(_SETTINGS)
    stop = _stop_on_signals()
    try:
        scheduler = await Scheduler(
            host=access.host,
            port=access.port,
            protocol=access.security.protocol,
            security=access.security.for_dask(),
            worker_ttl=timeout,
            **_NO_PAGES,
        )
    except (OSError, RuntimeError) as error:
        raise _cannot_listen(access.address, error) from None
    ready(scheduler.address)
    while not await _is_set(stop):
        await _watch_workers(scheduler)
    await scheduler.close()


async def serve_worker(
    access: Access,
    listen: tuple[str, int],
    host: WorkerService,
    timeout: float,
    ready: Callable[[str], None],
) -> None:
    dask.config.set(_SETTINGS)
    stop = _stop_on_signals()

    def advertise(worker: Worker) -> dict[str, Any]:
        host.info = replace(host.info, address=worker.address)
        return asdict(host.info)

    worker = Worker(
        access.address,
        host=listen[0],
        port=listen[1],
        protocol=access.security.protocol,
        security=access.security.for_dask(),
        nthreads=host.info.slots,
        resources=dict.fromkeys(host.info.resources, host.info.slots),
        startup_information={NAME: advertise},
        memory_limit=0,  # The work is in containers, which have limits of their own.
        death_timeout=timeout,
        **_NO_PAGES,
    )
    worker.extensions[NAME] = host
    worker.stream_handlers[NAME] = host.note_alive
    starting = asyncio.ensure_future(worker.start())
    while not starting.done():
        if await _is_set(stop):
            return
    if error := starting.exception():
        if worker.listeners:
            raise access.unreachable()
        raise _cannot_listen(listen[0], error)
    ready(f"{host.info.name} has joined {access.address} from {worker.address}: {host.offer}")
    try:
        while worker.status == State.running and not await _is_set(stop):
            host.tend(timeout)
    finally:
        await asyncio.to_thread(host.stop)
        await worker.close()
    if not stop.is_set():
        raise InfrastructureError(
            f"the scheduler at {access.address} went away, or removed this worker because it was "
            "silent; start the worker again"
        )


async def _is_set(event: asyncio.Event) -> bool:
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(event.wait(), 0.2)
    return event.is_set()


def _cannot_listen(where: str, error: BaseException) -> InfrastructureError:
    cause = error.__cause__ or error
    return InfrastructureError(
        f"cannot listen at {where} ({getattr(cause, 'strerror', cause)}); change --host or --port"
    )


def report_alive(run: str, release: str, dask_scheduler: Scheduler) -> dict[str, Any]:
    """Tell the workers that a run's client is alive. Returns what is known of each, by address."""
    for address in dask_scheduler.resources.get(release, ()):
        dask_scheduler.worker_send(address, {"op": NAME, "run": run})
    return {
        address: (worker.extra.get(NAME, {}), worker.status == Status.running)
        for address, worker in dask_scheduler.workers.items()
    }


def allow_workers(key: str, addresses: list[str] | None, dask_scheduler: Scheduler) -> bool:
    """Change the workers that may take a task; None allows all. False if it has not arrived yet."""
    if task := dask_scheduler.tasks.get(key):
        dask_scheduler.set_restrictions({key: addresses})
        if task.state == "no-worker":
            dask_scheduler.transitions({key: "released"}, NAME)
    return task is not None
