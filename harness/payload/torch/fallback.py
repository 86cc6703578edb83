"""Find the torch operators that ran on the CPU in place of the device."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Iterator

from ..adapters import Fallback
from ..capture import native_output
from ..outcomes import Event, Observation, decide, reads_values

# torch_npu's general fallback, for an operator that it has no kernel for.
FALLBACK_WARNING = re.compile(
    r"operator '([\w:]+)(?:\.\w+)?' is not currently supported.*will fall back"
)
# A kernel of its own that computes on the CPU says so in one of these ways, or not at all.
_KERNEL_WARNINGS = (
    re.compile(r"operator (aten::\w+).*fallback to run on the CPU"),
    re.compile(r"(\w+)(?:\.\w+)?\]? is not supported by NPU.*running on CPU"),
)
_TO_CPU = "aten::_to_cpu"  # Only torch's general fallback calls this.
_COPY = "aten::copy_"


@contextlib.contextmanager
def watch_fallback(torch: Any, warned: set[str]) -> Iterator[list[Fallback]]:
    """A backend warns at most once per operator, so the calls are counted from a profile.

    `warned` holds the operators that it has warned of in this process, and is added to.
    """
    kernels: list[Fallback] = []
    with native_output() as lines, torch.autograd.profiler.profile(record_shapes=True) as profile:
        yield kernels
    text = "\n".join(lines)
    patterns = (FALLBACK_WARNING, *_KERNEL_WARNINGS)
    new = {_short(name) for pattern in patterns for name in pattern.findall(text)}
    warned |= new
    # Before torch 1.13 a profile has no such tree, so only the warnings count there.
    for event in getattr(profile.kineto_results, "experimental_event_tree", list)():
        kernels += _search(event, warned)[0]
    kernels += map(Fallback, sorted(new - {call.kernel for call in kernels}))


def _short(name: str) -> str:
    return name.replace("aten::", "")


def _search(node: Any, warned: set[str]) -> tuple[list[Fallback], list[Event]]:
    """The calls within this one that fell back, and the copies that belong to none of them.

    The innermost operator that the rule calls a fallback gets the blame. A warning names no call,
    so it is taken to be about those that read device memory.
    """
    if node.name == _COPY:
        return [], _copy_events(node)
    found: list[Fallback] = []
    copies: list[Event] = []
    for child in node.children:
        more, unexplained = _search(child, warned)
        found += more
        copies += unexplained
    if not re.fullmatch(r"\w+::\w+", node.name):
        return found, copies
    name, is_general = _short(node.name), any(child.name == _TO_CPU for child in node.children)
    is_announced = is_general or (name in warned and reads_values(copies))
    events = [*copies, Event("announced", name)] if is_announced else copies
    if events and decide(Observation(events)).name == "fallback":
        size = sum(int(copy.name) for copy in copies if copy.kind != "to_device")
        return [*found, Fallback(name, size)], []
    return found, copies


def _copy_events(copy: Any) -> list[Event]:
    """What the recording runtime would give for this copy."""
    target, source = copy.extra_fields.inputs[:2]
    if not hasattr(source, "device") or (source.device.type == "cpu") == (
        target.device.type == "cpu"
    ):
        return []
    if source.device.type == "cpu":
        return [Event("to_device")]
    count = 1
    for length in source.sizes:
        count *= length
    size = count * getattr(source.dtype, "itemsize", 4)  # Torch 2.0 does not tell.
    return [Event("to_host" if count > 1 else "read", str(size))]
