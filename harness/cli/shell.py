"""cann-matrix shell"""

from __future__ import annotations

import argparse
import contextlib
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from harness.cli.options import add_shared, load_selection, run_options
from harness.errors import HarnessError, InfrastructureError, InputError, NothingToRunError
from harness.executor.capacity import Need
from harness.matrix.cells import find
from harness.report.progress import Progress
from harness.results.status import Status, Stop
from harness.run.context import CellRun
from harness.run.payload import install
from harness.run.pipeline import begin, prepare_runtime, prepare_wheels
from harness.run.probing import lease_cards
from harness.run.wheel import (
    BUILD_COMMAND,
    build_variables,
    load_source,
    prepare_builder,
    take_source,
)
from harness.workflows.pool import cancel_on_signals
from harness.workflows.session import open_run

_LIFETIME = 24 * 3600


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cell", metavar="CELL", help="an id, or a part of only one id")
    parser.add_argument("--build", action="store_true", help="enter the builder, with the source")
    parser.add_argument("-c", "--command", help="run this in place of an interactive shell")
    add_shared(parser, "file", "cache", "engine", "pull", "emulate", "without-cards")


def execute(args: argparse.Namespace) -> int:
    plan, jobs = load_selection(args)
    job = find(jobs, args.cell)
    if args.build and not job.build.source:
        raise InputError(f"{job.id} uses a ready wheel, so it has no builder; leave out --build")
    # The output folder holds the evidence of the last run, which a shell must not disturb.
    with tempfile.TemporaryDirectory() as out:
        options = replace(run_options(args), out=Path(out))
        progress = Progress(1, options.out, args.verbose, live=False)
        with open_run(plan, [job], options, progress) as run, cancel_on_signals(run.shared.cancel):
            try:
                return _enter(begin(run, job), args)
            except Stop as stop:
                raise _as_error(job.id, stop) from None


def _enter(cell: CellRun, args: argparse.Namespace) -> int:
    environment = prepare_runtime(cell)
    source = take_source(cell) if args.build else None
    if source:
        environment = prepare_builder(cell, source)
    wheels = {} if source else prepare_wheels(cell)
    has_card = not source and not cell.run.cards.lack(cell.job.axes.get("chip"))
    need = Need(rank=0, memory=cell.job.definition.memory, compiles=True)
    with (
        lease_cards(cell, 1) if has_card else contextlib.nullcontext() as lease,
        cell.run.shared.capacity.admit(need, cell.run.shared.cancel) as cpus,
        cell.stages.step("shell", "probes", cell.folder / "shell.log", cpus) as step,
    ):
        step.timeout = _LIFETIME
        online = bool(source) and not cell.job.build.offline
        with cell.run.engine.sandbox(step, environment, online=online, lease=lease) as sandbox:
            env = dict(cell.job.build.env) | ({} if lease else build_variables(cell, step))
            if source:
                load_source(cell, sandbox, source)
                print(
                    f"To build: {' '.join(BUILD_COMMAND)} {source.folder} build wheels",
                    file=sys.stderr,
                )
            else:
                install(cell, step, sandbox, wheels)
            command = ["bash", "-c", args.command] if args.command else ["bash"]
            return sandbox.interact(cell.with_cann(sandbox, command), env)


def _as_error(cell: str, stop: Stop) -> HarnessError:
    message = f"{cell} is {stop.status}: {stop.reason}"
    if stop.status == Status.FAILED:
        error = HarnessError(f"{message}\nTo look around its builder, add --build.")
        error.exit_code = 1
        return error
    return (InfrastructureError if stop.status == Status.ERROR else NothingToRunError)(message)
