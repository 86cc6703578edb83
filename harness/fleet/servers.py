"""Run a Dask scheduler or worker until a signal ends it."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import dask.config
from distributed import Scheduler, Worker
from distributed.core import Status as State

from harness.errors import InfrastructureError
from harness.fleet.access import Access
from harness.fleet.members import unreachable
from harness.fleet.messages import NAME, WorkerInfo
from harness.fleet.worker import WorkerService

# Dask always starts a web server. Ours has no pages, and stays on loopback.
_NO_PAGES: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


def _stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def serve_scheduler(access: Access, ready: Callable[[str], None]) -> None:
    dask.config.set(_SETTINGS)
    stop = _stop_on_signals()
    try:
        scheduler = await Scheduler(
            host=access.host,
            port=access.port,
            protocol=access.protocol,
            security=access.security(),
            **_NO_PAGES,
        )
    except (OSError, RuntimeError) as error:
        raise _cannot_listen(access.address, error) from None
    ready(scheduler.address)
    await stop.wait()
    await scheduler.close()


async def serve_worker(
    access: Access,
    listen: tuple[str, int],
    info: WorkerInfo,
    families: Counter[str],
    host: WorkerService,
    timeout: float,
    ready: Callable[[str], None],
) -> None:
    dask.config.set(_SETTINGS)
    stop = _stop_on_signals()
    resources = {"slots": info.slots, f"arch:{info.arch}": info.slots}
    worker = Worker(
        access.address,
        host=listen[0],
        port=listen[1],
        protocol=access.protocol,
        security=access.security(),
        nthreads=info.slots,
        resources=resources | {f"chip:{family}": count for family, count in families.items()},
        startup_information={NAME: lambda _: asdict(info)},
        memory_limit=0,  # The work is in containers, which have limits of their own.
        death_timeout=timeout,
        **_NO_PAGES,
    )
    worker.extensions[NAME] = host
    starting = asyncio.ensure_future(worker.start())
    while not starting.done():
        if await _is_set(stop):
            return
    if error := starting.exception():
        if worker.listeners:
            raise unreachable(access)
        raise _cannot_listen(listen[0], error)
    ready(worker.address)
    try:
        while worker.status == State.running and not await _is_set(stop):
            await asyncio.to_thread(host.close_silent, timeout)
    finally:
        await asyncio.to_thread(host.close_silent, 0)
        await worker.close()
    if not stop.is_set():
        raise InfrastructureError(f"the scheduler at {access.address} went away")


async def _is_set(event: asyncio.Event) -> bool:
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(event.wait(), 0.2)
    return event.is_set()


def _cannot_listen(where: str, error: BaseException) -> InfrastructureError:
    cause = error.__cause__ or error
    return InfrastructureError(
        f"cannot listen at {where} ({getattr(cause, 'strerror', cause)}); change --host or --port"
    )
