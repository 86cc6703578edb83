"""Install the wheel in a clean environment with no network, and run the probes there."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import Any

from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.files import PACKAGE, digest
from harness.run.context import EMULATION_SLOWDOWN, QUIET_PIP, CellRun
from harness.stages.step import Step
from harness.stages.store import Outcome
from harness.status import Status, Stop

_COPY = "cann_matrix_probes"


@functools.cache
def probe_files() -> dict[str, bytes]:
    root = PACKAGE / "probes"
    return {
        f"{_COPY}/{p.relative_to(root).as_posix()}": p.read_bytes()
        for p in sorted(root.rglob("*.py"))
    }


@functools.cache
def _probe_digest() -> str:
    return digest({name: code.decode() for name, code in probe_files().items()})


def install(cell: CellRun, step: Step, sandbox: Sandbox, wheels: Mapping[str, str]) -> None:
    """`wheels` are the cell's own, and those that it needs beyond the runtime's."""
    copies = {f"wheels/{name}": cell.stages.store.blob(sha256) for name, sha256 in wheels.items()}
    sandbox.put({**copies, **probe_files()})
    options = ["--no-index", "--no-deps", "--force-reinstall", "--no-compile"]
    if sandbox.run(["python", "-m", "pip", "install", *options, *copies], QUIET_PIP):
        raise Stop(Status.FAILED, f"the wheel does not install: {step.last_words()}")


def probe(cell: CellRun, runtime: Environment, wheels: Mapping[str, str]) -> dict[str, Any]:
    """Each probe's record, by name."""
    request = _request(cell)
    env = dict(cell.job.build.env)
    store = cell.stages.store

    def work(step: Step) -> Outcome:
        with cell.run.engine.sandbox(step, runtime, online=False) as sandbox:
            install(cell, step, sandbox, wheels)
            sandbox.put({"request.json": json.dumps(request).encode()})
            code = sandbox.run(["python", "-m", _COPY, "request.json", "records"], env)
            sandbox.check_memory()  # A worker killed for memory would read as a crash.
            found = {path.stem: path for path in sandbox.fetch("records") if path.suffix == ".json"}
            if code or set(found) != set(request["probes"]):
                raise InfrastructureError(f"the probes broke (exit {code}): {step.last_words()}")
            timed_out = any(
                json.loads(path.read_bytes()).get("timed_out") for path in found.values()
            )
            if timed_out and cell.result.emulated:
                raise InfrastructureError(
                    "a probe timed out under emulation, which says nothing of the software"
                )
            # A deadline may have been missed because the host was busy.
            return Outcome(
                files={name: store.add(found[name]) for name in request["probes"]},
                reusable=not timed_out,
            )

    inputs = [runtime.id, wheels, _probe_digest(), request, list(request["probes"]), env]
    outcome = cell.stages.run("probes", "probes", inputs, work)
    redact = cell.run.shared.redactor.data
    return {
        name: json.loads(redact(store.blob(sha).read_bytes()))
        for name, sha in outcome.files.items()
    }


def _request(cell: CellRun) -> dict[str, Any]:
    target = cell.job.definition
    probes = target.probes.chosen()
    for options in probes.values():
        options["timeout"] *= EMULATION_SLOWDOWN if cell.result.emulated else 1
    return {
        "framework": target.framework,
        "device": target.device,
        "import_timeout": probes["verify"]["timeout"],
        "probes": probes,
    }
