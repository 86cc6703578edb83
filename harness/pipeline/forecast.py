"""How long each cell is expected to take, so that the longest can start first."""

from __future__ import annotations

from collections.abc import Sequence

from harness.executor.store import Store
from harness.plan.plan import Job
from harness.results.record import CellResult
from harness.results.status import Status

_NOTES = "seconds"
_KINDS = ("download", "image", "build", "probes")


def is_build(job: Job) -> bool:
    return bool(job.build.source) and not job.recipe.unsupported


class Forecast:
    """From the cell's last times. A cell that has none is judged by its deadlines."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known = store.notes(_NOTES)

    def remaining(self, job: Job) -> dict[str, float]:
        """By kind of stage: the seconds from its start to the cell's end."""
        seconds = {kind: getattr(job.definition.timeout, kind) / 60 for kind in _KINDS}
        if not job.build.source:
            seconds["build"] = 0
        for kind in ("build", "probes"):
            if isinstance(last := self._known.get(f"{job.id} {kind}"), (int, float)):
                seconds[kind] = last
        return {kind: sum(seconds[k] for k in _KINDS[n:]) for n, kind in enumerate(_KINDS)}

    def in_order(self, jobs: Sequence[Job]) -> list[Job]:
        """Builds first, then the cells that upstream rules out, and the longest first otherwise."""
        return sorted(
            jobs,
            key=lambda j: (
                not is_build(j),
                not j.recipe.unsupported,
                -self.remaining(j)[_KINDS[0]],
            ),
        )

    def learn(self, cells: Sequence[CellResult]) -> None:
        times = {
            f"{cell.id} {kind}": seconds
            for cell in cells
            if cell.status not in (Status.ERROR, Status.FAILED)
            for kind, seconds in cell.seconds_by_kind.items()
        }
        self._store.note(_NOTES, times)
