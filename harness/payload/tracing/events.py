"""What the recording runtime saw, and what that says about a case. No framework is needed here."""

from __future__ import annotations

import ctypes
import functools
import itertools
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Sequence

from ..failures import describe

if TYPE_CHECKING:
    from ..schema import TraceResult

# What the plugin says when it misses a function that CANN has, when it relies on a storage format
# that CANN would have chosen, and when we moved an argument that belongs on the host.
_OUR_ERRORS = re.compile(
    r"GetOpApiFuncAddr|[Ff]ailed to find func|can not cast format|to be on cpu"
)
_MISSING_OPERATOR = re.compile(r"not in \S*libopapi")
# The plugin adds the time and the process to its messages, and torch a page of advice.
_STAMP = re.compile(r" ?(\[ERROR\] \d{4}-|This could be because the operator).*")
_announced: set[str] = set()


@dataclass(frozen=True)
class Event:
    kind: str
    """call, to_host, to_device, read (of one value or a shape), gap or announced."""
    name: str
    """The operator that was called, the function that had no answer, or a number of bytes."""
    within: str = ""
    """The framework's operator that was running, if that is known."""


@dataclass
class Observation:
    """One run of one sample."""

    events: list[Event] = field(default_factory=list)
    error: str = ""
    doubt: str = ""
    """Why the error may be the recording runtime's fault."""


@functools.lru_cache(maxsize=None)
def _library() -> Any:
    library = ctypes.CDLL("librecording.so")
    library.recording_take.restype = ctypes.c_char_p
    return library


def take(within: str = "") -> list[Event]:
    """The events since the last call."""
    lines = _library().recording_take().decode(errors="replace").splitlines()
    return [Event(line.partition(" ")[0], line.partition(" ")[2], within) for line in lines]


def announced(names: Sequence[str] = ()) -> set[str]:
    """The operators that the plugin has said fall back. It says so only once for each."""
    _announced.update(name.replace("aten::", "") for name in names)
    return _announced


def plugin_error(error: BaseException) -> str:
    """An error on one line, without the parts that change from run to run."""
    return _STAMP.sub("", describe(error))


def may_be_our_fault(error: str, real_operators: bool = False) -> bool:
    return bool(
        _OUR_ERRORS.search(error) or (not real_operators and _MISSING_OPERATOR.search(error))
    )


def bytes_to_host(events: Sequence[Event]) -> int:
    return sum(int(event.name) for event in events if event.kind == "to_host")


def reads_values(events: Sequence[Event]) -> bool:
    """Whether the host looked at device memory, so that what followed may depend on values."""
    return any(event.kind in ("to_host", "read") for event in events)


def fallbacks(events: Sequence[Event]) -> list[str]:
    """The operators in which tensors went to the host, and from which a result came back.

    One with no data to copy is known by the plugin's own announcement.
    """
    found = [event.within for event in events if event.kind == "announced"]
    waiting: list[str] = []
    for event in events:
        if event.kind == "to_host":
            waiting.append(event.within)
        elif event.kind == "to_device":
            found += waiting
            waiting = []
    return list(dict.fromkeys(found))


def reconcile(earlier: Sequence[Event], plain: Observation, real: Observation) -> Observation:
    """Choose between a sample's plain run, which `earlier` led up to, and its run with real values.

    The second names the operators, but torch takes a few other paths while it is being watched.
    So where the two disagree the plain run counts, unless it read a result that was never computed.
    """

    def finding(seen: Observation) -> tuple[bool, bool]:
        copies = [event for event in seen.events if event.kind != "announced"]
        return bool(seen.error), bool(fallbacks(copies))

    from_first_call = itertools.dropwhile(lambda e: e.kind != "call", [*earlier, *plain.events])
    if finding(plain) == finding(real) or reads_values(list(from_first_call)):
        return real
    announcements = [event for event in real.events if event.kind == "announced"]
    return Observation([*plain.events, *announcements], plain.error)


def judge(observations: Sequence[Observation], real_operators: bool) -> TraceResult:
    """The outcome of a case, from its samples. The worst decides.

    `real_operators` says that the runtime exports only the operators that a real CANN has.
    """
    events = [event for seen in observations for event in seen.events]
    calls = list(dict.fromkeys(event.name for event in events if event.kind == "call"))
    errors = [(seen.error, _doubt(seen, real_operators)) for seen in observations if seen.error]
    refusals = [error for error, doubt in errors if not doubt]
    fell_back = [name for seen in observations for name in fallbacks(seen.events)]
    gaps = sorted({event.name for event in events if event.kind == "gap"})
    if gaps:
        detail = f"the recording runtime does not implement {', '.join(gaps)}"
        return {"outcome": "undecided", "calls": calls, "detail": detail}
    if refusals:
        share = f"{len(refusals)} of {len(observations)} inputs: "
        detail = (share if len(refusals) < len(observations) else "") + refusals[0]
        return {"outcome": "rejected", "calls": calls, "detail": detail}
    if fell_back:
        return {"outcome": "fallback", "calls": calls, "fell_back": sorted(set(fell_back) - {""})}
    if errors:
        error, doubt = errors[0]
        return {"outcome": "undecided", "calls": calls, "detail": f"{doubt}: {error}"}
    return {"outcome": "dispatched", "calls": calls}


def _doubt(seen: Observation, real_operators: bool) -> str:
    if may_be_our_fault(seen.error, real_operators):
        return "the trace itself may have caused this"
    return seen.doubt
