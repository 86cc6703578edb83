"""How far our traces agree with what cards have measured."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.results.record import CellResult, Trace

# What a card measures if the traced outcome is right.
_EXPECTED = {
    "dispatched": ("native", "narrowed"),
    "fallback": ("fallback",),
    "rejected": ("unsupported",),
}
KINDS = ("missed", "false-alarm", "other-fault")
"""Only the card found a fault; only the trace did; or each found another."""


class Difference(NamedTuple):
    kind: str
    op: str
    traced: str
    measured: str


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """It covers the cases that the card ran and the trace decided."""

    card: CellResult
    traced: CellResult
    same: int
    differences: dict[Difference, list[str]]
    """Each with its dtypes. What the trace missed comes first."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(one.kind for one, dtypes in self.differences.items() for _ in dtypes)

    @property
    def total(self) -> int:
        return self.same + self.counts.total()


def from_cards(cells: Iterable[CellResult]) -> list[CellResult]:
    """The results whose operators ran on a real card."""
    return [cell for cell in cells if cell.device == "ascend" and cell.cases and not cell.emulated]


def agreements(cards: Iterable[CellResult], others: list[CellResult]) -> Iterator[Agreement]:
    """Compare each with the best trace of the same software and chip. Its architecture may differ."""
    for card in cards:
        traces = [cell for cell in others if cell.trace and _is_about(cell, cell.trace, card)]
        if traces:
            best = max(traces, key=lambda c: (c.axes.get("arch") == card.axes.get("arch"), c.date))
            if (agreement := _compare(card, best)).total:
                yield agreement


def _is_about(cell: CellResult, trace: Trace, card: CellResult) -> bool:
    free = ("arch", "python", "os", "follows")
    ours, theirs = ({a: v for a, v in c.axes.items() if a not in free} for c in (cell, card))
    if (cell.target, ours, cell.source_tree) != (card.target, theirs, card.source_tree):
        return False
    compiled = card.ops.get("settings", {}).get("jit_compile") if card.ops else None
    return not trace.is_of_vllm and compiled in (None, _compiles(trace))


def _compiles(trace: Trace) -> bool:
    """Whether jit_compile was on. By default that depends on the chip, and shows in the calls."""
    if trace.jit_compile is not None:
        return trace.jit_compile
    precompiled = Counter(name.startswith("aclnn") for c in trace.cases for name in c["calls"])
    return precompiled[False] > precompiled[True]


def _compare(card: CellResult, traced: CellResult) -> Agreement:
    assert traced.trace is not None
    said = {(case["op"], case["dtype"]): case["outcome"] for case in traced.trace.known_cases}
    same, differences = 0, defaultdict(list)
    for case in card.known_cases:
        ours, measured = said.get((case["op"], case["dtype"]), ""), case["outcome"]
        if measured in _EXPECTED.get(ours, ()):
            same += 1
        elif ours in _EXPECTED:
            is_sound = measured in _EXPECTED["dispatched"]
            kind = (
                "missed" if ours == "dispatched" else "false-alarm" if is_sound else "other-fault"
            )
            differences[Difference(kind, case["op"], ours, measured)].append(case["dtype"])
    ordered = sorted(differences.items(), key=lambda item: (KINDS.index(item[0].kind), item[0]))
    return Agreement(card=card, traced=traced, same=same, differences=dict(ordered))
