"""The cases of a trace. These run in the worker; the supervisor imports this file without torch."""

from __future__ import annotations

import signal
import warnings
from typing import TYPE_CHECKING

from ...adapters import Adapter
from ...outcomes import decide_case
from ...worker import Note
from .. import opinfo

if TYPE_CHECKING:
    from ...schema import TraceResult


def survey(adapter: Adapter, note: Note) -> list[str]:
    """Start the device, and list the operators."""
    import torch

    torch.ones(2).to(adapter.device)
    return list(opinfo.whole_database())


def run_case(
    adapter: Adapter,
    note: Note,
    op: str,
    dtype: str,
    gradient: bool,
    samples: int,
    real_operators: bool,
    jit_compile: bool | None,
    cpu_seconds: float,
) -> TraceResult | None:
    """None for a case that torch itself does not have, on the CPU or on a GPU."""
    import torch

    from .samples import observe

    info, kind = opinfo.whole_database()[op], getattr(torch, dtype)
    # The signal ends the worker. Unlike a deadline, this limit is the same on a busy host.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    warnings.simplefilter("ignore")
    if jit_compile is not None:
        torch.npu.set_compile_mode(jit_compile=jit_compile)
    supported = info.supported_backward_dtypes if gradient else info.supported_dtypes
    if kind not in {*supported("cpu"), *supported("cuda")}:
        return None
    try:
        chosen = opinfo.samples(op, dtype, samples, each_rank=True)
    except Exception:
        return None
    observed = (observe(info, sample, gradient, dtype) for sample in chosen)
    seen = [one._replace(real_operators=real_operators) for one in observed if one]
    return decide_case(seen) if seen else None
