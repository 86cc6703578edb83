"""The calls of a plugin's kernels, as tracing/paddle_observer.cc puts them on the record."""

from __future__ import annotations

import ctypes
import functools
import re
from typing import Iterator, NamedTuple

from ...failures import SoftwareFault
from ...outcomes import Event, Observation, names, round_trips
from ...tracing.events import library, take


class KernelCall(NamedTuple):
    name: str
    dtype: str
    seen: Observation


@functools.lru_cache(maxsize=None)
def observe() -> None:
    """Call this once Paddle has loaded its plugins."""
    runtime = ctypes.c_void_p(library()._handle)
    if ctypes.CDLL("libobserver.so").observe_kernels(runtime):
        raise SoftwareFault("the plugin has more kernels than can be observed")


def shorten(error: str) -> str:
    """Paddle's message on one line, without the C++ condition and the place in its source."""
    return re.split(r" \[Hint: | \(at /", " ".join(error.split()))[0][:400]


class KernelCalls:
    """A kernel may still be running in another thread, so its events are kept until it ends."""

    def __init__(self) -> None:
        self._name, self._dtype, self._error = "", "", ""
        self._events: list[Event] = []
        self._has_run = False

    def take(self) -> Iterator[KernelCall]:
        """The calls that have ended since the last time."""
        for event in take():
            # A custom operator calls CANN by itself, outside any kernel.
            is_outside = not self._name and event.kind in ("call", "gap")
            if event.kind in ("enter", "leave") or is_outside:
                yield from self._end()
            if event.kind == "enter":
                self._name, self._dtype = event.name.split(":")
            elif event.kind == "ran":  # What follows comes from the CPU's kernel.
                self._has_run = True
            elif event.kind == "error":
                self._error = shorten(bytes.fromhex(event.name).decode(errors="replace"))
            elif event.kind == "uncomputed" or (self._name and not self._has_run):
                self._events.append(event._replace(within=self._name))
            elif not self._name and event.kind in ("call", "gap", "refused", "unchecked"):
                self._events += [event, Event("uncomputed", event.name)] if is_outside else [event]
        if not self._name:
            yield from self._end()

    def _end(self) -> Iterator[KernelCall]:
        events = self._events
        if not names(events, "call"):  # The kernel has done all its work, so its values are true.
            events = [event for event in events if event.kind != "uncomputed"]
        if not round_trips(events):  # A later kernel's upload is no answer to this one's copies.
            events = [e._replace(kind="read") if e.kind == "to_host" else e for e in events]
        if self._name or events:
            seen = Observation(events, self._error, events)
            yield KernelCall(self._name or events[0].name, self._dtype, seen)
        self._name, self._dtype, self._error = "", "", ""
        self._events, self._has_run = [], False
