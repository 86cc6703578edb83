"""The cases of a trace. These run in the worker; the supervisor imports this file without Paddle."""

from __future__ import annotations

import signal
import warnings
from typing import TYPE_CHECKING

from ...adapters import Fallback
from ...failures import describe
from ...outcomes import Event, Observation, decide_case
from ...values import HALVES
from ...worker import Note
from ..adapter import NOT_REGISTERED, PaddleAdapter
from .kernels import KernelCalls, observe, shorten

if TYPE_CHECKING:
    from ...schema import TraceResult


def survey(adapter: PaddleAdapter, note: Note) -> list[str]:
    return adapter.operators(quick=False)


def run_case(
    adapter: PaddleAdapter,
    note: Note,
    op: str,
    dtype: str,
    gradient: bool,
    real_operators: bool,
    cpu_seconds: float,
    **for_torch: object,
) -> TraceResult | None:
    """None for a case that Paddle itself does not have."""
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    warnings.simplefilter("ignore")
    observe()
    is_on_cpu = _runs_on_cpu(adapter, op, dtype, gradient, dtype)
    # The CPU lacks most kernels of the half types, which a model with mixed precision still needs.
    if not is_on_cpu and not (dtype in HALVES and _runs_on_cpu(adapter, op, dtype, gradient)):
        return None
    calls, error = KernelCalls(), ""
    fell_back: list[Fallback] = []
    adapter.use(adapter.device)
    try:
        step = adapter.prepare(op, dtype, gradient, dtype)
        list(calls.take())
        with adapter.watch_fallback() as fell_back:
            step()
    except Exception as raised:
        error = shorten(describe(raised))
    seen = [call.seen for call in calls.take()]
    failed = next((one for one in seen if one.error), Observation(error=error))
    if error and not (is_on_cpu or any(one.error for one in seen) or NOT_REGISTERED.search(error)):
        return None
    events = [event for one in seen for event in one.events]
    events += [Event("announced", within=call.kernel) for call in fell_back]
    return decide_case([Observation(events, failed.error, failed.last, real_operators)])


def _runs_on_cpu(
    adapter: PaddleAdapter, op: str, dtype: str, gradient: bool, run_as: str = "float32"
) -> bool:
    adapter.use("cpu")
    try:
        adapter.prepare(op, dtype, gradient, run_as)()
    except Exception:
        return False
    return True
