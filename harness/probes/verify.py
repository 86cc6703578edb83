"""Is the plugin loaded, and does a small network really train on its device?"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from . import values
from .adapters import Adapter
from .worker import Note, Worker, WorkerError


def run(request: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    checks: list[dict[str, str]] = []
    record: dict[str, Any] = {"checks": checks, "warnings": []}

    def check(name: str, passed: bool, detail: str) -> bool:
        checks.append({"name": name, "status": "passed" if passed else "failed", "detail": detail})
        return passed

    with Worker(request) as worker:
        step = "import"
        try:
            record.update(worker.call(survey, options["timeout"]))
            check(step, True, f"{request['framework']} {record['version']}")
            if check("plugin", *_judge_plugin(record, request.get("device"))):
                if len(record["device_types"]) > 1:
                    record["warnings"].append(
                        f"several device types are registered ({', '.join(record['device_types'])})"
                        f"; only {record['device']} was tested"
                    )
                count, least = record["kernels"], options["min_kernels"]
                shortfall = "" if count >= least else f", fewer than the {least} required"
                check("kernels", count >= least, f"the plugin registers {count} kernels{shortfall}")
                for step in record.pop("modes"):
                    check(step, *worker.call(train, options["timeout"], mode=step))
                record["uses_driver"] = worker.call(uses_driver, options["timeout"])
                step = "own check"
                own = worker.call(own_check, options["timeout"])
                if own:
                    check(step, *own)
        except WorkerError as error:
            check(step, False, error.detail)
            record["timed_out"] = error.kind == "timeout"
    failed = [entry for entry in checks if entry["status"] == "failed"]
    if failed:
        return {**record, "status": "failed", "summary": "{name}: {detail}".format(**failed[0])}
    summary = f"ran on {record['device']}, which has {record['kernels']} kernels"
    return {**record, "status": "passed", "summary": summary}


def _judge_plugin(found: dict[str, Any], expected: str | None) -> tuple[bool, str]:
    types = found["device_types"]
    if not types:
        return False, "no device plugin is loaded, so everything would run on the CPU"
    if found["device"] not in types:
        return False, f"expected device {expected!r}, but only {', '.join(types)} is registered"
    if not found["device_count"]:
        return False, f"{found['device']} is registered but has no visible device"
    return True, f"{found['device']} is loaded, with {found['device_count']} visible"


def survey(adapter: Adapter, note: Note) -> dict[str, Any]:
    """In the worker: what the framework has registered."""
    types = adapter.device_types()
    present = adapter.device in types
    return {
        "version": adapter.version(),
        "device_types": types,
        "device": adapter.device if present else None,
        "device_count": adapter.device_count() if present else 0,
        "kernels": len(adapter.kernels(adapter.device)) if present else 0,
        "modes": adapter.modes,
    }


def train(adapter: Adapter, note: Note, mode: str) -> tuple[bool, str]:
    """In the worker: one forward and backward pass, against values worked out with NumPy."""
    x = values.sample("x", (3, 4), "any", "float32")
    weight = values.sample("weight", (4, 2), "any", "float32")
    with adapter.watch_fallback() as fell_back:
        product, gradient, place = adapter.train_step(mode, x, weight)
    if place != adapter.device:
        return False, f"ran on {place}, not on {adapter.device}"
    expected = [x @ weight, x.T @ np.full((3, 2), 1 / 6, "float32")]
    # First-generation cards multiply float32 matrices in half precision.
    wrong = values.difference([product, gradient], expected, values.TOLERANCES["float16"])
    aside = f"; fell back to the CPU: {', '.join(sorted(set(fell_back)))}" if fell_back else ""
    return wrong is None, wrong or f"values and gradient on {place} are right{aside}"


def uses_driver(adapter: Adapter, note: Note) -> bool:
    """In the worker: whether Ascend's driver is loaded, as opposed to a plugin that only says npu."""
    return "/libascend_hal" in Path("/proc/self/maps").read_text(errors="replace")


def own_check(adapter: Adapter, note: Note) -> tuple[bool, str] | None:
    """In the worker: the framework's own installation check."""
    return adapter.own_check()
