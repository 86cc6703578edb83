"""Sweep a framework's operators on the recording runtime, and see where the plugin sends each."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, Iterator

from ..failures import Inconclusive, WorkerError, probe_bug
from ..selection import choose_operators
from ..sentences import message
from ..values import FLOATS
from ..worker import Worker

if TYPE_CHECKING:
    from ..schema import Options, Request, TraceCase, TraceResult, TraceSweep


def run(request: Request, options: Options) -> TraceSweep:
    with Worker(request) as worker:
        found = worker.call(_cases(request).survey, request["import_timeout"])
        chosen, warnings = choose_operators(found["operators"], found["operators"], options)
        cases: list[TraceCase] = []
        for done, op in enumerate(chosen):
            if done % 50 == 0:
                print(f"trace: {done} of {len(chosen)} operators", flush=True)
            for dtype in options["dtypes"]:
                cases += _directions(worker, request, options, op, dtype)
    if not cases:
        raise Inconclusive(message("probe.trace.no-case"))
    dispatched = sum(case["outcome"] == "dispatched" for case in cases)
    return {
        "status": "passed",
        "summary": message("probe.trace.dispatched", count=dispatched, total=len(cases)),
        "warnings": warnings,
        "framework": found["version"],
        "cases": cases,
    }


def _cases(request: Request) -> Any:
    return importlib.import_module(f"..{request['framework']}.tracer.cases", __package__)


def _directions(
    worker: Worker, request: Request, options: Options, op: str, dtype: str
) -> Iterator[TraceCase]:
    settings = {name: options[name] for name in ("samples", "real_operators", "jit_compile")}
    settings["cpu_seconds"] = options["timeout"]
    has_gradient = options["gradients"] and dtype in FLOATS
    for direction in ("forward", "gradient") if has_gradient else ("forward",):
        arguments = {"op": op, "dtype": dtype, "gradient": direction == "gradient", **settings}
        result = _settle(worker, request, arguments)
        if result is None:
            return
        name = f"{op}_grad" if direction == "gradient" else op
        yield {"op": name, "dtype": dtype, "direction": direction, **result}
        if result["outcome"] in ("rejected", "undecided"):
            return  # There is no gradient without a forward pass.


def _settle(worker: Worker, request: Request, arguments: dict[str, Any]) -> TraceResult | None:
    """A crash or a hang may come from the recording runtime, so it is no verdict."""
    run_case, timeout = _cases(request).run_case, request["import_timeout"]
    try:
        result: TraceResult | None = worker.call(run_case, timeout, None, **arguments)
    except WorkerError as error:
        if error.phase == "import":
            raise
        if error.kind == "raised":  # run_case catches whatever the framework raises.
            raise probe_bug(error.detail) from None
        print(f"trace: {arguments['op']} {arguments['dtype']}: {error.detail}", flush=True)
        return {"outcome": "undecided", "calls": [], "detail": error.detail}
    return result
