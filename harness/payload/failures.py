"""Tell a fault of the software from a bug in a probe, and a hang from a slow host."""

from __future__ import annotations

import dis
import os
import re
import sysconfig
import time
from types import TracebackType
from typing import TYPE_CHECKING

from .sentences import message
from .wording import clauses, edited

if TYPE_CHECKING:
    from .schema import Request

_STARTED = time.monotonic()
_PACKAGE = os.path.dirname(os.path.abspath(__file__)) + os.sep
_PROGRAMMING_ERRORS = (ArithmeticError, AttributeError, LookupError, NameError, TypeError)
# A timeout is a hang only if it is this long, and this many times what similar work has just taken.
_SHORTEST_HANG = 5
_HANG_FACTOR = 10


class WorkerError(Exception):
    """The software gave no result. `kind` is raised, crash or timeout; `phase` is its last note."""

    def __init__(self, kind: str, detail: str, phase: str) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        self.phase = phase


class Inconclusive(Exception):
    """The probe cannot go on, for a reason that says nothing about the software."""

    def __init__(self, detail: str, timed_out: bool = False) -> None:
        super().__init__(detail)
        self.timed_out = timed_out


class SoftwareFault(Exception):
    """Raised by a probe's own code when the software under test has misbehaved."""


def describe(error: BaseException) -> str:
    """An exception on one short line."""
    text = str(error)
    if text.startswith("In user code:"):  # Paddle puts a whole stack before the message.
        text = re.split(r"\n\s*(?=\w+Error:)", text)[-1]
    if not isinstance(error, SoftwareFault):
        text = f"{type(error).__name__}: {text}"
    return edited(text, lambda part: " ".join(part.split())[:400])


def probe_bug(detail: str) -> Inconclusive:
    return Inconclusive(message("probe.bug", detail=detail))


def is_probe_bug(error: BaseException) -> bool:
    """Whether an exception comes from the probes' code, and not from the software that they test."""
    if isinstance(error, ImportError):
        return (error.name or "").startswith(str(__package__))
    if isinstance(error, (SoftwareFault, MemoryError)):
        return False
    entries = []
    entry = error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    culprit = next((entry for entry in reversed(entries) if not _is_helper(entry)), None)
    if culprit is None or not _file(culprit).startswith(_PACKAGE):
        return False
    # A framework's native code has no frame of its own, so its errors also end in one of ours.
    instruction = culprit.tb_frame.f_code.co_code[culprit.tb_lasti]
    return isinstance(error, _PROGRAMMING_ERRORS) or dis.opname[instruction] == "RAISE_VARARGS"


def _file(entry: TracebackType) -> str:
    return os.path.abspath(entry.tb_frame.f_code.co_filename)


def _is_helper(entry: TracebackType) -> bool:
    """Whether a frame only passes on its caller's mistake: NumPy, the standard library, a look-up."""
    path = _file(entry)
    standard = path.startswith(sysconfig.get_paths()["stdlib"]) and "-packages" not in path
    return standard or "/numpy/" in path or entry.tb_frame.f_code.co_name == "__getattr__"


def time_allowed(request: Request, timeout: float) -> float:
    """`timeout`, or less if the probe's deadline comes first."""
    return max(min(timeout, _STARTED + request["deadline"] - time.monotonic()), 0.001)


def timeout_error(
    request: Request, timeout: float, detail: str, phase: str, control: float | None
) -> Exception:
    """What to raise when a wait has run out.

    `control` is the seconds that similar work has just taken on this host, if there was any.
    """
    if time.monotonic() - _STARTED >= request["deadline"]:
        return Inconclusive(message("probe.deadline"), True)
    is_long = control is not None and timeout >= max(_SHORTEST_HANG, _HANG_FACTOR * control)
    if is_long and not request["emulated"]:
        detail = message("probe.similar-work", detail=detail, seconds=f"{control:.2g}")
        return WorkerError("timeout", detail, phase)
    if phase:
        detail = message("probe.timed-out-in", phase=phase, detail=detail)
    else:
        detail = message("probe.timed-out", detail=detail)
    return Inconclusive(clauses(detail, message("probe.hung-or-slow")), True)
