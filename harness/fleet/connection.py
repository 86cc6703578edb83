"""A run's connection to one worker: calls that end when it does, and files by hash."""

from __future__ import annotations

import contextlib
import functools
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, wait
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from harness.errors import ConnectionLostError, HarnessError, InfrastructureError, Interrupted
from harness.executor.background import in_background
from harness.executor.runner import Executor
from harness.fleet import worker
from harness.fleet.messages import CHUNK, Reply, RunRequest, Task, WorkerInfo
from harness.stops import explain

_CALL_TIMEOUT = 120


class Connection:
    def __init__(self, client: Client, address: str, info: WorkerInfo, executor: Executor) -> None:
        self.address = address
        self.info = info
        self.lost: str | None = None
        """Why the worker is of no more use."""
        self._client = client
        self._executor = executor
        self._run = uuid.uuid4().hex
        self._running: set[tuple[str, str]] = set()
        self._polling = threading.RLock()
        self._opened = self._closed = False

    def perform(self, request: RunRequest, task: Task) -> Reply:
        """Its files are in our store afterwards. Raises ConnectionLostError if the worker is lost."""
        self._executor.once(("open", self._run), lambda: self._open(request))
        for sha256 in self._call("lacks", sorted(task.files)):
            self._executor.once(("send", self._run, sha256), functools.partial(self._send, sha256))
        submitted = []

        def submit() -> bytes:
            future = self._client.submit(
                worker.work,
                self._message("perform", task),
                key=f"{task.job.id}-{uuid.uuid4().hex}",
                workers=[self.address],
                resources={"slots": 1},
            )
            submitted.append(future)
            return bytes(future.result())

        try:
            reply: Reply = self._wait(submit, None)
        finally:
            for future in submitted:
                future.release()
        self._fetch(reply.files.values())
        self._poll()
        return reply

    def close(self) -> None:
        """Also after an interruption, so that the worker's containers are gone when we are."""
        with self._polling:
            self._closed = True
        if self._opened and not self.lost:
            with contextlib.suppress(HarnessError):
                self._call("leave", despite_cancel=True)

    def lose(self, why: str) -> None:
        self.lost = self.lost or why  # Ends every wait, and so frees the lock.
        with self._polling:
            while self._running:
                self._executor.listener.stage_ended(*self._running.pop(), None)
        notice = f"Lost the worker {self.info.name}: {self.lost}"
        self._executor.once(("lost", self._run), lambda: self._executor.listener.say(notice))

    def _open(self, request: RunRequest) -> None:
        self._opened = True
        try:
            self._call("open", request)
        except InfrastructureError as error:
            raise self._gone(str(error)) from None
        in_background(self._listen)

    def _listen(self) -> None:
        """Asking for events also tells the worker that we are alive."""
        while not self._closed:
            self._poll()
            time.sleep(0.5)

    def _poll(self) -> None:
        listener, name = self._executor.listener, self.info.name
        with self._polling:
            events = [] if self._closed else self._call("events", despite_cancel=True)
            for kind, (subject, *rest) in events if not self.lost else ():
                if kind == "say":
                    listener.say(f"{name}: {subject}")
                    continue
                running = (f"{subject} on {name}", rest[0])
                if kind == "stage_started":
                    self._running.add(running)
                elif kind == "stage_ended":
                    self._running.discard(running)
                getattr(listener, kind)(*running, *rest[1:])

    def _send(self, sha256: str) -> None:
        with self._executor.file(sha256).open("rb") as file:
            while True:
                self._call("write", sha256, data := file.read(CHUNK))
                if len(data) < CHUNK:
                    return

    def _fetch(self, hashes: Iterable[str]) -> None:
        store = self._executor.store
        for sha256 in (name for name in set(hashes) if not store.is_intact(name)):
            with store.scratch() as scratch:
                with (scratch / "file").open("wb") as file:
                    while file.write(self._call("read", sha256, file.tell())) == CHUNK:
                        pass
                if store.add(scratch / "file") != sha256:
                    raise InfrastructureError(f"a file from {self.info.name} arrived damaged")

    def _message(self, method: str, *arguments: object) -> bytes:
        return pickle.dumps((method, (self._run, *arguments)))

    def _call(self, method: str, *arguments: object, despite_cancel: bool = False) -> Any:
        message = self._message(method, *arguments)

        def call() -> bytes:
            return bytes(
                self._client.run(worker.answer, message, workers=[self.address])[self.address]
            )

        return self._wait(call, _CALL_TIMEOUT, despite_cancel)

    def _wait(
        self, call: Callable[[], bytes], most: float | None, despite_cancel: bool = False
    ) -> Any:
        started = time.monotonic()
        if self.lost:
            raise self._gone(self.lost)
        future = in_background(call)
        while not wait([future], 0.1).done:
            if self._executor.cancel.is_set() and not despite_cancel:
                raise Interrupted("interrupted")
            if self.lost or (most and time.monotonic() - started > most):
                raise self._gone(f"it has not answered for {most} s")
        error = future.exception()
        if not error:
            return pickle.loads(future.result())
        if self._executor.cancel.is_set():
            raise Interrupted("interrupted")
        if isinstance(error, Interrupted):
            raise self._gone("it was stopped")
        if not isinstance(error, Exception) or self._client.status != "running":
            raise self._gone("the scheduler went away")
        if isinstance(error, (CommClosedError, CancelledError, KilledWorker)):
            raise self._gone("its connection ended")
        raise self._gone(explain(error))  # One that cannot store or send files is no use either.

    def _gone(self, why: str) -> ConnectionLostError:
        self.lose(why)
        return ConnectionLostError(f"the worker {self.info.name} was lost: {self.lost}")
