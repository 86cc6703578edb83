"""What the host pays for calls that should cost next to nothing."""

from __future__ import annotations

import re
import sys
import time
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from ..adapters import Transfers
from ..records import conclude
from ..sentences import message
from ..worker import Note, Worker

if TYPE_CHECKING:
    from ..schema import Options, OverheadRecord, Request

_MEMORY_QUERY = re.compile(r"(?i)mem(ory)?_?(get_?)?(info|avail|stat|free)|(free|available)_?mem")
_ROUNDS = 15
_ROUND_SECONDS = 0.004


def run(request: Request, options: Options) -> OverheadRecord:
    with Worker(request) as worker:
        found = worker.call(measure, options["timeout"])
    seconds, queries = found["seconds"], found["memory_queries"]
    ratios = {
        name: round(cost / seconds["small_op"], 2)
        for name, cost in seconds.items()
        if name != "small_op"
    }
    faults = []
    if queries > options["max_memory_queries"]:
        faults.append(message("probe.overhead.queries", functions=found["queried"], count=queries))
    too_slow = ratios["noop_to"] > options["max_to_ratio"] and not request["emulated"]
    times = {name: f"{ratio:g}" for name, ratio in ratios.items()}
    if too_slow:
        limit = f"{options['max_to_ratio']:g}"
        faults.append(message("probe.overhead.slow", ratio=times["noop_to"], limit=limit))
    return {
        **conclude(faults, message("probe.overhead.ratios", **times)),
        "too_slow": too_slow,
        "ratios": ratios,
        "memory_queries": queries,
        "queried": found["queried"],
    }


def measure(adapter: Transfers, note: Note) -> dict[str, Any]:
    """In the worker."""
    device, small = adapter.device, np.ones(16, "float32")
    adapter.use(device)
    there, here = adapter.tensor(small, device), adapter.tensor(small, "cpu")
    calls: dict[str, Callable[[], Any]] = {
        "small_op": lambda: there * there,
        "noop_to": lambda: adapter.move_in_place(there),
        "copy_in": lambda: adapter.copy(here, device),
        "copy_out": lambda: adapter.copy(there, "cpu"),
    }
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(_ROUNDS):  # Interleaved, and the best round counts, so a busy host cancels out.
        for name, call in calls.items():
            count, started = 0, time.perf_counter()
            while not count or time.perf_counter() - started < _ROUND_SECONDS:
                call()
                count += 1
            adapter.array(there)  # Wait for the device.
            best[name] = min(best[name], (time.perf_counter() - started) / count)
    queries = _memory_queries(calls["noop_to"])
    return {
        "seconds": best,
        "memory_queries": len(queries),
        "queried": ", ".join(sorted(set(queries))),
    }


def _memory_queries(call: Callable[[], Any]) -> list[str]:
    """Those made from Python. One made in native code shows only in the time."""
    names = []

    def notice(frame: Any, event: str, argument: Any) -> None:
        name = {"call": frame.f_code.co_name, "c_call": getattr(argument, "__name__", "")}.get(
            event, ""
        )
        caller = frame.f_back if event == "call" else frame
        if _MEMORY_QUERY.search(name) and not _MEMORY_QUERY.search(caller.f_code.co_name):
            names.append(name)

    sys.setprofile(notice)
    try:
        call()
    finally:
        sys.setprofile(None)
    return names
