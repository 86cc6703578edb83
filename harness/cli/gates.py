"""How a command ends: the gate, --require and --wheel-dir, each as an exit code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.cli.options import tell
from harness.errors import InfrastructureError, NothingToRunError
from harness.messages import listed

if TYPE_CHECKING:
    from harness.plan.plan import Job
    from harness.results.gate import Gate
    from harness.results.record import CellResult


def close_gate(gate: Gate) -> int:
    if gate.reason:
        tell(f"cann-matrix: the gate is not passed, since {gate.reason}")
    return gate.exit_code


def meet_requirement(required: str | None, jobs: Sequence[Job], cells: Sequence[CellResult]) -> int:
    from harness.results.requirement import judge_requirement
    from harness.results.status import Status

    if not required:
        return 0
    expected = [job.id for job in jobs if not job.recipe.unsupported]
    if code := close_gate(judge_requirement(Status(required), expected, cells)):
        return code
    tell(f"Every selected cell that is supported got as far as `{required}`.")
    if skipped := [c.id for c in cells if c.status == Status.UNSUPPORTED and c.id in expected]:
        tell(f"warning: these cells turned out to be unsupported: {listed(skipped, 5)}")
    return 0


def check_wheel_folder(folder: Path | None) -> None:
    """Refuse a folder that cannot be used, before any work is done."""
    if folder:
        from harness.pipeline.collect import check_wheel_dir

        check_wheel_dir(folder)


def conclude(
    cells: Sequence[CellResult],
    jobs: Sequence[Job],
    out: Path,
    required: str | None,
    wheel_dir: Path | None,
) -> int:
    """Judge the cells, collect their wheels if they may be, and return the exit code."""
    from harness.results.record import exit_code

    if unmet := meet_requirement(required, jobs, cells):
        if wheel_dir:
            tell(f"No wheel was collected in {wheel_dir}.")
        return unmet
    code = exit_code(cells)
    if wheel_dir:
        is_whole = _collect(cells, out, wheel_dir)
        return code if is_whole or code == InfrastructureError.exit_code else 1
    if code == NothingToRunError.exit_code:
        raise NothingToRunError("no cell could run here; the reason is given with each cell")
    return code


def _collect(cells: Sequence[CellResult], out: Path, folder: Path) -> bool:
    """Returns whether some wheel was collected, and none was refused."""
    from harness.pipeline.collect import collect_wheels

    collection = collect_wheels(cells, out, folder)
    tell(collection.describe())
    if unbuilt := [c.id for c in cells if c.status == "not-run"]:
        tell(
            f"warning: these cells did not run, so they gave no wheel: {listed(unbuilt, 5)}. "
            "To make that a failure, add --require built"
        )
    return bool(collection.files) and not collection.refused
