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
    cause: str | None = None
    """The cause of `diagnose` that it is a case of."""
    between: tuple[str, ...] = ()
    """For a mismatch: the two parts that disagree."""
