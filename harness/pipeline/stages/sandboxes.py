"""What several stages do with an environment, or in a sandbox."""

from __future__ import annotations

from collections.abc import Mapping

from harness.engines.installing import QUIET_PIP, install_files
from harness.engines.protocol import Downloads, Environment, Sandbox
from harness.executor.step import StageContext
from harness.messages import message
from harness.pipeline.stages.context import CellContext, Findings
from harness.plan.render import CANN_SCRIPT, Rendered
from harness.stops import SoftwareError


def environment(cell: CellContext, found: Findings, role: str, downloads: Downloads) -> Environment:
    engine = cell.services.engine
    return engine.environment(cell.runner, cell.job, found[Rendered], role, downloads)


def cann_script(found: Findings) -> str | None:
    return found[Rendered].files.get(CANN_SCRIPT)


def with_cann(found: Findings, sandbox: Sandbox, command: list[str]) -> list[str]:
    """The command, made to run in CANN's environment if the cell has one."""
    if not (script := cann_script(found)):
        return command
    sandbox.put({CANN_SCRIPT: script.encode()})
    return ["bash", CANN_SCRIPT, *command]


def shell_output(found: Findings, sandbox: Sandbox, script: str, env: Mapping[str, str]) -> str:
    """Run a line of bash in CANN's environment, and return what it printed."""
    command = f"mkdir -p output; ({script}) 2>&1 | tee output/text"
    sandbox.run(with_cann(found, sandbox, ["bash", "-c", command]), env)
    return "".join(path.read_text(errors="replace") for path in sandbox.fetch("output"))


def go_online(
    cell: CellContext, sandbox: Sandbox, indexes: tuple[str, ...] | None = None
) -> dict[str, str]:
    """Give a sandbox the host's certificates and packages. Returns the variables to run with.

    `indexes` take the place of the target's.
    """
    network = cell.services.network
    bundle = network.certificates()
    packages = {f"host/packages/{path.name}": path for path in network.local_packages}
    sandbox.put({"host/ca-bundle.crt": bundle, **packages})
    variables = network.environment(
        f"{sandbox.root}/host/ca-bundle.crt" if bundle else None,
        f"{sandbox.root}/host/packages" if packages else None,
        cell.build.indexes if indexes is None else indexes,
    )
    return {**QUIET_PIP, **variables}


def install(
    cell: CellContext,
    step: StageContext,
    environment: Environment,
    sandbox: Sandbox,
    wheels: Mapping[str, str],
) -> None:
    """Install wheels from the store, in place of any other version of them."""
    copies = {f"wheels/{name}": cell.runner.store.blob(sha256) for name, sha256 in wheels.items()}
    sandbox.put(copies)
    if not install_files(sandbox, environment.uv, list(copies), "wheels/unpacked"):
        raise SoftwareError(message("stages.not_installed", error=step.error_line()))
