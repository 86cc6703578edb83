"""Read what the recording runtime saw."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

from ..outcomes import Event


@functools.lru_cache(maxsize=None)
def _library() -> Any:
    library = ctypes.CDLL("librecording.so")
    library.recording_take.restype = ctypes.c_char_p
    return library


def take(within: str = "", integers: bool = False) -> list[Event]:
    """The events since the last call."""
    lines = _library().recording_take().decode(errors="replace").splitlines()
    parts = (line.partition(" ") for line in lines)
    return [Event(kind, name, within, integers) for kind, _, name in parts]
