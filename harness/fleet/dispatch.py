"""The client's side: send each cell's build to one worker and its probes to another."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness import files
from harness.errors import ConnectionLostError, InfrastructureError
from harness.fleet.access import Access
from harness.fleet.connection import Connection
from harness.fleet.members import Members, connect
from harness.fleet.messages import Reply, RunRequest, Task
from harness.fleet.placement import Placement, SlotQueue
from harness.plan.plan import Job, Plan
from harness.results.record import CellResult
from harness.results.status import Status, Stop
from harness.run import packages
from harness.run.context import CellRun, Run
from harness.run.evidence import remove_stale_files
from harness.run.parcel import Parcel
from harness.run.pipeline import begin, conclude, screen, write_rendered
from harness.run.probe_inputs import chosen_probes
from harness.run.wheel import store_wheel, take_source
from harness.text import plural
from harness.workflows.session import Options

_NOTES = "workers"
_MOST_LOSSES = 3  # A cell that brings its workers down must not take the whole fleet with it.

Rule = Callable[[Job, Sequence[Connection]], list[Connection]]


@contextlib.contextmanager
def open_fleet(
    access: Access, plan: Plan, options: Options, run: Run, verbose: bool
) -> Iterator[Fleet]:
    request = RunRequest(
        plan=replace(plan, jobs=[], templates=None), options=options, verbose=verbose
    )
    with connect(access, run.shared) as members:
        fleet = Fleet(members, request, run)
        yield fleet
        run.shared.store.note(_NOTES, fleet.caches)


class Fleet:
    def __init__(self, members: Members, request: RunRequest, run: Run) -> None:
        self.slots = sum(worker.info.slots for worker in members.live)
        self.description = f"a fleet of {plural(len(members.live), 'worker')}"
        self.caches = run.shared.store.notes(_NOTES)
        """Which worker last did each build and each cell, and so has its stages."""
        self._members = members
        self._request = request
        self._run = run
        self._placement = Placement(request.plan.catalog, request.options)
        self._slots = SlotQueue(run.shared.cancel)

    def run_cell(self, job: Job) -> CellResult:
        """Whatever goes wrong becomes the cell's status. Only an interruption is raised."""
        cell = begin(self._run, job)
        cell.result.engine, cell.result.host = "fleet", None
        try:
            if job.recipe.unsupported or not self._placement.probers(job, self._members.ever):
                screen(cell)
                if not job.build.cann:
                    packages.check_index(cell, job.build.pip)
                raise Stop(Status.NOT_RUN, self._placement.lack(job, self._members.ever))
            write_rendered(cell)
            return self._receive(self._dispatch(job, self._pack(cell)))
        except Exception as error:
            return conclude(cell, error)

    def _pack(self, cell: CellRun) -> Parcel:
        build, shared = cell.job.build, self._run.shared

        def stored(path: Path) -> str:
            return shared.once(("stored", path), lambda: shared.store.add(path, move=False))

        source = take_source(cell) if build.source else None
        host = self._run.engine.machine.name
        probes, copies = chosen_probes(cell)
        return Parcel(
            rendered=cell.rendered,
            probes=probes,
            probe_files={name: stored(path) for name, path in copies.items()},
            wheel=store_wheel(cell, build.wheel) if isinstance(build.wheel, Path) else None,
            source=source and replace(source, archive=shared.store.blob(stored(source.archive))),
            source_stages={
                name: replace(done, host=host) for name, done in cell.stages.done.items()
            },
        )

    def _dispatch(self, job: Job, parcel: Parcel) -> Reply:
        """A wheel moves only between containers: the local engine builds for its own host alone."""
        placement = self._placement
        probers = placement.probers(job, self._members.live)
        if not job.build.source or not _with_docker(probers):
            return self._place(Task(job=job, parcel=parcel, build_only=False), placement.probers)

        def build() -> Reply:
            task = Task(job=job, parcel=parcel, build_only=True)
            return self._place(task, lambda j, able: placement.builders(j, _with_docker(able)))

        reply = self._run.shared.once(("build", job.build), build)
        if not reply.built and reply.result.id != job.id:
            reply = build()  # The same worker repeats its verdict, as this cell's.
        if not reply.built:
            return reply
        task = Task(job=job, parcel=replace(parcel, built=reply.built), build_only=False)
        return self._place(task, lambda j, able: placement.probers(j, _with_docker(able)))

    def _place(self, task: Task, rule: Rule) -> Reply:
        """Try the next worker when one is lost, or lacks something that another may have."""
        job = task.job
        name = f"build {job.build_name}" if task.build_only else f"cell {job.id}"
        rank = self._run.forecast.remaining(job)["build" if task.build_only else "probes"]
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
            if reply.result.status not in (Status.NOT_RUN, Status.INSPECTED):
                self.caches[name] = worker.info.cache
                return reply
            declined[worker] = reply
        if declined and not losses:
            return next(iter(declined.values()))
        cause = losses[-1] if losses else "every worker that could serve this cell was lost"
        raise InfrastructureError(f"{cause}; restart it, and run again")

    def _receive(self, reply: Reply) -> CellResult:
        run, result = self._run, reply.result
        for name, sha256 in reply.files.items():
            parts = Path(name).parts
            if parts[:2] != ("cells", result.id) or ".." in parts:
                raise InfrastructureError(
                    f"a worker sent {name!r}, which is outside the cell's folder"
                )
            files.copy(run.shared.store.blob(sha256), run.out / name)
        if result.wheel and reply.inspection:
            run.inspections[result.wheel.sha256] = reply.inspection
        remove_stale_files(result, run.out)
        return result


def _with_docker(workers: Sequence[Connection]) -> list[Connection]:
    return [worker for worker in workers if worker.info.engine == "docker"]
