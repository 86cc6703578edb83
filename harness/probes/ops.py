"""Run each operator by dtype on the device, and compare it with the CPU."""

from __future__ import annotations

import difflib
from typing import Any

from . import values
from .adapters import Adapter
from .records import Record, listed
from .worker import Note, Worker, WorkerError, describe

OUTCOMES = ("native", "fallback", "wrong", "unsupported", "crash", "timeout")
BAD = ("wrong", "crash", "timeout")


def run(request: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    cases: list[dict[str, Any]] = []
    left_out = 0
    tolerances = {**values.TOLERANCES, **options["tolerances"]}
    with Worker(request) as worker:
        listing = worker.call(list_operators, request["import_timeout"], quick=options["quick"])
        chosen, warnings = _choose(listing["all"], listing["default"], options)
        for done, op in enumerate(chosen):
            if done % 20 == 0:
                print(f"ops: {done} of {len(chosen)} operators", flush=True)
            for dtype in options["dtypes"]:
                case = {"op": op, "dtype": dtype, "tolerances": tolerances}
                forward = _settle(worker, options["timeout"], gradient=False, **case)
                if forward is None:
                    left_out += 1
                    continue
                cases.append({"op": op, "dtype": dtype, "direction": "forward", **forward})
                if not options["gradients"] or dtype not in values.FLOATS:
                    continue
                if forward["outcome"] in ("crash", "timeout"):
                    continue  # There is no gradient without a forward pass.
                backward = _settle(worker, options["timeout"], gradient=True, **case)
                if backward is None:
                    left_out += 1
                else:
                    name = f"{op}_grad"
                    cases.append({"op": name, "dtype": dtype, "direction": "gradient", **backward})
        for case in cases:
            if case["outcome"] in (*BAD, "unsupported"):
                gradient = case["direction"] == "gradient"
                case["script"] = worker.call(
                    write_script,
                    options["timeout"],
                    op=case["op"][: -len("_grad")] if gradient else case["op"],
                    dtype=case["dtype"],
                    gradient=gradient,
                )
        registered = _registered(worker.call(list_kernels, request["import_timeout"]), cases)
    record = {
        **_summarise(cases, registered["kernels"], options["min_native"]),
        "registered": registered,
    }
    return {**record, "left_out": left_out, "warnings": warnings, "cases": cases}


def _choose(
    known: list[str], default: list[str], options: dict[str, Any]
) -> tuple[list[str], list[str]]:
    warnings = []
    for name in options["only"] + options["skip"]:
        if name not in known:
            hint = "".join(
                f"; did you mean {m!r}?" for m in difflib.get_close_matches(name, known, 1)
            )
            warnings.append(f"there is no operator {name!r}{hint}")
    wanted = options["only"] or default
    return [op for op in known if op in wanted and op not in options["skip"]], warnings


def _settle(worker: Worker, timeout: float, **case: Any) -> dict[str, Any] | None:
    """Run a case. A bad outcome counts only in a fresh worker, whose memory nothing has spoilt."""
    while True:
        try:
            result: dict[str, Any] | None = worker.call(run_case, timeout, **case)
        except WorkerError as error:
            if error.kind == "raised" or error.phase == "import":
                raise
            if error.phase == "cpu" and (worker.calls == 1 or error.kind == "timeout"):
                return None
            result = {"outcome": error.kind, "detail": error.detail}
        if result is None or result["outcome"] not in BAD:
            return result
        fresh = worker.calls == 1
        worker.stop()
        if fresh or result["outcome"] == "timeout":
            return result


def _registered(tables: Record, cases: list[Record]) -> Record:
    """The device's kernels against the CPU's, and those that are registered but do not work."""
    device, cpu = tables["device"], set(tables["cpu"])
    broken = [
        {key: case[key] for key in ("op", "dtype", "outcome")}
        for case in cases
        if case["outcome"] in BAD + ("unsupported",) * bool(device.get(case["op"]))
        and case["op"] in device
        and case["dtype"] in (device[case["op"]] or values.DTYPES)
    ]
    return {
        "kernels": device,
        "shared_with_cpu": len(cpu & set(device)),
        "cpu": len(cpu),
        "not_working": broken,
    }


def _summarise(cases: list[dict[str, Any]], kernels: Record, min_native: float) -> dict[str, Any]:
    counts = {outcome: sum(case["outcome"] == outcome for case in cases) for outcome in OUTCOMES}
    summary = f"{counts['native']}/{len(cases)} native"
    faults = []
    for outcome in BAD:
        names = list(dict.fromkeys(case["op"] for case in cases if case["outcome"] == outcome))
        if names:
            # One broken kernel spoils the operators built on it, so name those with a kernel first.
            faults.append(
                f"{outcome}: {listed(sorted(names, key=lambda name: name not in kernels))}"
            )
    if not cases:
        faults.append("no case ran")
    elif counts["native"] * 100 < min_native * len(cases):
        faults.append(f"below the required {min_native:g}% native")
    return {
        "status": "failed" if faults else "passed",
        "summary": "; ".join([*faults, summary]),
        "operators": len({case["op"] for case in cases if case["direction"] == "forward"}),
        "total": len(cases),
        "counts": counts,
        "timed_out": counts["timeout"] > 0,
    }


def list_operators(adapter: Adapter, note: Note, quick: bool) -> dict[str, list[str]]:
    """In the worker: every operator's name, and those that run when none is named."""
    return {"all": adapter.operators(quick=False), "default": adapter.operators(quick=quick)}


def list_kernels(adapter: Adapter, note: Note) -> Record:
    """In the worker."""
    return {"device": adapter.kernels(adapter.device), "cpu": list(adapter.kernels("cpu"))}


def write_script(adapter: Adapter, note: Note, op: str, dtype: str, gradient: bool) -> str:
    """In the worker: a program that repeats one case."""
    return adapter.script(op, dtype, gradient)


def run_case(
    adapter: Adapter, note: Note, op: str, dtype: str, gradient: bool, tolerances: dict[str, float]
) -> dict[str, Any] | None:
    """In the worker: one case's outcome, or None when the CPU cannot run it either."""
    note("cpu")
    # Cards have half-precision kernels that the CPU lacks. The inputs are exact in float32.
    for cpu_dtype in (dtype, "float32") if dtype in values.HALVES else (dtype,):
        try:
            expected = adapter.evaluate(op, dtype, gradient, "cpu", cpu_dtype)
            break
        except Exception:
            continue
    else:
        return None
    note("device")
    try:
        actual = adapter.evaluate(op, dtype, gradient, adapter.device, dtype)
    except Exception as error:
        if cpu_dtype != dtype:
            return None
        return {"outcome": "unsupported", "detail": describe(error)}
    tolerance = tolerances.get(dtype, tolerances["float32"])
    wrong = values.difference(actual.outputs, expected.outputs, tolerance)
    if wrong:
        return {"outcome": "wrong", "detail": wrong, "fell_back": actual.fell_back}
    if actual.fell_back:
        return {"outcome": "fallback", "fell_back": actual.fell_back}
    return {"outcome": "native"}
