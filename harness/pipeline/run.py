"""Run a plan's cells, and save their results."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from harness.pipeline.cell import run_cell
from harness.pipeline.output import OutputFolder
from harness.pipeline.pool import cancel_on_signals, run_cells
from harness.pipeline.session import Options, Session, open_session
from harness.plan.plan import Job, Plan
from harness.report.progress import Progress
from harness.results.diff import Changes
from harness.results.history import History
from harness.results.ownership import MatrixFile
from harness.results.record import Results
from harness.text import plural


@dataclass(frozen=True, kw_only=True)
class Backend:
    """Where the cells run: on this host's engine, or on a fleet."""

    session: Session
    run_cell: Callable[[Job], Results]
    slots: int
    description: str


OpenBackend = Callable[[Plan, Options, Progress], AbstractContextManager[Backend]]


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
    plan: Plan, options: Options, progress: Progress, pip: Mapping[str, str] | None = None
) -> Iterator[Backend]:
    with open_session(plan, options, progress, pip=pip) as session:
        yield local_backend(session)


def run_matrix(
    plan: Plan,
    jobs: Sequence[Job],
    options: Options,
    history: History | None,
    open_backend: OpenBackend = on_this_host,
) -> RunOutcome:
    """With no `history`, this is a part of a run, which is recorded when the parts are merged."""
    if history:
        history.check()  # A damaged history is refused before any work is done.
    matrix = MatrixFile.of(plan.path, options.out, [job.id for job in plan.jobs])
    folder = OutputFolder(options.out, matrix)
    with (
        Progress(len(jobs), options.out, options.verbose) as progress,
        open_backend(plan, options, progress) as backend,
        cancel_on_signals(backend.session.services.executor.cancel),
    ):
        for job in jobs if plan.templates else ():
            # A mistake in a template is bad input, not a cell's error.
            backend.session.services.renderer.render(job.build)
        at_once = plural(backend.slots, "stage")
        progress.say(f"{plural(len(jobs), 'cell')} on {backend.description}, {at_once} at a time")
        results = run_cells(
            backend.session, jobs, backend.run_cell, backend.slots, progress, folder
        )
        reused = {s.key: s.reused for cell in results.cells for s in cell.stages if not s.lookup}
        count = sum(reused.values())
        progress.say(f"Stages: {len(reused) - count} run, {count} reused")
    interrupted = len(results.cells) < len(jobs)
    changes = Changes()
    if history and not interrupted:
        changes = history.add(results, options.out, plan.keep_runs, matrix).changes
    return RunOutcome(results=results, interrupted=interrupted, changes=changes)
