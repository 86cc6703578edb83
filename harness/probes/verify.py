"""Is the plugin loaded, and does a small network really run on its device?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from . import product
from .adapters import Adapter, Operators
from .failures import Inconclusive, WorkerError
from .records import conclude
from .worker import Note, Worker

if TYPE_CHECKING:
    from .schema import Check, Options, Request, Survey, VerifyRecord


def run(request: Request, options: Options) -> VerifyRecord:
    checks: list[Check] = []
    warnings = []
    found: Survey = {}
    stop, timed_out = None, False

    def check(name: str, passed: bool, detail: str) -> bool:
        checks.append({"name": name, "status": "passed" if passed else "failed", "detail": detail})
        return passed

    with Worker(request) as worker:
        step = "import"
        try:
            found, modes = worker.call(survey, options["timeout"])
            check(step, True, f"{request['framework']} {found['version']}")
            if check("plugin", *_judge_plugin(found, request["device"])):
                if len(found["device_types"]) > 1:
                    warnings.append(
                        f"several device types are registered ({', '.join(found['device_types'])})"
                        f"; only {found['device']} was tested"
                    )
                if found["kernels"] is not None:
                    check("kernels", *_judge_kernels(found["kernels"], options["min_kernels"]))
                for step in modes:
                    check(step, *worker.call(compute, options["timeout"], mode=step))
                found["uses_driver"] = worker.call(uses_driver, options["timeout"])
                step = "own check"
                own = worker.call(own_check, options["timeout"])
                if own:
                    check(step, *own)
        except WorkerError as error:
            check(step, False, error.detail)
            timed_out = error.kind == "timeout"
        except Inconclusive as error:
            stop, timed_out = error, error.timed_out
    faults = ["{name}: {detail}".format(**c) for c in checks if c["status"] == "failed"]
    summary = f"ran on {found.get('device')}"
    if found.get("kernels") is not None:
        summary += f", which has {found['kernels']} kernels"
    return {
        **conclude(faults[:1], summary, stop),
        **found,
        "checks": checks,
        "warnings": warnings,
        "timed_out": timed_out,
    }


def _judge_plugin(found: Survey, expected: str) -> tuple[bool, str]:
    types = found["device_types"]
    if not types:
        return False, "no device plugin is loaded, so everything would run on the CPU"
    if found["device"] not in types:
        return False, f"expected device {expected!r}, but only {', '.join(types)} is registered"
    if not found["device_count"]:
        return False, f"{found['device']} is registered but has no visible device"
    return True, f"{found['device']} is loaded, with {found['device_count']} visible"


def _judge_kernels(count: int, least: float) -> tuple[bool, str]:
    shortfall = "" if count >= least else f", fewer than the {least:g} required"
    return count >= least, f"the plugin registers {count} kernels{shortfall}"


def survey(adapter: Adapter, note: Note) -> tuple[Survey, tuple[str, ...]]:
    """In the worker: what the framework has registered, and the modes to compute in."""
    types = adapter.device_types()
    present = adapter.device in types
    kernels = None
    if isinstance(adapter, Operators):
        kernels = len(adapter.kernels(adapter.device)) if present else 0
    found: Survey = {
        "version": adapter.version(),
        "device_types": types,
        "device": adapter.device if present else None,
        "device_count": adapter.device_count() if present else 0,
        "kernels": kernels,
        "abilities": adapter.abilities(),
    }
    return found, product.modes(adapter)


def compute(adapter: Adapter, note: Note, mode: str) -> tuple[bool, str]:
    """In the worker."""
    note(mode)
    return product.check_product(adapter, mode)


def uses_driver(adapter: Adapter, note: Note) -> bool:
    """In the worker: whether Ascend's driver is loaded, as opposed to a plugin that only says npu."""
    return "/libascend_hal" in Path("/proc/self/maps").read_text(errors="replace")


def own_check(adapter: Adapter, note: Note) -> tuple[bool, str] | None:
    """In the worker: the framework's own installation check."""
    note("the framework's own check")
    return adapter.own_check()
