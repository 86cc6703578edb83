"""Run a plan's cells, and save their results."""

from __future__ import annotations

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from harness.errors import InputError, suggest
from harness.executor.runner import Listener
from harness.pipeline.cell import run_cell
from harness.pipeline.output import OutputFolder
from harness.pipeline.pool import cancel_on_signals, run_cells
from harness.pipeline.session import Options, Session, open_session
from harness.plan.plan import Job, Plan
from harness.plan.shards import make_shards
from harness.plan.variants import at
from harness.results.diff import Changes
from harness.results.history import History
from harness.results.ownership import MatrixFile
from harness.results.record import CellResult, Results
from harness.text import plural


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
    plan: Plan, options: Options, listener: Listener, pip: Mapping[str, str] | None = None
) -> Iterator[Backend]:
    with open_session(plan, options, listener, pip=pip) as session:
        yield local_backend(session)


@contextlib.contextmanager
def session_aside(
    plan: Plan,
    job: Job,
    options: Options,
    listener: Listener,
    open_backend: OpenBackend = on_this_host,
) -> Iterator[Session]:
    """A session for one cell, with a temporary output folder, so that no stored result changes."""
    with (
        tempfile.TemporaryDirectory() as out,
        open_backend(plan, replace(options, out=Path(out)), listener) as backend,
        cancel_on_signals(backend.session.services.executor.cancel),
    ):
        backend.session.services.renderer.render(job.build)  # A mistake in a template is bad input.
        yield backend.session


def narrow_run(
    plan: Plan, jobs: list[Job], place: str | None, shard: str | None
) -> tuple[Plan, list[Job]]:
    """Keep only the first job, at another commit or value; or only the jobs of one shard."""
    if place:
        jobs = [at(plan, jobs[0], place)]
        plan = replace(plan, jobs=[*plan.jobs, *jobs])
    if shard:
        shards = {found.name: found.jobs for found in make_shards(plan, jobs)}
        if shard not in shards:
            raise InputError(f"--shard {shard}: there is no such shard; {suggest(shard, shards)}")
        jobs = shards[shard]
    return plan, jobs


def run_matrix(
    plan: Plan,
    jobs: Sequence[Job],
    options: Options,
    history: History | None,
    open_backend: OpenBackend = on_this_host,
    listener: RunListener = QUIET,
) -> RunOutcome:
    """With no `history`, this is a part of a run, which is recorded when the parts are merged."""
    if history:
        history.check()  # A damaged history is refused before any work is done.
    matrix = MatrixFile.of(plan.path, options.out, [job.id for job in plan.jobs])
    folder = OutputFolder(options.out, matrix)
    with (
        open_backend(plan, options, listener) as backend,
        cancel_on_signals(backend.session.services.executor.cancel),
    ):
        for job in jobs if plan.templates else ():
            # A mistake in a template is bad input, not a cell's error.
            backend.session.services.renderer.render(job.build)
        at_once = plural(backend.slots, "stage")
        listener.say(f"{plural(len(jobs), 'cell')} on {backend.description}, {at_once} at a time")
        results = run_cells(
            backend.session, jobs, backend.run_cell, backend.slots, listener.cell_ended, folder
        )
        reused = {s.key: s.reused for cell in results.cells for s in cell.stages if not s.lookup}
        count = sum(reused.values())
        listener.say(f"Stages: {len(reused) - count} run, {count} reused")
    interrupted = len(results.cells) < len(jobs)
    changes = Changes()
    if history and not interrupted:
        changes = history.add(results, options.out, plan.keep_runs, matrix).changes
    return RunOutcome(results=results, interrupted=interrupted, changes=changes)
