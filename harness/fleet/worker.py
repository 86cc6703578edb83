"""The worker's side: keep each client's run open, and take its cells through the usual stages."""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from distributed import Worker, get_worker

from harness.errors import ConnectionLostError, InfrastructureError
from harness.executor.capacity import Capacity
from harness.executor.store import Outcome
from harness.fleet.messages import CHUNK, NAME, Reply, RunRequest, Task
from harness.results.status import Status
from harness.run.context import CellRun, Run
from harness.run.parcel import Built
from harness.run.pipeline import prepare_runtime, run_cell
from harness.run.wheel import obtain_wheel
from harness.workflows.session import Options, open_run, open_store

Event = tuple[str, tuple[Any, ...]]


class ProgressBuffer:
    """Holds progress until the client asks. Of the output it keeps the newest part only."""

    def __init__(self, verbose: bool) -> None:
        self._events: deque[Event] = deque()
        self._output: deque[Event] = deque(maxlen=500 if verbose else 8)

    def say(self, text: str) -> None:
        self._events.append(("say", (text,)))

    def stage_started(self, cell: str, stage: str) -> None:
        self._events.append(("stage_started", (cell, stage)))

    def stage_output(self, cell: str, stage: str, data: bytes) -> None:
        self._output.append(("stage_output", (cell, stage, data[-1 << 14 :])))

    def stage_ended(self, cell: str, stage: str, outcome: Outcome | None) -> None:
        self._events.append(("stage_ended", (cell, stage, outcome)))

    def drain(self) -> list[Event]:
        return [
            queue.popleft() for queue in (self._output, self._events) for _ in range(len(queue))
        ]


@dataclass(kw_only=True)
class ClientSession:
    """One client's run on this host."""

    run: Run
    progress: ProgressBuffer
    resources: contextlib.ExitStack
    last_seen: float = field(default_factory=time.monotonic)
    busy: int = 0


class WorkerService:
    """`options` are the worker's own: its cache, engine and limits."""

    def __init__(self, options: Options, capacity: Capacity, say: Callable[[str], None]) -> None:
        self._options = options
        self._capacity = capacity
        self._say = say
        self._sessions: dict[str, ClientSession] = {}
        self._changed = threading.Condition()

    def open(self, run: str, request: RunRequest) -> None:
        own, progress = self._options, ProgressBuffer(request.verbose)
        pulls = (own.pull, request.options.pull)
        with contextlib.ExitStack() as stack:
            options = replace(
                request.options,
                out=stack.enter_context(open_store(own.cache).scratch()),
                cache=own.cache,
                cache_size=own.cache_size,
                engine=own.engine,
                pull=next(policy for policy in ("never", "always", "missing") if policy in pulls),
            )
            opened = stack.enter_context(
                open_run(request.plan, [], options, progress, self._capacity)
            )
            self._sessions[run] = ClientSession(
                run=opened, progress=progress, resources=stack.pop_all()
            )

    def leave(self, run: str) -> None:
        """Stop its stages, and wait until they have removed their containers."""
        with self._changed:
            if not (session := self._sessions.pop(run, None)):
                return
            session.run.shared.cancel.set()
            self._changed.wait_for(lambda: not session.busy)
        session.resources.close()

    def close_silent(self, seconds: float) -> None:
        for run, session in list(self._sessions.items()):
            if time.monotonic() - session.last_seen >= seconds:
                if seconds:
                    self._say(f"Giving up a run whose client has been silent for {seconds:g} s")
                self.leave(run)

    def events(self, run: str) -> list[Event]:
        with self._during(run) as session:
            session.last_seen = time.monotonic()
            return session.progress.drain()

    def lacks(self, run: str, hashes: list[str]) -> list[str]:
        with self._during(run) as session:
            return [name for name in hashes if not session.run.shared.store.is_intact(name)]

    def read(self, run: str, sha256: str, offset: int) -> bytes:
        with self._during(run) as session, session.run.shared.store.blob(sha256).open("rb") as file:
            file.seek(offset)
            return file.read(CHUNK)

    def write(self, run: str, sha256: str, data: bytes) -> None:
        """Append to a file on its way in. A short piece is its last."""
        with self._during(run) as session:
            partial = session.run.scratch / sha256
            with partial.open("ab") as file:
                file.write(data)
            if len(data) < CHUNK and session.run.shared.store.add(partial) != sha256:
                raise InfrastructureError("a file was damaged on its way to the worker")

    def perform(self, run: str, task: Task) -> Reply:
        with self._during(run) as session:
            with contextlib.suppress(InfrastructureError):  # The cell's stages will report it.
                session.run.engine.sweep()  # Another worker on this host may have been killed.
            reply = _perform(session.run, task)
        self._say(f"{task.job.id}: {reply.result.status}")
        return reply

    @contextlib.contextmanager
    def _during(self, run: str) -> Iterator[ClientSession]:
        with self._changed:
            if not (session := self._sessions.get(run)):
                raise ConnectionLostError("it has given this run up")
            session.busy += 1
        try:
            yield session
        finally:
            with self._changed:
                session.busy -= 1
                self._changed.notify_all()


def _perform(run: Run, task: Task) -> Reply:
    made: list[Built] = []

    def build(cell: CellRun) -> None:
        prepare_runtime(cell)
        before = {*cell.stages.done, "inspect"}
        obtain_wheel(cell)
        result, host = cell.result, run.engine.machine.name
        stages = {
            name: replace(done, host=done.host or host)
            for name, done in cell.stages.done.items()
            if name not in before
        }
        made.append(Built(stages=stages, packages=result.packages, source_tree=result.source_tree))
        result.status = Status.BUILT

    if task.build_only:
        result = run_cell(replace(run, without_cards=True), task.job, build, task.parcel)
    else:
        result = run_cell(run, task.job, parcel=task.parcel)
    wheel = result.wheel
    names = [*result.logs.values(), *result.artifacts, *([wheel.path] if wheel else [])]
    return Reply(
        result=result,
        files={name: run.shared.store.add(run.out / name, move=False) for name in names},
        inspection=run.inspections.get(wheel.sha256) if wheel else None,
        built=replace(made[0], attempts=result.attempts) if made else None,
    )


# The two ways in. Messages are pickled by us, since Dask would take their dataclasses apart.


async def answer(message: bytes, dask_worker: Worker) -> bytes:
    """For short calls, which must not wait for a slot."""
    return await asyncio.to_thread(_invoke, dask_worker, message)


def work(message: bytes) -> bytes:
    return _invoke(get_worker(), message)


def _invoke(worker: Worker, message: bytes) -> bytes:
    method, arguments = pickle.loads(message)
    return pickle.dumps(getattr(worker.extensions[NAME], method)(*arguments))
