"""Run a user's script for `check`: on the recording runtime, or on CPU Paddle."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from harness.check.script import Script
from harness.check.visible import Visible
from harness.engines.protocol import Environment, Sandbox
from harness.errors import InfrastructureError
from harness.files import format_size
from harness.messages import message
from harness.payload.schema import Options, Request, ScriptRun
from harness.pipeline.stages.context import CellContext
from harness.pipeline.stages.probe_code import PROBES, probe_code
from harness.pipeline.stages.sandboxes import go_online
from harness.pipeline.stages.trace import explain_failed_start
from harness.pipeline.stages.trace_environment import Command
from harness.stops import UnavailableError

STAGE = "script"
_START = 600  # Seconds for the framework's import.


@dataclass(frozen=True, kw_only=True)
class ScriptTask:
    script: Script
    framework: str
    visible: Visible
    env: Mapping[str, str]
    steps: int | None
    time: float
    online: bool


def run_script(
    cell: CellContext,
    task: ScriptTask,
    environment: Environment,
    command: Command,
) -> ScriptRun:
    engine, visible = cell.services.engine, task.visible
    shared = [*visible.mounts, *(visible.too_large if engine.machine.is_here else ())]
    mounts = [path.resolve() for path in (*shared, *visible.caches.values())]
    lifetime = 2 * (task.time + _START)  # A script may be started twice.
    with (
        cell.runner.context(STAGE, "probes", lifetime, 1) as step,
        engine.sandbox(step, environment, online=task.online, mounts=mounts) as sandbox,
    ):
        options = {**_places(task, sandbox, shared, engine.abilities.isolation), **_limits(task)}
        options["env"] = {**_variables(cell, task, sandbox), **task.env}
        request = json.dumps(_request(task, options)).encode()
        sandbox.put({f"files{path}": path for path in visible.files})
        sandbox.put({"request.json": request, **probe_code("check", task.framework, True)})
        code = sandbox.run(
            [*command(sandbox), "python", "-m", PROBES, "request.json", "out/record"]
        )
        written = sandbox.fetch("out")
        if code or len(written) != 1:
            raise InfrastructureError(
                message("stages.check_broke", code=code, error=step.error_line())
            )
        record = cell.services.executor.redactor.record(json.loads(written[0].read_bytes()))
        if record["status"] == "error":
            raise InfrastructureError(record["summary"])
        if record["status"] == "failed" and task.framework == "torch":
            raise UnavailableError(explain_failed_start(record["summary"], from_conda=True))
        if record["status"] == "failed":
            raise InfrastructureError(message("stages.paddle_not_started", error=record["summary"]))
        run = TypeAdapter(ScriptRun).validate_python(record["run"])
        if run["ending"] == "crashed":
            try:
                sandbox.check_memory()
            except InfrastructureError:
                run["error"] = f"used more than {format_size(step.memory)} of memory and was killed"
        return run


def _places(task: ScriptTask, sandbox: Sandbox, shared: list[Path], is_isolated: bool) -> Options:
    """The copy keeps the host's paths under one folder, so that relative paths hold."""
    visible, copy = task.visible, f"{sandbox.root}/files"
    caches = [f"{sandbox.root}/{place}" for place in visible.caches]
    places = [*(f"{copy}{path}" for path in shared), *caches]
    links = [[place, f"{sandbox.root}/mounts/{number}"] for number, place in enumerate(places)]
    if is_isolated:  # Absolute paths lead there too.
        links += [[str(path), f"{copy}{path}"] for path in (visible.root, *visible.mounts)]
    return {
        "files": copy,
        "folders": [*(f"{copy}{path}" for path in (visible.working, *visible.folders)), *caches],
        "links": links,
        "folder": f"{copy}{visible.working}",
        "script": f"{copy}{task.script.path.resolve()}",
    }


def _limits(task: ScriptTask) -> Options:
    return {
        "arguments": task.script.arguments,
        "cuda": task.script.is_for_cuda,
        "steps": task.steps,
        "time": task.time,
    }


def _variables(cell: CellContext, task: ScriptTask, sandbox: Sandbox) -> dict[str, str]:
    threads = (
        cell.services.engine.machine.cpus if task.framework == "torch" else 1
    )  # Paddle asks for 1.
    variables = {
        "RECORDING_DEVICES": str(task.script.devices),
        "OMP_NUM_THREADS": str(threads),
        "TORCHDYNAMO_DISABLE": "1",  # A compiled graph would hide its operators.
        "PYTHONDONTWRITEBYTECODE": "1",
        "MPLBACKEND": "agg",
        "USER": "user",
    }
    if not task.online:
        return {**variables, "HF_HUB_OFFLINE": "1"}
    for_hub = ("HF_ENDPOINT", "HF_TOKEN", "HF_HUB_")
    own = {n: v for n, v in os.environ.items() if n.startswith(for_hub) and n != "HF_HUB_CACHE"}
    network = {n: v for n, v in go_online(cell, sandbox, ()).items() if not n.startswith("PIP_")}
    return {**variables, **own, **network}


def _request(task: ScriptTask, options: Options) -> Request:
    return {
        "name": "check",
        "module": "check",
        "options": options,
        "framework": task.framework,
        "device": "npu",
        "device_count": None,
        "imports": [],
        "emulated": False,
        "import_timeout": _START,
        "deadline": task.time,
    }
