"""The stages of cells that have CANN: is it the right one, and does the wheel link against it?"""

from __future__ import annotations

import json
from collections.abc import Mapping

from harness.ascend.cards import Lease
from harness.ascend.host import record_value
from harness.ascend.smi import parse_smi
from harness.catalog.versions import parse_cann
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.results.status import Status, Stop
from harness.run.context import CellRun
from harness.run.payload import PROBES, install, probe_digest

_READ_RECORD = 'cat "$ASCEND_ROOT"/{ascend-toolkit/latest,cann}/*-linux/ascend_toolkit_install.info'


def _output(cell: CellRun, sandbox: Sandbox, script: str, env: Mapping[str, str]) -> str:
    command = f"mkdir -p said; ({script}) 2>&1 | tee said/text"
    sandbox.run(cell.with_cann(sandbox, ["bash", "-c", command]), env)
    return "".join(path.read_text(errors="replace") for path in sandbox.fetch("said"))


def check_version(cell: CellRun, environment: Environment) -> None:
    """A result under another CANN's name would be false evidence."""
    cann, engine = cell.job.build.cann, cell.run.engine
    assert cann is not None

    def work(step: StageContext) -> Outcome:
        with engine.sandbox(step, environment, online=False) as sandbox:
            installed = record_value(_output(cell, sandbox, _READ_RECORD, {}), "version")
        if not installed or not any(_same(installed, name) for name in cann.spellings):
            has = f"CANN {installed}" if installed else "no CANN"
            if engine.name == "local":
                raise Stop(
                    Status.NOT_RUN, f"this host has {has}; install the cell's, or use Docker"
                )
            raise InfrastructureError(
                f"the image has {has}, not {cann.version}; check its `image` or installers"
            )
        # The local engine's CANN is the host's, which can change under the same environment.
        return Outcome(data={"version": installed}, reusable=engine.name != "local")

    inputs = [environment.id, cann.spellings]
    cell.result.cann = cell.stages.run("cann version", "probes", inputs, work).data["version"]


def _same(installed: str, wanted: str) -> bool:
    try:
        return parse_cann(installed) == parse_cann(wanted)
    except ValueError:
        return installed.lower() == wanted.lower()


def check_link(
    cell: CellRun, runtime: Environment, wheels: Mapping[str, str], libraries: list[str]
) -> None:
    """Install the wheel and resolve its symbols, with no card. Raises Stop if any is missing."""
    request = {"framework": cell.job.build.framework, "libraries": libraries}
    env = {**dict(cell.job.build.env), "CANN_DEVLIB": "1"}

    def work(step: StageContext) -> Outcome:
        with cell.run.engine.sandbox(step, runtime, online=False) as sandbox:
            install(cell, step, sandbox, wheels)
            sandbox.put({"request.json": json.dumps(request).encode()})
            command = ["python", "-m", f"{PROBES}.linker", "request.json", "records/link.json"]
            if sandbox.run(cell.with_cann(sandbox, command), env):
                raise InfrastructureError(f"the link check broke: {step.error_line()}")
            return Outcome(data=json.loads(sandbox.fetch("records")[0].read_bytes()))

    inputs = [runtime.id, wheels, probe_digest(), request, env, cell.cann_script()]
    link = cell.result.link = cell.stages.run("link", "probes", inputs, work).data
    cell.result.warnings += [f"link: {text}" for text in link["warnings"]]
    missing = [
        f"{kind} {', '.join(names[:8])}{f' and {len(names) - 8} more' if len(names) > 8 else ''}"
        for kind in ("libraries", "versions", "symbols")
        if (names := link[f"missing_{kind}"])
    ]
    if missing:
        against = f"CANN {cell.result.cann}" if cell.result.cann else "the image"
        raise Stop(
            Status.FAILED,
            f"the wheel does not link against {against}: missing {'; '.join(missing)}",
        )


def chips_inside(
    cell: CellRun, sandbox: Sandbox, lease: Lease, env: Mapping[str, str]
) -> list[str]:
    """The names of the chips that the sandbox sees. Raises unless they are the cell's."""
    wanted = cell.job.axes["chip"]
    report = parse_smi(_output(cell, sandbox, "npu-smi info", env))
    if not report.chips:
        raise InfrastructureError(
            f"no card is visible in the container ({report.error or 'npu-smi listed none'}); "
            "another container may hold it, or this host needs `settings.cards`"
        )
    confined = cell.run.engine.name != "local" and not lease.privileged
    leased = {chip.device for chip in lease.chips}
    names = sorted({chip.name for chip in report.chips if confined or chip.device in leased})
    if not names or any(cell.run.cards.catalog.reported_family(name) != wanted for name in names):
        raise InfrastructureError(
            f"the container sees {', '.join(names) or 'other cards'}, not the cell's {wanted}"
        )
    return names
