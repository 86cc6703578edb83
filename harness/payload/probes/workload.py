"""Train small networks on the device and on the CPU: the same losses, how fast, and what fell back?"""

from __future__ import annotations

import contextlib
import io
import os
import re
import statistics
import time
from collections import Counter
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np

from .. import models
from ..adapters import Fallback, Training
from ..failures import Inconclusive, WorkerError
from ..records import conclude
from ..sentences import listed, message
from ..user_script import cost, following_construction, run_as_main
from ..wording import clauses, labelled
from ..worker import Note, Worker

if TYPE_CHECKING:
    from ..schema import MissingKernel, ModelRun, Options, Request, WorkloadRecord

_LOSS = re.compile(r"(?i)\bloss\s*[:=]\s*\[?(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))")


def run(request: Request, options: Options) -> WorkloadRecord:
    runs: dict[str, tuple[Any, Options]] = {
        name: (train, {"model": name, "steps": options["steps"]}) for name in options["models"]
    }
    if options["script"]:
        runs["script"] = (run_script, {"path": options["script"]})
    results: dict[str, ModelRun] = {}
    stop = None if runs else Inconclusive(message("probe.workload.nothing"))
    with Worker(request) as worker:
        try:
            for name, (function, arguments) in runs.items():
                results[name] = _compare(worker, function, arguments, options, request["emulated"])
        except Inconclusive as error:
            stop = error
    # The user's own script says more about what matters than the built-in models do.
    ranked = _rank({"script": results["script"]} if "script" in results else results)
    faults = [labelled(name, run["fault"]) for name, run in results.items() if "fault" in run]
    advice = message("probe.workload.no-fallback")
    if ranked:
        names = listed([missing["kernel"] for missing in ranked], 3)
        advice = message("probe.workload.fell-back", count=len(ranked), names=names)
    summary = clauses(
        any(run.get("losses") for run in results.values())
        and message("probe.workload.losses-match"),
        results.get("script", {}).get("losses") == [] and message("probe.workload.no-loss"),
        advice,
    )
    hung = any(result.get("timed_out") for result in results.values())
    return {
        **conclude(faults, summary, stop),
        "models": results,
        "implement_first": ranked,
        "timed_out": hung or bool(stop and stop.timed_out),
        "too_slow": any(result.get("too_slow") for result in results.values()),
    }


def _rank(results: dict[str, ModelRun]) -> list[MissingKernel]:
    calls: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for result in results.values():
        calls.update(result.get("fell_back", {}))
        sizes.update(result.get("bytes_to_host", {}))
    return [
        {
            "kernel": kernel,
            "calls": calls[kernel],
            "bytes": sizes[kernel],
            "in": [n for n, r in results.items() if kernel in r.get("fell_back", {})],
        }
        for kernel in sorted(calls, key=lambda name: (-cost(calls[name], sizes[name]), name))
    ]


def _compare(
    worker: Worker, function: Any, arguments: Options, options: Options, emulated: bool
) -> ModelRun:
    measured: list[ModelRun] = []
    cpu_seconds = None
    for on_cpu in (True, False):
        if function is run_script:
            worker.stop()  # A script may change anything in its process.
        started = time.monotonic()
        try:
            measured.append(
                worker.call(function, options["timeout"], cpu_seconds, on_cpu=on_cpu, **arguments)
            )
        except WorkerError as error:
            fault = (
                message("probe.workload.on-cpu", detail=error.detail) if on_cpu else error.detail
            )
            return {"fault": fault, "timed_out": error.kind == "timeout"}
        cpu_seconds = time.monotonic() - started
    cpu, device = measured
    speedup = cpu["step_seconds"] / device["step_seconds"]
    result: ModelRun = {
        **device,
        "cpu_losses": cpu["losses"],
        "cpu_step_seconds": cpu["step_seconds"],
        "speedup": round(speedup, 3),
    }
    got, want = (np.array(side["losses"], float) for side in (device, cpu))
    fallbacks = sum(device["fell_back"].values())
    if len(got) != len(want):
        result["fault"] = message("probe.workload.loss-count", count=len(got), expected=len(want))
    elif not np.allclose(got, want, rtol=options["tolerance"], atol=1e-4):
        step = int(np.argmin(np.isclose(got, want, rtol=options["tolerance"], atol=1e-4)))
        losses = {"got": f"{got[step]:.4g}", "expected": f"{want[step]:.4g}"}
        result["fault"] = message("probe.workload.loss-differs", step=step + 1, **losses)
    elif options["max_fallbacks"] is not None and fallbacks > options["max_fallbacks"]:
        limit = f"{options['max_fallbacks']:g}"
        result["fault"] = message("probe.workload.many-fallbacks", count=fallbacks, limit=limit)
    elif speedup < options["min_speedup"] and not emulated:
        result["too_slow"] = True
        least = f"{options['min_speedup']:g}"
        result["fault"] = message("probe.workload.slow", speedup=f"{speedup:.2g}", least=least)
    return result


def _plain(loss: float) -> float | None:
    return loss if np.isfinite(loss) else None  # JSON has no NaN.


def train(adapter: Training, note: Note, model: str, steps: int, on_cpu: bool) -> ModelRun:
    """In the worker. The first step warms up, the second counts fallbacks, and the rest are timed."""
    device = "cpu" if on_cpu else adapter.device
    adapter.use(device)
    inputs, labels, first = models.data(model)
    x, y = adapter.tensor(inputs, device), adapter.tensor(labels, device)
    weights = {name: adapter.tensor(array, device, trained=True) for name, array in first.items()}
    nn, descend = adapter.layers(), adapter.optimiser(list(weights.values()))

    def step() -> float | None:
        loss = nn.cross_entropy(models.MODELS[model][0](nn, weights, x), y)
        descend(loss)
        return _plain(float(adapter.array(loss).reshape(-1)[0]))  # Reading it waits for the device.

    losses = [step()]
    with adapter.watch_fallback() as fell_back:
        losses.append(step())
    times = []
    for _ in range(max(steps - 2, 1)):
        started = time.perf_counter()
        losses.append(step())
        times.append(time.perf_counter() - started)
    return _measured(losses, statistics.median(times), fell_back)


def _measured(losses: list[float | None], seconds: float, fell_back: list[Fallback]) -> ModelRun:
    sizes: Counter[str] = Counter()
    for call in fell_back:
        sizes[call.kernel] += call.bytes
    return {
        "losses": losses,
        "step_seconds": seconds,
        "fell_back": Counter(call.kernel for call in fell_back),
        "bytes_to_host": sizes,
    }


class _Losses(io.TextIOBase):
    """Passes a script's output on, and notes each loss and when it was printed."""

    def __init__(self) -> None:
        self.seen: list[tuple[float, float]] = []
        self._line = ""

    def write(self, text: str) -> int:
        os.write(1, text.encode(errors="replace"))
        *lines, self._line = re.split(r"[\r\n]", self._line + text)
        self.seen += [
            (time.perf_counter(), float(v)) for line in lines for v in _LOSS.findall(line)
        ]
        return len(text)


def run_script(adapter: Training, note: Note, path: str, on_cpu: bool) -> ModelRun:
    """In the worker: the user's script. Fallbacks are those of the whole run, less construction."""
    device = os.environ["CANN_MATRIX_DEVICE"] = "cpu" if on_cpu else adapter.device
    adapter.use(device)
    output, started = _Losses(), time.perf_counter()
    with _watching_outside_construction(adapter) as parts, contextlib.redirect_stdout(output):
        run_as_main(path)
    moments = [moment for moment, _ in output.seen]
    times = np.diff(moments) if len(moments) > 1 else [time.perf_counter() - started]
    losses = [_plain(loss) for _, loss in output.seen]
    return _measured(losses, float(np.median(times)), [call for part in parts for call in part])


@contextlib.contextmanager
def _watching_outside_construction(adapter: Training) -> Iterator[list[list[Fallback]]]:
    """Yields the fallbacks of each part of a run that lies between the construction of models."""
    parts: list[list[Fallback]] = []
    with contextlib.ExitStack() as watch:

        def changed(is_construction: bool) -> None:
            watch.close()
            if not is_construction:
                parts.append(watch.enter_context(adapter.watch_fallback()))

        changed(False)
        with following_construction(changed):
            yield parts
