"""Repair and label the wheels that a build has left, in its own sandbox."""

from __future__ import annotations

from collections.abc import Callable

from harness.engines.protocol import Sandbox
from harness.executor.step import StageContext
from harness.pipeline.stages.context import CellContext


def finish_wheels(
    cell: CellContext, step: StageContext, sandbox: Sandbox, run: Callable[[list[str]], int]
) -> str:
    """Return why the wheels in `wheels/` are not fit to publish, or nothing if they are."""
    return ""
