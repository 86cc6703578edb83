"""What a cell's stages have to hand."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from harness.ascend.cards import Cards
from harness.engines.protocol import Engine, Environment, Sandbox
from harness.executor.runner import Executor, StageRunner
from harness.network.settings import HostNetwork
from harness.plan.plan import Job
from harness.plan.render import CANN_SCRIPT, Rendered, Renderer
from harness.results.record import CellResult, Inspection
from harness.run.parcel import Built, Parcel
from harness.workflows.forecast import Forecast

EMULATION_SLOWDOWN = 10
QUIET_PIP = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
}


@dataclass(frozen=True, kw_only=True)
class Run:
    shared: Executor
    engine: Engine
    network: HostNetwork
    renderer: Renderer
    matrix_file: Path
    out: Path
    scratch: Path
    forecast: Forecast
    without_cards: bool
    accept_licence: bool
    retries: int
    cards: Cards
    inspections: dict[str, Inspection] = field(default_factory=dict)
    """By the wheel's hash."""

    @property
    def own_files(self) -> tuple[Path, ...]:
        """What to leave out of a copy of the user's folder, should it lie inside."""
        return self.matrix_file.resolve(), self.out.resolve() / "cells", self.shared.store.root


@dataclass(kw_only=True)
class CellRun:
    """One cell under way. Its stages add their evidence to `result`."""

    run: Run
    job: Job
    stages: StageRunner
    result: CellResult
    folder: Path
    parcel: Parcel | None = None
    """Set on a fleet's worker."""
    downloads: dict[str, dict[str, str]] = field(default_factory=dict)
    until_built: ExitStack = field(default_factory=ExitStack)

    @property
    def rendered(self) -> Rendered:
        return self.parcel.rendered if self.parcel else self.run.renderer.render(self.job.build)

    @property
    def built(self) -> Built | None:
        return self.parcel.built if self.parcel else None

    def environment(self, role: str) -> Environment:
        engine = self.run.engine
        return engine.environment(self.stages, self.job, self.rendered, role, self.downloads)

    def cann_script(self) -> str | None:
        return self.rendered.files.get(CANN_SCRIPT)

    def with_cann(self, sandbox: Sandbox, command: list[str]) -> list[str]:
        """The command, made to run in CANN's environment if the cell has one."""
        if not (script := self.cann_script()):
            return command
        sandbox.put({CANN_SCRIPT: script.encode()})
        return ["bash", CANN_SCRIPT, *command]

    def go_online(self, sandbox: Sandbox) -> dict[str, str]:
        """Give a sandbox the host's certificates and packages. Returns the variables to run with."""
        network = self.run.network
        bundle = network.certificates()
        sandbox.put(
            {
                "host/ca-bundle.crt": bundle,
                **{f"host/packages/{p.name}": p for p in network.local_packages},
            }
        )
        variables = network.environment(
            f"{sandbox.root}/host/ca-bundle.crt" if bundle else None,
            f"{sandbox.root}/host/packages" if network.local_packages else None,
            self.job.build.indexes,
        )
        return {**QUIET_PIP, **variables}
