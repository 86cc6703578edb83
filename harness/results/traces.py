"""How two traces differ."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from harness.results.record import Trace

# `undecided` has no rank: it says nothing, so a change from it or to it is neither better nor worse.
RANKS = {"dispatched": 2, "fallback": 1, "rejected": 0}


@dataclass(frozen=True)
class TraceDifference:
    op: str
    dtype: str
    old: str
    new: str


def trace_differences(old: Trace, new: Trace) -> Iterator[TraceDifference]:
    """The cases that both have decided, and with another outcome."""
    if old.cases == new.cases:
        return
    earlier = {(case["op"], case["dtype"]): case["outcome"] for case in old.cases}
    for case in new.cases:
        before, after = earlier.get((case["op"], case["dtype"])), case["outcome"]
        if before != after and before in RANKS and after in RANKS:
            yield TraceDifference(case["op"], case["dtype"], before, after)


def trace_changes(old: Trace, new: Trace) -> Iterator[tuple[TraceDifference, bool]]:
    """The differences that the software has caused, each with whether it is for the worse.

    More samples, or a real CANN's shorter list of operators, can only find more fallbacks.
    """
    looks_closer = new.samples > old.samples or new.real_operators > old.real_operators
    looked_closer = old.samples > new.samples or old.real_operators > new.real_operators
    for difference in trace_differences(old, new):
        worse = RANKS[difference.new] < RANKS[difference.old]
        if not (looks_closer if worse else looked_closer):
            yield difference, worse
