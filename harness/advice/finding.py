"""What `doctor` reports."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`level` is ok, note, warning or problem. Each that is not ok has a remedy."""

    check: str
    level: str
    message: str
    remedy: str = ""
