"""Install the stack and resolve its symbols, with no card."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.executor.store import Outcome
from harness.messages import clauses, labelled, listed, message
from harness.payload.installation import describe_absent, describe_missing_kernels
from harness.payload.schema import LinkRecord, LinkRun, Request
from harness.pipeline.stages.context import Caveat, CellContext, Findings
from harness.pipeline.stages.inspect import stack
from harness.pipeline.stages.packages import wheels_to_install
from harness.pipeline.stages.payload import call_payload, new_request, request_key
from harness.pipeline.stages.runtime import InstalledCann, Runtime
from harness.pipeline.stages.sandboxes import cann_script, install, with_cann
from harness.pipeline.stages.variables import cell_variables, passed_key
from harness.stops import SoftwareError


@dataclass(frozen=True)
class Linked:
    record: LinkRecord
    operators: list[str] | None
    """The aclnn operators of the installed CANN, if there is one."""


def check_link(cell: CellContext, found: Findings) -> Iterator[Linked | Caveat]:
    """For a cell that has CANN, or that no probe can load."""
    framework = cell.job.recipe.framework
    if (not cell.build.cann and framework.adapter) or not stack(found):
        return
    runtime, wheels = found[Runtime].environment, wheels_to_install(found)
    options = {
        "libraries": [name for wheel in stack(found) for name in wheel.inspection.libraries],
        "library_folders": framework.library_folders,
        "preloaded": framework.preloaded,
        "loaded_at_import": framework.loaded_at_import,
    }
    # The loader needs nothing of a framework's adapter, whose code then changes no key.
    request: Request = {**new_request(cell, "linker", options), "framework": ""}
    env = {**cell_variables(cell), "CANN_DEVLIB": "1"}

    def work(step: StageContext) -> Outcome:
        with cell.services.engine.sandbox(step, runtime, online=False) as sandbox:
            install(cell, step, runtime, sandbox, wheels)
            run = call_payload(cell, step, sandbox, request, with_cann(found, sandbox, []), env)
        if run["status"] != "passed":
            raise InfrastructureError(message("stages.link_broke", error=run["summary"]))
        run = cast(LinkRun, run)
        reusable = cell.services.executor.reuses_failures or not _missing(run["link"])
        return Outcome(
            data={"record": run["link"], "operators": run["operators"]}, reusable=reusable
        )

    inputs: list[object] = [runtime.key, wheels, request_key(request), cann_script(found)]
    inputs += [cell.build.env, passed_key(cell)]
    linked = Linked(**cell.runner.run("link", "probes", inputs, work).data)
    record = linked.record
    yield linked
    yield from (Caveat(labelled("link", text)) for text in record["warnings"])
    yield from (Caveat(labelled("link", text)) for text in _gaps_in_cann(cell, record))
    if missing := _missing(record):
        cann = found.get(InstalledCann)
        against = f"CANN {cann.version}" if cann else message("stages.the_image")
        raise SoftwareError(message("stages.does_not_link", against=against, missing=missing))


def _gaps_in_cann(cell: CellContext, record: LinkRecord) -> Iterator[str]:
    """These never fail a cell: even a pair that upstream recommends has absent functions."""
    cann, folders = cell.job.axes.get("cann"), record.get("kernel_folders")
    if cann and cell.chip and folders is not None:
        wanted = cell.services.catalog.kernel_folders(cann, cell.chip)
        if wanted and not set(wanted) & set(folders):
            lack = describe_missing_kernels(cell.chip, folders)
            yield clauses(lack, message("stages.install_kernels"))
    if cell.build.cann and (absent := record.get("absent_functions")):
        yield describe_absent(absent)


def _missing(record: LinkRecord) -> str:
    parts = []
    if names := record["missing_libraries"]:
        parts.append(message("stages.missing_libraries", names=listed(names, 8)))
    if names := record["missing_versions"]:
        parts.append(message("stages.missing_versions", names=listed(names, 8)))
    if names := record["missing_symbols"]:
        parts.append(message("stages.missing_symbols", names=listed(names, 8)))
    return clauses(*parts)
