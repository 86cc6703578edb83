"""Whether a sandbox can start a thread. Old Docker engines forbid the call that newer glibc uses."""

from __future__ import annotations

import re

START_THREAD = "import threading; thread = threading.Thread(); thread.start(); thread.join()"
FAILURE = "can't start new thread"
CAUSE = (
    "Docker before 20.10.10 forbids the system call with which glibc 2.34 and later start threads"
)
REMEDY = "upgrade Docker, or give its daemon a current seccomp profile"


def may_forbid_threads(version: str) -> bool:
    """By the engine's version alone. Some distributions have mended their older builds."""
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    return (17,) <= numbers < (20, 10, 10) or numbers[:2] == (1, 13)  # Podman counts from 1 to 5.
