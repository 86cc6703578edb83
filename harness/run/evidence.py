"""Complete a cell's result with its stages, logs, diagnosis and commands."""

from __future__ import annotations

import shlex
from pathlib import Path

from harness.executor.log import excerpt
from harness.plan.commands import install_commands
from harness.results.record import CellResult, StageRecord
from harness.results.status import Status
from harness.run.context import CellRun
from harness.run.explanation import diagnose_cell


def add_evidence(cell: CellRun) -> None:
    result, run = cell.result, cell.run

    def relative(path: Path | None) -> str | None:
        return path.relative_to(run.out).as_posix() if path else None

    for name, done in cell.stages.done.items():
        outcome = done.outcome
        result.stages.append(
            StageRecord(
                name=name,
                key=done.key,
                status=outcome.status,
                reused=done.reused,
                date=outcome.date,
                seconds=outcome.seconds,
                log=relative(done.log),
                host=done.host,
            )
        )
    result.logs = {stage.name: stage.log for stage in result.stages if stage.log}
    if result.stages and result.status not in (Status.NOT_RUN, Status.ERROR):
        result.date = result.stages[-1].date
    failed = [stage for stage in result.stages if stage.status != "passed"]
    if result.status in (Status.FAILED, Status.DEGRADED, Status.ERROR):
        result.log = (
            failed[0].log
            if failed
            else next(filter(None, map(result.logs.get, ("probes", "link", "build"))), None)
        )
        if result.log and (failed or (result.status == Status.FAILED and result.probes)):
            result.excerpt = excerpt(run.out / result.log)
        result.causes = diagnose_cell(cell)
    options = ["--without-cards"] * (
        result.status == Status.BUILT or bool(result.link and not result.chips)
    )
    options += ["--emulate"] * result.emulated + ["--engine", "local"] * (result.engine == "local")
    selection = ["-f", run.matrix_file.name, "--select", f"id={result.id}"]
    result.install = install_commands(cell.job.build, result.wheel.name if result.wheel else None)
    result.command = shlex.join(["cann-matrix", "run", *selection, *options, "--fresh"])
    remove_stale_files(cell.result, run.out)


def remove_stale_files(result: CellResult, out: Path) -> None:
    """A wheel or log from an earlier result must not pass for this one's."""
    if result.status in (Status.NOT_RUN, Status.ERROR, Status.UNSUPPORTED):
        return
    kept = (*result.logs.values(), *result.artifacts, result.wheel.path if result.wheel else "")
    current = {out / path for path in kept}
    for form in ("logs/*.log", "wheels/*.whl", "artifacts/*"):
        for path in set((out / "cells" / result.id).glob(form)) - current:
            path.unlink(missing_ok=True)
