"""The client's side: send each cell's build to one worker and its probes to another."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import files
from harness.errors import ConnectionLostError, InfrastructureError, Interrupted
from harness.fleet.access import Access
from harness.fleet.connection import Connection
from harness.fleet.members import Members, connect
from harness.fleet.messages import Reply, RunRequest, Task
from harness.fleet.placement import Placement, SlotQueue
from harness.plan.plan import Job, Plan
from harness.plan.render import Rendered
from harness.report.progress import Progress
from harness.results.attachments import remove_stale_files
from harness.results.record import Results
from harness.results.status import Status
from harness.stages.context import CellContext, Findings
from harness.stages.index import check_index
from harness.stages.preconditions import check_host, check_support, render_files
from harness.stages.probe_inputs import read_probe_inputs
from harness.stages.source import find_source, take_source
from harness.stages.wheel_files import store_local_wheels
from harness.stops import UnavailableError, stop_of
from harness.text import plural
from harness.workflows.cell import Handover, stages_before, try_cell
from harness.workflows.recording import Trial, record_cell
from harness.workflows.run import Backend
from harness.workflows.session import Options, Session, open_session

_NOTES = "workers"
_MOST_LOSSES = 3  # A cell that brings its workers down must not take the whole fleet with it.
# The stages that read the user's files, which only the client has.
_ON_CLIENT = (
    check_support,
    render_files,
    store_local_wheels,
    find_source,
    take_source,
    read_probe_inputs,
)

Rule = Callable[[Job, Sequence[Connection]], list[Connection]]


@contextlib.contextmanager
def on_fleet(access: Access, plan: Plan, options: Options, progress: Progress) -> Iterator[Backend]:
    request = RunRequest(plan=replace(plan, jobs=[], templates=None), options=options)
    with (
        open_session(plan, replace(options, engine="local"), progress) as session,  # No daemon.
        connect(access, session.services.executor) as members,
    ):
        fleet = Fleet(members, request, session)
        yield Backend(
            session=session,
            run_cell=fleet.run_cell,
            slots=sum(worker.info.slots for worker in members.live),
            description=f"a fleet of {plural(len(members.live), 'worker')}",
        )
        session.services.executor.store.note(_NOTES, fleet.caches)


class Fleet:
    def __init__(self, members: Members, request: RunRequest, session: Session) -> None:
        self._executor = session.services.executor
        self.caches = self._executor.store.notes(_NOTES)
        """Which worker last did each build and each cell, and so has its stages."""
        self._members = members
        self._request = request
        self._session = session
        self._placement = Placement(request.plan.catalog, request.options)
        self._slots = SlotQueue(self._executor.cancel)

    def run_cell(self, job: Job) -> Results:
        """Whatever goes wrong becomes the cell's status. Only an interruption is raised."""
        if not self._placement.takers(job, self._members.ever):
            stages = (*stages_before(check_host), self._lack_worker)
            return self._record(try_cell(self._session, job, stages))
        trial = try_cell(self._session, job, _ON_CLIENT)
        if trial.found.stop:
            return self._record(trial)
        host = self._session.services.engine.machine.name
        journal = {name: replace(run, host=host) for name, run in trial.cell.runner.journal.items()}
        try:
            reply = self._dispatch(job, Handover(found=trial.found, journal=journal))
            return self._receive(reply, trial.found[Rendered])
        except Interrupted:
            raise
        except Exception as error:
            return self._record(replace(trial, found=replace(trial.found, stop=stop_of(error))))

    def _lack_worker(self, cell: CellContext, found: Findings) -> None:
        if not cell.build.cann:
            check_index(cell, found)
        raise UnavailableError(self._placement.lack(cell.job, self._members.ever))

    def _record(self, trial: Trial) -> Results:
        """The result of a cell that no worker finished."""
        return record_cell(replace(self._session, is_fleet_client=True), trial)

    def _dispatch(self, job: Job, given: Handover) -> Reply:
        """A wheel moves only between engines with images. Any other builds for its own host."""
        placement = self._placement
        probers = placement.probers(job, self._members.live)
        if not job.build.source or not _with_images(probers):
            return self._place(Task(job=job, given=given, build_only=False), placement.takers)

        def build() -> Reply:
            task = Task(job=job, given=given, build_only=True)
            return self._place(task, lambda j, able: placement.builders(j, _with_images(able)))

        reply = self._executor.once(("build", job.build), build)
        if reply.results and reply.results.cells[0].id != job.id:
            reply = build()  # The same worker repeats its verdict, as this cell's.
        if not reply.built:
            return reply
        both = Handover(
            found=Findings(given.found.entries + reply.built.found.entries),
            journal=given.journal | reply.built.journal,
            attempts=reply.built.attempts,
        )
        task = Task(job=job, given=both, build_only=False)
        return self._place(task, lambda j, able: placement.probers(j, _with_images(able)))

    def _place(self, task: Task, rule: Rule) -> Reply:
        """Try the next worker when one is lost, or lacks something that another may have."""
        job = task.job
        name = f"build {job.build_name}" if task.build_only else f"cell {job.id}"
        rank = self._session.forecast.remaining(job)["build" if task.build_only else "probes"]
        declined: dict[Connection, Reply] = {}
        losses: list[str] = []

        def choice() -> list[Connection]:
            return rule(job, [worker for worker in self._members.live if worker not in declined])

        while len(losses) < _MOST_LOSSES:
            known = self.caches.get(name) or self.caches.get(f"build {job.build_name}")
            with self._slots.take(choice, rank, known) as worker:
                if not worker:
                    break
                try:
                    reply = worker.perform(self._request, task)
                except ConnectionLostError as error:
                    losses.append(str(error))
                    continue
            status = reply.results.cells[0].status if reply.results else None
            if status not in (Status.NOT_RUN, Status.INSPECTED):
                self.caches[name] = worker.info.cache
                return reply
            declined[worker] = reply
        if declined and not losses:
            return next(iter(declined.values()))
        cause = losses[-1] if losses else "every worker that could serve this cell was lost"
        raise InfrastructureError(f"{cause}; restart it, and run again")

    def _receive(self, reply: Reply, rendered: Rendered) -> Results:
        assert reply.results is not None
        (cell,), out = reply.results.cells, self._session.options.out
        for name, text in rendered.files.items():
            files.write_text(out / "cells" / cell.id / name, text)
        for name, sha256 in reply.files.items():
            parts = Path(name).parts
            if parts[:2] != ("cells", cell.id) or ".." in parts:
                raise InfrastructureError(
                    f"a worker sent {name!r}, which is outside the cell's folder"
                )
            files.copy(self._executor.store.blob(sha256), out / name)
        remove_stale_files(cell, out)
        return reply.results


def _with_images(workers: Sequence[Connection]) -> list[Connection]:
    return [worker for worker in workers if worker.info.images]
