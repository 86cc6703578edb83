"""Is the plugin loaded, and does a small network really run on its device?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from .. import product
from ..adapters import Adapter, Operators
from ..failures import Inconclusive, WorkerError
from ..records import conclude, skipped
from ..sentences import message
from ..wording import labelled
from ..worker import Note, Worker

if TYPE_CHECKING:
    from ..schema import Check, Options, Request, Survey, VerifyRecord


class _Verification:
    """The checks so far. A step that fails does not keep the next mode from being tried."""

    def __init__(self, worker: Worker, timeout: float) -> None:
        self._worker, self._timeout = worker, timeout
        self.checks: list[Check] = []
        self.found: Survey = {}
        self.timed_out = False
        self.is_usable = False

    def load(self, request: Request, least_kernels: float) -> tuple[str, ...]:
        """Returns the modes to compute in. There are none if the device is not there."""
        answer = self._call(message("probe.import"), survey)
        if not answer:
            return ()
        self.found, modes = answer
        self._add("import", True, f"{request['framework']} {self.found['version']}")
        if not self._add("plugin", *_judge_plugin(self.found, request["device"])):
            return ()
        if self.found["kernels"] is not None:
            self._add("kernels", *_judge_kernels(self.found["kernels"], least_kernels))
        return tuple(modes)

    def compute(self, modes: tuple[str, ...]) -> None:
        working = 0
        for mode in modes:
            answer = self._call(mode, compute, mode=mode)
            if answer:
                working += self._add(mode, *answer)
                self.ask_for_driver()
        self.is_usable = working > 0
        name = message("probe.own-check")
        own = self._call(name, own_check) if modes and working == len(modes) else None
        if own:
            self._add(name, *own)

    def ask_for_driver(self) -> None:
        if not self.found.get("uses_driver"):
            self.found["uses_driver"] = self._worker.call(uses_driver, self._timeout)

    def _call(self, step: str, function: Callable[..., Any], **arguments: Any) -> Any:
        try:
            return self._worker.call(function, self._timeout, **arguments)
        except WorkerError as error:
            self._add(step, False, error.detail)
            self.timed_out |= error.kind == "timeout"
            self._worker.stop()  # The failure may have spoilt the process.
            return None

    def _add(self, name: str, passed: bool, detail: str) -> bool:
        status = "passed" if passed else "failed"
        self.checks.append({"name": name, "status": status, "detail": detail})
        return passed


def run(request: Request, options: Options) -> VerifyRecord:
    stop, faults = None, []
    with Worker(request) as worker:
        done = _Verification(worker, options["timeout"])
        try:
            modes = done.load(request, options["min_kernels"])
            if options["computes"]:
                done.compute(modes)
            elif modes:
                done.is_usable = True
                done.ask_for_driver()
        except WorkerError as error:
            faults.append(error.detail)
        except Inconclusive as error:
            stop = error
    found, types = done.found, done.found.get("device_types", [])
    faults[:0] = [labelled(c["name"], c["detail"]) for c in done.checks if c["status"] == "failed"]
    device, kernels = found.get("device"), found.get("kernels")
    summary = message("probe.verify.ran", device=device)
    if kernels is not None:
        summary = message("probe.verify.ran-with-kernels", device=device, count=kernels)
    conclusion = conclude(faults[:1], summary, stop)
    if conclusion["status"] == "passed" and not options["computes"]:
        conclusion = skipped(message("probe.verify.off", device=device))
    several = message("probe.verify.several", types=", ".join(types), device=device)
    return {
        **conclusion,
        **found,
        "checks": done.checks,
        "usable": done.is_usable,
        "warnings": [several] if types[1:] and device else [],
        "timed_out": done.timed_out or bool(stop and stop.timed_out),
    }


def _judge_plugin(found: Survey, expected: str) -> tuple[bool, str]:
    types, device, count = found["device_types"], found["device"], found["device_count"]
    if not types:
        return False, message("probe.verify.no-plugin")
    if device not in types:
        names = ", ".join(types)
        return False, message("probe.verify.other-device", expected=repr(expected), types=names)
    if not count:
        return False, message("probe.verify.no-device", device=device)
    return True, message("probe.verify.loaded", device=device, count=count)


def _judge_kernels(count: int, least: float) -> tuple[bool, str]:
    if count < least:
        return False, message("probe.verify.few-kernels", count=count, least=f"{least:g}")
    return True, message("probe.verify.kernels", count=count)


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
    note(message("probe.framework-check"))
    return adapter.own_check()
