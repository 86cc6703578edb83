"""Repair and label the wheels that a build has left, in its own sandbox."""

from __future__ import annotations

import re
from collections.abc import Callable

from harness.errors import InfrastructureError
from harness.executor.step import StageContext
from harness.messages import message
from harness.payload.scripts.release import REFUSED, UNFIT
from harness.payload.wording import Message
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.packages import add_packages
from harness.plan.release import REPAIR_TOOLS
from harness.stops import SoftwareError, StopCause, StoppedError

_REPORT = r"^release\.sh: (not repaired|failed): "
_REMEDIES = {
    "could not be located": "release.find_library",
    "too-recent versioned symbols": "release.older_image",
    "too old for auditwheel": "release.newer_python",
    "auditwheel is not installed": "release.add_tools",
}
_NOT_ON_THE_INDEX = ("run.not_listed", "stages.packages_unusable")


def add_builder_packages(cell: CellContext, found: Findings, wanted: list[str]) -> dict[str, str]:
    """An index that lacks the repair tools stops no build. The wheel then stays unrepaired."""
    name = "builder packages"
    try:
        return add_packages(cell, found, name, wanted)
    except StoppedError as error:
        reason, rest = error.stop.reason, [text for text in wanted if text not in REPAIR_TOOLS]
        is_absent = isinstance(reason, Message) and reason.form["key"] in _NOT_ON_THE_INDEX
        is_absent |= error.stop.cause == StopCause.UNSUPPORTED
        if rest == wanted or not is_absent or not re.search("auditwheel|patchelf|elftools", reason):
            raise
    for stage in [stage for stage in cell.runner.journal if stage.endswith(name)]:
        del cell.runner.journal[stage]
    return add_packages(cell, found, name, rest)


def finish_wheels(step: StageContext, source_folder: str, run: Callable[[list[str]], int]) -> str:
    """Return why the wheels in `wheels/` are not fit to publish, or nothing if they are."""
    if not (code := run(["bash", "recipe/release.sh", "wheels", source_folder])):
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
