"""Spare the garbage collector the objects of a framework."""

from __future__ import annotations

import contextlib
import gc
from typing import Iterator


@contextlib.contextmanager
def lasting_objects() -> Iterator[None]:
    """What the block makes stays in use, so searching it for garbage would only take seconds."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()
