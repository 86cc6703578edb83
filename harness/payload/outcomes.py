"""The one rule from what was observed to an outcome. Traces, `check` and the probes all use it.

An error is `rejected`, and so is a call that CANN's limits refuse. A copy to the host that is
followed by a copy back is a `fallback`, and so is a call that the framework itself calls one.
Anything else is `dispatched`. EXCEPTIONS lists every departure from this rule.
"""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING, Callable, NamedTuple, Sequence

from .sentences import message
from .wording import labelled

if TYPE_CHECKING:
    from .schema import TraceResult

_WORST_FIRST = ("rejected", "fallback", "undecided", "dispatched")
# Most calls have only these kinds of event, which neither the rule nor an exception objects to.
_ORDINARY = frozenset(("call", "unchecked", "to_device"))
# Errors about a dtype, a storage format or a setting, which no value can have caused.
_ABOUT_FORM = re.compile("not implemented for '|can not cast format|jit_compile=False")


class Event(NamedTuple):
    """One thing that happened while an operator or a function ran.

    The recording runtime gives the kinds call, to_host, to_device, read (of one value or a shape)
    and gap. The limits follow a call with refused, whose name cites the rule, or with unchecked.
    A tracer adds announced (the framework says that this call falls back), uncomputed (the result
    has no true values), packed (the work bypassed the plugin), and peer (another rank does
    something else than this one).
    """

    kind: str
    name: str = ""
    """The operator that was called, the function that had no answer, or a number of bytes."""
    within: str = ""
    """The framework's operator that was running, if that is known."""
    integers: bool = False
    """That operator was given no floating-point tensor."""


class Observation(NamedTuple):
    """One call of an operator, or of a function that runs several."""

    events: Sequence[Event] = ()
    error: str = ""
    """What it raised for an input that the CPU accepts."""
    last: Sequence[Event] = ()
    """The events of the operator that raised."""
    real_operators: bool = False
    """The runtime offered only the operators that a real CANN has."""


class Outcome(NamedTuple):
    name: str
    detail: str = ""
    fell_back: Sequence[str] = ()
    by: str = ""
    """Who rejects it: the plugin, or cann."""


def names(events: Sequence[Event], kind: str) -> list[str]:
    return list(dict.fromkeys(event.name for event in events if event.kind == kind))


def bytes_to_host(events: Sequence[Event]) -> int:
    return sum(int(event.name) for event in events if event.kind == "to_host")


def reads_values(events: Sequence[Event], after: str = "") -> bool:
    """Whether the host looked at device memory. With `after`, only once that kind of event came."""
    later = itertools.dropwhile(lambda event: after and event.kind != after, events)
    return any(event.kind in ("to_host", "read") for event in later)


def round_trips(events: Sequence[Event]) -> list[str]:
    """The operators in which tensors went to the host, and from which a result came back."""
    found: list[str] = []
    waiting: list[str] = []
    for event in events:
        if event.kind == "to_host":
            waiting.append(event.within)
        elif event.kind == "to_device":
            found += waiting
            waiting = []
    return found


class _Exception(NamedTuple):
    outcome: str
    reason: str
    """The key of a sentence. It may use {names}, which are those that `applies` returns."""
    applies: Callable[[Observation], object]


def _says(pattern: str) -> Callable[[Observation], object]:
    return lambda seen: re.search(pattern, seen.error)


def _may_depend_on_values(seen: Observation) -> bool:
    return bool(seen.error) and not _ABOUT_FORM.search(seen.error)


def _read_its_own_result(seen: Observation) -> list[str]:
    """No tracer can supply the values that an operator reads back while it is still running."""
    is_so = _may_depend_on_values(seen) and reads_values(seen.last, after="call")
    return [seen.last[0].within] if is_so else []


def _read_an_earlier_result(seen: Observation) -> list[str]:
    is_so = _may_depend_on_values(seen) and reads_values(seen.events, after="uncomputed")
    return names(seen.events, "uncomputed") if is_so else []


def _read_only_indices(seen: Observation) -> bool:
    if seen.error or names(seen.events, "announced") or all(e.integers for e in seen.events):
        return False
    copying_back = {event.within for event in seen.events if event.kind == "to_device"}
    data = [
        event
        for event in seen.events
        if event.kind != "to_host" or not event.integers or event.within in copying_back
    ]
    return bool(round_trips(seen.events)) and not round_trips(data)


# The first that applies decides.
EXCEPTIONS = (
    _Exception(
        "undecided",
        "probe.exception.gap",
        lambda seen: sorted(names(seen.events, "gap")),
    ),
    _Exception(
        "undecided",
        "probe.exception.peer",
        lambda seen: bool(names(seen.events, "peer")) and not seen.error,
    ),
    _Exception(
        "undecided",
        "probe.exception.packed",
        lambda seen: bool(names(seen.events, "packed")),
    ),
    _Exception(
        "undecided",
        "probe.exception.missed",
        lambda seen: (
            re.search(r"GetOpApiFuncAddr|[Ff]ailed to find func", seen.error)
            or (not seen.real_operators and re.search(r"not in \S*libopapi", seen.error))
        ),
    ),
    _Exception(
        "undecided",
        "probe.exception.moved",
        _says("to be on cpu"),
    ),
    # Such an error comes and goes from run to run, with the contents of the plugin's stack.
    _Exception(
        "undecided",
        "probe.exception.unset-size",
        _says("calculation overflowed|integer multiplication overflow|more than 1EB"),
    ),
    _Exception(
        "dispatched",
        "probe.exception.mask",
        lambda seen: any("index_put" in name for name in _read_its_own_result(seen)),
    ),
    _Exception("undecided", "probe.exception.own-values", _read_its_own_result),
    _Exception("undecided", "probe.exception.earlier-values", _read_an_earlier_result),
    _Exception(
        "dispatched",
        "probe.exception.indices",
        _read_only_indices,
    ),
)


def decide(seen: Observation) -> Outcome:
    """A card stops at the first refusal. An error in doubt does not hide an earlier fallback."""
    if not seen.error and _ORDINARY.issuperset([event.kind for event in seen.events]):
        return Outcome("dispatched")
    for event in itertools.takewhile(lambda event: event.kind != "gap", seen.events):
        if event.kind == "refused":
            return Outcome("rejected", event.name, by="cann")
    fell_back = [
        *(e.within for e in seen.events if e.kind == "announced"),
        *round_trips(seen.events),
    ]
    for exception in EXCEPTIONS:
        subjects = exception.applies(seen)
        if not subjects:
            continue
        if seen.error and fell_back and not names(seen.events, "gap"):
            break
        values = {"names": ", ".join(subjects)} if isinstance(subjects, list) else {}
        reason = message(exception.reason, **values)
        return Outcome(exception.outcome, labelled(reason, seen.error) if seen.error else reason)
    else:
        if seen.error:
            return Outcome("rejected", seen.error, by="plugin")
    return Outcome("fallback", "", fell_back) if fell_back else Outcome("dispatched")


def reconcile(earlier: Sequence[Event], plain: Observation, watched: Observation) -> Observation:
    """Choose between a sample's plain run, which `earlier` led up to, and its watched run.

    The second names the operators, but a framework takes a few other paths while it is being watched.
    So where the two disagree the plain run counts, unless it read a result that was never computed.
    """

    def finding(seen: Observation) -> tuple[bool, ...]:
        return tuple(
            map(bool, (seen.error, round_trips(seen.events), names(seen.events, "refused")))
        )

    if finding(plain) == finding(watched) or reads_values([*earlier, *plain.events], after="call"):
        return watched
    # An announcement then only names a fallback that the plain run showed.
    named = [e for e in watched.events if e.kind == "announced" and round_trips(plain.events)]
    return Observation([*plain.events, *named], plain.error)


def decide_case(samples: Sequence[Observation]) -> TraceResult:
    """The outcome of an operator that ran on several inputs. The worst decides."""
    outcomes = [decide(seen) for seen in samples]
    worst = min((outcome.name for outcome in outcomes), key=_WORST_FIRST.index)
    same = [outcome for outcome in outcomes if outcome.name == worst]
    events = [event for seen in samples for event in seen.events]
    result: TraceResult = {"outcome": worst, "calls": names(events, "call")}
    if worst == "rejected":
        result["by"] = same[0].by
    if worst == "dispatched" and names(events, "unchecked"):
        result["unchecked"] = names(events, "unchecked")
    if worst == "fallback":
        result["fell_back"] = sorted({name for one in same for name in one.fell_back} - {""})
    elif worst == "rejected" and len(same) < len(samples):
        result["detail"] = message(
            "probe.trace.some-inputs", count=len(same), total=len(samples), error=same[0].detail
        )
    elif worst != "dispatched":
        result["detail"] = same[0].detail
    return result
