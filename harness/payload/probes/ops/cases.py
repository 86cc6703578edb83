"""In the worker: run one case on the CPU and on the device, and compare the two."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ... import values
from ...adapters import Evaluation, Operators
from ...failures import describe
from ...product import check_product, modes
from ...sentences import message
from ...worker import Note

if TYPE_CHECKING:
    from ...schema import Arithmetic, CaseResult


def survey(adapter: Operators, note: Note) -> dict[str, Any]:
    return {
        "all": adapter.operators(quick=False),
        "quick": adapter.operators(quick=True),
        "kernels": adapter.kernels(adapter.device),
        "cpu_kernels": list(adapter.kernels("cpu")),
    }


def prepare(adapter: Operators, note: Note, jit_compile: bool | None) -> dict[str, Any]:
    """The first call in each process, so that no case pays for a start-up."""
    adapter.operators(quick=True)
    try:
        settings = adapter.prepare_comparison(jit_compile)
    except Exception as error:
        return {"settings": {}, "fault": describe(error)}
    return {"settings": settings, "fault": _device_fault(adapter)}


def write_script(adapter: Operators, note: Note, op: str, dtype: str, gradient: bool) -> str:
    """A program that repeats one case."""
    return adapter.script(op, dtype, gradient)


def run_case(
    adapter: Operators,
    note: Note,
    op: str,
    dtype: str,
    gradient: bool,
    tolerances: dict[str, float],
    arithmetic: Arithmetic,
) -> CaseResult | None:
    """One case's outcome, or None when the CPU cannot run it either."""

    def on_cpu(run_as: str) -> Evaluation | None:
        try:
            return adapter.evaluate(op, dtype, gradient, "cpu", run_as)
        except Exception:
            return None

    note("cpu")
    own = on_cpu(dtype)
    # A card may have a half-precision kernel that the CPU lacks, or one that rounds only once.
    wide = on_cpu("float32") if dtype in values.HALVES else None
    references = [reference.outputs for reference in (own, wide) if reference]
    if not references:
        return None
    note("device")
    try:
        actual = adapter.evaluate(op, dtype, gradient, adapter.device, dtype)
    except Exception as error:
        if _device_fault(adapter):
            detail = message("probe.ops.device-stopped", error=describe(error))
            return {"outcome": "crash", "detail": detail}
        return {"outcome": "unsupported", "detail": describe(error)} if own else None
    outcome, detail = values.compare(actual.outputs, references, dtype, tolerances, **arithmetic)
    if outcome == "wrong":
        return {"outcome": outcome, "detail": detail, "fell_back": actual.fell_back}
    if actual.fell_back:
        return {"outcome": "fallback", "fell_back": actual.fell_back}
    if outcome == "narrowed":
        return {"outcome": outcome, "detail": detail}
    return {"outcome": "native"}


def _device_fault(adapter: Operators) -> str | None:
    """Why the product that passed in `verify` fails now. After some errors, all later work does."""
    try:
        passed, detail = check_product(adapter, modes(adapter)[0])
    except Exception as error:
        return describe(error)
    return None if passed else detail
