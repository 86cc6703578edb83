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
from harness.stages.build import announce_build, build_wheel
from harness.stages.packages import complete_packages
from harness.workflows.cell import Handover, stages_before, try_cell
from harness.workflows.recording import Trial, record_cell
from harness.workflows.session import Options, Session, open_session, open_store

Event = tuple[str, tuple[Any, ...]]


class ProgressBuffer:
    """Holds progress until the client asks. Of the output it keeps the newest part only."""

    def __init__(self, verbose: bool) -> None:
        self._events: deque[Event] = deque()
        self._output: deque[Event] = deque(maxlen=500 if verbose else 8)

    def say(self, text: str) -> None:
        self._events.append(("say", (text,)))

    def stage_started(self, cell: str, stage: str, lookup: bool) -> None:
        self._events.append(("stage_started", (cell, stage, lookup)))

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

    run: Session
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
        own, progress = self._options, ProgressBuffer(request.options.verbose)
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
                open_session(request.plan, options, progress, capacity=self._capacity)
            )
            self._sessions[run] = ClientSession(
                run=opened, progress=progress, resources=stack.pop_all()
            )

    def leave(self, run: str) -> None:
        """Stop its stages, and wait until they have removed their containers."""
        with self._changed:
            if not (session := self._sessions.pop(run, None)):
                return
            session.run.services.executor.cancel.set()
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
            return [
                name for name in hashes if not session.run.services.executor.store.is_intact(name)
            ]

    def read(self, run: str, sha256: str, offset: int) -> bytes:
        with (
            self._during(run) as session,
            session.run.services.executor.store.blob(sha256).open("rb") as file,
        ):
            file.seek(offset)
            return file.read(CHUNK)

    def write(self, run: str, sha256: str, data: bytes) -> None:
        """Append to a file on its way in. A short piece is its last."""
        with self._during(run) as session:
            partial = session.run.services.executor.scratch / sha256
            with partial.open("ab") as file:
                file.write(data)
            if len(data) < CHUNK and session.run.services.executor.store.add(partial) != sha256:
                raise InfrastructureError("a file was damaged on its way to the worker")

    def perform(self, run: str, task: Task) -> Reply:
        with self._during(run) as session:
            with contextlib.suppress(InfrastructureError):  # The cell's stages will report it.
                session.run.services.engine.sweep()  # Another worker on this host may have been killed.
            reply = _perform(session.run, task)
        self._say(f"{task.job.id}: {reply.results.cells[0].status if reply.results else 'built'}")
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


def _perform(session: Session, task: Task) -> Reply:
    if not task.build_only:
        return _result(session, try_cell(session, task.job, given=task.given))
    session = replace(session, services=replace(session.services, without_cards=True))
    trial = try_cell(session, task.job, stages_before(complete_packages), task.given)
    if trial.found.stop:
        return _result(session, trial)
    host = session.services.engine.machine.name
    journal = trial.cell.runner.journal
    own = {
        name: replace(journal[name], host=host)
        for name in trial.found.cached_by(build_wheel.__name__)
    }
    built = Handover(
        found=trial.found.only(announce_build.__name__, build_wheel.__name__),
        journal=own,
        attempts=trial.attempts,
    )
    files = Task(job=task.job, given=built, build_only=False).files
    return Reply(built=built, files={sha256: sha256 for sha256 in files})


def _result(session: Session, trial: Trial) -> Reply:
    results = record_cell(session, trial)
    (cell,) = results.cells
    names = [*cell.logs.values(), *cell.artifacts, *(wheel.path for wheel in cell.wheels)]
    store, out = session.services.executor.store, session.options.out
    return Reply(results=results, files={name: store.add(out / name, move=False) for name in names})


# The two ways in. Messages are pickled by us, since Dask would take their dataclasses apart.


async def answer(message: bytes, dask_worker: Worker) -> bytes:
    """For short calls, which must not wait for a slot."""
    return await asyncio.to_thread(_invoke, dask_worker, message)


def work(message: bytes) -> bytes:
    return _invoke(get_worker(), message)


def _invoke(worker: Worker, message: bytes) -> bytes:
    method, arguments = pickle.loads(message)
    return pickle.dumps(getattr(worker.extensions[NAME], method)(*arguments))
