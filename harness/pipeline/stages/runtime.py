"""The environment that the stack is installed into, and the check of its CANN."""

from __future__ import annotations

from dataclasses import dataclass

from harness.ascend.host import record_value
from harness.catalog.versions import parse_cann
from harness.engines.protocol import Downloads, Environment
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import message
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.installers import Installers
from harness.pipeline.stages.packages import RuntimePackages
from harness.pipeline.stages.sandboxes import environment, shell_output
from harness.stops import UnavailableError

_READ_RECORD = 'cat "$ASCEND_ROOT"/{ascend-toolkit/latest,cann}/*-linux/ascend_toolkit_install.info'


@dataclass(frozen=True)
class Runtime:
    environment: Environment


@dataclass(frozen=True)
class InstalledCann:
    version: str
    """As the installation names itself."""


def runtime_downloads(found: Findings) -> Downloads:
    downloads = {"runtime-wheels": found[RuntimePackages].files}
    if installers := found.get(Installers):
        downloads["cann-installers"] = installers.files
    return downloads


def make_runtime(cell: CellContext, found: Findings) -> Runtime:
    return Runtime(environment(cell, found, "runtime", runtime_downloads(found)))


def check_cann_version(cell: CellContext, found: Findings) -> InstalledCann | None:
    """A result under another CANN's name would be false evidence."""
    cann, engine, runtime = cell.build.cann, cell.services.engine, found[Runtime].environment
    if not cann or not cann.version:
        return None

    def work(step: StageContext) -> Outcome:
        with engine.sandbox(step, runtime, online=False) as sandbox:
            installed = record_value(shell_output(found, sandbox, _READ_RECORD, {}), "version")
        if installed and any(_same(installed, name) for name in cann.spellings):
            return Outcome(data={"version": installed})
        has = f"CANN {installed}" if installed else None
        if not engine.abilities.images:
            raise UnavailableError(
                message("hosts.other_cann", found=has) if has else message("hosts.no_cann")
            )
        raise InfrastructureError(
            message("hosts.image_other_cann", found=has, wanted=cann.version)
            if has
            else message("hosts.image_no_cann", wanted=cann.version)
        )

    inputs = [runtime.key, cann.spellings]
    return InstalledCann(cell.runner.run("cann version", "probes", inputs, work).data["version"])


def _same(installed: str, wanted: str) -> bool:
    try:
        return parse_cann(installed) == parse_cann(wanted)
    except ValueError:
        return installed.lower() == wanted.lower()
