"""Why one trace is behind another: the cases in which it is worse, counted by cause."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from harness.payload.schema import TraceCase
from harness.payload.wording import Message
from harness.results.comparison import gain
from harness.results.record import CellResult

_LIMITS = {
    "probe.limit.chip": "the {chip} has no {dtype}",
    "probe.limit.absent": "the function does not run on the {chip}",
    "probe.limit.dtype": "the function does not take that dtype on the {chip}",
    "probe.limit.rank": "the function does not take that number of dimensions on the {chip}",
}


@dataclass(frozen=True, kw_only=True)
class TraceCause:
    outcome: str
    by: str
    reason: str
    cases: int
    gradients: int
    """The gradient cases that only the other trace has, because these forward cases stopped."""


def causes_behind(cell: CellResult, other: CellResult) -> list[TraceCause]:
    """Return the causes of the cases in which the trace of `cell` is worse, the largest first."""
    own, others = (
        {(case["op"], case["dtype"]): case for case in (c.trace.cases if c.trace else ())}
        for c in (cell, other)
    )
    cases: Counter[tuple[str, str, str]] = Counter()
    gradients: Counter[tuple[str, str, str]] = Counter()
    for (op, dtype), case in own.items():
        better = others.get((op, dtype), case)["outcome"]
        if (gain("trace", better, case["outcome"]) or 0) < 0:
            cause = case["outcome"], case.get("by", ""), _reason(cell, case)
            cases[cause] += 1
            gradient = f"{op}_grad", dtype
            gradients[cause] += gradient in others and gradient not in own
    return [
        TraceCause(
            outcome=key[0], by=key[1], reason=key[2], cases=cases[key], gradients=gradients[key]
        )
        for key, _ in (cases + gradients).most_common()
    ]


def _reason(cell: CellResult, case: TraceCase) -> str:
    """One of our rules is named by its kind. The plugin's error is evidence, and stays as it is."""
    if case["outcome"] != "rejected":
        return ""
    detail = cell.worded(case.get("detail", ""))
    form: Any = detail.form if isinstance(detail, Message) else detail
    if isinstance(form, dict) and form["key"] == "probe.trace.some-inputs":
        form = form["values"].get("error", detail)
    if isinstance(form, dict) and form["key"] in _LIMITS:
        return _LIMITS[form["key"]].format_map({"chip": "chip", "dtype": "", **form["values"]})
    if case.get("by") == "cann":
        return f"a limit refuses a call for {case['dtype']} inputs"
    return form if isinstance(form, str) else detail
