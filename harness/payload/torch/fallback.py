"""Find the torch operators that ran on the CPU in place of the device."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Iterator

from ..adapters import Fallback
from ..capture import native_output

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


def _search(event: Any, warned: set[str]) -> tuple[list[Fallback], str, int]:
    """The calls within this one that fell back; the other copies, and their bytes to the host.

    A copy is `o` for a tensor that goes out to the host, `s` for a single value that does, and `i`
    for either coming in. The innermost operator with a copy out and then one in has fallen back.
    Single values are often read for other reasons, so they count only after a warning.
    """
    if event.name == _COPY:
        direction = _direction(event)
        return [], direction, _size(event) if direction in ("o", "s") else 0
    found: list[Fallback] = []
    copies, size = "", 0
    for child in event.children:
        more, unexplained, moved = _search(child, warned)
        found, copies, size = found + more, copies + unexplained, size + moved
    name = _short(event.name)
    is_operator = re.fullmatch(r"\w+::\w+", event.name)
    if is_operator and (
        any(child.name == _TO_CPU for child in event.children)
        or re.search("[os]" if name in warned else "o.*i", copies)
    ):
        return [*found, Fallback(name, size)], "", 0
    return found, copies, size


def _size(copy: Any) -> int:
    source = copy.extra_fields.inputs[1]
    size: int = getattr(source.dtype, "itemsize", 4)  # Torch 2.0 does not tell.
    for length in source.sizes:
        size *= length
    return size


def _direction(copy: Any) -> str:
    target, source = copy.extra_fields.inputs[:2]
    if not hasattr(source, "device") or (source.device.type == "cpu") == (
        target.device.type == "cpu"
    ):
        return ""
    if source.device.type == "cpu":
        return "i"
    return "o" if any(size > 1 for size in source.sizes) else "s"
