"""Run a Dask scheduler or worker until a signal ends it."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import dask.config
from distributed import Scheduler, Worker
from distributed.core import Status as State

from harness.errors import InfrastructureError
from harness.fleet.access import Access
from harness.fleet.messages import NAME
from harness.fleet.scheduler import watch_workers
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
        await watch_workers(scheduler)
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
