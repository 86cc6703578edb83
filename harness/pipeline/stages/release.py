"""Repair and label the wheels that a build has left, in its own sandbox."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from harness.engines.protocol import Sandbox
from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.messages import message
from harness.payload.scripts.release import REFUSED, UNFIT
from harness.pipeline.stages.context import CellContext
from harness.stops import SoftwareError

_REPORT = r"^release\.sh: (not repaired|failed): "
_REMEDIES = {
    "could not be located": "release.find_library",
    "too-recent versioned symbols": "release.older_image",
    "no usable auditwheel": "release.newer_python",
}


def finish_wheels(
    cell: CellContext, step: StageContext, sandbox: Sandbox, run: Callable[[list[str]], int]
) -> str:
    """Return why the wheels in `wheels/` are not fit to publish, or nothing if they are."""
    source = cell.build.source
    assert source
    inner = source.path if source.git else source.path.relative_to(source.root or source.path)
    if not (code := run(["bash", "recipe/release.sh", "wheels", Path("source", inner).as_posix()])):
        return ""
    step.check_disk()
    reports = [line.split(": ", 2)[-1] for line in step.log.matching(_REPORT)]
    error = reports[-1].rstrip(".") if reports else step.error_line()
    if code == UNFIT and reports:
        key = next((key for words, key in _REMEDIES.items() if words in error), "release.adjust")
        return message("release.not_repaired", error=error, remedy=message(key))
    if code == REFUSED:  # The user's own command may have needed the network.
        raise SoftwareError(message("release.failed", error=error), reusable=False)
    raise InfrastructureError(message("release.failed", error=error))
