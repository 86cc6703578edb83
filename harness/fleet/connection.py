"""A run's connection to a fleet: its workers as they come and go, its tasks and their progress."""

from __future__ import annotations

import contextlib
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from harness.errors import ConnectionLostError, InfrastructureError, Interrupted
from harness.executor.background import in_background
from harness.executor.runner import Executor
from harness.fleet import servers, worker
from harness.fleet.access import Access
from harness.fleet.messages import (
    PIECE_TIMEOUT,
    Reply,
    RunRequest,
    Task,
    WorkerInfo,
    attach,
    read_piece,
    release,
    store_files,
)
from harness.messages import message
from harness.stops import explain

T = TypeVar("T")
_CONNECT_TIMEOUT = 10
_SCHEDULER_TIMEOUT = 60
# Seconds to wait for the worker that has a stage's cache. One that only reuses is soon free again.
_AFFINITY_WAIT = 10


class WorkerError(ConnectionLostError):
    """One worker could not finish a task, and another may."""

    def __init__(self, info: WorkerInfo, why: str) -> None:
        super().__init__(message("hosts.worker_lost", name=info.name, cause=why))
        self.address = info.address


class Connection:
    def __init__(self, client: Client, request: RunRequest, executor: Executor) -> None:
        self.workers: dict[str, WorkerInfo] = {}
        """By address, with those that were lost."""
        self.lost: dict[str, str] = {}
        """Why, by address."""
        self.silent: set[str] = set()
        self._client = client
        self._request = request
        self._executor = executor
        self._run = uuid.uuid4().hex
        self._takers: dict[str, WorkerInfo] = {}
        self._running: set[tuple[str, str, str]] = set()
        self._closed = threading.Event()
        client.subscribe_topic(self._run, self._hear)
        self._refresh()
        in_background(self._follow)

    @property
    def ever(self) -> list[WorkerInfo]:
        return list(self.workers.values())

    @property
    def live(self) -> list[WorkerInfo]:
        return [info for info in self.ever if info.address not in self.lost]

    def perform(
        self, task: Task, needs: set[str], rank: float, cache: object, avoid: Sequence[str]
    ) -> Reply | None:
        """Let Dask run a task, and store its files. None once no worker has what it needs."""

        def able() -> list[WorkerInfo]:
            return [w for w in self.live if needs <= w.resources and w.address not in avoid]

        key = f"cell-{uuid.uuid4().hex}"
        attached = attach(self._executor, task.files)
        allowed = {w.address for w in able()} if avoid else set()
        preferred = {w.address for w in able() if w.cache == cache} - self.silent
        patience = time.monotonic() + _AFFINITY_WAIT
        future = self._client.submit(
            worker.work,
            pickle.dumps((self._run, key, self._request, task, attached)),
            key=key,
            resources=dict.fromkeys({release(), *needs}, 1),
            workers=list(preferred or allowed) or None,
            priority=int(rank),
        )
        try:
            while future.status not in ("finished", "error"):
                if self._executor.cancel.wait(0.05):
                    raise Interrupted("interrupted")
                if future.cancelled():
                    self._lose_scheduler()
                if not able() or (avoid and allowed <= self.lost.keys()):
                    return None
                is_absent = preferred <= {*self.silent, *self.lost}
                if preferred and (is_absent or time.monotonic() > patience):
                    done = self._on_scheduler(servers.allow_workers, key, list(allowed) or None)
                    preferred = set() if done else preferred
            if future.status == "error" and isinstance(future.exception(), KilledWorker):
                raise InfrastructureError(
                    "three workers were lost while they held this cell; restart them, and run again"
                )
            taker = self._takers.get(key)
            reply: Reply = pickle.loads(
                self._wait(taker, future.result) if taker else future.result()
            )
        finally:
            future.release()
        store_files(
            self._executor,
            reply.attached,
            lambda *piece: self._wait(
                reply.worker, lambda: self._call(reply.worker, "read", *piece)
            ),
        )
        return reply

    def close(self) -> None:
        """Wait until each worker that answers has removed this run's containers."""
        if self.silent - self.lost.keys():  # So that a loss in the run's last moment is reported.
            with contextlib.suppress(Exception):
                self._refresh()
        leaving = {w.address: in_background(partial(self._call, w, "leave")) for w in self.live}
        deadline = time.monotonic() + PIECE_TIMEOUT
        while time.monotonic() < deadline:
            answering = leaving.keys() - {*self.silent, *self.lost}
            if not wait([leaving[address] for address in answering], 0.1).not_done:
                break
        self._closed.set()

    def _call(self, info: WorkerInfo, method: str, *arguments: object) -> Any:
        answers = self._client.run(
            worker.answer, method, self._run, *arguments, workers=[info.address]
        )
        return answers[info.address]

    def _wait(self, info: WorkerInfo, call: Callable[[], T]) -> T:
        """Make a call that depends on one worker. Dask's own calls do not end if that is frozen."""
        future, deadline = in_background(call), time.monotonic() + PIECE_TIMEOUT
        while not wait([future], 0.1).done and not self._executor.cancel.is_set():
            if info.address in self.lost or time.monotonic() > deadline:
                why = self.lost.get(info.address, f"it has not answered for {PIECE_TIMEOUT} s")
                raise self._failure(info, why)
        if self._executor.cancel.is_set():
            raise Interrupted("interrupted")
        if error := future.exception():
            raise self._failure(
                info, explain(error) if isinstance(error, Exception) else "its connection ended"
            )
        return future.result()

    def _on_scheduler(self, function: Callable[..., T], *arguments: object) -> T:
        call = in_background(lambda: self._client.run_on_scheduler(function, *arguments))
        result: T = call.result(_SCHEDULER_TIMEOUT)
        return result

    def _refresh(self) -> None:
        present = self._on_scheduler(servers.report_alive, self._run, release())
        for address, (facts, _) in present.items():
            if (theirs := facts.get("release")) == release():
                self.workers[address] = WorkerInfo(**facts)
                self.lost.pop(address, None)
                continue
            has = f"has cann-matrix {theirs}, not {release()}" if theirs else "is not one of ours"
            self._say_once(address, f"Passing over the worker at {address}, which {has}")
        for info in self.live:
            if info.address not in present:
                was_silent = info.address in self.silent
                why = message("hosts.worker_silent" if was_silent else "hosts.worker_left")
                self._lose(info, why)
        self.silent = {address for address, (_, answers) in present.items() if not answers}

    def _follow(self) -> None:
        try:
            while not self._closed.wait(0.5):
                self._refresh()
        except Exception:
            if not self._closed.is_set():
                self._lose_scheduler()

    def _lose_scheduler(self) -> None:
        for info in self.live:
            self._lose(info, "the scheduler went away")

    def _lose(self, info: WorkerInfo, why: str) -> None:
        self._failure(info, why)
        self.lost[info.address] = why
        for address, cell, stage in self._running.copy():
            if address == info.address:
                self._executor.listener.stage_ended(cell, stage, None)

    def _failure(self, info: WorkerInfo, why: str) -> WorkerError:
        self._say_once(info.address, f"Lost the worker {info.name}: {why}")
        return WorkerError(info, why)

    def _say_once(self, address: str, text: str) -> None:
        self._executor.once(("said", address), lambda: self._executor.listener.say(text))

    def _hear(self, event: tuple[float, Any]) -> None:
        """Handle a worker's messages. This runs in Dask's event loop, so it must not wait."""
        info, messages = pickle.loads(event[1]["content"])
        for kind, subject, *rest in messages:
            if kind == "took":
                self._takers[subject] = info
            elif kind == "lacks":
                in_background(partial(self._send, info, subject, *rest))
            elif kind == "say":
                self._executor.listener.say(f"{info.name}: {subject}")
            else:
                cell = f"{subject} on {info.name}"
                if kind == "stage_started":
                    self._running.add((info.address, cell, rest[0]))
                elif kind == "stage_ended":
                    self._running.discard((info.address, cell, rest[0]))
                getattr(self._executor.listener, kind)(cell, *rest)

    def _send(self, info: WorkerInfo, sha256: str, offset: int) -> None:
        piece = b""  # If we cannot read the file, the worker finds it damaged, and stops waiting.
        with contextlib.suppress(OSError):
            piece = read_piece(self._executor, sha256, offset)
        self._call(info, "receive", piece)


@contextlib.contextmanager
def connect(access: Access, request: RunRequest, executor: Executor) -> Iterator[Connection]:
    warnings.filterwarnings("ignore", module="distributed")  # We compare releases ourselves.
    try:
        client = Client(
            access.address,
            security=access.security.for_dask(),
            timeout=_CONNECT_TIMEOUT,
            set_as_default=False,
        )
        connection = Connection(client, request, executor)
    except OSError:
        raise access.unreachable() from None
    except (ImportError, AttributeError):  # It cannot load the function that we call there.
        raise InfrastructureError(
            f"the scheduler at {access.address} is of another release; install {release()} there"
        ) from None
    try:
        yield connection
    finally:
        connection.close()
        wait([in_background(client.close)], 5)
