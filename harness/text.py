"""Small helpers for text that every layer writes."""

from __future__ import annotations

import re
from datetime import datetime, timezone

WAITING = "== waiting: "
"""Starts a line of a stage's log that is shown to the user at once. The probes write it too."""
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Remove whatever could move the cursor or recolour a terminal."""
    return _CONTROL.sub("", text.replace("\t", "    "))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def now() -> str:
    """The present time, as records write it."""
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def readable(text: str) -> str:
    """Write each byte of a file name that is not UTF-8 as %XX."""
    return re.sub("[\ud800-\udfff]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", text)
