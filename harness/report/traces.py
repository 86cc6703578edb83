"""A trace, and the difference of two, as text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.payload.schema import TraceCase
from harness.report.terminal import table, wrap
from harness.results.record import TRACE_NOTE, CellResult, Trace
from harness.text import listed, plural, printable

_MOST_DETAILS = 20


def describe_trace(cell: CellResult, trace: Trace, every_op: bool) -> Iterator[str]:
    counts = ", ".join(f"{count} {outcome}" for outcome, count in trace.counts.items())
    operators = sum(not op.endswith("_grad") for op in {case["op"] for case in trace.cases})
    exports = "that this CANN has" if trace.real_operators else "that the wheel names"
    yield "\n".join(
        [
            wrap(f"trace: {len(trace.cases)} cases of {plural(operators, 'operator')}: {counts}"),
            wrap(
                f"The wheel ran with torch {trace.framework} ({trace.origin}) on the recording "
                f"runtime, which reported {trace.soc} and CANN {trace.cann}, and offered every "
                f"aclnn operator {exports}. Note that {TRACE_NOTE}.",
                "  ",
                "",
            ),
        ]
    )
    rows: dict[str, list[TraceCase]] = defaultdict(list)
    for case in trace.cases:
        rows[case["op"]].append(case)
    shown = {
        op: cases
        for op, cases in sorted(rows.items())
        if every_op or any(case["outcome"] != "dispatched" for case in cases)
    }
    dtypes = list(dict.fromkeys(case["dtype"] for case in trace.cases))
    if shown:
        yield table(
            [_row(op, cases, dtypes) for op, cases in shown.items()], ["op", *dtypes, "where"]
        )
    if len(shown) < len(rows):
        yield f"{len(rows) - len(shown)} more are dispatched in every dtype; --all lists them."
    yield from _explanations(trace, every_op)
    first = next(iter(shown.values()), trace.cases)[0]
    yield (
        "To repeat a case, run repeat.py on a card, or here:\n"
        f"    cann-matrix shell --trace {cell.id} \\\n"
        + printable(f"        -c 'python repeat.py {first['op']} {first['dtype']} {trace.samples}'")
    )


def _explanations(trace: Trace, every_op: bool) -> Iterator[str]:
    """Each message once, with the operators that gave it."""
    groups: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for case in trace.cases:
        if "detail" in case:
            groups[case["outcome"], case["detail"]][case["op"]] = None
    lines = [
        wrap(f"{outcome}, {listed(list(ops), len(ops) if every_op else 4)}: {detail}")
        for (outcome, detail), ops in sorted(groups.items())
    ]
    if not every_op and lines[_MOST_DETAILS:]:
        lines[_MOST_DETAILS:] = [f"... and {len(lines) - _MOST_DETAILS} more; --all lists them."]
    if lines:
        yield "\n".join(lines)


def _row(op: str, cases: Sequence[TraceCase], dtypes: Sequence[str]) -> list[str]:
    outcomes = {case["dtype"]: case["outcome"] for case in cases}
    on_cpu = dict.fromkeys(name for case in cases for name in case.get("fell_back", ()))
    calls = dict.fromkeys(name for case in cases for name in case["calls"])
    names = list(on_cpu or calls)
    where = f"{'CPU: ' if on_cpu else ''}{', '.join(names[:2])}{', ...' if names[2:] else ''}"
    if some := re.match(r"\d+ of \d+ inputs", cases[0].get("detail", "")):
        where = some[0]
    return [*map(printable, (op, *(outcomes.get(dtype, "-") for dtype in dtypes), where))]
