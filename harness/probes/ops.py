"""Run each operator by dtype on the device, and compare it with the CPU."""

from __future__ import annotations

import contextlib
import difflib
from typing import TYPE_CHECKING, Any, Iterator

from . import values
from .adapters import Operators
from .failures import Inconclusive, WorkerError, describe, probe_bug
from .records import conclude, listed
from .worker import Note, Worker

if TYPE_CHECKING:
    from .schema import Case, CaseResult, OpsRecord, Options, Registered, Request

OUTCOMES = ("native", "fallback", "wrong", "unsupported", "crash", "timeout")
BAD = ("wrong", "crash", "timeout")
_SCRIPT_TIME = 30  # Seconds past the deadline, to write the scripts of the cases that finished.


def run(request: Request, options: Options) -> OpsRecord:
    cases: list[Case] = []
    left_out = 0
    stop, faults = None, []
    with Worker(request) as worker:
        listing = worker.call(list_operators, request["import_timeout"], quick=options["quick"])
        kernels = worker.call(list_kernels, request["import_timeout"])
        chosen, warnings = choose_operators(listing["all"], listing["default"], options)
        try:
            for case in _sweep(worker, chosen, options):
                if case:
                    cases.append(case)
                else:
                    left_out += 1
        except WorkerError as error:
            faults.append(f"the framework could not be imported again: {error.detail}")
        except Inconclusive as error:
            stop = Inconclusive(f"stopped after {len(cases)} cases: {error}", error.timed_out)
        request["deadline"] += _SCRIPT_TIME
        with contextlib.suppress(WorkerError, Inconclusive):  # The outcomes stand without them.
            _add_scripts(worker, cases, options["timeout"])
    if not cases and not stop:
        cause = f"the CPU could run none of the {left_out}" if left_out else "none was chosen"
        stop = Inconclusive(f"no case ran, since {cause}; check `only`, `skip` and `dtypes`")
    counts = {outcome: sum(case["outcome"] == outcome for case in cases) for outcome in OUTCOMES}
    faults += _faults(cases, kernels["device"])
    if not stop and counts["native"] * 100 < options["min_native"] * len(cases):
        faults.append(f"below the required {options['min_native']:g}% native")
    coverage = f"{counts['native']}/{len(cases)} native"
    return {
        **conclude([*faults, coverage] if faults else [], coverage, stop),
        "operators": len({case["op"] for case in cases if case["direction"] == "forward"}),
        "total": len(cases),
        "counts": counts,
        "timed_out": counts["timeout"] > 0 or bool(stop and stop.timed_out),
        "registered": _registered(kernels["device"], set(kernels["cpu"]), cases),
        "left_out": left_out,
        "warnings": warnings,
        "cases": cases,
    }


def _sweep(worker: Worker, chosen: list[str], options: Options) -> Iterator[Case | None]:
    """Each case as it finishes, or None for one that the CPU cannot run either."""
    tolerances = {**values.TOLERANCES, **options["tolerances"]}
    for done, op in enumerate(chosen):
        if done % 20 == 0:
            print(f"ops: {done} of {len(chosen)} operators", flush=True)
        for dtype in options["dtypes"]:
            directions = {"forward": op}
            if options["gradients"] and dtype in values.FLOATS:
                directions["gradient"] = f"{op}_grad"
            for direction, name in directions.items():
                arguments = {"op": op, "dtype": dtype, "tolerances": tolerances}
                gradient = direction == "gradient"
                result = _settle(worker, options["timeout"], gradient=gradient, **arguments)
                if result is None:
                    yield None
                    break
                case: Case = {"op": name, "dtype": dtype, "direction": direction, **result}
                yield case
                if result["outcome"] in ("crash", "timeout"):
                    break  # There is no gradient without a forward pass.


def _add_scripts(worker: Worker, cases: list[Case], timeout: float) -> None:
    for case in cases:
        if case["outcome"] in (*BAD, "unsupported"):
            gradient = case["direction"] == "gradient"
            op = case["op"][: -len("_grad")] if gradient else case["op"]
            case["script"] = worker.call(
                write_script, timeout, op=op, dtype=case["dtype"], gradient=gradient
            )


def choose_operators(
    known: list[str], default: list[str], options: Options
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


def _settle(worker: Worker, timeout: float, **case: Any) -> CaseResult | None:
    """Run a case. A bad outcome counts only in a fresh worker, whose memory nothing has spoilt."""
    while True:
        try:
            result: CaseResult | None = worker.call(run_case, timeout, **case)
        except WorkerError as error:
            if error.phase == "import":
                raise
            if error.kind == "raised":  # run_case catches whatever the framework raises.
                raise probe_bug(error.detail) from None
            if error.phase == "cpu" and worker.calls == 1:
                return None
            result = {"outcome": error.kind, "detail": error.detail}
        if result is None or result["outcome"] not in BAD:
            return result
        fresh = worker.calls == 1
        worker.stop()
        if fresh or result["outcome"] == "timeout":
            return result


def _registered(device: dict[str, list[str]], cpu: set[str], cases: list[Case]) -> Registered:
    """The device's kernels against the CPU's, and those that are registered but do not work."""

    def is_broken(case: Case) -> bool:
        dtypes = device.get(case["op"])
        if dtypes is None:
            return False
        if not dtypes:  # The framework does not say which dtypes the kernel takes.
            return case["outcome"] in BAD
        return case["dtype"] in dtypes and case["outcome"] in (*BAD, "unsupported")

    return {
        "kernels": device,
        "shared_with_cpu": len(cpu & set(device)),
        "cpu": len(cpu),
        "not_working": [
            {"op": case["op"], "dtype": case["dtype"], "outcome": case["outcome"]}
            for case in filter(is_broken, cases)
        ],
    }


def _faults(cases: list[Case], kernels: dict[str, list[str]]) -> Iterator[str]:
    for outcome in BAD:
        names = list(dict.fromkeys(case["op"] for case in cases if case["outcome"] == outcome))
        if names:
            # One broken kernel spoils the operators built on it, so name those with a kernel first.
            names.sort(key=lambda name: name not in kernels)
            caveat = " (the CPU was quick, so this is a hang or a slow compile)"
            yield f"{outcome}: {listed(names)}{caveat if outcome == 'timeout' else ''}"


def list_operators(adapter: Operators, note: Note, quick: bool) -> dict[str, list[str]]:
    """In the worker: every operator's name, and those that run when none is named."""
    return {"all": adapter.operators(quick=False), "default": adapter.operators(quick=quick)}


def list_kernels(adapter: Operators, note: Note) -> dict[str, Any]:
    """In the worker."""
    return {"device": adapter.kernels(adapter.device), "cpu": list(adapter.kernels("cpu"))}


def write_script(adapter: Operators, note: Note, op: str, dtype: str, gradient: bool) -> str:
    """In the worker: a program that repeats one case."""
    return adapter.script(op, dtype, gradient)


def run_case(
    adapter: Operators,
    note: Note,
    op: str,
    dtype: str,
    gradient: bool,
    tolerances: dict[str, float],
) -> CaseResult | None:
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
