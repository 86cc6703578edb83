"""What a stage is given: the run's services, its cell, and what the earlier stages found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from harness.ascend.cards import Cards
from harness.catalog.catalog import Catalog
from harness.engines.protocol import Engine
from harness.executor.runner import Executor, StageRunner
from harness.network.settings import HostNetwork
from harness.plan.plan import Job
from harness.plan.recipe import Build
from harness.plan.render import Renderer
from harness.stops import Stop

T = TypeVar("T")
_EMULATION_SLOWDOWN = 10


@dataclass(frozen=True, kw_only=True)
class Services:
    executor: Executor
    engine: Engine
    network: HostNetwork
    renderer: Renderer
    plain_renderer: Renderer
    """With none of the user's templates, which are written for the cells' own images."""
    catalog: Catalog
    cards: Cards
    own_files: tuple[Path, ...]
    """What to leave out of a copy of the user's folder, should it lie inside."""
    without_cards: bool
    accept_licence: bool
    trace: bool
    conda_channel: str

    def emulates(self, job: Job) -> bool:
        return job.build.arch != self.engine.machine.arch

    def slowdown(self, job: Job) -> int:
        """The factor for a cell's time limits."""
        return _EMULATION_SLOWDOWN if self.emulates(job) else 1


@dataclass(frozen=True, kw_only=True)
class CellContext:
    services: Services
    job: Job
    runner: StageRunner

    @property
    def build(self) -> Build:
        return self.job.build

    @property
    def chip(self) -> str | None:
        return self.job.axes.get("chip")

    @property
    def card_lack(self) -> Stop | None:
        """Why this host cannot give the cell a card; None when it may."""
        return self.services.cards.lack(self.chip, self.job.axes.get("cann"))

    @property
    def emulated(self) -> bool:
        return self.services.emulates(self.job)


def with_build(cell: CellContext, **changes: Any) -> CellContext:
    recipe = replace(cell.job.recipe, build=replace(cell.build, **changes))
    return replace(cell, job=replace(cell.job, recipe=recipe))


@dataclass(frozen=True)
class Caveat:
    """A finding that the user should know of, and that does not stop the cell."""

    text: str


@dataclass(frozen=True)
class Finished:
    cached: tuple[str, ...]
    """The names under which its work stands in the runner's journal."""


@dataclass(frozen=True)
class Findings:
    """The frozen values that the stages gave, looked up by their type."""

    entries: tuple[tuple[Stage, object], ...] = ()
    """Each value with its stage. A finished stage also has a Finished."""
    stop: Stop | None = None

    def all(self, kind: type[T]) -> list[T]:
        return [value for _, value in self.entries if isinstance(value, kind)]

    def get(self, kind: type[T]) -> T | None:
        return next(iter(self.all(kind)), None)

    def __getitem__(self, kind: type[T]) -> T:
        (value,) = self.all(kind)
        return value

    def plus(self, stage: Stage, value: object) -> Findings:
        return Findings((*self.entries, (stage, value)))

    def only(self, *stages: Stage) -> Findings:
        return Findings(tuple(entry for entry in self.entries if entry[0] in stages))

    def cached_by(self, stage: Stage) -> tuple[str, ...]:
        return self.only(stage)[Finished].cached


# A stage returns a frozen value or None, or yields several values. To end the cell, it raises.
Stage = Callable[[CellContext, Findings], object]
