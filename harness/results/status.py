"""What can be said of a cell."""

from __future__ import annotations

import enum


class Status(str, enum.Enum):
    VERIFIED = "verified"
    DEGRADED = "degraded"
    BUILT = "built"
    TRACED = "traced"
    INSPECTED = "inspected"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    NOT_RUN = "not-run"
    ERROR = "error"

    def __str__(self) -> str:
        return self.value


MEANINGS = {
    Status.VERIFIED: "the probes ran on the device and passed",
    Status.DEGRADED: "basic verification passed, but a probe failed",
    Status.BUILT: "the wheel installs and links against that CANN; no device was used",
    Status.TRACED: "the real wheel ran on a recording runtime, told this chip and CANN; no device was used",
    Status.INSPECTED: "the wheel was read, not installed",
    Status.FAILED: "the software did not build, install or verify",
    Status.UNSUPPORTED: "upstream says it cannot work, or the index has no such wheel",
    Status.NOT_RUN: "this host lacks something",
    Status.ERROR: "the harness or its surroundings broke; no verdict on the software",
}
