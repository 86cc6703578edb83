"""Run a plan's cells, and save their results."""

from __future__ import annotations

import contextlib
import functools
import itertools
import queue
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from harness.errors import InputError, Interrupted, suggest
from harness.executor.runner import Listener
from harness.pipeline.cell import run_cell
from harness.pipeline.current import run_current
from harness.pipeline.forecast import is_build
from harness.pipeline.output import OutputFolder
from harness.pipeline.session import Options, Session, open_session
from harness.pipeline.stages.index import ask_ahead
from harness.plan.models import with_nightly_models
from harness.plan.plan import Job, Plan
from harness.plan.shards import HOSTED_PREFIX, make_shards
from harness.plan.variants import at, with_nightly_dtypes
from harness.results.diff import Changes
from harness.results.history import History
from harness.results.ownership import MatrixFile
from harness.results.record import CellResult, Inspection, Results
from harness.results.status import Status
from harness.text import plural

# Most cells' threads only wait for a stage that another is running.
_THREADS_PER_SLOT = 16
_FEWEST_THREADS = 128  # So that quick cells can end while many others wait for the first image.
# Threads only slow each other down when all is reused. So a cell starts when the one that started
# last has ended, and more start only if no cell ends this soon.
_QUICK = 0.05


class RunListener(Listener, Protocol):
    def cell_ended(self, cell: CellResult) -> None: ...


class _Quiet:
    def say(self, *_: object, **__: object) -> None:
        """Ignore the news."""

    stage_started = stage_output = stage_ended = cell_ended = say


QUIET: RunListener = _Quiet()


@dataclass(frozen=True, kw_only=True)
class Backend:
    """Where the cells run: on this host's engine, or on a fleet."""

    session: Session
    run_cell: Callable[[Job], Results]
    slots: int
    description: str


OpenBackend = Callable[[Plan, Options, Listener], AbstractContextManager[Backend]]


@dataclass(frozen=True, kw_only=True)
class RunOutcome:
    results: Results
    interrupted: bool
    changes: Changes
    """Since the run before. Empty if this run was not recorded in a history."""


def local_backend(session: Session) -> Backend:
    machine = session.services.engine.machine
    return Backend(
        session=session,
        run_cell=functools.partial(run_cell, session),
        slots=session.services.executor.capacity.slots,
        description=f"{machine.description} ({machine.arch})",
    )


@contextlib.contextmanager
def on_this_host(
    plan: Plan,
    options: Options,
    listener: Listener,
    secrets: Sequence[str] = (),
) -> Iterator[Backend]:
    with open_session(plan, options, listener, secrets=secrets) as session:
        yield local_backend(session)


@contextlib.contextmanager
def session_aside(
    plan: Plan,
    job: Job | None,
    options: Options,
    listener: Listener,
    open_backend: OpenBackend = on_this_host,
) -> Iterator[Session]:
    """A session with a temporary output folder, so that no stored result changes."""
    with (
        tempfile.TemporaryDirectory() as out,
        open_backend(plan, replace(options, out=Path(out)), listener) as backend,
        cancel_on_signals(backend.session.services.executor.cancel),
    ):
        if job:  # A mistake in its templates is bad input.
            backend.session.services.renderer.render(job.build)
        yield backend.session


def narrow_run(
    plan: Plan, jobs: list[Job], place: str | None, shard: str | None
) -> tuple[Plan, list[Job]]:
    """Keep only the first job, at another commit or value; or only the jobs of a shard."""
    if place:
        jobs = [at(plan, jobs[0], place)]
        plan = replace(plan, jobs=[*plan.jobs, *jobs])
    if shard:
        made = make_shards(plan, jobs, only_hosted=shard.startswith(HOSTED_PREFIX))
        shards = {found.name: found.jobs for found in made}
        if shard not in shards:
            raise InputError(f"--shard {shard}: there is no such shard; {suggest(shard, shards)}")
        jobs = list(map(with_nightly_dtypes, shards[shard]))
        if not shard.startswith(HOSTED_PREFIX):  # A pull request does not wait for the models.
            jobs = [with_nightly_models(job).with_its_trace() for job in jobs]
    elif len(jobs) < len(plan.jobs) and all(job.definition.trace.nightly for job in jobs):
        jobs = [job.with_its_trace() for job in jobs]  # They were selected on their own.
    return plan, jobs


def drop_downloaded_wheels(cells: Sequence[CellResult], out: Path) -> None:
    """A shard's folder is sent to another host, which needs only the wheels that were built here."""
    for cell in cells:
        for wheel in cell.addons if cell.source_tree else cell.wheels:
            (out / wheel.path).unlink(missing_ok=True)


def run_matrix(
    plan: Plan,
    jobs: Sequence[Job],
    options: Options,
    history: History | None,
    open_backend: OpenBackend = on_this_host,
    listener: RunListener = QUIET,
) -> RunOutcome:
    """With no `history`, this is a part of a run, which is recorded when the parts are merged."""
    matrix = MatrixFile.of(plan.path, options.out, [job.id for job in plan.jobs])
    with (
        open_backend(plan, options, listener) as backend,
        cancel_on_signals(backend.session.services.executor.cancel),
    ):
        if not backend.session.is_fleet_client:
            ask_ahead(backend.session.services, jobs)
        if history:
            history.check()  # A damaged history is refused before any work is done.
        folder = OutputFolder(options.out, matrix, history)
        for job in jobs if plan.templates else ():
            # A mistake in a template is bad input, not a cell's error.
            backend.session.services.renderer.render(job.build)
        at_once = plural(backend.slots, "stage")
        listener.say(f"{plural(len(jobs), 'cell')} on {backend.description}, {at_once} at a time")
        run_one = functools.partial(run_current, backend.session, plan, backend.run_cell)
        results = run_cells(
            backend.session, jobs, run_one, backend.slots, listener.cell_ended, folder
        )
        reused = {s.key: s.reused for cell in results.cells for s in cell.stages if not s.lookup}
        count = sum(reused.values())
        listener.say(f"Stages: {len(reused) - count} run, {count} reused")
    interrupted = len(results.cells) < len(jobs)
    changes = Changes()
    if history and not interrupted:
        changes = history.add(results, options.out, plan.keep_runs, matrix).changes
    return RunOutcome(results=results, interrupted=interrupted, changes=changes)


@contextlib.contextmanager
def cancel_on_signals(cancel: threading.Event) -> Iterator[None]:
    """Each stage notices the event and cleans up; an exception could strike in mid clean-up."""
    if threading.current_thread() is not threading.main_thread():  # Only that one gets signals.
        yield
        return
    numbers = [
        n
        for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(n) != signal.SIG_IGN or n != signal.SIGHUP
    ]
    before = [signal.signal(number, lambda *_: cancel.set()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def run_cells(
    session: Session,
    jobs: Sequence[Job],
    run_cell: Callable[[Job], Results],
    slots: int,
    cell_ended: Callable[[CellResult], None],
    folder: OutputFolder,
) -> Results:
    """The results in the plan's order; fewer than the jobs if the run was interrupted."""
    cancel = session.services.executor.cancel
    ended: queue.SimpleQueue[Future[Results]] = queue.SimpleQueue()
    cells: dict[str, CellResult] = {}
    wheels: dict[str, Inspection] = {}
    unsaved: list[CellResult] = []
    next_save = time.monotonic() + 5  # A run that only reuses has ended by then, and saves once.

    def attempt(job: Job) -> Results:
        if cancel.is_set():
            raise Interrupted("interrupted")
        return run_cell(job)

    with ThreadPoolExecutor(max(slots * _THREADS_PER_SLOT, _FEWEST_THREADS)) as pool:
        try:
            # All builds start at once, or the first would take the cores of those that are not known.
            due, waiting = iter(session.forecast.in_order(jobs)), len(jobs)
            room = 1 + sum(map(is_build, jobs))
            while waiting:
                for job in itertools.islice(due, room):
                    (newest := pool.submit(attempt, job)).add_done_callback(ended.put)
                cell, room = None, max(slots, 1)
                with contextlib.suppress(queue.Empty, Interrupted):
                    future = ended.get(timeout=_QUICK)
                    room = int(future is newest)
                    waiting -= 1
                    (cell,) = future.result().cells
                    wheels |= future.result().wheels
                    cells[cell.id] = cell
                    unsaved.append(cell)
                # Saving rewrites the whole record, so cells that end in a burst are saved together.
                slow = cell is not None and _took_work(cell)
                if unsaved and (slow or not waiting or time.monotonic() >= next_save):
                    started = time.monotonic()
                    folder.save(unsaved, wheels)
                    unsaved = []
                    next_save = time.monotonic() + 5 * (time.monotonic() - started)
                if cell:
                    cell_ended(cell)
        except BaseException:
            cancel.set()
            raise
    session.forecast.learn(list(cells.values()))
    return Results(cells=[cells[job.id] for job in jobs if job.id in cells], wheels=wheels)


def _took_work(cell: CellResult) -> bool:
    seconds = sum(stage.seconds for stage in cell.stages if not stage.reused)
    return cell.status != Status.INSPECTED and seconds > 2
