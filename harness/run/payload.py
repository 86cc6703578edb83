"""What goes into a clean environment: the wheel, and the probes' code."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from harness.engines.protocol import Sandbox
from harness.executor.step import StageContext
from harness.files import PACKAGE, digest
from harness.results.status import Status, Stop
from harness.run.context import QUIET_PIP, CellRun

PROBES = "cann_matrix_probes"


@functools.cache
def probe_files() -> dict[str, bytes]:
    root = PACKAGE / "probes"
    return {
        f"{PROBES}/{p.relative_to(root).as_posix()}": p.read_bytes()
        for p in sorted(root.rglob("*.py"))
    }


@functools.cache
def probe_digest() -> str:
    return digest({name: code.decode() for name, code in probe_files().items()})


def install(cell: CellRun, step: StageContext, sandbox: Sandbox, wheels: Mapping[str, str]) -> None:
    """`wheels` are the cell's own, and those that it needs beyond the runtime's."""
    copies = {f"wheels/{name}": cell.stages.store.blob(sha256) for name, sha256 in wheels.items()}
    sandbox.put({**copies, **probe_files()})
    options = ["--no-index", "--no-deps", "--force-reinstall", "--no-compile"]
    if sandbox.run(["python", "-m", "pip", "install", *options, *copies], QUIET_PIP):
        raise Stop(Status.FAILED, f"the wheel does not install: {step.error_line()}")
