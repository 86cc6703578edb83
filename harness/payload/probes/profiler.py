"""Does profiling yield anything? These calls log errors and return, so only effects are checked."""

from __future__ import annotations

import glob
import importlib
import json
import os
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..adapters import Profiling
from ..failures import Inconclusive, WorkerError
from ..records import artifact, conclude, skipped
from ..sentences import message
from ..wording import clauses, labelled
from ..worker import Note, Worker

if TYPE_CHECKING:
    from ..schema import Check, Options, ProbeRecord, Request

_DYNAMIC = "torch_npu.profiler.dynamic_profile"
_TRACE = "trace.json"
# All the dynamic profilers that start in one hour share this, and only the first sets itself up.
_SEGMENT = "/dev/shm/DynamicProfileNpuShm"


def run(request: Request, options: Options) -> ProbeRecord:
    checks: list[Check] = []
    warnings: list[str] = []
    stop, timed_out = None, False
    with Worker(request) as worker:
        dynamic = worker.call(has_dynamic_profiler, options["timeout"])
        for name in (name for name in CHECKS if name in options["checks"]):
            if name != "trace" and not dynamic:
                continue
            taken = name in _NEED_THE_SEGMENT and _segment_in_use()
            if taken:
                detail = message("probe.profiler.in-use", segment=taken)
                checks.append({"name": name, "status": "skipped", "detail": detail})
                warnings.append(message("probe.profiler.skipped", check=name, reason=detail))
                continue
            try:
                status, detail = worker.call(CHECKS[name], options["timeout"])
            except WorkerError as error:
                status, detail = "failed", error.detail
                timed_out |= error.kind == "timeout"
            except Inconclusive as error:
                stop, timed_out = error, timed_out or error.timed_out
                break
            checks.append({"name": name, "status": status, "detail": detail})
            if (name, status) == ("trace", "skipped"):
                warnings.append(detail)
            worker.stop()  # A profiler's state lasts as long as its process.
    faults = [labelled(c["name"], c["detail"]) for c in checks if c["status"] == "failed"]
    passed = [check for check in checks if check["status"] == "passed"]
    if faults or passed or stop:
        record = conclude(faults, clauses(*(check["detail"] for check in passed)), stop)
    else:
        record = skipped(clauses(*warnings) or message("probe.profiler.no-check"))
    return {**record, "checks": checks, "warnings": warnings, "timed_out": timed_out}


def _segment_in_use() -> str | None:
    """On the local engine, a job of the user's may have it."""
    path = _SEGMENT + time.strftime("%Y%m%d%H")
    return path if os.path.exists(path) else None


def _outcome(passed: object, good: str, bad: str) -> tuple[str, str]:
    return ("passed", good) if passed else ("failed", bad)


def trace(adapter: Profiling, note: Note) -> tuple[str, str]:
    """In the worker, as are the rest."""
    adapter.use(adapter.device)
    x, path = adapter.tensor(np.ones((8, 8), "float32"), adapter.device), artifact(_TRACE)
    adapter.profile(lambda: [adapter.array(x @ x) for _ in range(3)], str(path))
    if not path.is_file():
        return "failed", message("probe.profiler.no-trace")
    try:
        written = json.loads(path.read_text(errors="replace"))
    except ValueError:  # torch_npu leaves the list open if it cannot add the device's events.
        return "failed", message("probe.profiler.incomplete")
    events = [
        e
        for e in (written.get("traceEvents", []) if isinstance(written, dict) else written)
        if e.get("ph") == "X"
    ]
    ours = [
        event
        for event in events
        if any(w in str(event.get("name")).lower() for w in ("matmul", "::mm"))
    ]
    count, kernels = len(events), sum(map(_is_from_device, events))
    if not ours:
        return "failed", message("probe.profiler.no-operator", count=count)
    if kernels:
        return "passed", message("probe.profiler.passed", count=count, kernels=kernels)
    if "torch_npu" in adapter.imports:
        return "failed", message("probe.profiler.no-device", count=count)
    # Other plugins need not report to their framework's profiler.
    return "skipped", message("probe.profiler.host-only", count=count)


def _is_from_device(event: dict[str, Any]) -> bool:
    """CANN marks its events by their kind of task, and other profilers by category."""
    return str(event.get("cat")).lower() == "kernel" or "Task Type" in (event.get("args") or {})


def has_dynamic_profiler(adapter: Profiling, note: Note) -> bool:
    try:
        return "torch_npu" in adapter.imports and bool(importlib.import_module(_DYNAMIC))
    except ImportError:
        return False


def _started() -> tuple[Any, Any, str]:
    """The module after `init`, the object that holds its state, and the folder that it watches."""
    module: Any = importlib.import_module(_DYNAMIC)
    folder = tempfile.mkdtemp(dir=os.getcwd())
    os.chdir(folder)  # Profiles are written to the working folder.
    others = set(glob.glob(f"{_SEGMENT}*"))
    module.init(folder)
    # Only an exit handler would remove the segment. It stays mapped here without its name.
    mapped = Path("/proc/self/maps").read_text(errors="replace").split()
    for path in set(glob.glob(f"{_SEGMENT}*")).intersection(mapped) - others:
        os.unlink(path)
    return module, module._DynamicProfile(), folder


def init(adapter: Profiling, note: Note) -> tuple[str, str]:
    made = os.path.isfile(os.path.join(_started()[2], "profiler_config.json"))
    return _outcome(
        made, message("probe.profiler.init"), message("probe.profiler.no-configuration")
    )


def step(adapter: Profiling, note: Note) -> tuple[str, str]:
    module, state, _ = _started()
    module.step()
    module.step()
    bad = message("probe.profiler.wrong-count", count=state.cur_step)
    return _outcome(state.cur_step == 2, message("probe.profiler.step"), bad)


def start(adapter: Profiling, note: Note) -> tuple[str, str]:
    module, state, folder = _started()
    if not hasattr(module, "start"):
        return "skipped", message("probe.profiler.no-start")
    module.start()
    first = state.prof
    if first is None:
        return "failed", message("probe.profiler.not-started")
    module.start()
    if state.prof is not first:
        return "failed", message("probe.profiler.replaced")
    x = adapter.tensor(np.ones((8, 8), "float32"), adapter.device)
    adapter.array(x @ x)
    module.step()  # The default configuration profiles one step.
    return _outcome(
        any(Path(folder).glob("*_ascend_pt/PROF_*")),
        message("probe.profiler.start"),
        message("probe.profiler.nothing"),
    )


def set_state(adapter: Profiling, note: Note) -> tuple[str, str]:
    module: Any = importlib.import_module(_DYNAMIC)
    if not hasattr(module, "set_state"):
        return "skipped", message("probe.profiler.no-set-state")
    counts = []
    for given in (7, -1):
        module.set_state({"cur_step": given})
        counts.append(module._DynamicProfile().cur_step)
    bad = message("probe.profiler.wrong-state", first=counts[0], second=counts[1])
    return _outcome(counts == [7, 7], message("probe.profiler.set-state"), bad)


_NEED_THE_SEGMENT = ("init", "step", "start")
CHECKS = {check.__name__: check for check in (trace, init, step, start, set_state)}
