"""In the worker: run OpInfo's samples on the recording runtime."""

from __future__ import annotations

import contextlib
import signal
import warnings
from typing import TYPE_CHECKING, Any

from ...adapters import Adapter
from ...capture import native_output
from ...tracing.events import (
    Event,
    Observation,
    announced,
    judge,
    plugin_error,
    reads_values,
    reconcile,
    take,
)
from ...values import HALVES
from ...worker import Note
from .. import opinfo
from ..fallback import FALLBACK_WARNING

if TYPE_CHECKING:
    from ...schema import TraceResult
    from .real_values import RealValues


def survey(adapter: Adapter, note: Note) -> dict[str, Any]:
    """Start the device, and list the operators."""
    import torch

    torch.ones(2).to(adapter.device)
    return {"version": adapter.version(), "operators": list(opinfo.whole_database())}


def run_case(
    adapter: Adapter,
    note: Note,
    op: str,
    dtype: str,
    gradient: bool,
    samples: int,
    real_operators: bool,
    cpu_seconds: float,
) -> TraceResult | None:
    """None for a case that torch itself does not have, on the CPU or on a GPU."""
    import torch

    from .real_values import RealValues

    info, kind = opinfo.whole_database()[op], getattr(torch, dtype)
    # The signal ends the worker. Unlike a deadline, this limit is the same on a busy host.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    warnings.simplefilter("ignore")
    supported = info.supported_backward_dtypes if gradient else info.supported_dtypes
    if kind not in {*supported("cpu"), *supported("cuda")}:
        return None
    try:
        chosen = opinfo.samples(op, dtype, samples)
    except Exception:
        return None
    observations = []
    for sample in chosen:
        seen = _observe(_Run(info, sample, gradient, adapter.device), RealValues(adapter.device))
        if seen and not (seen.error and _fails_on_cpu(info, sample, gradient, dtype)):
            observations.append(seen)
    return judge(observations, real_operators) if observations else None


def _observe(run: _Run, values: RealValues) -> Observation | None:
    """Run a sample, and again with real values if they may matter. None if it needs no device."""
    with native_output() as lines:
        earlier, seen = run.observe(None)
    announced(FALLBACK_WARNING.findall("\n".join(lines)))
    is_plain = not seen.error and not reads_values([*earlier, *seen.events])
    if not is_plain or lines or not any(event.kind == "call" for event in seen.events):
        seen = reconcile(earlier, seen, run.observe(values)[1])
    return seen if run.used_device or seen.error else None


def _fails_on_cpu(info: Any, sample: Any, gradient: bool, dtype: str) -> bool:
    runs = [_Run(info, sample, gradient, "cpu")]
    if dtype in HALVES:
        runs.append(_Run(info, sample, gradient, "cpu", widen=dtype))
    return all(run.observe(None)[1].error for run in runs)


class _Run:
    def __init__(
        self, info: Any, sample: Any, gradient: bool, device: str, widen: str = ""
    ) -> None:
        self._info, self._sample, self._gradient = info, sample, gradient
        self._device, self._widen = device, widen
        self._sources: list[Any] = []
        self.used_device = False

    def observe(self, values: RealValues | None) -> tuple[list[Event], Observation]:
        """The events of the preparation, and what the case itself did."""
        import torch

        def events() -> list[Event]:
            found = [*(values.events if values else ()), *take()]
            if values:
                values.events = []
            return found

        take()
        torch.default_generator.manual_seed(0)
        earlier: list[Event] = []
        error = ""
        try:
            with values or contextlib.nullcontext():
                work = self._prepare()
                earlier = events()
                work()
        except Exception as raised:
            error = plugin_error(raised)
        return earlier, Observation(events(), error, values.doubt if values else "")

    def _prepare(self) -> Any:
        """Place the inputs, and for a gradient run the forward pass. Returns the rest as a function."""
        import torch
        from torch.utils._pytree import tree_flatten

        self._sources = []
        sample = self._sample
        first, args, kwargs = self._place((sample.input, sample.args, sample.kwargs))
        if not self._gradient:
            return lambda: self._info(first, *args, **kwargs)
        outputs = tree_flatten(self._info(first, *args, **kwargs))[0]
        ends = [t for t in outputs if isinstance(t, torch.Tensor) and t.requires_grad]
        seeds = [opinfo.seed(end).to(end.dtype).to(end.device) for end in ends]
        return lambda: torch.autograd.grad(ends, self._sources, seeds, allow_unused=True)

    def _place(self, value: Any) -> Any:
        import torch

        if isinstance(value, (list, tuple)) and not isinstance(value, torch.Size):
            return (list if isinstance(value, list) else tuple)(map(self._place, value))
        if isinstance(value, dict):
            return {key: self._place(item) for key, item in value.items()}
        if isinstance(value, (str, torch.device)) and str(value) == "cpu":
            self.used_device = True
            return self._device
        if not isinstance(value, torch.Tensor):
            return value
        self.used_device = True
        moved = value.detach().clone()
        if self._widen and moved.dtype == getattr(torch, self._widen):
            moved = moved.float()
        moved = moved.to(self._device)
        if self._gradient and value.requires_grad:
            self._sources.append(moved.requires_grad_())
        return moved
