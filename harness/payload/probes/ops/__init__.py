"""Run each operator by dtype on the device, and compare it with the CPU.

The commonest operators go first. A sweep stops at its budget, and the next one continues it.
"""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING, Iterator

from ...failures import Inconclusive, WorkerError
from ...records import conclude, earlier_record
from ...selection import choose_operators
from ...sentences import listed, message
from ...worker import Worker
from .cases import survey
from .sweep import BAD, Sweep, operator_of

if TYPE_CHECKING:
    from ...schema import Case, OpsRecord, Options, Registered, Request

OUTCOMES = ("native", "narrowed", "fallback", "wrong", "unsupported", "crash", "timeout")
# A card then reports an error in the operator that caused it, and not in a later one.
_SYNCHRONOUS = {"ASCEND_LAUNCH_BLOCKING": "1"}
_SCRIPT_TIME = 30  # Seconds past the deadline, to write the scripts of the cases that finished.


class _Progress:
    """What this run and the earlier ones have found, by operator."""

    def __init__(self, earlier: OpsRecord | None) -> None:
        self.cases: dict[str, list[Case]] = {}
        self.finished: dict[str, int] = dict(earlier["finished"]) if earlier else {}
        for case in earlier["cases"] if earlier else ():
            self.cases.setdefault(operator_of(case), []).append(case)

    def due(self, chosen: list[str]) -> list[str]:
        """The operators that are not covered yet, and then those that went badly."""
        covered = [op for op in chosen if op in self.finished]
        bad = [
            op for op in covered if any(case["outcome"] in BAD for case in self.cases.get(op, ()))
        ]
        return [op for op in chosen if op not in self.finished] + bad

    def run(self, sweep: Sweep, op: str) -> None:
        """The cases of a first try are kept even if it is cut short. A later try must finish."""
        cases: list[Case] = []
        if op not in self.finished:
            self.cases[op] = cases
        left_out = 0
        for case in sweep.cases(op):
            if case:
                cases.append(case)
            else:
                left_out += 1
        self.cases[op], self.finished[op] = cases, left_out


def run(request: Request, options: Options) -> OpsRecord:
    end = time.monotonic() + request["budget"]
    progress = _Progress(earlier_record())
    stop, faults = None, []
    with Worker(request, _SYNCHRONOUS) as worker:
        found = worker.call(survey, request["import_timeout"])
        known = list(dict.fromkeys([*found["quick"], *found["all"]]))
        default = found["quick"] if options["quick"] else known
        chosen, warnings = choose_operators(known, default, options)
        sweep = Sweep(worker, request, options)
        try:
            for done, op in enumerate(progress.due(chosen)):
                if done and time.monotonic() > end:
                    break
                if done % 20 == 0:
                    print(f"ops: {len(progress.finished)} of {len(chosen)} operators", flush=True)
                progress.run(sweep, op)
        except WorkerError as error:
            faults.append(message("probe.ops.stopped", detail=error.detail))
        except Inconclusive as error:
            stop = error
        cases = [case for op in chosen for case in progress.cases.get(op, ())]
        request["deadline"] += _SCRIPT_TIME
        with contextlib.suppress(WorkerError, Inconclusive):  # The outcomes stand without them.
            for case in cases:
                if case["outcome"] in (*BAD, "unsupported") and "script" not in case:
                    sweep.add_script(case)
    remaining = [op for op in chosen if op not in progress.finished]
    left_out = sum(progress.finished.values())
    counts = {outcome: sum(case["outcome"] == outcome for case in cases) for outcome in OUTCOMES}
    native = {"count": counts["native"], "total": len(cases)}
    summary = message("probe.ops.native", **native)
    faults += _faults(cases, found["kernels"])
    example = _example(cases, found["kernels"])
    if stop:
        stopped = message("probe.ops.stopped-after", count=len(cases), reason=stop)
        stop = Inconclusive(stopped, stop.timed_out)
    elif not cases and not faults:
        cause = message("probe.ops.none-chosen")
        if left_out:
            cause = message("probe.ops.none-on-cpu", count=left_out)
        stop = Inconclusive(message("probe.ops.no-case", reason=cause))
    elif remaining and cases:
        covered = {"done": len(progress.finished), "chosen": len(chosen)}
        summary = message("probe.ops.native-so-far", **native, **covered)
        warnings.append(message("probe.ops.partial", **covered))
    elif counts["native"] * 100 < options["min_native"] * len(cases):
        faults.append(message("probe.ops.too-few", percent=f"{options['min_native']:g}"))
    return {
        **conclude([*faults, summary, example] if faults else [], summary, stop),
        "operators": len({case["op"] for case in cases if case["direction"] == "forward"}),
        "total": len(cases),
        "counts": counts,
        "timed_out": counts["timeout"] > 0 or bool(stop and stop.timed_out),
        "registered": _registered(found["kernels"], set(found["cpu_kernels"]), cases),
        "left_out": left_out,
        "warnings": warnings,
        "cases": cases,
        "finished": progress.finished,
        "remaining": remaining,
        "settings": sweep.settings,
    }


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
            yield message(f"probe.ops.{outcome}", names=listed(names))


def _example(cases: list[Case], kernels: dict[str, list[str]]) -> str:
    bad = [case for case in cases if case["outcome"] in BAD and "detail" in case]
    if not bad:
        return ""
    worst = min(bad, key=lambda case: case["op"] not in kernels)
    return message("probe.ops.example", case="{op} {dtype}".format(**worst), detail=worst["detail"])
