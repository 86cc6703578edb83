"""Run a stage once per key: within a run, between runs, and between processes."""

from __future__ import annotations

import contextlib
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

import filelock

from harness import files
from harness.errors import (
    ConnectionLostError,
    HarnessError,
    InfrastructureError,
    Interrupted,
    describe_os_error,
)
from harness.executor.capacity import Capacity, Need
from harness.executor.log import Log
from harness.executor.step import StageContext
from harness.executor.store import Outcome, Store
from harness.matrix.model import Timeouts
from harness.redaction import Redactor
from harness.results.status import Status, Stop
from harness.text import now

T = TypeVar("T")
Work = Callable[[StageContext], Outcome]
# Bump when a stage's meaning changes while its inputs do not.
_KEY_VERSION = 1
_PAUSES = (1, 4)  # Seconds before each further try of a stage that lost its engine.


def explain(error: Exception) -> str:
    """An unexpected exception, as a cell's reason."""
    if isinstance(error, HarnessError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return describe_os_error(error)
    return f"unexpected {type(error).__name__}: {error}"


class Listener(Protocol):
    def say(self, text: str) -> None: ...
    def stage_started(self, cell: str, stage: str) -> None: ...
    def stage_output(self, cell: str, stage: str, data: bytes) -> None: ...
    def stage_ended(self, cell: str, stage: str, outcome: Outcome | None) -> None: ...


@dataclass(kw_only=True)
class Executor:
    """What all the cells of one run have in common."""

    store: Store
    redactor: Redactor
    listener: Listener
    capacity: Capacity
    fresh: bool
    cancel: threading.Event = field(default_factory=threading.Event)
    _futures: dict[Any, Future[Any]] = field(default_factory=dict)

    def once(self, key: Any, compute: Callable[[], T]) -> T:
        """The first caller computes. The others wait, and get its result or its exception."""
        mine: Future[T] = Future()
        future = self._futures.setdefault(key, mine)
        if future is mine:
            try:
                mine.set_result(compute())
            except Exception as error:
                mine.set_exception(error)
        result: T = future.result()
        return result


@dataclass(frozen=True, kw_only=True)
class StageRun:
    key: str
    outcome: Outcome
    reused: bool
    log: Path | None
    host: str | None = None
    """Set for a stage that ran on another host than its cell's probes."""


class StageRunner:
    """One cell's way through its stages, with the record of each."""

    def __init__(
        self,
        shared: Executor,
        cell: str,
        logs: Path,
        timeouts: Timeouts,
        memory: int,
        needs: Mapping[str, Need],
    ) -> None:
        """`needs` are by kind of stage."""
        self.shared = shared
        self.store = shared.store
        self.done: dict[str, StageRun] = {}
        self.retrying: dict[str, int] = {}
        """Stages to run again whatever the cache holds, each with its attempt."""
        self._cell = cell
        self._logs = logs
        self._timeouts = timeouts
        self._memory = memory
        self._needs = needs

    def run(
        self,
        name: str,
        kind: str,
        inputs: Any,
        work: Work,
        still_valid: Callable[[Outcome], bool] = lambda _: True,
        *,
        slot: bool = True,
        holding: Callable[[], AbstractContextManager[None]] = contextlib.nullcontext,
    ) -> Outcome:
        """The outcome of a stage that passed; raises Stop otherwise. `kind` names its deadline.

        `work` must not run other stages. With `slot` false it is too light to count against --jobs.
        `holding` gets what the work needs, such as cards, before it takes a slot or its time starts.
        """
        key = files.digest([_KEY_VERSION, name, inputs])
        path = self._log_path(name)
        attempt = self.retrying.get(name, 0)

        def obtain() -> tuple[Outcome, bool, Path | None]:
            with self._locked(key):
                stored = None if self.shared.fresh or attempt else self.store.get(key)
                if stored and still_valid(stored):
                    return stored, True, None
                room = self.shared.capacity.admit(self._needs[kind], self.shared.cancel)
                with holding(), room if slot else contextlib.nullcontext(1) as cpus:
                    outcome = self._perform(name, kind, path, work, cpus)
                outcome.retried = bool(attempt)
                if outcome.reusable and outcome.status in ("passed", Status.FAILED):
                    self.store.put(key, outcome)
                return outcome, False, path

        # A stage that ran out of time or memory says nothing about one with other limits.
        limits = (getattr(self._timeouts, kind), self._memory)
        outcome, reused, written = self.shared.once((key, limits, attempt), obtain)
        if outcome.log and written != path and name not in self.done:
            files.copy(self.store.blob(outcome.log), path)
        log = path if outcome.log else None
        self.done[name] = StageRun(key=key, outcome=outcome, reused=reused, log=log)
        if outcome.status != "passed":
            raise Stop(Status(outcome.status), outcome.reason, outcome.source)
        return outcome

    def adopt(self, name: str, done: StageRun) -> None:
        """Record a stage that another host ran. Its files must be in this host's store."""
        stored = done.outcome.log
        log = files.copy(self.store.blob(stored), self._log_path(name)) if stored else None
        self.done[name] = replace(done, log=log)

    def _log_path(self, name: str) -> Path:
        return self._logs / f"{name.replace(' ', '-')}.log"

    @contextlib.contextmanager
    def step(self, name: str, kind: str, path: Path, cpus: int) -> Iterator[StageContext]:
        listener = self.shared.listener
        log = Log(
            path, self.shared.redactor, lambda data: listener.stage_output(self._cell, name, data)
        )
        with contextlib.closing(log), self.store.scratch() as scratch:
            yield StageContext(
                name=name,
                log=log,
                scratch=scratch,
                timeout=getattr(self._timeouts, kind),
                timeout_setting=kind,
                memory=self._memory,
                cancel=self.shared.cancel,
                cpus=cpus,
            )

    def _perform(self, name: str, kind: str, path: Path, work: Work, cpus: int) -> Outcome:
        self.shared.listener.stage_started(self._cell, name)
        outcome = None
        try:
            with self.step(name, kind, path, cpus) as step:
                outcome = self._attempt(step, work)
            outcome.reason = self.shared.redactor.text(outcome.reason)
            outcome.date, outcome.seconds = now(), round(time.monotonic() - step.started, 2)
            outcome.log = self.store.add(path, move=False)
            return outcome
        finally:
            self.shared.listener.stage_ended(self._cell, name, outcome)

    def _attempt(self, step: StageContext, work: Work) -> Outcome:
        try:
            try:
                outcome = _persist(step, work)
            except Stop as stop:
                outcome = Outcome(status=stop.status.value, reason=stop.reason, source=stop.source)
            if outcome.status == Status.FAILED and (
                line := step.log.search("No space left on device")
            ):
                raise InfrastructureError(f"the disk is full ({line}); free some space")
        except Interrupted:
            raise
        except Exception as error:
            if not isinstance(error, (HarnessError, OSError)):
                step.log.say(traceback.format_exc())
            outcome = Outcome(status=Status.ERROR.value, reason=explain(error))
        if outcome.status != "passed":
            if (
                self.shared.cancel.is_set()
            ):  # Ctrl-C may have reached the work before it reached us.
                raise Interrupted("interrupted")
            step.log.say(f"cann-matrix: {outcome.reason}")
        return outcome

    @contextlib.contextmanager
    def _locked(self, key: str) -> Iterator[None]:
        """Other runs that share the cache wait here, and then find the outcome stored."""
        lock = self.store.lock(key)
        while not lock.is_locked:
            if self.shared.cancel.is_set():
                raise Interrupted("interrupted")
            with contextlib.suppress(filelock.Timeout):
                lock.acquire(timeout=0.1)
        try:
            yield
        finally:
            lock.release()


def _persist(step: StageContext, work: Work) -> Outcome:
    """Each try starts in a new container, and has the whole deadline."""
    for pause in _PAUSES:
        try:
            return work(step)
        except ConnectionLostError as error:
            step.log.say(f"cann-matrix: {error}; trying again in {pause} s")
            step.cancel.wait(pause)
            step.started = time.monotonic()
            step.check()
    try:
        return work(step)
    except ConnectionLostError as error:
        raise InfrastructureError(
            f"{error} (tried {len(_PAUSES) + 1} times); check the daemon, and run again"
        ) from None
