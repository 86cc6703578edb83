"""The cases of an extension: each operator that it registers, on inputs made from its schema."""

from __future__ import annotations

import importlib
import signal
from typing import TYPE_CHECKING, Any, Sequence

from ...adapters import Adapter
from ...outcomes import Observation, decide_case
from ...sentences import message
from ...tracing.events import take
from ...wording import labelled
from ...worker import Note

if TYPE_CHECKING:
    from ...schema import TraceResult

_PLAIN = {"int": 1, "float": 1.0, "number": 1, "bool": False}


def survey(adapter: Adapter, note: Note, modules: Sequence[str]) -> list[str]:
    import torch

    before = set(torch._C._dispatch_get_all_op_names())
    for name in modules:
        importlib.import_module(name)
    own = set(torch._C._dispatch_get_all_op_names()) - before
    return sorted(filter(_is_for_the_device, own))


def _is_for_the_device(op: str) -> bool:
    import torch

    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op, "PrivateUse1"))


def run_case(
    adapter: Adapter,
    note: Note,
    op: str,
    dtype: str,
    gradient: bool,
    modules: Sequence[str],
    real_operators: bool,
    jit_compile: bool | None,
    cpu_seconds: float,
    **for_opinfo: object,
) -> TraceResult | None:
    """Nothing says which inputs such an operator takes, so its own errors are no verdict."""
    import torch

    from .operators import plugin_error

    if gradient:
        return None
    for name in modules:
        importlib.import_module(name)
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    if jit_compile is not None:
        torch.npu.set_compile_mode(jit_compile=jit_compile)
    namespace, _, name = op.partition("::")
    name, _, overload = name.partition(".")
    function = getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")
    arguments: dict[str, Any] = {}
    for argument in function._schema.arguments:
        kind = str(argument.type)
        if argument.has_default_value():
            continue
        if kind == "Tensor":
            tensor = torch.ones(4, 4, dtype=getattr(torch, dtype))
            arguments[argument.name] = tensor.to(adapter.device)
        elif kind in _PLAIN or kind.startswith("Optional"):
            arguments[argument.name] = _PLAIN.get(kind)
        else:
            detail = message("probe.trace.no-input", name=argument.name, kind=kind)
            return {"outcome": "undecided", "calls": [], "detail": detail}
    take()
    error = ""
    try:
        function(**arguments)
    except Exception as raised:
        error = plugin_error(raised)
    result = decide_case([Observation(take(within=op), error, (), real_operators)])
    if result.get("by") == "plugin":
        detail = labelled(message("probe.trace.made-up"), error)
        return {"outcome": "undecided", "calls": result["calls"], "detail": detail}
    return result
